// The collector's hot loop for calls: entries that have a shortcut, and the exits of innermost
// calls.
#include "collect/calls.h"

enum { PREFETCH_SLOTS = 32 };

struct stretch {
    struct hd_call_tracer *tracer;
    struct hd_spans *spans;
    struct hd_ring *ring;
    uint64_t position, trail;
    size_t slots; // Events start within these, which lie in one lap.
    struct hd_tick_scale scale;
    int64_t until;
};

static inline const struct hd_shortcut *find_shortcut(struct hd_call_tracer *tracer, uint32_t lane,
                                                      uint32_t parent, uint64_t hook, uint64_t via,
                                                      uint64_t distance)
{
    const struct hd_shortcut *found = hd_shortcut_for(tracer, lane, parent, hook, via);
    return found->hook == hook && found->via == via && found->lane == lane &&
                   found->parent == parent && found->distance * sizeof(uint64_t) == distance
               ? found
               : NULL;
}

static inline bool is_exit_of(const struct hd_open_call *call, const struct hd_slot *slot,
                              uint64_t stack_pointer, bool by_fentry)
{
    return by_fentry ? call->stack_pointer == stack_pointer
                     : call->function == (uint32_t)slot->name[1] &&
                           (slot->name[0] ? call->stack_pointer : call->frame) == stack_pointer;
}

static inline bool ends_plainly(const struct hd_span_node *node)
{
    return node->key.high == HD_CALL_KEY && !node->watched;
}

/** What the loop keeps in registers. */
struct hand {
    struct hd_pen pen;
    struct hd_open_call *top;
    const struct hd_open_call *lowest; // The lowest that `top` has been.
    hd_id_vector returns;
    bool is_hidden;
};

#define INLINED static inline __attribute__((always_inline))

INLINED void step_in(struct hand *hand, int64_t time, uint32_t node, bool is_general)
{
    struct hd_pen *pen = &hand->pen;
    const uint32_t parent = pen->current - pen->nodes;
    if (is_general && (hand->returns.count || pen->nodes[node].parent != parent))
        hand->returns.at[hand->returns.count++] = parent;
    if (is_general && hand->is_hidden)
        pen->current = &pen->nodes[node];
    else
        hd_pen_visit(pen, time, &pen->nodes[node]);
}

INLINED void step_out(struct hand *hand, int64_t time, bool is_general)
{
    struct hd_pen *pen = &hand->pen;
    hand->top--;
    if (!is_general) {
        hd_pen_leave(pen, time);
        return;
    }
    hand->lowest = HD_MIN(hand->lowest, hand->top);
    const uint32_t outer =
        hand->returns.count ? hand->returns.at[--hand->returns.count] : pen->current->parent;
    if (hand->is_hidden)
        pen->current = &pen->nodes[outer];
    else
        hd_pen_return(pen, time, outer);
}

INLINED void put_back(struct hd_spans *spans, const struct hand *hand, bool is_general)
{
    struct hd_lane *lane = spans->lane;
    lane->pen = hand->pen;
    spans->calls.count = hand->top - spans->calls.at + 1;
    if (!is_general)
        return;
    lane->returns.count = hand->returns.count;
    const size_t least_depth = hd_lane_depth(lane) - (hand->top - hand->lowest);
    lane->counted_depth = HD_MIN(lane->counted_depth, least_depth);
}

/**
 * Compiled for each kind of hook, and stops at an event of the other. Only the general one can do
 * with a lane that is folded or paused.
 */
