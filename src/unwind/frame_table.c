#include "unwind/frame_table.h"

enum {
    POINTER_FORMAT = 0x0f,
    POINTER_BASE = 0x70,
    POINTER_FROM_HERE = 0x10,
    SEARCHABLE_TABLE = 0x3b, // Signed 32-bit offsets from the header's start.
    TABLE_ROW = 8,
};

uint64_t hd_dwarf_pointer(struct hd_dwarf_reader *reader, uint8_t encoding)
{
    const uint64_t base =
        (encoding & POINTER_BASE) == POINTER_FROM_HERE ? reader->memory.address : 0;
    const unsigned format = encoding & POINTER_FORMAT, size_code = format & 7;
    if ((encoding & POINTER_BASE) > POINTER_FROM_HERE || size_code > 4)
        return hd_dwarf_take(reader, UINT64_MAX).size;
    if (size_code == 1)
        return base + hd_dwarf_leb(reader, format & 8);
    const unsigned size = size_code ? 1u << (size_code - 1) : 8;
    return base + (format & 8 ? hd_dwarf_signed(reader, size) : hd_dwarf_unsigned(reader, size));
}

/** The rows of a header's table; none if it has no usable one. */
static struct hd_memory header_rows(struct hd_memory header, uint64_t *section_address)
{
    struct hd_dwarf_reader reader = hd_dwarf_reader_at(header, 0);
    const uint64_t version = hd_dwarf_unsigned(&reader, 1),
                   address_encoding = hd_dwarf_unsigned(&reader, 1);
    const uint64_t count_encoding = hd_dwarf_unsigned(&reader, 1),
                   row_encoding = hd_dwarf_unsigned(&reader, 1);
    *section_address = hd_dwarf_pointer(&reader, address_encoding);
    const uint64_t count = hd_dwarf_pointer(&reader, count_encoding);
    if (version != 1 || row_encoding != SEARCHABLE_TABLE || count > reader.memory.size / TABLE_ROW)
        return (struct hd_memory){0};
    return hd_dwarf_take(&reader, count * TABLE_ROW);
}

bool hd_frame_header_usable(struct hd_memory header, uint64_t *section_address)
{
    return header_rows(header, section_address).size > 0;
}

/** One entry of either kind, read up to and with its id. */
struct entry_start {
    struct hd_dwarf_reader body;
    uint64_t next, common_offset;
    bool is_common;
};

static bool start_entry(const struct hd_frame_table *table, uint64_t offset,
                        struct entry_start *entry)
{
    struct hd_dwarf_reader reader = hd_dwarf_reader_at(table->section, offset);
    uint64_t length = hd_dwarf_unsigned(&reader, 4);
    const bool wide = length == UINT32_MAX;
    if (wide)
        length = hd_dwarf_unsigned(&reader, 8);
    entry->body = hd_dwarf_reader_at(hd_dwarf_take(&reader, length), 0);
    entry->next = reader.memory.address - table->section.address;
    const uint64_t id_offset = entry->body.memory.address - table->section.address;
    const uint64_t id = hd_dwarf_unsigned(&entry->body, wide && table->is_debug_frame ? 8 : 4);
    entry->is_common = id == (!table->is_debug_frame ? 0 : wide ? UINT64_MAX : UINT32_MAX);
    entry->common_offset = table->is_debug_frame ? id : id_offset - id;
    return !reader.failed && !entry->body.failed;
}

static bool read_augmentation(struct hd_dwarf_reader *body, const uint8_t *letters,
                              struct hd_frame_entry *entry)
{
    struct hd_dwarf_reader data = hd_dwarf_reader_at(hd_dwarf_take(body, hd_dwarf_uleb(body)), 0);
    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->pointer_encoding = hd_dwarf_unsigned(&data, 1);
        else if (*letters == 'P')
            hd_dwarf_pointer(&data, hd_dwarf_unsigned(&data, 1) & POINTER_FORMAT);
        else if (*letters == 'L')
            entry->language_encoding = hd_dwarf_unsigned(&data, 1);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        entry->has_language_data |= *letters == 'L';
    }
    return !data.failed;
}

