// Reads events out of rings.
#include "base/clock.h"
#include "collect/collector.h"

enum { PREFETCH_SLOTS = 32 };

/**
 * The collector's hot loop: takes begins and ends from `slot` on for as long as they go as the pen
 * predicts. Returns the first slot that it did not take.
 */
static __attribute__((noinline)) const struct hd_slot *
run_pen(struct hd_pen *shared_pen, const struct hd_slot *slot, const struct hd_slot *end,
        uint8_t tag, struct hd_tick_scale scale, int64_t until)
{
    struct hd_pen pen = *shared_pen;
    const uint16_t begin = hd_event_header(tag, HD_EVENT_BEGIN, 0),
                   leave = hd_event_header(tag, HD_EVENT_END, 0);
    for (; slot < end; slot++) {
        __builtin_prefetch(slot + PREFETCH_SLOTS);
        const uint16_t header = HD_LOAD(slot->header);
        const int64_t time = hd_time_of(&scale, slot->ticks);
        const struct hd_span_key key = {slot->name[0], slot->name[1]};
        if (HD_UNLIKELY(time >= until))
            break;
        if (header == begin ? !hd_pen_enter(&pen, time, key)
                            : header != leave || !hd_pen_leave(&pen, time, key))
            break;
    }
    *shared_pen = pen;
    return slot;
}

/** How many slots from `first` on, of at most `count`, were written on the thread's own stack. */
static size_t slots_on_own_stack(const struct hd_thread *thread, const struct hd_slot *first,
                                 size_t count)
{
    enum { MOST_AT_ONCE = 64 }; // The pen may stop early, and the rest would be tested again.
    size_t taken = 0;
    while (taken < count && taken < MOST_AT_ONCE &&
           hd_header_stack_pointer(HD_LOAD(first[taken].header)) - thread->own_low <
               thread->own_size)
        taken++;
    return taken;
}

/** True if it stopped only for want of room, and may go on. */
static bool drain_predicted(struct hd_collector *collector, struct hd_thread *thread, int64_t until)
{
    struct hd_ring_reader *reader = &thread->ring->reader;
    struct hd_lane *lane = thread->regions.lane;
    if (!lane || thread->fiber)
        return false;
    const struct hd_slot *first = hd_ring_slot(reader->ring, reader->position);
    const size_t room = hd_lane_pen_room(lane),
                 in_window = HD_RING_WINDOW - reader->position % HD_RING_WINDOW;
    size_t count = HD_MIN(room, in_window);
    if (thread->process->fibers.tree)
        count = slots_on_own_stack(thread, first, count);
    const struct hd_slot *stop =
        run_pen(&lane->pen, first, first + count, hd_lap_tag(reader->position),
                collector->timebase.scale, until);
    reader->position += stop - first;
    return count && stop == first + count;
}

/** False if there is no next event before `until`. */
static bool drain_one(struct hd_collector *collector, struct hd_thread *thread, int64_t until)
{
    struct hd_ring_reader *reader = &thread->ring->reader;
    struct hd_event event;
    if (!hd_ring_peek(reader, &event))
        return false;
    const int64_t time = hd_time_of(&collector->timebase.scale, event.ticks);
    // A time that has not come yet is nonsense, and waiting for it would block the ring.
    const bool is_future = time > collector->now + HD_SECOND &&
                           time > hd_now() - collector->timebase.origin + HD_SECOND;
    if (is_future || time < -HD_SECOND)
        event.kind = 0;
    else if (time >= until)
        return false;
    hd_handle_event(collector, thread, event.kind ? HD_MAX(time, 0) : collector->now, &event);
    hd_ring_consume(reader, &event);
    return true;
}

void hd_drain_thread(struct hd_collector *collector, struct hd_thread *thread, int64_t until)
{
    if (!thread->ring)
        return;
    struct hd_ring_reader *reader = &thread->ring->reader;
    const uint64_t start = reader->position;
    // No more than a lap can be older than the horizon, unless the ring holds nonsense.
    while (reader->position - start <= HD_RING_SLOTS &&
           (drain_predicted(collector, thread, until) || drain_one(collector, thread, until))) {
        if (reader->position - reader->published >= HD_RING_WINDOW) {
            hd_ring_publish(reader, collector->now);
            HD_INCREASE(collector->rings.control->heartbeat, 1);
        }
    }
    collector->slots_read += reader->position - start;
}

void hd_drain_dead_thread(struct hd_collector *collector, struct hd_thread *thread)
{
    enum { MOST_GAPS = 64 }; // Each takes a signal handler that interrupted an event.
    for (int gaps = 0; thread->ring && gaps < MOST_GAPS; gaps++) {
        hd_drain_thread(collector, thread, hd_now() - collector->timebase.origin + HD_MILLISECOND);
        if (!hd_ring_skip_abandoned(&thread->ring->reader, collector->now,
                                    hd_ring_owner_is_dead(thread->ring)))
            return;
        hd_builder_problem(collector->builder, "unfinished_event", HD_NOTE, collector->now, 1,
                           "a thread ended in the middle of writing an event, which was left out");
    }
}

static bool next_time_of(const struct hd_collector *collector, const struct hd_used_ring *ring,
                         int64_t *time)
{
    struct hd_event event;
    if (!ring->thread || !hd_ring_peek(&ring->reader, &event))
        return false;
    *time = hd_time_of(&collector->timebase.scale, event.ticks);
    return *time <= collector->now;
}

void hd_queue_ring(struct hd_collector *collector, struct hd_used_ring *ring)
{
    struct hd_queued_ring entry = {.ring = ring};
    if (!collector->is_ordered || !next_time_of(collector, ring, &entry.time) ||
        !HD_PUSH(collector->queue, entry))
        return;
    struct hd_queued_ring *heap = collector->queue.at;
    size_t place = collector->queue.count - 1;
    for (; place && heap[(place - 1) / 2].time > entry.time; place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = entry;
}

static struct hd_queued_ring dequeue(struct hd_collector *collector)
{
    struct hd_queued_ring *heap = collector->queue.at;
    const size_t count = --collector->queue.count;
    const struct hd_queued_ring first = heap[0], last = heap[count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && heap[child + 1].time < heap[child].time;
        if (heap[child].time >= last.time)
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return first;
}

void hd_drain_in_order(struct hd_collector *collector, int64_t until)
{
    while (collector->queue.count && collector->queue.at[0].time < until) {
        struct hd_used_ring *ring = dequeue(collector).ring;
        const int64_t others = collector->queue.count ? collector->queue.at[0].time + 1 : until;
        if (ring->thread)
            hd_drain_thread(collector, ring->thread, HD_MIN(others, until));
        hd_queue_ring(collector, ring);
    }
}
