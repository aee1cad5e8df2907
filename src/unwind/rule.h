// rule.h: one step from a frame to its caller's.
//
// Nearly every address needs only a small rule: the frame address is a register plus a constant,
// and a few registers lie at fixed distances from it. Callers cache rules by address. The rare
// rest is marked as complex, and takes its row from the table at each step.
//
// This folder is freestanding: no allocation, no libc, and every read is bounded.
#pragma once
#include "unwind/frame_table.h"

enum hd_rule_kind {
    HD_RULE_NONE, // No table describes the address.
    HD_RULE_SIMPLE,
    HD_RULE_COMPLEX,
    HD_RULE_ROOT, // The table says that there is no caller.
};

struct hd_rule {
    int32_t base_offset;
    uint8_t kind, base_register, saved_count;
    bool is_signal_frame; // The caller was interrupted, so its address is exact.
    uint8_t saved_register[HD_MOST_SAVED];
    int16_t saved_offset[HD_MOST_SAVED];
};

struct hd_rule hd_rule_for(const struct hd_frame_entry *entry, uint64_t address);

// Each step turns `registers` into the caller's, or fails and leaves them in any state.
bool hd_step_simple(const struct hd_rule *rule, struct hd_registers *registers,
                    const struct hd_memory *stack);
bool hd_step_complex(const struct hd_frame_entry *entry, uint64_t address,
                     struct hd_registers *registers, const struct hd_memory *stack);

struct hd_rule hd_guessed_rule(enum hd_guess guess);
