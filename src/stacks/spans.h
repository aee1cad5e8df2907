// spans.h: the regions and calls that are open on one stack: a thread's own, or a fiber's.
//
// Both share one lane, so a region hangs under the call that began it. They need not nest: when a
// call or a region ends, those of the other kind that are open within it go on under its parent.
#pragma once
#include "store/lane.h"

struct hd_owed_end {
    struct hd_span_key key;
    uint64_t count;
};

struct hd_open_call {
    uint64_t stack_pointer; // As its entry had it.
    uint64_t frame;         // The canonical frame address. Inlined calls share their host's.
    uint64_t return_address, hook;
    uint32_t function; // The low half of what -finstrument-functions passed, or 0.
    uint32_t is_handler;
};

/** The frame of the call that stands for all those that are not known. */
#define HD_UNKNOWN_FRAME UINT64_MAX

struct hd_timed_span {
    struct hd_span_key key;
    int64_t began;
};

/** A zeroed one has no lane yet. */
struct hd_spans {
    struct hd_lane *lane;
    bool has_gap; // Events were lost, so an end without a begin is no surprise.
    HD_DICT(struct hd_owed_end) owed_ends;
    HD_VECTOR(struct hd_open_call) calls;  // Outermost first.
    size_t first_handler;                  // Among the calls, if one is there.
    HD_VECTOR(struct hd_timed_span) timed; // Those whose length may cause a snapshot.
};

/** Ends all that is open without a word, and forgives the ends that may follow. Needs a lane. */
void hd_spans_abandon(struct hd_spans *spans, int64_t time);
/** Ends the lane, if there is one. What is open counts up to `time`; regions are reported. */
void hd_spans_close(struct hd_spans *spans, int64_t time);
