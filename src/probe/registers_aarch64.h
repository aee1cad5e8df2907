#pragma once
#include <stdint.h>
#include <ucontext.h>

/** Copies the registers in DWARF's order, and returns the stack pointer. */
static inline uintptr_t hd_copy_registers(const ucontext_t *context, uint64_t *registers)
{
    for (unsigned i = 0; i < 31; i++)
        registers[i] = context->uc_mcontext.regs[i];
    registers[31] = context->uc_mcontext.sp;
    registers[32] = context->uc_mcontext.pc;
    return context->uc_mcontext.sp;
}
