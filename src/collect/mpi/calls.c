// The events of MPI calls, as spans and as steps.
#include "collect/calls.h"
#include "base/clock.h"
#include "collect/mpi/mpi.h"

const struct hd_mpi_kind hd_mpi_kinds[HD_MPI_FUNCTION_COUNT] = {
#define HD_FUNCTION(name, arguments, role, form, ...) {"MPI_" #name, HD_MPI_##role, HD_MPI_##form},
#include "wire/mpi_functions.def"
};

uint32_t hd_mpi_location(struct hd_collector *collector, uint32_t function)
{
    uint32_t *location = &collector->mpi->locations[function];
    if (HD_UNLIKELY(!*location))
        *location = hd_builder_named_location(collector->builder, HD_FUNCTION_MPI,
                                              hd_bytes_of(hd_mpi_kinds[function].name));
    return *location;
}

static __attribute__((noinline)) void define_site(struct hd_mpi_thread *caller,
                                                  struct hd_mpi_head head, struct hd_bytes data)
{
    struct hd_collector *collector = caller->collector;
    struct hd_mpi_process *process = caller->process;
    while (process->sites.count <= head.site)
        if (head.site > HD_MOST_MPI_SITES || !HD_PUSH(process->sites, (struct hd_mpi_site){0}))
            return;
    uint32_t path =
        head.flag ? 0 : hd_builder_synthetic_path(collector->builder, 0, HD_TRUNCATED_NAME);
    for (size_t i = HD_MIN(data.size / sizeof(uint64_t), HD_DEEPEST_MPI_SITE); i-- > 0;) {
        uint64_t address;
        memcpy(&address, data.data + i * sizeof address, sizeof address);
        const struct hd_code code = hd_code_in(collector, caller->thread->process, address - 1);
        path = hd_builder_path(collector->builder, path,
                               code.binary
                                   ? hd_namer_locate(collector->namer, code.binary,
                                                     hd_site_at(code.binary, code.site.address))
                                   : hd_builder_synthetic(collector->builder, HD_UNKNOWN_NAME));
    }
    process->sites.at[head.site] = (struct hd_mpi_site){.stack = path};
}

static __attribute__((noinline)) uint32_t add_call_path(struct hd_mpi_thread *caller,
                                                        struct hd_mpi_site *site, uint32_t function)
{
    struct hd_builder *builder = caller->collector->builder;
    const uint32_t stack = site && site->stack
                               ? site->stack
                               : hd_builder_synthetic_path(builder, 0, HD_TRUNCATED_NAME);
    const uint32_t path =
        hd_builder_path(builder, stack, hd_mpi_location(caller->collector, function));
    if (site)
        *site = (struct hd_mpi_site){stack, path, function};
    return path;
}

/** The path of a call: its stack, and then its function. */
static uint32_t call_path(struct hd_mpi_thread *caller, struct hd_mpi_head head)
{
    struct hd_mpi_site *site =
        head.site < caller->process->sites.count ? &caller->process->sites.at[head.site] : NULL;
    return HD_LIKELY(site && site->path && site->function == head.function)
               ? site->path
               : add_call_path(caller, site, head.function);
}

static struct hd_span_key key_of(const struct hd_mpi_thread *caller)
{
    return (struct hd_span_key){caller->collector->mpi->locations[caller->function], HD_MPI_KEY};
}

/** With no fibers and no traced calls, there is nothing to look up. */
static inline struct hd_lane *lane_at(struct hd_mpi_thread *caller, int64_t time)
{
    struct hd_collector *collector = caller->collector;
    if (HD_LIKELY(!collector->calls && !collector->fiber_stacks && caller->thread->spans.lane))
        return caller->thread->spans.lane;
    const struct hd_spans *spans =
        hd_spans_to_change(collector, caller->thread, time, caller->stack_pointer);
    return spans ? spans->lane : NULL;
}

/** An exception or a jump has left it. */
static __attribute__((noinline)) void give_up_call(struct hd_mpi_thread *caller)
{
    hd_leave_mpi_call(caller, caller->begin);
}

static inline void enter_span(struct hd_mpi_thread *caller, struct hd_lane *lane)
{
    struct hd_span_node *guess = hd_pen_guess(&lane->pen);
    if (HD_LIKELY(caller->pen_room && hd_span_key_equal(guess->key, key_of(caller)))) {
        caller->pen_room--;
        hd_pen_enter(&lane->pen, caller->begin, guess);
        return;
    }
    hd_lane_enter(lane, caller->begin, key_of(caller), (uint32_t)key_of(caller).low);
    caller->pen_room = caller->pen_room ? hd_lane_pen_room(lane) : 0;
}

