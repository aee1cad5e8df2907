#pragma once
#include <stdint.h>
#include <ucontext.h>

/** Copies the registers in DWARF's order, and returns the stack pointer. */
static inline uintptr_t hd_copy_registers(const ucontext_t *context, uint64_t *registers)
{
    static const uint8_t order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (unsigned i = 0; i < sizeof order; i++)
        registers[i] = context->uc_mcontext.gregs[order[i]];
    return context->uc_mcontext.gregs[REG_RSP];
}
