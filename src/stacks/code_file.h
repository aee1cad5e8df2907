// code_file.h: a binary as the unwinder needs it: its code, and its unwind tables.
//
// Addresses are in the file's own numbering, as its symbols and tables have them.
#pragma once
#include "symbols/elf_file.h"
#include "unwind/frame_table.h"

struct hd_segment {
    uint64_t offset;
    struct hd_memory memory;
    bool is_code;
};

struct hd_code_file {
    struct hd_elf_file file;
    HD_VECTOR(struct hd_segment) segments;
    uint64_t entry_point;
    uint64_t stubs_start, stubs_end;
    bool has_tables, has_debug_table; // They have been looked for.
    struct hd_frame_table table, debug_table;
};

/** Takes `file` over. False, with the file closed, if its code is not for this machine. */
bool hd_code_file_init(struct hd_code_file *code, struct hd_elf_file file);
void hd_code_file_deinit(struct hd_code_file *code);

/** The address that a mapping of code from `offset` on starts at. */
uint64_t hd_code_address_of(const struct hd_code_file *code, uint64_t offset, uint64_t size);
/** From an address to the end of its segment; empty if none holds it. */
struct hd_memory hd_code_bytes(const struct hd_code_file *code, uint64_t address);
bool hd_code_find_entry(struct hd_code_file *code, uint64_t address, struct hd_frame_entry *entry);
/** For an address without an entry: the start of the stretch of such code that it lies in. */
uint64_t hd_code_gap_start(struct hd_code_file *code, uint64_t address);
bool hd_code_follows_system_call(const struct hd_code_file *code, uint64_t address);
/** Whether a call stands just before `address`. `target` becomes 0 unless it is known. */
bool hd_code_follows_call(const struct hd_code_file *code, uint64_t address, uint64_t *target);
