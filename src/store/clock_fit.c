#include "store/clock_fit.h"

#include "base/clock.h"

#include <math.h>

/** Real clocks stay within a few hundred parts in a million. */
#define LARGEST_DRIFT 0.02
/** Bounds that leave more room say less than the hosts' clocks did. */
#define WIDEST_TELLING_GAP (2.0 * HD_MILLISECOND)

enum { HALVINGS = 100 };

void hd_prune_bounds(hd_bounds *bounds, bool are_upper)
{
    // Only those on the convex hull can touch a line.
    HD_SORT(*bounds, hd_compare_leading_u64);
    const int sign = are_upper ? 1 : -1;
    struct hd_bound *at = bounds->at;
    size_t kept = 0;
    for (size_t i = 0; i < bounds->count; i++) {
        const struct hd_bound next = at[i];
        if (kept && at[kept - 1].time == next.time) {
            if (sign * HD_COMPARE(next.correction, at[kept - 1].correction) >= 0)
                continue;
            kept--;
        }
        while (kept >= 2 && sign * (((__int128)at[kept - 1].correction - at[kept - 2].correction) *
                                        (next.time - at[kept - 2].time) -
                                    ((__int128)next.correction - at[kept - 2].correction) *
                                        (at[kept - 1].time - at[kept - 2].time)) >=
                                0)
            kept--;
        at[kept++] = next;
    }
    bounds->count = kept;
}

/** The offsets that are allowed with one drift. */
struct room {
    double least, most;
};

static struct room room_with(const hd_bounds *upper, const hd_bounds *lower, double drift)
{
    struct room room = {-INFINITY, INFINITY};
    HD_EACH(bound, *upper)
        room.most = fmin(room.most, (double)bound->correction - drift * (double)bound->time);
    HD_EACH(bound, *lower)
        room.least = fmax(room.least, (double)bound->correction - drift * (double)bound->time);
    return room;
}

static double width_with(const hd_bounds *upper, const hd_bounds *lower, double drift)
{
    const struct room room = room_with(upper, lower, drift);
    return room.most - room.least;
}

static double choose_drift(const hd_bounds *upper, const hd_bounds *lower)
{
    double low = -LARGEST_DRIFT, high = LARGEST_DRIFT;
    for (int i = 0; i < HALVINGS; i++) { // The width is concave.
        const double third = (high - low) / 3;
        if (width_with(upper, lower, low + third) < width_with(upper, lower, high - third))
            low += third;
        else
            high -= third;
    }
    const double unmoved = width_with(upper, lower, 0), widest = width_with(upper, lower, low);
    const bool is_bounded = fabs(low) < LARGEST_DRIFT * 0.99 && widest < WIDEST_TELLING_GAP;
    if (unmoved >= (is_bounded ? fmax(widest / 2, 0) : 0))
        return 0;
    if (is_bounded)
        return low;
    // The bounds allow many: the least that will do.
    double too_little = 0;
    for (int i = 0; i < HALVINGS && widest >= 0; i++) {
        const double middle = (too_little + low) / 2;
        *(width_with(upper, lower, middle) >= 0 ? &low : &too_little) = middle;
    }
    return widest >= 0 ? low : 0;
}

struct hd_clock_fit hd_fit_clock(hd_bounds *upper, hd_bounds *lower)
{
    hd_prune_bounds(upper, true);
    hd_prune_bounds(lower, false);
    const double drift = upper->count && lower->count ? choose_drift(upper, lower) : 0;
    const struct room room = room_with(upper, lower, drift);
    const double width = room.most - room.least;
    const bool is_right_already = width > WIDEST_TELLING_GAP && room.least <= 0 && room.most >= 0;
    const double offset = is_right_already ? 0
                          : isinf(width)   ? (isinf(room.most) ? room.least : room.most)
                                           : (room.least + room.most) / 2;
    return (struct hd_clock_fit){offset, drift, fabs(width) / 2};
}
