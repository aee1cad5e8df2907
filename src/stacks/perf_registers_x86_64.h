#pragma once
#include <stdint.h>

/** All general registers and the program counter, in the kernel's numbering. */
#define HD_PERF_REGISTER_MASK UINT64_C(0xff01ff)

/** DWARF's number for the n-th register of a sample. */
static inline unsigned hd_dwarf_number_of(unsigned n)
{
    static const uint8_t numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
    return numbers[n];
}

enum { HD_PERF_BREAKPOINT_LENGTH = sizeof(long) };

/** The stack pointer and the program counter alone. */
#define HD_PERF_PLACE_MASK UINT64_C(0x180)
