// What the unwinder needs to know about AArch64.
#pragma once
#include "unwind/guess.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    HD_ELF_MACHINE = 183,
    HD_FRAME_POINTER = 29,
    HD_RETURN_COLUMN = 30,
    HD_STACK_POINTER = 31,
    HD_PROGRAM_COUNTER = 32,
    HD_REGISTER_COUNT = 33,
    HD_MOST_SAVED = 12, // x19 to x30.
    HD_LONGEST_CALL = 4,
    HD_FRAME_SET_UP = 4, // Bytes of the instruction that saves the frame pointer.
    HD_RED_ZONE = 0,
    HD_CALL_PUSHES = false
};

#define HD_SYSTEM_CALL "\x01\x00\x00\xd4"

/** The registers that a call leaves as they were. */
#define HD_PRESERVED_REGISTERS UINT64_C(0xbff80000)

/** Without the bits of pointer authentication. */
static inline uint64_t hd_plain_code_address(uint64_t address)
{
    return address & ((UINT64_C(1) << 48) - 1);
}

/**
 * Whether the HD_LONGEST_CALL bytes before `return_address` are a call. `target` becomes the
 * function called, or 0 if the call is indirect.
 */
static inline bool hd_ends_in_call(const uint8_t *code, uint64_t return_address, uint64_t *target)
{
    uint32_t instruction;
    __builtin_memcpy(&instruction, code, sizeof instruction);
    const bool direct = instruction >> 26 == 0x25;
    *target = direct ? return_address - 4 + ((int32_t)(instruction << 6) >> 4) : 0;
    return direct || (instruction & 0xfefff000) == 0xd63f0000;
}

/** No hook comes before the prologue here. */
static inline bool hd_begins_with_call(const uint8_t *code, uint64_t size)
{
    (void)code;
    (void)size;
    return false;
}

/** Of a function that keeps a frame pointer, by the four bytes that it is about to run. */
static inline enum hd_guess hd_state_of_frame(uint32_t code)
{
    const bool begins = (code & 0xffc07fff) == 0xa9807bfd; // stp x29, x30, [sp, #-N]!
    return begins || code == 0xd65f03c0 ? HD_GUESS_NO_FRAME : HD_GUESS_FRAME_POINTER; // ret
}

/** gcc puts the frame record at the bottom of the frame. */
static inline uint64_t hd_likely_frame_pointer(const uint8_t *code, uint64_t size,
                                               uint64_t stack_pointer, unsigned saved_registers)
{
    (void)code;
    (void)size;
    (void)saved_registers;
    return stack_pointer;
}
