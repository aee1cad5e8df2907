// variables.h: the name of what lies at an address of data, from DWARF.
#pragma once
#include "base/buffer.h"
#include "symbols/debug_info.h"

/** For a local variable, all addresses but `call` count from its function's stack pointer. */
struct hd_variable_place {
    uint64_t address;
    uint64_t call; // Where its function is; 0 for a global.
    uint64_t frame_pointer, frame_address;
};

struct hd_global {
    uint64_t address;
    Dwarf_Die entry;
};

/** A zeroed one has not been filled yet. */
struct hd_variables {
    HD_VECTOR(struct hd_global) globals;
    bool is_indexed;
};

/** Appends a name such as "grid.cell[2][3]". False if no variable is known to lie there. */
bool hd_name_variable(struct hd_variables *variables, struct hd_debug_info *info,
                      const struct hd_variable_place *place, struct hd_buffer *name);
