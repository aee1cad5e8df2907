// Keeps the time that a thread lost to a full ring out of its regions.
#include "collect/collector.h"

void hd_charge_stall(struct hd_collector *collector, struct hd_thread *thread, uint64_t began_ticks,
                     int64_t end)
{
    static const struct hd_span_key key = {0, UINT64_C(1)
                                                  << 56}; // Neither a text nor a longer name.
    struct hd_lane *lane = thread->fiber ? thread->fiber->regions.lane : thread->regions.lane;
    const int64_t began = hd_time_of(&collector->timebase.scale, began_ticks);
    if (lane && began < end)
        hd_lane_interrupt(lane, began, end, key,
                          hd_builder_synthetic(collector->builder, HD_OVERHEAD_NAME));
}

void hd_abandon_regions(struct hd_thread *thread)
{
    if (thread->fiber)
        hd_regions_abandon(&thread->fiber->regions, 0);
    hd_leave_fiber(thread, 0);
    if (thread->regions.lane)
        hd_regions_abandon(&thread->regions, 0);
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
        hd_abandon_regions(used->thread);
    else if (is_told)
        hd_charge_stall(collector, used->thread,
                        hd_ring_slot(used->reader.ring, used->reader.position)->data, time);
    else if (ended < began || hd_time_of(&collector->timebase.scale, ended) > time)
        hd_charge_stall(collector, used->thread, began, time);
}