/** Reads the common entry (CIE). `augmented` tells whether its entries have extra data. */
static bool read_common(const struct hd_frame_table *table, uint64_t offset,
                        struct hd_frame_entry *entry, bool *augmented)
{
    struct entry_start common;
    if (!start_entry(table, offset, &common) || !common.is_common)
        return false;
    struct hd_dwarf_reader *body = &common.body;
    const uint64_t version = hd_dwarf_unsigned(body, 1);
    const uint8_t *letters = body->memory.bytes;
    while (hd_dwarf_unsigned(body, 1))
        continue;
    if (body->failed || (*letters && *letters != 'z'))
        return false;
    if (version >= 4)
        hd_dwarf_take(body, 2); // The sizes of an address and of a segment selector.
    entry->code_factor = hd_dwarf_uleb(body);
    entry->data_factor = hd_dwarf_sleb(body);
    entry->return_column = version == 1 ? hd_dwarf_unsigned(body, 1) : hd_dwarf_uleb(body);
    *augmented = *letters == 'z';
    if (*augmented && !read_augmentation(body, letters + 1, entry))
        return false;
    entry->initial_program = body->memory;
    return !body->failed;
}

static bool read_entry(const struct hd_frame_table *table, uint64_t offset,
                       struct hd_frame_entry *entry)
{
    *entry = (struct hd_frame_entry){0};
    struct entry_start start;
    bool augmented;
    if (!start_entry(table, offset, &start) || start.is_common ||
        !read_common(table, start.common_offset, entry, &augmented))
        return false;
    entry->start = hd_dwarf_pointer(&start.body, entry->pointer_encoding);
    entry->end =
        entry->start + hd_dwarf_pointer(&start.body, entry->pointer_encoding & POINTER_FORMAT);
    if (augmented) {
        const struct hd_memory data = hd_dwarf_take(&start.body, hd_dwarf_uleb(&start.body));
        struct hd_dwarf_reader reader = {data, !entry->has_language_data};
        const uint64_t pointer = hd_dwarf_pointer(&reader, entry->language_encoding);
        entry->language_data = reader.failed || pointer == data.address ? 0 : pointer;
    }
    entry->program = start.body.memory;
    return !start.body.failed;
}

bool hd_frame_table_next(const struct hd_frame_table *table, uint64_t *offset,
                         struct hd_frame_index_row *row)
{
    for (struct entry_start start; start_entry(table, *offset, &start);) {
        struct hd_frame_entry entry;
        row->offset = *offset;
        *offset = start.next;
        // The linker leaves the entries of discarded functions at address 0.
        if (read_entry(table, row->offset, &entry) && entry.start && entry.start < entry.end) {
            row->start = entry.start;
            return true;
        }
    }
    return false;
}

struct sorted_rows {
    const struct hd_frame_table *table;
    struct hd_memory packed;
    size_t count;
};

static struct sorted_rows rows_of(const struct hd_frame_table *table)
{
    uint64_t section_address;
    const struct hd_memory packed = header_rows(table->header, &section_address);
    return (struct sorted_rows){table, packed,
                                table->index ? table->index_count : packed.size / TABLE_ROW};
}

static struct hd_frame_index_row row_at(const struct sorted_rows *rows, size_t i)
{
    const struct hd_frame_table *table = rows->table;
    if (table->index)
        return table->index[i];
    struct hd_dwarf_reader row = hd_dwarf_reader_at(rows->packed, i * TABLE_ROW);
    const uint64_t start = table->header.address + hd_dwarf_signed(&row, 4);
    return (struct hd_frame_index_row){start, table->header.address + hd_dwarf_signed(&row, 4) -
                                                  table->section.address};
}

static size_t count_up_to(const struct sorted_rows *rows, uint64_t address)
{
    size_t low = 0, high = rows->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (row_at(rows, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool read_last_entry_up_to(const struct hd_frame_table *table, uint64_t address,
                                  struct hd_frame_entry *entry)
{
    const struct sorted_rows rows = rows_of(table);
    const size_t count = count_up_to(&rows, address);
    return count && read_entry(table, row_at(&rows, count - 1).offset, entry);
}

bool hd_frame_table_find(const struct hd_frame_table *table, uint64_t address,
                         struct hd_frame_entry *entry)
{
    return read_last_entry_up_to(table, address, entry) && address >= entry->start &&
           address < entry->end;
}

size_t hd_frame_table_count(const struct hd_frame_table *table) { return rows_of(table).count; }

bool hd_frame_table_at(const struct hd_frame_table *table, size_t index,
                       struct hd_frame_entry *entry)
{
    const struct sorted_rows rows = rows_of(table);
    return read_entry(table, row_at(&rows, index).offset, entry);
}

uint64_t hd_frame_table_end_below(const struct hd_frame_table *table, uint64_t address)
{
    struct hd_frame_entry entry;
    return read_last_entry_up_to(table, address, &entry) ? entry.end : 0;
}
