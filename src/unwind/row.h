// row.h: how to get the caller's registers at one address, in full generality.
#pragma once
#include "unwind/frame_table.h"

enum hd_recipe_kind {
    HD_RECIPE_SAME,
    HD_RECIPE_UNDEFINED,
    HD_RECIPE_AT_OFFSET,     // Saved at the frame address plus `operand`.
    HD_RECIPE_IS_OFFSET,     // Is the frame address plus `operand`.
    HD_RECIPE_IN_REGISTER,   // Is in register `operand`.
    HD_RECIPE_AT_EXPRESSION, // Saved where the expression says; `operand` is its size.
    HD_RECIPE_IS_EXPRESSION,
};

struct hd_recipe {
    enum hd_recipe_kind kind;
    uint64_t operand;
    const uint8_t *expression;
};

struct hd_row {
    // The frame address (CFA) is a register plus an offset, unless there is an expression.
    uint64_t base_register, base_offset;
    struct hd_memory base_expression;
    struct hd_recipe recipes[HD_REGISTER_COUNT];
};

/** Runs an entry's program up to `address`. */
bool hd_row_at(const struct hd_frame_entry *entry, uint64_t address, struct hd_row *row);

/** Evaluates a DWARF expression. `first`, if not NULL, is on its stack at the start. */
bool hd_evaluate(struct hd_memory expression, const struct hd_registers *registers,
                 const struct hd_memory *stack, const uint64_t *first, uint64_t *result);
