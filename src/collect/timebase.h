// timebase.h: turns the probes' ticks into the run's time.
//
// Samples carry CLOCK_MONOTONIC, which NTP steers. So the rate of the ticks is measured again as
// the run goes, and events are placed from the latest pair of readings.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct hd_clock_pair {
    uint64_t ticks;
    int64_t time;
};

struct hd_tick_scale {
    struct hd_clock_pair anchor;
    int64_t rate; // Nanoseconds in 2^32 ticks.
};

struct hd_timebase {
    bool uses_cpu_ticks;
    int64_t origin;           // The run's time 0 on CLOCK_MONOTONIC.
    int64_t namespace_offset; // How far that is ahead of the kernel's own, which samples carry.
    struct hd_tick_scale scale;
    struct hd_clock_pair older, newer; // The rate is measured from `older` on.
};

/** Whether the CPU's counter can serve as the clock of events. */
bool hd_cpu_ticks_usable(void);
/** Equal for processes that share the kernel's clock; 0 if that cannot be told. */
uint64_t hd_clock_identity(void);
/** Starts measuring the rate. */
void hd_timebase_init(struct hd_timebase *timebase);
/** Makes this moment the run's time 0. */
void hd_timebase_start(struct hd_timebase *timebase);
/** Reads the clock, and keeps the scale fresh. */
struct hd_clock_pair hd_timebase_now(struct hd_timebase *timebase);

static inline int64_t hd_time_of(const struct hd_tick_scale *scale, uint64_t ticks)
{
    const __int128 elapsed = (__int128)(int64_t)(ticks - scale->anchor.ticks) * scale->rate;
    return (int64_t)((uint64_t)scale->anchor.time + (uint64_t)(elapsed >> 32));
}
