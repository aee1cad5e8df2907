// clocks.h: from each file's own times to the one clock of the run.
//
// Files of one job are first placed by what their hosts' clocks showed. That is exact within a
// host. Between hosts it is then corrected from the messages, which is done only for views that
// need it, since all must be read for it.
#pragma once
#include "base/vector.h"
#include "store/model.h"

/** From `time` on, the clock is put forward by an amount that fades. */
struct hd_leap {
    int64_t time, amount;
};

/** The correction of one host's clock in one job. A zeroed one corrects nothing. */
struct hd_clock {
    uint32_t job;
    int64_t offset;
    double drift;
    HD_VECTOR(struct hd_leap) leaps; // In order.
};

#define HD_MOST_DRIFT 0.25

/** A leap loses one part in so many of the time that has passed. */
enum { HD_LEAP_FADING = 1024 };

static inline int64_t hd_leap_left(struct hd_leap leap, int64_t time)
{
    return HD_MAX(leap.amount - (time - leap.time) / HD_LEAP_FADING, 0);
}

/** It keeps the order of times, and is never negative. */
int64_t hd_corrected(const struct hd_clock *clock, int64_t time);

struct hd_run;
struct hd_comm_graph;

/** Gives each source its clock and its first place. The sources must have their jobs. */
void hd_place_sources(struct hd_run *run);
/** Corrects the run's clocks from the graph, and the times of both, unless that has been done. */
void hd_align_clocks(struct hd_comm_graph *graph);
/** The same for those who have no graph. */
void hd_run_align_clocks(struct hd_run *run);
/** Applies the corrections to what the run itself holds. */
void hd_correct_run(struct hd_run *run);
