// The symbols that an ELF file imports and exports, with their versions.
#include "probe/early/early.h"

#include <fcntl.h>
#include <sys/mman.h>

static bool lies_within(const struct hd_dynamic_symbols *table, uint64_t offset, uint64_t size)
{
    return offset <= table->file_size && size <= table->file_size - offset;
}

/** After GNU's header, filter and buckets comes a word for each symbol that can be looked up. */
static void find_hashes(struct hd_dynamic_symbols *table, const ElfW(Shdr) * section)
{
    enum { BUCKETS, FIRST, FILTER_WORDS, HEADER_SIZE = 4 };
    table->first_hashed = table->count;
    if (!section || section->sh_size < HEADER_SIZE * sizeof(uint32_t))
        return;
    const uint32_t *words = (const uint32_t *)(table->file + section->sh_offset);
    const uint64_t before = HEADER_SIZE + 2 * (uint64_t)words[FILTER_WORDS] + words[BUCKETS];
    if (words[FIRST] <= table->count &&
        before + table->count - words[FIRST] == section->sh_size / sizeof *words) {
        table->hashes = words + before;
        table->first_hashed = words[FIRST];
    }
}

/** The dynamic linker never reads section headers, so they may be anything. */
static bool find_sections(struct hd_dynamic_symbols *table)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)table->file;
    if (!lies_within(table, 0, sizeof *header) || !hd_after(table->file, ELFMAG) ||
        header->e_ident[EI_CLASS] != ELFCLASS64 ||
        !lies_within(table, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))))
        return false;
    const ElfW(Shdr) *sections = (const ElfW(Shdr) *)(table->file + header->e_shoff),
                     *hashes = NULL;
    for (const ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++) {
        const char *contents = table->file + section->sh_offset;
        if (!lies_within(table, section->sh_offset, section->sh_size))
            continue;
        if (section->sh_type == SHT_DYNSYM && section->sh_link < header->e_shnum &&
            lies_within(table, sections[section->sh_link].sh_offset, 1)) {
            table->symbols = (const ElfW(Sym) *)contents;
            table->count = section->sh_size / sizeof *table->symbols;
            table->names = table->file + sections[section->sh_link].sh_offset;
        }
        if (section->sh_type == SHT_GNU_versym)
            table->versions = (const ElfW(Half) *)contents;
        if (section->sh_type == SHT_GNU_verdef)
            table->defined = contents;
        if (section->sh_type == SHT_GNU_verneed)
            table->needed = contents;
        if (section->sh_type == SHT_GNU_HASH)
            hashes = section;
    }
    find_hashes(table, hashes);
    return table->symbols != NULL;
}

bool hd_symbols_open(struct hd_dynamic_symbols *table, const char *path)
{
    const long fd = hd_kernel(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0);
    if (hd_kernel_failed(fd))
        return false;
    const long size = hd_kernel(SYS_lseek, fd, 0, SEEK_END, 0, 0);
    const long file = hd_kernel(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd);
    hd_kernel(SYS_close, fd, 0, 0, 0, 0);
    if (hd_kernel_failed(file))
        return false;
    table->file = (const char *)file;
    table->file_size = size;
    table->symbols = NULL;
    table->count = 0;
    table->versions = NULL;
    table->defined = table->needed = NULL;
    if (find_sections(table))
        return true;
    hd_symbols_close(table);
    return false;
}

void hd_symbols_close(const struct hd_dynamic_symbols *table)
{
    hd_kernel(SYS_munmap, (long)table->file, (long)table->file_size, 0, 0, 0);
}

const char *hd_symbol_version(const struct hd_dynamic_symbols *table, size_t index)
{
    enum { NUMBER_BITS = 0x7fff };
    const unsigned number = table->versions ? table->versions[index] & NUMBER_BITS : 0;
    if (number <= VER_NDX_GLOBAL)
        return NULL;
    for (const char *at = table->defined; at;) {
        const ElfW(Verdef) *version = (const ElfW(Verdef) *)at;
        if (version->vd_ndx == number)
            return table->names + ((const ElfW(Verdaux) *)(at + version->vd_aux))->vda_name;
        at = version->vd_next ? at + version->vd_next : NULL;
    }
    for (const char *at = table->needed; at;) {
        const ElfW(Verneed) *library = (const ElfW(Verneed) *)at;
        const char *entry = at + library->vn_aux;
        for (unsigned i = 0; i < library->vn_cnt; i++) {
            const ElfW(Vernaux) *version = (const ElfW(Vernaux) *)entry;
            if ((version->vna_other & NUMBER_BITS) == number)
                return table->names + version->vna_name;
            entry += version->vna_next;
        }
        at = library->vn_next ? at + library->vn_next : NULL;
    }
    return NULL;
}

bool hd_symbols_define(const struct hd_dynamic_symbols *table, const char *name,
                       const char *version)
{
    for (size_t i = 1; i < table->count; i++) {
        if (table->symbols[i].st_shndx == SHN_UNDEF ||
            !hd_same_text(table->names + table->symbols[i].st_name, name))
            continue;
        const char *own = version ? hd_symbol_version(table, i) : NULL;
        if (!own || hd_same_text(own, version))
            return true;
    }
    return false;
}
