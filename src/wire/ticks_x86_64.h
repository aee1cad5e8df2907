#pragma once
#include <stdint.h>

/** The kernel offers this clock source only if the counter is steady and agrees across cores. */
#define HD_CPU_CLOCK_SOURCE "tsc"

static inline uint64_t hd_cpu_ticks(void) { return __builtin_ia32_rdtsc(); }
