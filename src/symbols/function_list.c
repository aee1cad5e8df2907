#include "symbols/function_list.h"

#include "base/file.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"

#include <ctype.h>

void hd_function_list_init(struct hd_function_list *list, Elf *elf, const char *path)
{
    *list = (struct hd_function_list){0};
    hd_symbol_table_add(&list->table, elf);
    if (elf && !list->table.has_locals && hd_open_debug_file(&list->debug, elf, path))
        hd_symbol_table_add(&list->table, list->debug.elf);
    if (elf && !list->table.has_locals && hd_open_mini_debug_info(&list->mini, elf))
        hd_symbol_table_add(&list->table, list->mini.elf);
    hd_symbol_table_sort(&list->table);
}

void hd_function_list_deinit(struct hd_function_list *list)
{
    free(list->table.symbols.at);
    hd_elf_close(&list->debug);
    hd_elf_close(&list->mini);
}

bool hd_next_import(struct hd_imports *imports)
{
    while (imports->elf) {
        GElf_Sym symbol;
        while (imports->symbols && gelf_getsym(imports->symbols, imports->next++, &symbol))
            if (symbol.st_shndx == SHN_UNDEF &&
                (imports->name = elf_strptr(imports->elf, imports->strings, symbol.st_name)))
                return true;
        GElf_Shdr header;
        Elf_Scn *section = elf_nextscn(imports->elf, imports->section);
        const bool has_symbols =
            section && gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM;
        *imports = (struct hd_imports){section ? imports->elf : NULL, .section = section,
                                       .symbols = has_symbols ? elf_getdata(section, NULL) : NULL,
                                       .strings = has_symbols ? header.sh_link : 0};
    }
    return false;
}

bool hd_elf_imports(Elf *elf, const char *name)
{
    for (struct hd_imports imports = {.elf = elf}; hd_next_import(&imports);)
        if (strcmp(imports.name, name) == 0)
            return true;
    return false;
}

bool hd_elf_exports(Elf *elf, const char *name, uint64_t *value)
{
    GElf_Shdr header;
    Elf_Scn *section = hd_elf_section(elf, ".dynsym", &header);
    Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *found = elf_strptr(elf, header.sh_link, symbol.st_name);
        *value = symbol.st_value;
        if (symbol.st_shndx != SHN_UNDEF && found && strcmp(found, name) == 0)
            return true;
    }
    return false;
}

bool hd_elf_has_hooks(Elf *elf)
{
    struct hd_function_list own = {0};
    hd_symbol_table_add(&own.table, elf);
    const bool has_static_copy = hd_defines(&own, "hd_decide_call_mode");
    hd_function_list_deinit(&own);
    return has_static_copy || hd_elf_imports(elf, HD_ENTRY_HOOK) ||
           hd_elf_imports(elf, HD_PROFILE_HOOK);
}

bool hd_defines(const struct hd_function_list *list, const char *name)
{
    HD_EACH(symbol, list->table.symbols)
        if (strcmp(symbol->name, name) == 0)
            return true;
    return false;
}

/** Spares demangling most symbols: any that fits holds the name's last word as it is. */
static bool may_be_named(const char *symbol, const char *name)
{
    const char *end = name + strcspn(name, "(<"), *start = end;
    while (start > name && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    return hd_starts_with(name, "std::") || strstr(name, "operator") ||
           memmem(symbol, strlen(symbol), start, end - start);
}

bool hd_symbol_is_named(const char *symbol, const char *name)
{
    if (strcmp(symbol, name) == 0)
        return true;
    HD_AUTO_FREE char *shown = may_be_named(symbol, name) ? hd_display_name(symbol) : NULL;
    if (!shown || !hd_starts_with(shown, name))
        return false;
    const char *rest = shown + strlen(name);
    // What is local to a function has that function's name in front.
    return !*rest || ((*rest == '(' || hd_starts_with(rest, "[abi:")) && !strstr(rest, ")::"));
}

bool hd_symbol_is_fragment(const char *symbol) { return strstr(symbol, ".cold") != NULL; }
