// Ties rings to threads as they are claimed, and takes them back when their threads are dead.
#include "collect/collector.h"

enum { RESIDENT_RINGS = 2 };

static int compare_latest_first(const void *a, const void *b)
{
    return HD_COMPARE((*(struct hd_used_ring *const *)b)->claim_time,
                      (*(struct hd_used_ring *const *)a)->claim_time);
}

static void await_binding(struct hd_collector *collector, struct hd_used_ring *ring, uint64_t ticks)
{
    const int64_t time = hd_time_of(&collector->timebase.scale, ticks),
                  latest = hd_timebase_now(&collector->timebase).time;
    ring->claim_time = time < 0 ? 0 : HD_MIN(time, latest);
    ring->last_alive = ring->reader.published_at = ring->claim_time;
    ring->is_waiting = HD_PUSH(collector->waiting, ring);
}

void hd_inspect_rings(struct hd_collector *collector)
{
    struct hd_rings *rings = &collector->rings;
    const size_t known = rings->used.count, waiting = collector->waiting.count;
    hd_rings_find_new(rings);
    for (size_t i = known; i < rings->used.count; i++)
        await_binding(collector, rings->used.at[i], rings->used.at[i]->reader.ring->claim_ticks);

    HD_EACH(entry, rings->used) {
        struct hd_used_ring *ring = *entry;
        if (ring->seen_dead)
            continue;
        struct hd_event event;
        // Ids from another pid namespace can make us end the wrong thread. Its ring goes on.
        if (!ring->thread && !ring->is_waiting && hd_ring_peek(&ring->reader, &event))
            await_binding(collector, ring, event.ticks);
        if (hd_ring_owner_is_dead(ring))
            ring->seen_dead = hd_timebase_now(&collector->timebase).time + 1;
        else
            ring->last_alive = HD_MAX(ring->last_alive, collector->now);
    }
    if (collector->waiting.count > waiting)
        HD_SORT(collector->waiting, compare_latest_first);
}

static struct hd_thread *owner_of(struct hd_collector *collector, const struct hd_used_ring *ring)
{
    const struct hd_ring_owner *owner = &ring->owner;
    struct hd_process *process = hd_find_process(&collector->followed, owner->pid);
    if (!process && hd_uses_perf(collector) && !collector->may_lack_mappings)
        hd_builder_problem(collector->builder, "pid_namespace", HD_NOTE, ring->claim_time, 1,
                           "a process in a pid namespace is listed twice, and its samples are not "
                           "joined to its regions");
    // A forked child that finds an image under its pid has taken the number from a dead process.
    if (!process || (owner->fork_ticks && process->image && process->image != owner->image))
        process = hd_add_process(collector, NULL, owner->pid, ring->claim_time);
    if (!process)
        return NULL;
    // Without the kernel's word, a new image is the sign of exec. In a namespace of its own the pid
    // may just be another process's, whose rings must not be taken from it.
    if (process->image && process->image != owner->image && process->pid_is_ours)
        hd_end_image(collector, process, ring->claim_time);
    process->image = owner->image;
    struct hd_thread *thread = hd_find_thread(&collector->followed, owner->tid);
    const bool is_same = thread && thread->process == process && !thread->ring &&
                         (!thread->has_ended || owner->tid == owner->pid);
    return is_same ? thread : hd_add_thread(collector, process, owner->tid, ring->claim_time);
}

void hd_bind_ring(struct hd_collector *collector, struct hd_used_ring *ring)
{
    ring->is_waiting = false;
    struct hd_thread *thread = owner_of(collector, ring);
    if (!thread)
        return;
    thread->has_ended = false; // The first thread lives on through exec.
    thread->ring = ring;
    ring->thread = thread;
    thread->stack_top = ring->owner.stack_top;
    thread->call_trail = 0;
    // Fresh pages cost the timer a fault each, so the threads that likely do the work keep theirs.
    ring->reader.stays_resident = ring->index < RESIDENT_RINGS;
    hd_name_thread(collector, thread, ring->owner.name);
    if (ring->owner.fork_ticks)
        hd_inherit(collector, thread, ring->claim_time, ring->owner.fork_ticks);
    hd_queue_ring(collector, ring);
}

static int64_t news_in(const uint64_t *counter, uint64_t *reported)
{
    const uint64_t count = HD_LOAD(*counter), news = count - *reported;
    *reported = count;
    return (int64_t)HD_MIN(news, UINT32_MAX);
}

void hd_report_losses(struct hd_collector *collector, struct hd_used_ring *ring)
{
    if (collector->has_left)
        return;
    const int64_t events = news_in(&ring->reader.ring->lost_events, &ring->lost_events);
    const int64_t samples = news_in(&ring->reader.ring->lost_samples, &ring->lost_samples);
    if (events)
        hd_builder_problem(collector->builder, "lost_events", HD_ERROR, collector->now, events,
                           "events were lost, because the collector stood still for over a second; "
                           "regions and calls that were open then end at the gap");
    if (samples)
        hd_builder_problem(collector->builder, "lost_samples", HD_ERROR, collector->now, samples,
                           HD_LOST_SAMPLES_MESSAGE);
}

static void look_after(struct hd_collector *collector, struct hd_used_ring *ring, int64_t horizon)
{
    if (collector->calls)
        hd_answer_question(collector, ring, horizon);
    if (hd_ring_skip_abandoned(&ring->reader, collector->now, false))
        hd_builder_problem(
            collector->builder, "lost_events", HD_ERROR, collector->now, 1,
            "an event was begun and never finished; a signal handler may have jumped away from it");
    hd_ring_publish(&ring->reader, collector->now);
}

void hd_retire_rings(struct hd_collector *collector, int64_t horizon)
{
    struct hd_rings *rings = &collector->rings;
    size_t kept = 0;
    for (size_t i = 0; i < rings->used.count; i++) {
        struct hd_used_ring *ring = rings->used.at[i];
        // Only once the horizon has passed the death have all the thread's samples been seen.
        if (!ring->seen_dead || ring->seen_dead > horizon || ring->is_waiting) {
            if (ring->thread)
                look_after(collector, ring, horizon);
            rings->used.at[kept++] = ring;
            continue;
        }
        if (ring->thread && hd_uses_perf(collector)) // The kernel will tell when the thread ends.
            hd_end_spans(collector, ring->thread, ring->last_alive);
        else if (ring->thread)
            hd_end_thread(collector, ring->thread, ring->last_alive);
        hd_report_losses(collector, ring);
        hd_rings_recycle(rings, ring);
    }
    rings->used.count = kept;
}
