// walk.h: streams a run's timeline as spans that begin and end, and as points.
//
// Each track's spans come in order of time, nest strictly, and are all ended. Tracks take turns.
// A span stays open while its fiber is suspended. Memory follows the depth of the tracks' stacks.
#pragma once
#include "store/scan.h"

enum hd_span_start {
    HD_SPAN_BEGINS,
    HD_SPAN_BEGAN_EARLIER, // Before the range, the saved window, a gap or a fork.
    HD_SPAN_GOES_ON,       // Under another parent, since the one that it had has ended.
};

/** Any callback may be NULL. */
struct hd_walk {
    struct hd_range range;
    void *state;
    void (*begin)(void *state, int64_t time, const struct hd_context *context,
                  enum hd_span_start start);
    void (*end)(void *state, int64_t time, uint32_t track);
    /** A stretch in which a thread ran a fiber. */
    void (*run)(void *state, struct hd_range stretch, uint32_t thread, uint32_t fiber);
    /** A stretch in which a thread waited for heddle. */
    void (*wait)(void *state, struct hd_range stretch, uint32_t track);
    void (*point)(void *state, int64_t time, const struct hd_context *context,
                  struct hd_amount amount);
    void (*reading)(void *state, int64_t time, const struct hd_context *context, double value);
    /** The same for one of heddle's own. */
    void (*gauge)(void *state, int64_t time, const struct hd_context *context, double value);
    /** A stretch in which a thread was blocked, or preempted. A long one comes in parts. */
    void (*off_cpu)(void *state, struct hd_range stretch, const struct hd_context *context);
    /** Where the timeline has stopped for its budget: the totals of each epoch. */
    void (*total)(void *state, struct hd_range epoch, const struct hd_context *context,
                  struct hd_amount amount);
};

/** Whether a point is a sample or a mark. Others add to totals: unsampled time, or polls in a
 * burst. */
static inline bool hd_is_moment(const struct hd_context *context, struct hd_amount amount)
{
    return amount.count && (context->stack || amount.value);
}

/** Damage, and a part of the range that has no timeline, are added to the run's problems. */
void hd_run_walk(struct hd_run *run, const struct hd_walk *walk);
