// The general way to reserve slots, and what to do when there is no room.
#include "probe/cpu.h"
#include "probe/state.h"
#include "wire/ticks.h"

/** Besides the event itself: a gap and a stall that may have to go before it. */
enum { NOTICE_SLOTS = 2 };

static uint64_t end_of_room(const struct hd_control *control, struct hd_ring *ring)
{
    return HD_LOAD(ring->tail) + HD_RING_SLOTS - HD_RING_SLACK - control->withheld_slots;
}

static bool has_room(const struct hd_control *control, struct hd_ring *ring, uint32_t slots)
{
    // Also false if the positions have been scribbled over and make no sense.
    const uint64_t room = end_of_room(control, ring) - ring->head;
    return room <= HD_RING_SLOTS && room >= slots + NOTICE_SLOTS;
}

static struct hd_reservation take(const struct hd_control *control, struct hd_ring *ring,
                                  enum hd_event_kind kind, uint32_t size)
{
    const uint64_t ticks = hd_ticks(control->uses_cpu_ticks);
    const uint64_t position = hd_advance_head(&ring->head, hd_slots_for(size));
    struct hd_slot *slot = hd_begin_event(ring, position, hd_slots_for(size));
    slot->ticks = ticks;
    slot->size = size;
    slot->split = 0;
    return (struct hd_reservation){slot, hd_event_header(hd_lap_tag(position), kind, 0)};
}

static void post_notice(const struct hd_control *control, struct hd_ring *ring,
                        enum hd_event_kind kind, uint64_t value)
{
    const struct hd_reservation notice = take(control, ring, kind, sizeof value);
    notice.slot->data = value;
    hd_commit(notice, __builtin_frame_address(0));
}

static bool wait_for_room(struct hd_control *control, struct hd_ring *ring, uint32_t slots)
{
    if (hd_collector_seems_dead(control) || ring->head - HD_LOAD(ring->tail) > HD_RING_SLOTS)
        return false;
    const uint64_t began = hd_ticks(control->uses_cpu_ticks);
    HD_STORE(ring->stall_began, began);
    struct hd_patience patience = {0};
    bool is_alive = true;
    while (is_alive) {
        const uint32_t moves = HD_LOAD(ring->tail_moves);
        __atomic_store_n(&ring->thread_waits, 1, __ATOMIC_SEQ_CST);
        if (has_room(control, ring, slots))
            break;
        is_alive = hd_wait_for_collector(control, &patience, &ring->tail_moves, moves);
    }
    HD_STORE(ring->stall_ended, hd_ticks(control->uses_cpu_ticks));
    if (!is_alive)
        return false;
    HD_STORE(ring->thread_waits, 0);
    post_notice(control, ring, HD_EVENT_STALL, began);
    return true;
}

static void forget_callers(struct hd_control *control)
{
    HD_STORE(control->has_lost_calls, 1);
    for (size_t place = 0; place < HD_KNOWN_CALLERS; place++)
        HD_STORE(control->known_callers[place], 0);
}

/** The slow path, taken once a window or when the ring is full. */
static bool pass_checkpoint(struct hd_control *control, struct hd_ring *ring, uint32_t slots,
                            bool may_wait)
{
    HD_KEEP_ERRNO;
    if (!has_room(control, ring, slots) && !(may_wait && wait_for_room(control, ring, slots)))
        return false;
    if (ring->lost_events != ring->lost_at_last_gap) {
        ring->lost_at_last_gap = ring->lost_events;
        post_notice(control, ring, HD_EVENT_GAP, 0);
        if (control->call_mode)
            forget_callers(control);
    }
    if (ring->head - HD_LOAD(ring->tail) >= HD_RING_WINDOW && HD_LOAD(control->collector_sleeps))
        hd_ring_doorbell(control);
    const uint64_t end = end_of_room(control, ring), next = ring->head + HD_RING_WINDOW;
    if (control->uses_cpu_ticks)
        *hd_thread.checkpoint = next < end ? next : end;
    return true;
}

void hd_count_lost(uint64_t *count)
{
    hd_advance_head(count, 1);
    *hd_thread.checkpoint = 0; // Not even a smaller event may follow before the gap is marked.
}

struct hd_reservation heddle_probe_reserve(enum hd_event_kind kind, uint32_t size)
{
    hd_reserve_fn *shared = hd_find_shared_probe();
    if (shared)
        return shared(kind, size);
    struct hd_control *control = heddle_probe_control();
    if (!control)
        return (struct hd_reservation){0};
    struct hd_ring *ring = hd_own_ring(control);
    if (!ring) {
        HD_INCREASE(control->lost_without_ring, 1);
        return (struct hd_reservation){0};
    }
    const uint32_t slots = hd_slots_for(size);
    const bool is_sample = kind == HD_EVENT_SAMPLE;
    if (ring->head + slots > *hd_thread.checkpoint &&
        !pass_checkpoint(control, ring, slots, !is_sample)) {
        hd_count_lost(is_sample ? &ring->lost_samples : &ring->lost_events);
        return (struct hd_reservation){0};
    }
    if (hd_is_barrier(kind))
        HD_INCREASE(control->barriers, 1);
    return take(control, ring, kind, size);
}
