// What the unwinder needs to know about x86-64.
#pragma once
#include "unwind/guess.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    HD_ELF_MACHINE = 62,
    HD_FRAME_POINTER = 6,
    HD_STACK_POINTER = 7,
    HD_PROGRAM_COUNTER = 16,
    HD_RETURN_COLUMN = 16,
    HD_REGISTER_COUNT = 17,
    HD_MOST_SAVED = 7,   // rbx, rbp, r12 to r15, and the return address.
    HD_LONGEST_CALL = 8, // Bytes.
    HD_FRAME_SET_UP = 4, // Bytes: push rbp; mov rbp, rsp.
    HD_RED_ZONE = 128,
    HD_CALL_PUSHES = true // The return address is on the stack, not in a register.
};

#define HD_SYSTEM_CALL "\x0f\x05"

/** The registers that a call leaves as they were. */
#define HD_PRESERVED_REGISTERS UINT64_C(0xf0c8)

static inline uint64_t hd_plain_code_address(uint64_t address) { return address; }

/**
 * Whether the HD_LONGEST_CALL bytes before `return_address` end in a call. `target` becomes the
 * function called, or 0 if the call is indirect.
 */
static inline bool hd_ends_in_call(const uint8_t *code, uint64_t return_address, uint64_t *target)
{
    const uint8_t *end = code + HD_LONGEST_CALL;
    *target = 0;
    if (end[-5] == 0xe8) {
        int32_t distance;
        __builtin_memcpy(&distance, end - 4, sizeof distance);
        *target = return_address + distance;
        return true;
    }
    for (int length = 2; length < HD_LONGEST_CALL; length++) {
        const unsigned operand = end[1 - length], mode = operand >> 6, base = operand & 7;
        if (end[-length] != 0xff || (operand >> 3 & 7) != 2)
            continue;
        const bool indexed = mode != 3 && base == 4;
        const bool absolute =
            mode == 0 && (base == 5 || (indexed && length > 2 && (end[2 - length] & 7) == 5));
        if (length == 2 + indexed + (mode == 1) + 4 * (mode == 2 || absolute))
            return true;
    }
    return false;
}

/** Only a hook is called before the stack has been aligned. */
static inline bool hd_begins_with_call(const uint8_t *code, uint64_t size)
{
    if (size < HD_LONGEST_CALL)
        return false;
    code += __builtin_memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; // endbr64
    code += *code == 0x67; // The linker's padding, where it has made a call direct.
    return code[0] == 0xe8 || (code[0] == 0xff && code[1] == 0x15);
}

/** Of a function that keeps a frame pointer, by the four bytes that it is about to run. */
static inline enum hd_guess hd_state_of_frame(uint32_t code)
{
    const bool begins = code == 0xe5894855 || code == 0xfa1e0ff3;     // push rbp and mov; endbr64
    const bool returns = (code & 0xfe) == 0xc2 || code == 0xc377f8c5; // Perhaps after vzeroupper.
    return begins || returns               ? HD_GUESS_NO_FRAME
           : (code & 0xffffff) == 0xe58948 ? HD_GUESS_ONE_WORD
                                           : HD_GUESS_FRAME_POINTER;
}

/**
 * Going by the code of a function from its start up to where it stands: below the frame pointer lie
 * the registers that it has pushed, and what it has first subtracted from the stack pointer.
 */
static inline uint64_t hd_likely_frame_pointer(const uint8_t *code, uint64_t size,
                                               uint64_t stack_pointer, unsigned saved_registers)
{
    enum { LONGEST_PROLOGUE = 96 };
    uint32_t locals = 0;
    for (uint64_t at = 0; at + 4 <= size && at < LONGEST_PROLOGUE && !locals; at++) {
        if (__builtin_memcmp(code + at, "\x48\x83\xec", 3) == 0 ||
            __builtin_memcmp(code + at, "\x48\x83\xc4\x80", 4) == 0)
            locals = code[at + 3];
        else if (at + 7 <= size && __builtin_memcmp(code + at, "\x48\x81\xec", 3) == 0)
            __builtin_memcpy(&locals, code + at + 3, sizeof locals);
    }
    return (stack_pointer + locals + 8 * (saved_registers - UINT64_C(2)) + 15) & -UINT64_C(16);
}
