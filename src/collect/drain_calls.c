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

static inline bool ends_plainly(const struct hd_span_node *node)
{
    return node->key.high == HD_CALL_KEY && !node->watched;
}

/**
 * Compiled for each kind of hook, and stops at an event of the other. Only the general one
 * can do with a lane that is folded or paused.
 */
static inline __attribute__((always_inline)) size_t take_calls(struct stretch *stretch,
                                                               bool by_fentry, bool is_general)
{
    struct hd_spans *spans = stretch->spans;
    struct hd_call_tracer *tracer = stretch->tracer;
    struct hd_pen pen = spans->lane->pen;
    const struct hd_tick_scale scale = stretch->scale;
    const int64_t until = stretch->until;
    const uint8_t tag = hd_lap_tag(stretch->position);
    const uint16_t enter = hd_event_header(tag, by_fentry ? HD_EVENT_ENTER : HD_EVENT_CALL, 0);
    const uint16_t leave = hd_event_header(tag, by_fentry ? HD_EVENT_EXIT : HD_EVENT_RETURN, 0);
    const uint32_t lane = spans->lane->serial;
    struct hd_open_call *root = spans->calls.at, *top = root + spans->calls.count - 1;
    const struct hd_open_call *last_room = root + spans->calls.capacity - 1;
    hd_id_vector returns = spans->lane->returns;
    const bool is_hidden = is_general && spans->lane->hidden;
    const struct hd_open_call *lowest = top;
    uint64_t trail = stretch->trail;
    struct hd_slot *first = hd_ring_slot(stretch->ring, stretch->position), *slot = first;
    for (const struct hd_slot *last = first + stretch->slots; slot < last; slot++) {
        __builtin_prefetch(slot + PREFETCH_SLOTS);
        const uint64_t header = HD_LOAD(slot->header),
                       stack_pointer = hd_header_stack_pointer(header);
        const int64_t time = hd_time_of(&scale, slot->ticks);
        if (HD_UNLIKELY(time >= until))
            break;
        if ((uint16_t)header == enter) {
            struct hd_call call = {slot->name[0], slot->name[1], 0, 0};
            if (!by_fentry)
                memcpy(&call, hd_slot_data(slot), sizeof call);
            const uint32_t parent = pen.current - pen.nodes;
            const uint64_t distance = top->stack_pointer - stack_pointer;
            const struct hd_shortcut *way =
                find_shortcut(tracer, lane, parent, call.hook, call.return_address, distance);
            if (HD_UNLIKELY(!way))
                way = find_shortcut(tracer, lane, parent, call.hook,
                                    hd_call_signature(trail, stack_pointer, call.return_address),
                                    distance);
            if (HD_UNLIKELY(!way || top == last_room || (!by_fentry && slot->size != sizeof call)))
                break;
            const uint64_t base =
                !by_fentry && way->has_frame_pointer ? call.frame_pointer : stack_pointer;
            *++top = (struct hd_open_call){
                stack_pointer,       base + way->frame_size * sizeof(uint64_t),
                call.return_address, call.hook,
                call.function,       false};
            if (is_general && (returns.count || pen.nodes[way->node].parent != parent))
                returns.at[returns.count++] = parent;
            if (is_hidden)
                pen.current = &pen.nodes[way->node];
            else
                hd_pen_visit(&pen, time, &pen.nodes[way->node]);
            trail = hd_entry_trail(call.hook, stack_pointer);
            if (!by_fentry)
                hd_ring_disarm(stretch->ring, stretch->position + (slot++ - first), 2);
            continue;
        }
        const bool is_innermost =
            by_fentry ? top->stack_pointer == stack_pointer
                      : top->function == (uint32_t)slot->name[1] &&
                            (slot->name[0] ? top->stack_pointer : top->frame) == stack_pointer;
        if (HD_UNLIKELY((uint16_t)header != leave || !is_innermost || top == root ||
                        !ends_plainly(pen.current)))
            break;
        top--;
        lowest = is_general && top < lowest ? top : lowest;
        if (is_hidden)
            pen.current =
                &pen.nodes[returns.count ? returns.at[--returns.count] : pen.current->parent];
        else if (is_general && returns.count)
            hd_pen_return(&pen, time, returns.at[--returns.count]);
        else
            hd_pen_leave(&pen, time);
        trail = stack_pointer;
    }
    spans->lane->pen = pen;
    spans->lane->returns.count = returns.count;
    spans->calls.count = top - root + 1;
    if (is_hidden) {
        const size_t least_depth = hd_lane_depth(spans->lane) - (top - lowest);
        spans->lane->counted_depth = HD_MIN(spans->lane->counted_depth, least_depth);
    }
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
