// What probes must know of AArch64's registers and frames.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

enum { HD_RETURN_IS_PUSHED = false };

static inline uint64_t hd_stack_pointer_of(const mcontext_t *registers) { return registers->sp; }
static inline uint64_t hd_program_counter_of(const mcontext_t *registers) { return registers->pc; }
static inline uint64_t hd_frame_pointer_of(const mcontext_t *registers)
{
    return registers->regs[29];
}

// Here libomp leaves a new thread the floating-point modes that it inherits.
#define hd_float_modes() UINT64_C(0)
#define hd_set_float_modes(modes) ((void)(modes))

// These three are asked only where return addresses are pushed.
#define hd_prologue_is_large(start, hook) false
#define hd_is_saved_at(registers, frame) false
#define hd_is_signal_return(code) false
