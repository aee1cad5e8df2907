#include "stacks/calls.h"

size_t hd_ordered_calls(const struct hd_spans *spans)
{
    const size_t first = spans->first_handler;
    return first < spans->calls.count && spans->calls.at[first].is_handler ? first
                                                                           : spans->calls.count;
}

size_t hd_calls_above(const struct hd_spans *spans, uint64_t address)
{
    size_t low = 0, high = hd_ordered_calls(spans);
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (spans->calls.at[middle].frame > address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t hd_find_call(const struct hd_spans *spans, uint64_t frame)
{
    const struct hd_open_call *calls = spans->calls.at;
    if (frame == HD_UNKNOWN_FRAME)
        return 0;
    for (size_t depth = spans->calls.count, ordered = hd_ordered_calls(spans); depth > ordered;
         depth--)
        if (calls[depth - 1].frame == frame)
            return depth;
    const size_t depth = hd_calls_above(spans, frame - 1);
    return depth && calls[depth - 1].frame == frame ? depth : 0;
}

bool hd_is_under_handler(const struct hd_spans *spans, uint64_t address)
{
    enum { REACH = 32 << 10 };
    for (size_t depth = spans->calls.count, ordered = hd_ordered_calls(spans); depth > ordered;
         depth--) {
        const struct hd_open_call *call = &spans->calls.at[depth - 1];
        if (address < call->frame && address + REACH > call->stack_pointer)
            return true;
    }
    return false;
}

uint64_t hd_lowest_call(const struct hd_spans *spans)
{
    const size_t depth = hd_ordered_calls(spans);
    return depth > hd_calls_are_truncated(spans) ? spans->calls.at[depth - 1].stack_pointer : 0;
}

static bool push(struct hd_spans *spans, struct hd_open_call call)
{
    if (call.is_handler && hd_ordered_calls(spans) == spans->calls.count)
        spans->first_handler = spans->calls.count;
    return HD_PUSH(spans->calls, call);
}

void hd_call_begin(struct hd_spans *spans, int64_t time, struct hd_open_call call,
                   uint32_t location)
{
    if (push(spans, call))
        hd_lane_enter(spans->lane, time, hd_call_key(location), location);
}

void hd_call_resume(struct hd_spans *spans, int64_t time, struct hd_open_call call,
                    uint32_t location)
{
    if (push(spans, call))
        hd_lane_resume(spans->lane, time, hd_call_key(location), location);
}

void hd_calls_truncate(struct hd_spans *spans, int64_t time)
{
    const struct hd_open_call unknown = {.stack_pointer = HD_UNKNOWN_FRAME,
                                         .frame = HD_UNKNOWN_FRAME};
    hd_call_resume(spans, time, unknown,
                   hd_builder_synthetic(spans->lane->builder, HD_TRUNCATED_NAME));
}

struct hd_span_key hd_call_end(struct hd_spans *spans, int64_t time)
{
    spans->calls.count--;
    return hd_lane_leave_innermost(spans->lane, time, false);
}
