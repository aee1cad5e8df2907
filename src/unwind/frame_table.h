// frame_table.h: finds and decodes the entry (FDE) for an address in .eh_frame or .debug_frame.
//
// Addresses are those of the file, before it is moved in memory. Nothing is parsed ahead.
#pragma once
#include "unwind/reader.h"

struct hd_frame_index_row {
    uint64_t start, offset;
};

struct hd_frame_table {
    struct hd_memory section;
    bool is_debug_frame;
    // One of the two finds entries: the linker's .eh_frame_hdr, or an index made by the caller.
    struct hd_memory header;
    const struct hd_frame_index_row *index;
    size_t index_count;
};

struct hd_frame_entry {
    uint64_t start, end;
    struct hd_memory initial_program, program;
    uint64_t code_factor, data_factor, return_column;
    uint64_t language_data; // Where its landing pads are listed, or 0.
    uint8_t pointer_encoding, language_encoding;
    bool has_language_data;
    bool is_signal_frame;
};

/** Where .eh_frame starts, if `header` is a .eh_frame_hdr with a table that we can search. */
bool hd_frame_header_usable(struct hd_memory header, uint64_t *section_address);
bool hd_frame_table_find(const struct hd_frame_table *table, uint64_t address,
                         struct hd_frame_entry *entry);
/** Entries in the order of their addresses. */
size_t hd_frame_table_count(const struct hd_frame_table *table);
bool hd_frame_table_at(const struct hd_frame_table *table, size_t index,
                       struct hd_frame_entry *entry);
/** For an address that has no entry: where the last one below it ends, or 0. */
uint64_t hd_frame_table_end_below(const struct hd_frame_table *table, uint64_t address);
/** Steps `*offset` past the next entry that describes code. False at the end of the section. */
bool hd_frame_table_next(const struct hd_frame_table *table, uint64_t *offset,
                         struct hd_frame_index_row *row);

uint64_t hd_dwarf_pointer(struct hd_dwarf_reader *reader, uint8_t encoding);
