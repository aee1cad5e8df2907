// The collector's hot loop: begins and ends that go as the pen predicts, straight from the ring.
#include "collect/collector.h"

enum { PREFETCH_SLOTS = 32 };

struct stretch {
    struct hd_ring *ring;
    uint64_t position;
    size_t slots; // Events start within these, which lie in one lap.
    struct hd_tick_scale scale;
    int64_t until;
};

/** For one slot to an event, with nothing in the loop that would need a call. */
static __attribute__((noinline)) size_t take_short_names(struct hd_pen *shared_pen,
                                                         const struct stretch *stretch)
{
    struct hd_pen pen = *shared_pen;
    const struct hd_tick_scale scale = stretch->scale;
    const int64_t until = stretch->until;
    const uint16_t begin = hd_event_header(hd_lap_tag(stretch->position), HD_EVENT_BEGIN, 0);
    const uint16_t end = hd_event_header(hd_lap_tag(stretch->position), HD_EVENT_END, 0);
    const uint16_t unnamed_end =
        hd_event_header(hd_lap_tag(stretch->position), HD_EVENT_END_INNERMOST, 0);
    const struct hd_slot *first = hd_ring_slot(stretch->ring, stretch->position), *slot = first;
    for (const struct hd_slot *last = first + stretch->slots; slot < last; slot++) {
        __builtin_prefetch(slot + PREFETCH_SLOTS);
        const uint16_t header = HD_LOAD(slot->header);
        if (HD_UNLIKELY(hd_header_tag(header) != hd_header_tag(begin)))
            break;
        const int64_t time = hd_time_of(&scale, slot->ticks);
        if (HD_UNLIKELY(time >= until))
            break;
        if (header == begin) {
            struct hd_span_node *guess = hd_pen_guess(&pen);
            if (HD_UNLIKELY(!hd_key_matches(&guess->key, guess->key_extent, slot->name)))
                break;
            hd_pen_enter(&pen, time, guess);
        } else if (HD_LIKELY(
                       header == end &&
                       hd_key_matches(&pen.current->key, pen.current->key_extent, slot->name)) ||
                   (header == unnamed_end && pen.current->key_extent != HD_NO_EXTENT &&
                    !pen.current->watched)) {
            hd_pen_leave(&pen, time);
        } else {
            break;
        }
    }
    *shared_pen = pen;
    return slot - first;
}

/** For 16 to 48 bytes: three pieces that overlap, so that the loop needs no call. */
static inline bool wide_bytes_equal(const char *a, const char *b, size_t size)
{
    const size_t last = size - HD_SHORT_NAME, middle = last / 2;
    return memcmp(a, b, HD_SHORT_NAME) == 0 && memcmp(a + middle, b + middle, HD_SHORT_NAME) == 0 &&
           memcmp(a + last, b + last, HD_SHORT_NAME) == 0;
}

/** The slots of an event, if it names the node; else 0. */
static inline uint32_t slots_if_named(const struct hd_span_node *node, struct hd_slot *slot,
                                      enum hd_event_kind kind)
{
    if (kind <= HD_EVENT_END)
        return hd_key_matches(&node->key, node->key_extent, slot->name);
    const struct hd_bytes name = hd_long_region_name(&node->key);
    if (name.size <
        HD_SHORT_NAME) // A short name comes in a larger event if it lies at the edge of a page.
        return 0;
    if (kind <= HD_EVENT_WIDE_END)
        return name.size < HD_WIDE_NAME &&
                       wide_bytes_equal(name.data, hd_slot_name(slot), name.size + 1)
                   ? 2
                   : 0;
    return name.size == slot->size && name.size <= HD_LONGEST_NAME &&
                   memcmp(name.data, hd_slot_data(slot), name.size) == 0
               ? hd_slots_for(name.size)
               : 0;
}

_Static_assert(HD_EVENT_BEGIN % 2 && HD_EVENT_WIDE_BEGIN % 2 && HD_EVENT_LONG_BEGIN % 2 &&
                   HD_EVENT_LONG_END == 6,
               "begins are odd");

static __attribute__((noinline)) size_t take_any_names(struct hd_pen *shared_pen,
                                                       struct stretch stretch)
{
    struct hd_pen pen = *shared_pen;
    const uint8_t tag = hd_lap_tag(stretch.position);
    struct hd_slot *first = hd_ring_slot(stretch.ring, stretch.position), *slot = first;
    while (slot < first + stretch.slots) {
        __builtin_prefetch(slot + 2 * PREFETCH_SLOTS); // An event may take two lines.
        __builtin_prefetch(slot + 2 * PREFETCH_SLOTS + 2);
        const uint64_t header = HD_LOAD(slot->header);
        const enum hd_event_kind kind = hd_header_kind(header);
        if (hd_header_tag(header) != tag)
            break;
        const int64_t time = hd_time_of(&stretch.scale, slot->ticks);
        if (time >= stretch.until)
            break;
        if (kind == HD_EVENT_END_INNERMOST && hd_region_name(pen.current).size &&
            !pen.current->watched) {
            hd_pen_leave(&pen, time);
            slot++;
            continue;
        }
        if (kind < HD_EVENT_BEGIN || kind > HD_EVENT_LONG_END)
            break;
        struct hd_span_node *node = kind % 2 ? hd_pen_guess(&pen) : pen.current;
        const uint32_t slots = slots_if_named(node, slot, kind);
        if (!slots || node->watched)
            break;
        if (kind % 2)
            hd_pen_enter(&pen, time, node);
        else
            hd_pen_leave(&pen, time);
        hd_ring_disarm(stretch.ring, stretch.position + (slot - first), slots);
        slot += slots;
    }
    *shared_pen = pen;
    return slot - first;
}

/** How far the stretch is known to hold only events from the thread's own stack. */
static size_t slots_on_own_stack(const struct hd_thread *thread, const struct stretch *stretch)
{
    enum { MOST_AT_ONCE = 64 }; // The pen may stop early, and the rest would be tested again.
    const struct hd_slot *first = hd_ring_slot(stretch->ring, stretch->position);
    size_t count = 0;
    for (; count < stretch->slots && count < MOST_AT_ONCE; count++) {
        const uint64_t header = HD_LOAD(first[count].header);
        if (hd_header_tag(header) != hd_lap_tag(stretch->position) ||
            hd_header_stack_pointer(header) - thread->own_low >= thread->own_size)
            break;
        if (hd_header_kind(header) > HD_EVENT_END)
            return count + !count;
    }
    return count;
}

bool hd_drain_predicted(struct hd_collector *collector, struct hd_thread *thread, int64_t until)
{
    struct hd_ring_reader *reader = &thread->ring->reader;
    struct hd_lane *lane = thread->spans.lane;
    if (!lane || thread->fiber)
        return false;
    const size_t room = hd_lane_pen_room(lane),
                 in_window = HD_RING_WINDOW - reader->position % HD_RING_WINDOW;
    struct stretch stretch = {reader->ring, reader->position, HD_MIN(room, in_window),
                              collector->timebase.scale, until};
    if (thread->process->fibers.tree)
        stretch.slots = slots_on_own_stack(thread, &stretch);
    if (!stretch.slots)
        return false;
    size_t taken = take_short_names(&lane->pen, &stretch);
    stretch.position += taken;
    stretch.slots -= taken;
    taken = stretch.slots ? take_any_names(&lane->pen, stretch) : 0;
    reader->position = stretch.position + taken;
    return taken >= stretch.slots;
}
