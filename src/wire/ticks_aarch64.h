#pragma once
#include <stdint.h>

#define HD_CPU_CLOCK_SOURCE "arch_sys_counter"

static inline uint64_t hd_cpu_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}
