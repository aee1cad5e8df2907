// Keeps loops of polls from flooding the timeline.
//
// Polls in a row that find nothing become one span for each place that they come from. It is as
// long as they took together, and lies at the end of their burst; a point beside it keeps the
// count.
#include "base/clock.h"
#include "collect/mpi/mpi.h"

#define LONGEST_BURST (10 * HD_MILLISECOND)
/** A loop that comes back sooner has done nothing else, so that time is the poll's. */
#define IDLE_TURN INT64_C(150)

static void show_polls(struct hd_mpi_thread *caller, const struct hd_polls *polls, int64_t begin,
                       int64_t since)
{
    const struct hd_lane *lane =
        hd_enter_mpi_call(caller, polls->head, begin, caller->burst.stack_pointer);
    if (caller->is_seen && polls->count > 1) {
        struct hd_builder *builder = caller->collector->builder;
        const struct hd_context context = {
            .metric =
                hd_builder_metric(builder, hd_bytes_of(HD_TIME_METRIC), "ns", HD_METRIC_MEASURED),
            .track = lane->track,
            .span = lane->pen.current->path,
            .labels = lane->labels};
        hd_builder_point(builder, caller->begin, context, (struct hd_amount){0, polls->count - 1});
    }
    caller->polling_since = since;
    hd_leave_mpi_call(caller, begin + polls->time);
}

void hd_end_burst(struct hd_mpi_thread *caller)
{
    struct hd_poll_burst *burst = &caller->burst;
    const int64_t since =
        caller->polling_since != HD_NO_TIME ? caller->polling_since : burst->begin;
    int64_t time = burst->end;
    for (uint32_t i = 0; i < burst->kinds; i++)
        time -= burst->polls[i].time;
    caller->polled = (caller->polling_since != HD_NO_TIME ? caller->polled : 0) + burst->end - time;
    for (uint32_t i = 0; i < burst->kinds; time += burst->polls[i++].time)
        show_polls(caller, &burst->polls[i], time, since);
    burst->kinds = 0;
}

static struct hd_polls *polls_like(struct hd_poll_burst *burst, struct hd_mpi_head head)
{
    for (struct hd_polls *polls = burst->polls; polls < burst->polls + burst->kinds; polls++)
        if (polls->head.site == head.site && polls->head.function == head.function)
            return polls;
    if (burst->kinds == HD_POLLS_IN_A_BURST)
        return NULL;
    burst->polls[burst->kinds] = (struct hd_polls){.head = head};
    return &burst->polls[burst->kinds++];
}

void hd_take_poll(struct hd_mpi_thread *caller, struct hd_mpi_head head, int64_t begin, int64_t end,
                  uint64_t stack_pointer)
{
    struct hd_poll_burst *burst = &caller->burst;
    const int64_t before = burst->kinds ? burst->end : caller->end;
    const bool follows_poll = burst->kinds || caller->polling_since != HD_NO_TIME;
    begin = begin < before || (follows_poll && begin - before < IDLE_TURN) ? before : begin;
    end = HD_MAX(begin, end);
    // Another stack pointer may be another fiber's.
    if (head.flag || end - burst->begin > LONGEST_BURST ||
        (caller->collector->fiber_stacks && stack_pointer != burst->stack_pointer))
        hd_end_burst(caller);
    if (head.flag) {
        hd_enter_mpi_call(caller, head, begin, stack_pointer);
        return;
    }
    struct hd_polls *polls = polls_like(burst, head);
    if (!polls) {
        hd_end_burst(caller);
        polls = polls_like(burst, head);
    }
    polls->count++;
    polls->time += end - begin;
    burst->begin = burst->kinds == 1 && polls->count == 1 ? begin : burst->begin;
    burst->end = end;
    burst->stack_pointer = stack_pointer;
}

bool hd_take_asking(struct hd_mpi_thread *caller, const struct hd_packed_operation *operations,
                    size_t count, int64_t end, uint64_t stack_pointer)
{
    struct hd_mpi_head head = caller->asking;
    caller->asking.flag = false;
    head.flag = count == HD_OPERATIONS_AT_ONCE; // More may follow.
    for (size_t i = 0; i < count; i++) {
        const struct hd_request *request =
            hd_find_request(caller->process, operations[i].request, end);
        head.flag |= request && request->transfer.step.ticket;
    }
    hd_take_poll(caller, head, caller->asking_since, end, stack_pointer);
    return head.flag;
}
