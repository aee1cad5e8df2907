#include "stacks/code_file.h"

#include "base/file.h"

struct hd_memory hd_code_bytes(const struct hd_code_file *code, uint64_t address)
{
    HD_EACH(segment, code->segments)
        if (address - segment->memory.address < segment->memory.size)
            return hd_dwarf_reader_at(segment->memory, address - segment->memory.address).memory;
    return (struct hd_memory){0};
}

static void read_segments(struct hd_code_file *code)
{
    size_t size = 0, count = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(code->file.elf, &size);
    elf_getphdrnum(code->file.elf, &count);
    GElf_Phdr header;
    for (size_t i = 0; bytes && i < count && gelf_getphdr(code->file.elf, (int)i, &header); i++) {
        if (header.p_offset > size)
            continue;
        const struct hd_memory memory = {bytes + header.p_offset, header.p_vaddr,
                                         HD_MIN(header.p_filesz, size - header.p_offset)};
        if (header.p_type == PT_LOAD)
            HD_PUSH(code->segments,
                    (struct hd_segment){header.p_offset, memory, header.p_flags & PF_X});
        else if (header.p_type == PT_GNU_EH_FRAME)
            code->table.header = memory;
    }
}

bool hd_code_file_init(struct hd_code_file *code, struct hd_elf_file file)
{
    *code = (struct hd_code_file){.file = file};
    GElf_Ehdr header;
    if (!gelf_getehdr(file.elf, &header) || gelf_getclass(file.elf) != ELFCLASS64 ||
        header.e_machine != HD_ELF_MACHINE) {
        hd_elf_close(&code->file);
        return false;
    }
    code->entry_point = header.e_entry;
    read_segments(code);
    return true;
}

void hd_code_file_deinit(struct hd_code_file *code)
{
    hd_elf_close(&code->file);
    free(code->segments.at);
    free((void *)code->table.index);
    free((void *)code->debug_table.index);
    *code = (struct hd_code_file){0};
}

uint64_t hd_code_address_of(const struct hd_code_file *code, uint64_t offset, uint64_t size)
{
    // A mapping starts on a page, and so may start before its segment, within another's bytes.
    HD_EACH(segment, code->segments)
        if (segment->is_code && offset < segment->offset + segment->memory.size &&
            segment->offset < offset + size)
            return segment->memory.address + (offset - segment->offset);
    return offset;
}

static void index_table(struct hd_frame_table *table)
{
    HD_VECTOR(struct hd_frame_index_row) rows = {0};
    struct hd_frame_index_row row;
    for (uint64_t offset = 0; hd_frame_table_next(table, &offset, &row);)
        HD_PUSH(rows, row);
    HD_SORT(rows, hd_compare_leading_u64);
    table->index = rows.at;
    table->index_count = rows.count;
}

static void find_tables(struct hd_code_file *code)
{
    code->has_tables = true;
    Elf *elf = code->file.elf;
    uint64_t address;
    GElf_Shdr header;
    if (hd_frame_header_usable(code->table.header, &address)) {
        code->table.section = hd_code_bytes(code, address);
    } else if (hd_elf_section(elf, ".eh_frame", &header)) { // Static programs often have no header.
        code->table = (struct hd_frame_table){.section = hd_code_bytes(code, header.sh_addr)};
        code->table.section.size = HD_MIN(code->table.section.size, header.sh_size);
        index_table(&code->table);
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) &&
            hd_starts_with(hd_elf_section_name(elf, &header), ".plt")) {
            code->stubs_start = code->stubs_end ? code->stubs_start : header.sh_addr;
            code->stubs_end = header.sh_addr + header.sh_size;
        }
    }
}

bool hd_code_find_entry(struct hd_code_file *code, uint64_t address, struct hd_frame_entry *entry)
{
    if (!code->file.elf)
        return false;
    if (!code->has_tables)
        find_tables(code);
    if (hd_frame_table_find(&code->table, address, entry))
        return true;
    if (!code->has_debug_table) {
        code->has_debug_table = true;
        const struct hd_bytes bytes = hd_elf_section_bytes(code->file.elf, ".debug_frame");
        code->debug_table = (struct hd_frame_table){
            .section = {(const uint8_t *)bytes.data, 0, bytes.size}, .is_debug_frame = true};
        index_table(&code->debug_table);
    }
    return hd_frame_table_find(&code->debug_table, address, entry);
}

uint64_t hd_code_gap_start(struct hd_code_file *code, uint64_t address)
{
    const uint64_t below = hd_frame_table_end_below(&code->table, address);
    const uint64_t debug_below = hd_frame_table_end_below(&code->debug_table, address);
    uint64_t start = HD_MAX(below, debug_below);
    HD_EACH(segment, code->segments)
        if (address - segment->memory.address < segment->memory.size)
            start = HD_MAX(start, segment->memory.address);
    return start;
}

bool hd_code_follows_call(const struct hd_code_file *code, uint64_t address, uint64_t *target)
{
    const struct hd_memory before = hd_code_bytes(code, address - HD_LONGEST_CALL);
    if (before.size < HD_LONGEST_CALL || !hd_ends_in_call(before.bytes, address, target))
        return false;
    if (*target >= code->stubs_start && *target < code->stubs_end)
        *target = 0;
    return true;
}

bool hd_code_follows_system_call(const struct hd_code_file *code, uint64_t address)
{
    const size_t size = sizeof HD_SYSTEM_CALL - 1;
    const struct hd_memory before = hd_code_bytes(code, address - size);
    return before.size >= size && memcmp(before.bytes, HD_SYSTEM_CALL, size) == 0;
}
