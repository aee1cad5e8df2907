// counter_names.h: the counters that every kind of CPU may have, by perf's names and by PAPI's.
#pragma once
#include <stdint.h>

struct hd_counter_name {
    const char *name;
    const char *others; // Each with a space before and after it.
    uint32_t type;      // As perf_event has them.
    uint64_t config;
};

/** Ends with a row of zeros. */
extern const struct hd_counter_name hd_counter_names[];
/** By any of its names, in any case; or NULL. */
const struct hd_counter_name *hd_find_counter_name(const char *name);
