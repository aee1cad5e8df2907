// registers.h: the registers of a frame, in DWARF's numbering.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __x86_64__
#include "unwind/cpu_x86_64.h"
#else
#include "unwind/cpu_aarch64.h"
#endif

struct hd_registers {
    uint64_t value[HD_REGISTER_COUNT];
    uint64_t known; // A bit for each.
};

#define HD_ALL_REGISTERS ((UINT64_C(1) << HD_REGISTER_COUNT) - 1)

static inline bool hd_register_known(const struct hd_registers *registers, uint64_t number)
{
    return number < HD_REGISTER_COUNT && registers->known >> number & 1;
}

static inline void hd_register_set(struct hd_registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT64_C(1) << number;
}

/** Nothing else is known then. */
static inline void hd_set_frame(struct hd_registers *registers, uint64_t program_counter,
                                uint64_t stack_pointer, uint64_t frame_pointer)
{
    registers->known = 0;
    hd_register_set(registers, HD_PROGRAM_COUNTER, program_counter);
    hd_register_set(registers, HD_STACK_POINTER, stack_pointer);
    hd_register_set(registers, HD_FRAME_POINTER, frame_pointer);
}

/** In an address of a walked stack: no table describes its code, so its caller is a guess. */
#define HD_LACKS_TABLE (UINT64_C(1) << 63)

/** Bytes of the program's memory: a copy of a stack, or a section of a file. */
struct hd_memory {
    const uint8_t *bytes;
    uint64_t address, size;
};

static inline bool hd_memory_word(const struct hd_memory *memory, uint64_t address, uint64_t *word)
{
    const uint64_t offset = address - memory->address;
    if (offset > memory->size || memory->size - offset < sizeof *word)
        return false;
    __builtin_memcpy(word, memory->bytes + offset, sizeof *word);
    return true;
}
