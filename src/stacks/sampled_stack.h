// sampled_stack.h: from a sample's registers and stack bytes, read in place, to a path in the run.
#pragma once
#include "stacks/address_space.h"
#include "stacks/jit_code.h"
#include "stacks/live_memory.h"
#include "stacks/namer.h"

enum hd_stack_ending {
    HD_STACK_WHOLE,
    HD_STACK_TOO_DEEP,     // The copy ended before the stack did.
    HD_STACK_NO_TABLE,     // Code without unwind tables, and no safe guess.
    HD_STACK_UNKNOWN_CODE, // An address that no mapping holds.
    HD_STACK_BAD_RULE,
};

struct hd_stack_frame {
    struct hd_binary *binary;                // NULL in anonymous memory.
    uint64_t address;                        // The binary's own; within the call, for a caller.
    uint64_t stack_pointer, program_counter; // As the process has them.
    uint64_t is_exact; // It was interrupted, and has not called. A word, since frames are hashed.
};

struct hd_sampled_stack {
    HD_VECTOR(struct hd_stack_frame) frames; // Innermost first.
    struct hd_stack_frame beyond; // The registers that the last step gave, as far as it came.
    enum hd_stack_ending ending;
    bool has_guess; // Some step had no table. Such steps are kept only if the root was reached.
    bool has_jit_code;
    bool has_handler_at_door; // A signal has interrupted a patch.
    bool has_sought_frame;    // The guess was for the frame pointer of a blocked thread.
    size_t copied_frames;     // If further ones were read from the process later; else 0.
};

void hd_unwind(struct hd_sampled_stack *stack, const struct hd_address_space *space,
               struct hd_jit_code *jit, struct hd_registers registers,
               const struct hd_memory *copy);

/** The same, and past the copy it reads the process. Without a copy, the thread must stand still.
 */
void hd_unwind_live(struct hd_sampled_stack *stack, const struct hd_address_space *space,
                    struct hd_jit_code *jit, struct hd_registers registers,
                    const struct hd_memory *copy, struct hd_live_memory *live);

/** The stack's path, which hangs under [truncated] unless the stack is whole. */
uint32_t hd_stack_path(const struct hd_sampled_stack *stack, struct hd_builder *builder,
                       struct hd_namer *namer, struct hd_jit_code *jit);
