// scan.h: streams a run's amounts, for the whole run or for a range of time.
//
// An epoch within the range is read from its totals. One that the range cuts is replayed from the
// timeline, and so is one whose totals are lost. If the range cuts an epoch that has no timeline,
// the whole epoch is taken, and `covered` grows to say so.
#pragma once
#include "store/run.h"

/** From `start` up to but not including `end`. */
struct hd_range {
    int64_t start, end;
};

static inline bool hd_range_holds(struct hd_range range, int64_t time)
{
    return time >= range.start && time < range.end;
}

static inline int64_t hd_overlap(struct hd_range range, int64_t begin, int64_t end)
{
    const int64_t length = HD_MIN(end, range.end) - HD_MAX(begin, range.start);
    return HD_MAX(length, 0);
}

#define HD_WHOLE_RUN ((struct hd_range){0, INT64_MAX})

/** The same context may come many times. A span is counted where it begins. */
struct hd_scan {
    struct hd_range range;
    bool replays_all; // Read totals and timeline both, to find every fault. Amounts come twice.
    // What may be left out, where files are shared among a crew.
    const char *only_metric; // May be NULL.
    bool ignores_tracks;     // Contexts may then come without theirs.
    void (*take_amount)(void *state, const struct hd_context *context, struct hd_amount amount);
    void (*take_readings)(void *state, const struct hd_context *context,
                          const struct hd_readings *readings);
    void *state;
    struct hd_range covered; // Set by the scan.
};

/** Either callback may be NULL. Damage found on the way is added to the run's problems. */
void hd_run_scan(struct hd_run *run, struct hd_scan *scan);
