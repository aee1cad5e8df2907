// plan.h: from a binary, and the functions that are wanted, to an order for the probe.
//
// A function gets a hook at its entry, and one at each return and tail call. Code that it jumps
// into, and that is not traced itself, gets hooks at its exits alone: they end the call that has
// their frame.
#pragma once
#include "base/buffer.h"
#include "stacks/code_file.h"
#include "stacks/stubs.h"
#include "store/model.h"
#include "symbols/symbol_table.h"

enum hd_wish {
    HD_WISH_NOTHING,
    HD_WISH_TRACED,
    HD_WISH_UNTOUCHED, // Not even at its exits.
};

struct hd_planner {
    struct hd_code_file *code;
    const struct hd_symbol_table *symbols;
    uint32_t next_number; // For muting. It is moved on.
    void *state;
    /** `symbol` may be NULL. For code that an ifunc resolver picks from, it is the resolver's too.
     */
    enum hd_wish (*wish_for)(void *state, uint64_t start, const char *symbol);
    /** A function is traced under its resolver's symbol. */
    void (*name)(void *state, uint64_t start, const char *symbol);
    void (*leave_alone)(void *state, uint64_t start, enum hd_unpatched_cause cause);
    /** Is called many times a second. */
    void (*beat)(void *state);
};

/** Fills in the spots and functions of `stubs`. NULL, or why nothing can be patched. */
const char *hd_plan_patches(struct hd_planner *planner, struct hd_stubs *stubs,
                            struct hd_buffer *order);
