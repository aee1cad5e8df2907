// Reads events out of rings.
#include "base/clock.h"
#include "collect/collector.h"

/** Passes over events that a signal handler has jumped away from. */
static bool peek(struct hd_collector *collector, struct hd_ring_reader *reader,
                 struct hd_event *event)
{
    while (!hd_ring_peek(reader, event)) {
        if (!hd_ring_skip_jumped_over(reader))
            return false;
        hd_builder_problem(collector->builder, "unfinished_event", HD_NOTE, collector->now, 1,
                           "a signal handler jumped away from an event that was being written, "
                           "which was left out");
    }
    return true;
}

/** False if there is no next event before `until`. */
static bool drain_one(struct hd_collector *collector, struct hd_thread *thread, int64_t until)
{
    struct hd_ring_reader *reader = &thread->ring->reader;
    struct hd_event event;
    if (!peek(collector, reader, &event))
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

static enum hd_haste haste_for(const struct hd_ring_reader *reader)
{
    const uint64_t backlog = HD_LOAD(reader->ring->head) - reader->position;
    return backlog > HD_RING_SLOTS / 3   ? HD_HASTE_GREAT
           : backlog > HD_RING_SLOTS / 6 ? HD_HASTE_SOME
                                         : HD_HASTE_NONE;
}

/** What happens on the thread's own stack concerns no other, and may be taken up to `ahead`. */
static bool drain_some(struct hd_collector *collector, struct hd_thread *thread, int64_t until,
                       int64_t ahead)
{
    const int64_t own = thread->fiber ? until : ahead;
    const uint64_t start = thread->ring->reader.position;
    bool goes_on = thread->mpi && hd_drain_mpi(collector, thread, until);
    const bool is_held_up = !goes_on && thread->mpi && hd_has_open_burst(thread);
    // The heap has a high-water mark for each region, so none may pass unseen.
    if (!goes_on && !is_held_up)
        goes_on = (thread->runner && hd_drain_tasks(collector, thread, until, own)) ||
                  (collector->calls ? hd_drain_calls(collector, thread, own)
                                    : !collector->options->watches_heap &&
                                          hd_drain_predicted(collector, thread, own));
    if (thread->ring->reader.position != start) // An event shows that a switch of stacks is over.
        thread->switching.is_announced = false;
    return goes_on || (!is_held_up && drain_one(collector, thread, until));
}

static void drain(struct hd_collector *collector, struct hd_thread *thread, int64_t until,
                  int64_t ahead)
{
    if (!thread->ring)
        return;
    struct hd_ring_reader *reader = &thread->ring->reader;
    const uint64_t start = reader->position;
    // No more than a lap can be older than the horizon, unless the ring holds nonsense.
    while (reader->position - start <= HD_RING_SLOTS &&
           drain_some(collector, thread, until, ahead)) {
        if (reader->position - reader->published >= HD_RING_WINDOW) {
            hd_ring_publish(reader, collector->now);
            hd_builder_set_haste(collector->builder, haste_for(reader));
            HD_INCREASE(collector->rings.control->heartbeat, 1);
        }
    }
    collector->slots_read += reader->position - start;
}

void hd_drain_thread(struct hd_collector *collector, struct hd_thread *thread, int64_t until)
{
    drain(collector, thread, until, until);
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

static bool next_time_of(struct hd_collector *collector, struct hd_used_ring *ring, int64_t *time)
{
    struct hd_event event;
    if (!ring->thread || !peek(collector, &ring->reader, &event))
        return false;
    *time = hd_time_of(&collector->timebase.scale, event.ticks);
    return *time <= collector->now;
}

void hd_queue_ring(struct hd_collector *collector, struct hd_used_ring *ring)
{
    int64_t time;
    if (collector->is_ordered && next_time_of(collector, ring, &time))
        hd_heap_push(&collector->queue, time, ring);
}

void hd_drain_in_order(struct hd_collector *collector, int64_t until)
{
    while (collector->queue.count && collector->queue.at[0].time < until) {
        struct hd_used_ring *ring = hd_heap_pop(&collector->queue);
        const int64_t others = collector->queue.count ? collector->queue.at[0].time + 1 : until;
        if (ring->thread)
            drain(collector, ring->thread, HD_MIN(others, until),
                  HD_MIN(hd_add(others, collector->longest_lead), until));
        hd_queue_ring(collector, ring);
    }
}
