#include "symbols/symbol_table.h"

static bool is_code(Elf *elf, const GElf_Sym *symbol, const char *name)
{
    const unsigned type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || !symbol->st_value || !name || !*name)
        return false;
    if (type != STT_NOTYPE)
        return type == STT_FUNC || type == STT_GNU_IFUNC;
    // Assembly often leaves out the type. Local ones are labels within a function.
    GElf_Shdr section;
    return GELF_ST_BIND(symbol->st_info) != STB_LOCAL &&
           gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) &&
           section.sh_flags & SHF_EXECINSTR;
}

void hd_symbol_table_add(struct hd_symbol_table *table, Elf *elf)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        table->has_locals |= header.sh_type == SHT_SYMTAB;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (is_code(elf, &symbol, name))
                HD_PUSH(table->symbols,
                        (struct hd_symbol){symbol.st_value, symbol.st_size, name,
                                           GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
                                           header.sh_type == SHT_DYNSYM,
                                           GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC});
        }
    }
}

/** The C library has these beside memcmp, strchr and strrchr. */
static bool is_antique(const char *name)
{
    return strcmp(name, "bcmp") == 0 || strcmp(name, "index") == 0 || strcmp(name, "rindex") == 0;
}

static bool is_better_alias(const struct hd_symbol *a, const struct hd_symbol *b)
{
    // Only compatibility aliases, such as cfree for free, have a single "@".
    const char *a_version = strchr(a->name, '@'), *b_version = strchr(b->name, '@');
    const size_t ranks[][2] = {
        {!a->size, !b->size},
        {a->is_local, b->is_local},
        {strspn(a->name, "_"), strspn(b->name, "_")},
        {a_version && a_version[1] != '@', b_version && b_version[1] != '@'},
        {is_antique(a->name), is_antique(b->name)},
        {strcspn(a->name, "@"), strcspn(b->name, "@")},
    };
    for (size_t i = 0; i < HD_COUNT(ranks); i++)
        if (ranks[i][0] != ranks[i][1])
            return ranks[i][0] < ranks[i][1];
    return strcmp(a->name, b->name) < 0;
}

void hd_symbol_table_sort(struct hd_symbol_table *table)
{
    HD_SORT(table->symbols, hd_compare_leading_u64);
    struct hd_symbol *symbols = table->symbols.at;
    size_t kept = 0;
    for (size_t i = 0; i < table->symbols.count; i++) {
        const struct hd_symbol *last = kept ? &symbols[kept - 1] : NULL;
        if (last && last->start == symbols[i].start) {
            const bool is_exported = last->is_exported || symbols[i].is_exported,
                       is_resolver = last->is_resolver || symbols[i].is_resolver;
            if (is_better_alias(&symbols[i], last))
                symbols[kept - 1] = symbols[i];
            symbols[kept - 1].is_exported = is_exported;
            symbols[kept - 1].is_resolver = is_resolver;
        } else if (!last || symbols[i].size || symbols[i].start - last->start >= last->size) {
            symbols[kept++] = symbols[i];
        }
    }
    table->symbols.count = kept;
    HD_SHRINK(table->symbols);
}

const char *hd_symbol_at(const struct hd_symbol_table *table, uint64_t address,
                         uint64_t stretch_start)
{
    enum { MOST_NESTED = 4 }; // Assembly may have entry points within a larger function.
    const struct hd_symbol *symbols = table->symbols.at;
    const size_t count = hd_count_at_most(symbols, table->symbols.count, sizeof *symbols, address);
    for (size_t back = 1; back <= count && back <= MOST_NESTED; back++)
        if (address - symbols[count - back].start < symbols[count - back].size)
            return symbols[count - back].name;
    const struct hd_symbol *below = count ? &symbols[count - 1] : NULL;
    const bool holds =
        below && !below->size &&
        (below->start == stretch_start || (table->has_locals && below->start > stretch_start));
    return holds ? below->name : NULL;
}
