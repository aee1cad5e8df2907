// Keeps the time that a thread lost to a full ring out of its regions.
#include "collect/collector.h"

void hd_charge_stall(struct hd_collector *collector, struct hd_thread *thread, uint64_t began_ticks,
                     int64_t end)
{
    static const struct hd_span_key key = {0, HD_SYNTHETIC_KEY};
    struct hd_lane *lane = thread->fiber ? thread->fiber->spans.lane : thread->spans.lane;
    const int64_t began = hd_time_of(&collector->timebase.scale, began_ticks);
    if (began < end)
        hd_interrupt_task(thread, began, end);
    if (lane && began < end)
        hd_lane_interrupt(lane, began, end, key,
                          hd_builder_synthetic(collector->builder, HD_OVERHEAD_NAME));
}

void hd_abandon_spans(struct hd_collector *collector, struct hd_thread *thread)
{
    hd_end_thread_tasks(thread, thread->end_time, true);
    hd_end_thread_mpi(thread, true);
    if (thread->fiber)
        hd_spans_abandon(&thread->fiber->spans, 0);
    hd_leave_fiber(thread, 0);
    if (thread->spans.lane)
        hd_spans_abandon(&thread->spans, 0);
    // It may have run any fiber meanwhile. Each comes back with its next copy of the stack.
    for (struct hd_fiber *fiber = NULL;
         collector->calls && (fiber = hd_fiber_next(&thread->process->fibers, fiber));) {
        if (fiber->spans.calls.count)
            hd_spans_abandon(&fiber->spans, 0);
        if (fiber->runner)
            hd_leave_fiber(fiber->runner, 0);
    }
}

void hd_anticipate_stalls(struct hd_collector *collector, struct hd_used_ring *used, int64_t time)
{
    const struct hd_ring *ring = used->reader.ring;
    const uint64_t ended = HD_LOAD(ring->stall_ended), began = HD_LOAD(ring->stall_began);
    if (!used->thread || !began)
        return;
    // The thread may be waiting anew already, with its first wait still unread.
    struct hd_event next;
    const bool is_told = hd_ring_peek(&used->reader, &next) && next.kind == HD_EVENT_STALL;
    if (HD_LOAD(ring->lost_events) != used->lost_at_last_gap)
        hd_abandon_spans(collector, used->thread);
    else if (is_told)
        hd_charge_stall(collector, used->thread,
                        hd_ring_slot(used->reader.ring, used->reader.position)->data, time);
    else if (ended < began || hd_time_of(&collector->timebase.scale, ended) > time)
        hd_charge_stall(collector, used->thread, began, time);
}
