// perf_counters.h: the events of --counters. They have rings of their own, so a flood of theirs
// costs no sample of CPU time.
#pragma once
#include "base/map.h"
#include "collect/perf.h"

enum { HD_MOST_COUNTERS = 16 };

enum hd_counting {
    HD_COUNTS_NOTHING,
    HD_COUNTS_BY_SAMPLES, // Each has a stack, and weighs what has been counted since the last.
    HD_COUNTS_FAULTS,     // Each is told with its instruction, and some with their stacks.
    // From the news of switches, since these counters stay 0 for an ordinary user.
    HD_COUNTS_SWITCHES,
    HD_COUNTS_MIGRATIONS,
};

struct hd_counter {
    const char *name, *unit;
    enum hd_counting way;
    HD_VECTOR(int) fds, stack_fds; // The second for faults.
    int64_t explained;
    char fault[300]; // Why it counts nothing, or not everywhere.
};

struct hd_counters {
    struct hd_counter at[HD_MOST_COUNTERS];
    size_t count;
    struct hd_map by_id, by_stack_id;
};

/** Whether one of them needs hd_perf_open to tell of switches. */
bool hd_counts_switches(const char *const *names, size_t count);
/** If `perf` is not open, `refusal` says why. */
void hd_open_counters(struct hd_counters *counters, const char *const *names, size_t count,
                      struct hd_perf *perf, int pid, int hz, const char *refusal);
void hd_close_counters(struct hd_counters *counters);

struct hd_counter_total {
    int64_t value;
    double share; // Of the program's time, for which the CPU had room to count it.
};
struct hd_counter_total hd_read_counter(const struct hd_counter *counter);

// counter_events.c
/** Sets the type and the configuration of a counter on one CPU. False if the name is unknown. */
bool hd_describe_counter(const char *name, int cpu, struct perf_event_attr *event);