INLINED size_t take_calls(struct stretch *stretch, bool by_fentry, bool is_general)
{
    struct hd_spans *spans = stretch->spans;
    struct hd_call_tracer *tracer = stretch->tracer;
    const struct hd_tick_scale scale = stretch->scale;
    const int64_t until = stretch->until;
    const uint8_t tag = hd_lap_tag(stretch->position);
    const uint16_t enter = hd_event_header(tag, by_fentry ? HD_EVENT_ENTER : HD_EVENT_CALL, 0);
    const uint16_t leave = hd_event_header(tag, by_fentry ? HD_EVENT_EXIT : HD_EVENT_RETURN, 0);
    const uint32_t lane = spans->lane->serial;
    struct hd_open_call *root = spans->calls.at, *innermost = root + spans->calls.count - 1;
    const struct hd_open_call *last_room = root + spans->calls.capacity - 1;
    struct hand hand = {spans->lane->pen, innermost, innermost, spans->lane->returns,
                        spans->lane->hidden};
    uint64_t trail = stretch->trail;
    struct hd_slot *first = hd_ring_slot(stretch->ring, stretch->position), *slot = first;
    for (const struct hd_slot *last = first + stretch->slots; slot < last; slot++) {
        __builtin_prefetch(slot + PREFETCH_SLOTS);
        const uint64_t header = HD_LOAD(slot->header),
                       stack_pointer = hd_header_stack_pointer(header);
        if (HD_UNLIKELY(hd_header_tag(header) != tag))
            break;
        const int64_t time = hd_time_of(&scale, slot->ticks);
        if (HD_UNLIKELY(time >= until))
            break;
        if ((uint16_t)header != enter) {
            if (HD_UNLIKELY((uint16_t)header != leave || hand.top == root ||
                            !is_exit_of(hand.top, slot, stack_pointer, by_fentry) ||
                            !ends_plainly(hand.pen.current)))
                break;
            step_out(&hand, time, is_general);
            trail = stack_pointer;
            continue;
        }
        struct hd_call call = {slot->name[0], slot->name[1], 0, 0};
        if (!by_fentry)
            memcpy(&call, hd_slot_data(slot), sizeof call);
        const uint32_t parent = hand.pen.current - hand.pen.nodes;
        const uint64_t distance = hand.top->stack_pointer - stack_pointer;
        const struct hd_shortcut *way =
            find_shortcut(tracer, lane, parent, call.hook, call.return_address, distance);
        if (HD_UNLIKELY(!way))
            way = find_shortcut(tracer, lane, parent, call.hook,
                                hd_call_signature(trail, stack_pointer, call.return_address),
                                distance);
        if (HD_UNLIKELY(!way || hand.top == last_room || (!by_fentry && slot->size != sizeof call)))
            break;
        const uint64_t base =
            !by_fentry && way->has_frame_pointer ? call.frame_pointer : stack_pointer;
        const uint64_t frame = base + way->frame_size * sizeof(uint64_t);
        *++hand.top = (struct hd_open_call){stack_pointer, frame,         call.return_address,
                                            call.hook,     call.function, false};
        step_in(&hand, time, way->node, is_general);
        trail = hd_entry_trail(call.hook, stack_pointer);
        if (!by_fentry)
            hd_ring_disarm(stretch->ring, stretch->position + (slot++ - first), 2);
    }
    put_back(spans, &hand, is_general);
    stretch->trail = trail;
    return slot - first;
}

#define VARIANT(name, by_fentry, is_general)                              \
    static __attribute__((noinline)) size_t name(struct stretch *stretch) \
    {                                                                     \
        return take_calls(stretch, by_fentry, is_general);                \
    }
VARIANT(take_fentry_calls, true, false)
VARIANT(take_profile_calls, false, false)
VARIANT(take_any_fentry_calls, true, true)
VARIANT(take_any_profile_calls, false, true)

bool hd_drain_calls(struct hd_collector *collector, struct hd_thread *thread, int64_t until)
{
    struct hd_ring_reader *reader = &thread->ring->reader;
    struct hd_spans *spans = hd_spans_of(thread, thread->fiber);
    if (!spans->calls.count)
        return false;
    const bool is_general = spans->lane->has_folded || spans->lane->hidden;
    const size_t steps = (is_general ? hd_lane_general_room : hd_lane_pen_room)(spans->lane);
    const size_t room = HD_MIN(steps, HD_RING_WINDOW - reader->position % HD_RING_WINDOW);
    struct stretch stretch = {
        collector->calls,          spans, reader->ring, reader->position, thread->call_trail, room,
        collector->timebase.scale, until};
    const enum hd_event_kind kind =
        hd_header_kind(HD_LOAD(hd_ring_slot(reader->ring, reader->position)->header));
    const size_t taken = kind == HD_EVENT_ENTER || kind == HD_EVENT_EXIT
                             ? (is_general ? take_any_fentry_calls : take_fentry_calls)(&stretch)
                             : (is_general ? take_any_profile_calls : take_profile_calls)(&stretch);
    if (!taken)
        return false;
    reader->position += taken;
    thread->call_trail = stretch.trail;
    thread->end_time = HD_MAX(thread->end_time, spans->lane->pen.time);
    hd_cover_calls(collector, thread, spans->lane->pen.time);
    return true;
}
