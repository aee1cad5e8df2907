// calls.h: the open calls of one stack, found by their frame addresses.
//
// Frames lie in descending order, up to a signal handler's: that may be on another stack.
#pragma once
#include "stacks/spans.h"

static inline struct hd_span_key hd_call_key(uint32_t location)
{
    return (struct hd_span_key){location, HD_CALL_KEY};
}

/** How many calls lie outside all signal handlers. */
size_t hd_ordered_calls(const struct hd_spans *spans);
/** How many of those have a frame above `address`. */
size_t hd_calls_above(const struct hd_spans *spans, uint64_t address);
/** The depth, from 1, of the innermost call with this frame; 0 if there is none. */
size_t hd_find_call(const struct hd_spans *spans, uint64_t frame);
/** Whether an address lies a little below the frame of a signal handler that is open. */
bool hd_is_under_handler(const struct hd_spans *spans, uint64_t address);
/** The stack pointer of the innermost ordered call that is known, or 0. */
uint64_t hd_lowest_call(const struct hd_spans *spans);

static inline bool hd_calls_are_truncated(const struct hd_spans *spans)
{
    return spans->calls.count && spans->calls.at[0].frame == HD_UNKNOWN_FRAME;
}

// These need a lane.
void hd_call_begin(struct hd_spans *spans, int64_t time, struct hd_open_call call,
                   uint32_t location);
/** Opens a call that began unseen, and is not counted. */
void hd_call_resume(struct hd_spans *spans, int64_t time, struct hd_open_call call,
                    uint32_t location);
/** Opens [truncated] on a stack without calls. */
void hd_calls_truncate(struct hd_spans *spans, int64_t time);
/** Ends the innermost call, and returns its key. */
struct hd_span_key hd_call_end(struct hd_spans *spans, int64_t time);