static inline void leave_innermost(struct hd_mpi_thread *caller, struct hd_lane *lane)
{
    if (HD_LIKELY(caller->pen_room)) {
        caller->pen_room--;
        hd_pen_leave(&lane->pen, caller->end);
    } else {
        hd_lane_leave(lane, caller->end);
    }
}

struct hd_lane *hd_enter_mpi_call(struct hd_mpi_thread *caller, struct hd_mpi_head head,
                                  int64_t time, uint64_t stack_pointer)
{
    if (HD_UNLIKELY(caller->is_inside))
        give_up_call(caller);
    caller->function = head.function;
    caller->site = call_path(caller, head);
    caller->stack_pointer = stack_pointer;
    caller->is_inside = true;
    caller->is_stated = false;
    caller->polling_since = HD_NO_TIME;
    caller->intent_count = 0;
    struct hd_lane *lane = lane_at(caller, time);
    caller->begin = HD_MAX(time, caller->end);
    caller->is_seen = lane && !lane->hidden;
    if (lane) {
        enter_span(caller, lane);
        caller->begin = HD_MAX(caller->begin, lane->pen.time);
    }
    return lane;
}

/** A function that MPI has called back may have left regions open, or a gap may have ended all. */
static __attribute__((noinline)) void leave_span(struct hd_mpi_thread *caller, struct hd_lane *lane,
                                                 int64_t time)
{
    size_t regions = 1;
    caller->pen_room = 0;
    struct hd_open_span span = hd_lane_innermost(lane);
    for (; span.node && !hd_span_key_equal(span.node->key, key_of(caller));
         span = hd_lane_outward(lane, span))
        regions += hd_key_is_region(&span.node->key);
    while (span.node && regions--)
        hd_lane_leave_innermost(lane, time, true);
}

void hd_leave_mpi_call(struct hd_mpi_thread *caller, int64_t time)
{
    caller->end = HD_MAX(time, caller->begin);
    caller->is_inside = caller->is_stated = false;
    struct hd_lane *lane = lane_at(caller, time);
    if (HD_LIKELY(lane && hd_span_key_equal(lane->pen.current->key, key_of(caller))))
        leave_innermost(caller, lane);
    else if (lane)
        leave_span(caller, lane, caller->end);
    if (HD_UNLIKELY(caller->thread->fiber) && lane && !hd_lane_depth(lane))
        hd_leave_fiber(caller->thread, time);
    const enum hd_comm_step_kind kind = !caller->is_seen                      ? HD_COMM_UNSEEN
                                        : caller->polling_since != HD_NO_TIME ? HD_COMM_POLLS
                                                                              : HD_COMM_CALL;
    hd_log_call(caller->log, kind, caller->thread->track, caller->site, caller->begin, caller->end);
}

static void note_finalize(struct hd_mpi_thread *caller, bool has_returned)
{
    struct hd_member *member = &caller->process->member;
    if (hd_mpi_kinds[caller->function].role != HD_MPI_FINALIZE || !member->ranks)
        return;
    member->finishing = caller->begin;
    member->finished = has_returned ? caller->end : HD_NO_TIME;
    hd_log_member(caller->log, member);
}

