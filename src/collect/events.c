// What each event from a ring means.
#include "base/clock.h"
#include "collect/resources/resources.h"
#include "collect/run_description.h"
#include "wire/mpi.h"
#include "wire/tasks.h"

#include <math.h>

/** Twice the slowest kernel's tick. */
#define LATEST_TICK (20 * HD_MILLISECOND)

enum { LARGEST_LOCALS = 1 << 20 };

/** An event in the hands of its handler. */
struct delivery {
    struct hd_collector *collector;
    struct hd_thread *thread;
    int64_t time;
    const struct hd_event *event;
};

static struct hd_bytes whole(const struct hd_event *event)
{
    return (struct hd_bytes){event->data, event->size};
}
static struct hd_bytes first_part(const struct hd_event *event)
{
    return (struct hd_bytes){event->data, event->split};
}

static struct hd_bytes second_part(const struct hd_event *event)
{
    return (struct hd_bytes){event->data + event->split, event->size - event->split};
}

static bool is_recorded(const struct delivery *d)
{
    return hd_is_recorded(d->collector, d->thread->process);
}

static struct hd_spans *spans_of(const struct delivery *d)
{
    return hd_spans_to_change(d->collector, d->thread, d->time, d->event->stack_pointer);
}

static struct hd_context context_of(const struct delivery *d)
{
    hd_end_left_calls(d->collector, d->thread,
                      hd_spans_at(d->collector, d->thread, d->time, d->event->stack_pointer),
                      d->time, d->event->stack_pointer);
    return hd_context_at(d->collector, d->thread, d->time, d->event->stack_pointer);
}

static void on_begin(const struct delivery *d)
{
    struct hd_collector *collector = d->collector;
    if (collector->awaits_region && !collector->awaits_delay &&
        hd_span_key_equal(hd_region_key(collector->builder, whole(d->event)),
                          collector->start_region)) {
        collector->awaits_region = false;
        hd_start_recording(collector, d->time);
    }
    struct hd_spans *spans = spans_of(d);
    if (!spans)
        return;
    hd_mark_high_water(d->collector, d->thread, d->time, hd_latest_context(d->thread));
    hd_region_begin(spans, d->time, whole(d->event));
    hd_watch_begin(collector, spans, d->time);
}

static void on_end(const struct delivery *d)
{
    struct hd_spans *spans = spans_of(d);
    if (!spans)
        return;
    hd_mark_high_water(d->collector, d->thread, d->time, hd_latest_context(d->thread));
    struct hd_bytes name =
        d->event->kind == HD_EVENT_END_INNERMOST ? hd_innermost_region(spans) : whole(d->event);
    char copy[HD_SHORT_NAME]; // A short name lies in the lane's nodes, which may move.
    if (!name.data)
        name = hd_bytes_of("(the innermost)");
    else if (name.size < sizeof copy)
        name.data = memcpy(copy, name.data, name.size);
    hd_region_end(spans, d->time, name);
    if (spans->timed.count)
        hd_watch_end(d->collector, d->thread, spans, d->time,
                     hd_region_key(d->collector->builder, name));
    if (!hd_lane_depth(spans->lane))
        hd_leave_fiber(d->thread, d->time);
}

static void on_mark(const struct delivery *d)
{
    if (!is_recorded(d))
        return;
    struct hd_builder *builder = d->collector->builder;
    struct hd_context context = context_of(d);
    if (d->thread->fiber) // With the spans that it lies in.
        context.track = d->thread->fiber->track;
    context.metric =
        hd_builder_metric(builder, hd_bytes_of(HD_MARKS_METRIC), "count", HD_METRIC_MEASURED);
    context.span =
        hd_builder_path(builder, context.span,
                        hd_builder_named_location(builder, HD_FUNCTION_MARK, whole(d->event)));
    hd_builder_point(builder, d->time, context, (struct hd_amount){1, 1});
}

static void on_counter(const struct delivery *d)
{
    if (!is_recorded(d))
        return;
    struct hd_builder *builder = d->collector->builder;
    const struct hd_bytes name = second_part(d->event);
    double value;
    memcpy(&value, d->event->data, sizeof value);
    if (!isfinite(value)) {
        hd_builder_problem(builder, "bad_counter", HD_NOTE, d->time, 1,
                           "counter \"%.*s\" was given an infinity or a NaN, which was left out",
                           (int)HD_MIN(name.size, 200), name.data);
        return;
    }
    struct hd_context context = context_of(d);
    context.metric = hd_builder_metric(builder, name, "", HD_METRIC_COUNTER);
    hd_builder_reading(builder, d->time, context, value);
}

static void on_metadata(const struct delivery *d)
{
    hd_describe_for_program(d->collector->builder, first_part(d->event), second_part(d->event));
}

