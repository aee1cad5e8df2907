// ticks.h: the clock of events: the CPU's counter where all cores share one, else the kernel's.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#ifdef __x86_64__
#include "wire/ticks_x86_64.h"
#else
#include "wire/ticks_aarch64.h"
#endif

static inline uint64_t hd_ticks(bool from_cpu)
{
    if (from_cpu)
        return hd_cpu_ticks();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}
