// What probes must know of x86-64's registers and frames.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

enum { HD_RETURN_IS_PUSHED = true };

static inline uint64_t hd_stack_pointer_of(const mcontext_t *registers)
{
    return registers->gregs[REG_RSP];
}
static inline uint64_t hd_program_counter_of(const mcontext_t *registers)
{
    return registers->gregs[REG_RIP];
}
static inline uint64_t hd_frame_pointer_of(const mcontext_t *registers)
{
    return registers->gregs[REG_RBP];
}

/** Whether the code from a function's start up to its hook takes a kilobyte of stack, or more. */
static inline bool hd_prologue_is_large(uintptr_t start, uintptr_t hook)
{
    enum { LONGEST_PROLOGUE = 256, SUB_SIZE = 7 };
    for (const uint8_t *at = (const uint8_t *)start;
         hook - start < LONGEST_PROLOGUE && (uintptr_t)at + SUB_SIZE <= hook; at++)
        if (at[0] == 0x48 && at[1] == 0x81 && at[2] == 0xec &&
            (at[4] >= 4 || at[5] || at[6])) // sub $N, %rsp
            return true;
    return false;
}

/** Whether these could be the registers that the kernel saved just above that address. */
static inline bool hd_is_saved_at(const mcontext_t *registers, uint64_t address)
{
    return (uintptr_t)registers->fpregs - address < 1024;
}

static inline bool hd_is_signal_return(const uint64_t code[2])
{
    return code[0] == UINT64_C(0x0f0000000fc0c748) &&
           (uint8_t)code[1] == 0x05; // mov $15, %rax; syscall
}

/** Rounding, flushing and traps, of both floating-point units. */
static inline uint64_t hd_float_modes(void)
{
    enum { EXCEPTION_FLAGS = 0x3f };
    uint32_t vector;
    uint16_t scalar;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(vector), "=m"(scalar));
    return (uint64_t)scalar << 32 | (vector & ~EXCEPTION_FLAGS);
}

static inline void hd_set_float_modes(uint64_t modes)
{
    const uint32_t vector = modes;
    const uint16_t scalar = modes >> 32;
    __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(vector), "m"(scalar));
}