static inline void take_event(struct hd_mpi_thread *caller, int64_t time,
                              const struct hd_event *event)
{
    struct hd_mpi_head head;
    memcpy(&head, event->data, sizeof head);
    if (HD_UNLIKELY(head.function >= HD_MPI_FUNCTION_COUNT))
        return;
    const struct hd_bytes rest = {event->data + sizeof head, event->size - sizeof head};
    const struct hd_packed_operation *operations = (const struct hd_packed_operation *)rest.data;
    const size_t count = rest.size / sizeof *operations;
    if (event->kind == HD_EVENT_MPI_POLL) {
        uint64_t began;
        memcpy(&began, rest.data, sizeof began);
        const int64_t begin = hd_time_of(&caller->collector->timebase.scale, began);
        caller->asking_since = HD_MIN(HD_MAX(begin, 0), time);
        if (HD_UNLIKELY(head.flag && hd_mpi_keeps_requests(head.function)))
            caller->asking = head;
        else
            hd_take_poll(caller, head, caller->asking_since, time, event->stack_pointer);
        return;
    }
    if (HD_UNLIKELY(caller->asking.flag) && event->kind == HD_EVENT_MPI_LEAVE &&
        head.function == caller->asking.function &&
        !hd_take_asking(caller, operations, count, time, event->stack_pointer))
        return;
    if (HD_UNLIKELY(caller->burst.kinds) && event->kind != HD_EVENT_MPI_SITE)
        hd_end_burst(caller);
    if (event->kind == HD_EVENT_MPI_ENTER) {
        hd_enter_mpi_call(caller, head, time, event->stack_pointer);
        caller->intent_count = HD_MIN(count, HD_MOST_AWAITED);
        for (size_t i = 0; i < caller->intent_count; i++)
            caller->intents[i] = operations[i];
        note_finalize(caller, false);
    } else if (event->kind == HD_EVENT_MPI_LEAVE && caller->is_inside) {
        hd_leave_mpi_call(caller, time);
        hd_take_mpi_operations(caller, operations, count);
        note_finalize(caller, true);
    } else if (event->kind == HD_EVENT_MPI_MORE) {
        hd_take_mpi_operations(caller, operations, count);
    } else if (event->kind == HD_EVENT_MPI_SITE) {
        define_site(caller, head, rest);
    } else if (event->kind == HD_EVENT_MPI_BEGIN) {
        caller->process->family = head.flag;
        hd_note_mpi_library(caller->collector, time, rest, head.flag);
    }
}

void hd_take_mpi_event(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                       const struct hd_event *event)
{
    struct hd_mpi_thread *caller = hd_caller_of(collector, thread);
    if (caller)
        take_event(caller, time, event);
}

bool hd_has_open_burst(const struct hd_thread *thread) { return thread->mpi->burst.kinds; }

/** Like hd_ring_peek, but it leaves any doubt to that: `kind` is then 0. */
static inline bool peek(struct hd_ring *ring, uint64_t position, struct hd_event *event)
{
    enum { PREFETCHED_SLOTS = 24 };
    struct hd_slot *slot = hd_ring_slot(ring, position);
    const uint64_t header = HD_LOAD(slot->header);
    __builtin_prefetch(slot + PREFETCHED_SLOTS);
    if (HD_UNLIKELY(hd_header_tag(header) != hd_lap_tag(position)))
        return false;
    const uint8_t kind = hd_header_kind(header);
    const uint32_t size = HD_LOAD(slot->size);
    const bool has_size = kind >= HD_EVENT_MPI_SITE && kind < HD_EVENT_MPI_POLL &&
                          size >= sizeof(struct hd_mpi_head) && size <= HD_LARGEST_EVENT_DATA;
    *event = (struct hd_event){.kind = has_size || kind == HD_EVENT_MPI_POLL ? kind : 0,
                               .ticks = slot->ticks,
                               .stack_pointer = hd_header_stack_pointer(header),
                               .data = has_size ? hd_slot_data(slot) : hd_slot_name(slot),
                               .size = has_size ? size : sizeof slot->name,
                               .slots = has_size ? hd_slots_for(size) : 1};
    return true;
}

__attribute__((flatten)) bool hd_drain_mpi(struct hd_collector *collector, struct hd_thread *thread,
                                           int64_t until)
{
    struct hd_mpi_thread *caller = thread->mpi;
    struct hd_ring_reader *reader = &thread->ring->reader;
    struct hd_lane *own_lane =
        collector->calls || collector->fiber_stacks ? NULL : thread->spans.lane;
    const uint64_t start = reader->position;
    uint64_t position = start;
    for (struct hd_event event;
         position - start < HD_RING_WINDOW / 4 && peek(reader->ring, position, &event);
         position += event.slots) {
        const int64_t time = hd_time_of(&collector->timebase.scale, event.ticks);
        if (HD_UNLIKELY(!event.kind || time < 0 || time >= until)) {
            if (time < until || time > collector->now + HD_SECOND)
                hd_end_burst(caller);
            break;
        }
        if (HD_UNLIKELY(!caller->pen_room) && own_lane)
            caller->pen_room = hd_lane_pen_room(own_lane);
        thread->end_time = HD_MAX(thread->end_time, time);
        take_event(caller, time, &event);
        hd_ring_disarm(reader->ring, position, event.slots);
    }
    caller->pen_room = 0;
    reader->position = position;
    return position != start;
}