static void on_label(const struct delivery *d)
{
    const struct hd_bytes value = second_part(d->event);
    const uint32_t labels =
        hd_builder_relabel(d->collector->builder, d->thread->labels, first_part(d->event),
                           d->event->kind == HD_EVENT_LABEL ? &value : NULL);
    hd_set_labels(d->thread, d->time, labels);
}

static uint64_t word_of(const struct hd_event *event, size_t index)
{
    uint64_t word;
    memcpy(&word, event->data + index * sizeof word, sizeof word);
    return word;
}

static void on_stall(const struct delivery *d)
{
    hd_charge_stall(d->collector, d->thread, word_of(d->event, 0), d->time);
}

static void on_gap(const struct delivery *d)
{
    hd_abandon_spans(d->collector, d->thread);
    hd_report_losses(d->collector, d->thread->ring);
    d->thread->ring->lost_at_last_gap = HD_LOAD(d->thread->ring->reader.ring->lost_at_last_gap);
}

static bool is_plausible_cpu_time(int64_t time)
{
    return time >= 0 && time < HD_LATEST_TIME / 4096;
}

static void on_thread(const struct delivery *d)
{
    struct hd_thread_state state;
    memcpy(&state, d->event->data, sizeof state);
    hd_name_thread(d->collector, d->thread, state.name);
    if (is_plausible_cpu_time(state.cpu_time))
        hd_settle_cpu(d->collector, d->thread, d->time, state.cpu_time);
}

static void on_sample(const struct delivery *d)
{
    struct hd_timer_sample sent;
    memcpy(&sent, d->event->data, sizeof sent);
    if (!is_plausible_cpu_time(sent.thread.cpu_time) || !is_plausible_cpu_time(sent.weight))
        return;
    struct hd_thread *thread = d->thread;
    hd_name_thread(d->collector, thread, sent.thread.name);
    if ((int32_t)(sent.unloads - thread->process->unloads) > 0) {
        thread->process->unloads = sent.unloads;
        hd_read_mappings(d->collector, thread->process, true);
    }
    // A tick that comes much too late was blocked, and knows nothing of the time in between.
    const int64_t period = HD_SECOND / HD_MAX(d->collector->options->hz, 1);
    const int64_t weight = sent.weight > period + LATEST_TICK ? period : sent.weight;
    hd_settle_cpu(d->collector, thread, d->time, sent.thread.cpu_time - weight);
    const int64_t unexplained = sent.thread.cpu_time - thread->cpu.explained;
    struct hd_raw_sample sample = {.time = d->time,
                                   .weight = HD_MAX(unexplained, 0),
                                   .has_registers = true,
                                   .registers = {.known = HD_ALL_REGISTERS}};
    memcpy(sample.registers.value, sent.registers, sizeof sample.registers.value);
    sample.stack = (struct hd_memory){(const uint8_t *)d->event->data + sizeof sent,
                                      sent.registers[HD_STACK_POINTER],
                                      HD_MIN(sent.stack_size, d->event->size - sizeof sent)};
    hd_record_sample(d->collector, thread, &sample);
}

static void on_maps(const struct delivery *d)
{
    hd_read_proven_mappings(d->collector, d->thread->process, word_of(d->event, 0));
}

static void on_pause(const struct delivery *d)
{
    d->thread->process->is_paused = d->event->kind == HD_EVENT_PAUSE;
    hd_apply_pause(d->collector, d->thread->process, d->time);
}

static void on_fork(const struct delivery *d)
{
    hd_bequeath(d->collector, d->thread, d->time, d->event);
}

static void on_stack(const struct delivery *d)
{
    const uint64_t low = word_of(d->event, 0);
    // A local array becomes ordinary stack again, and only traced calls tell when. Without them its
    // regions stay the thread's, where crossed ends are at least reported.
    if (d->collector->calls || low - d->event->stack_pointer >= LARGEST_LOCALS)
        hd_declare_fiber(d->collector, d->thread, d->time, low, low + word_of(d->event, 1),
                         d->event->stack_pointer);
}

static void on_switch(const struct delivery *d)
{
    hd_announce_switch(d->collector, d->thread, d->time, d->event->stack_pointer,
                       word_of(d->event, 0));
}

static void on_entry(const struct delivery *d)
{
    if (d->collector->calls)
        hd_take_entry(d->collector, d->thread, d->time, d->event);
}

static void on_exit_of_call(const struct delivery *d)
{
    hd_take_exit(d->collector, d->thread, d->time, d->event);
}

static void on_snapshot(const struct delivery *d)
{
    hd_fire(d->collector, d->thread, d->time,
            d->event->size ? whole(d->event) : hd_bytes_of("heddle_snapshot()"));
}

static void on_task(const struct delivery *d)
{
    hd_take_task_event(d->collector, d->thread, d->time, d->event);
}

