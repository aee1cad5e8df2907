// clock.h: times are whole nanoseconds in an int64_t.
#pragma once
#include <stdint.h>
#include <time.h>

#define HD_MICROSECOND INT64_C(1000)
#define HD_MILLISECOND INT64_C(1000000)
#define HD_SECOND INT64_C(1000000000)

static inline int64_t hd_nanoseconds(struct timespec time)
{
    return time.tv_sec * HD_SECOND + time.tv_nsec;
}

static inline int64_t hd_clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return hd_nanoseconds(now);
}

static inline int64_t hd_now(void) { return hd_clock_read(CLOCK_MONOTONIC); }

static inline struct timespec hd_timespec(int64_t time)
{
    return (struct timespec){time / HD_SECOND, time % HD_SECOND};
}

/** Sums come from files, which may hold anything: they stop at the limits and do not wrap. */
static inline int64_t hd_add(int64_t a, int64_t b)
{
    int64_t sum;
    return !__builtin_add_overflow(a, b, &sum) ? sum : a < 0 ? -INT64_MAX : INT64_MAX;
}

/** Without its sign. */
static inline uint64_t hd_size_of(int64_t amount)
{
    return amount < 0 ? -(uint64_t)amount : (uint64_t)amount;
}
