// clock_fit.h: how far one clock is from another, given things that happened in a known order.
#pragma once
#include "base/vector.h"

/** At `time`, the second clock needs at most, or at least, this correction to agree with the first.
 */
struct hd_bound {
    int64_t time, correction;
};

typedef HD_VECTOR(struct hd_bound) hd_bounds;

struct hd_clock_fit {
    double offset, drift; // The correction at time t is offset + drift * t.
    double doubt;         // How far that may be off; infinite with bounds on one side alone.
};

/** The line that keeps furthest from all bounds. It drops those that cannot matter. */
struct hd_clock_fit hd_fit_clock(hd_bounds *upper, hd_bounds *lower);
/** The same dropping, to keep a growing list short. */
void hd_prune_bounds(hd_bounds *bounds, bool are_upper);