static void on_mpi(const struct delivery *d)
{
    hd_take_mpi_event(d->collector, d->thread, d->time, d->event);
}

static void on_block(const struct delivery *d)
{
    hd_take_heap_event(d->collector, d->thread, d->time, d->event);
}

static void on_chain(const struct delivery *d)
{
    hd_take_chain(d->collector, d->thread, d->time, d->event);
}

static void on_io(const struct delivery *d)
{
    hd_take_io(d->collector, d->thread, d->time, d->event);
}

static void on_unwatched(const struct delivery *d)
{
    hd_builder_problem(d->collector->builder, "unwatched", HD_NOTE, d->time, 1, "in %s, %.*s",
                       d->thread->name, (int)HD_MIN(d->event->size, 400), d->event->data);
}

static const struct {
    void (*handle)(const struct delivery *delivery);
    size_t least_size;
} handlers[HD_EVENT_KIND_LIMIT] = {
    [HD_EVENT_BEGIN] = {on_begin, 0},
    [HD_EVENT_END] = {on_end, 0},
    [HD_EVENT_WIDE_BEGIN] = {on_begin, 0},
    [HD_EVENT_WIDE_END] = {on_end, 0},
    [HD_EVENT_LONG_BEGIN] = {on_begin, 0},
    [HD_EVENT_LONG_END] = {on_end, 0},
    [HD_EVENT_END_INNERMOST] = {on_end, 0},
    [HD_EVENT_ENTER] = {on_entry, 0},
    [HD_EVENT_EXIT] = {on_exit_of_call, 0},
    [HD_EVENT_RETURN] = {on_exit_of_call, 0},
    [HD_EVENT_CALL] = {on_entry, sizeof(struct hd_call)},
    [HD_EVENT_SWITCH] = {on_switch, sizeof(uint64_t)},
    [HD_EVENT_SNAPSHOT] = {on_snapshot, 0},
    [HD_EVENT_MARK] = {on_mark, 0},
    [HD_EVENT_COUNTER] = {on_counter, sizeof(double)},
    [HD_EVENT_METADATA] = {on_metadata, 0},
    [HD_EVENT_LABEL] = {on_label, 0},
    [HD_EVENT_UNLABEL] = {on_label, 0},
    [HD_EVENT_STALL] = {on_stall, sizeof(uint64_t)},
    [HD_EVENT_GAP] = {on_gap, 0},
    [HD_EVENT_THREAD] = {on_thread, sizeof(struct hd_thread_state)},
    [HD_EVENT_SAMPLE] = {on_sample, sizeof(struct hd_timer_sample)},
    [HD_EVENT_MAPS] = {on_maps, sizeof(uint64_t)},
    [HD_EVENT_PAUSE] = {on_pause, 0},
    [HD_EVENT_RESUME] = {on_pause, 0},
    [HD_EVENT_FORK] = {on_fork, 0},
    [HD_EVENT_STACK] = {on_stack, 2 * sizeof(uint64_t)},
    [HD_EVENT_TASKS_BEGIN] = {on_task, sizeof(struct hd_tasks_begin)},
    [HD_EVENT_FIRST_TASK_WORDS... HD_EVENT_LAST_TASK_WORDS] = {on_task, 0},
    [HD_EVENT_TEAM_BEGIN] = {on_task, sizeof(struct hd_team_begin)},
    [HD_EVENT_CLAUSES] = {on_task, sizeof(struct hd_clauses)},
    [HD_EVENT_API_CREATE] = {on_task, sizeof(struct hd_task_made)},
    [HD_EVENT_PHASE... HD_EVENT_TASK_GAP] = {on_task, 0},
    [HD_EVENT_FIRST_MPI... HD_EVENT_MPI_POLL] = {on_mpi, sizeof(struct hd_mpi_head)},
    [HD_EVENT_ALLOCATE... HD_EVENT_RELEASE] = {on_block, 0},
    [HD_EVENT_CHAIN] = {on_chain, sizeof(struct hd_chain_head)},
    [HD_EVENT_IO] = {on_io, sizeof(struct hd_io_call)},
    [HD_EVENT_UNWATCHED] = {on_unwatched, 0},
};

void hd_handle_event(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                     const struct hd_event *event)
{
    if (!handlers[event->kind].handle || event->size < handlers[event->kind].least_size) {
        hd_builder_problem(collector->builder, "bad_event", HD_ERROR, time, 1,
                           "events made no sense, and were skipped; the program may have written "
                           "over heddle's memory");
        return;
    }
    collector->barriers_seen += hd_is_barrier(event->kind);
    thread->end_time = HD_MAX(thread->end_time, time);
    handlers[event->kind].handle(&(struct delivery){collector, thread, time, event});
}
