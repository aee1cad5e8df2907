#pragma once
#include <stdint.h>

/** All general registers and the program counter, in the kernel's numbering. */
#define HD_PERF_REGISTER_MASK ((UINT64_C(1) << 33) - 1)

/** DWARF's number for the n-th register of a sample. */
static inline unsigned hd_dwarf_number_of(unsigned n) { return n; }

enum { HD_PERF_BREAKPOINT_LENGTH = 4 };

/** The stack pointer and the program counter alone. */
#define HD_PERF_PLACE_MASK (UINT64_C(3) << 31)
