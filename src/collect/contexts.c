// Which spans and labels a thread is in: on its own stack or a fiber's, recorded or paused.
//
// A switch of stacks is announced, or else seen at the next event or sample. A fiber counts as
// running only while it has open spans; otherwise its time belongs to those of its thread.
#include "base/clock.h"
#include "base/units.h"
#include "collect/calls.h"

static void hide(struct hd_spans *spans, int64_t time, enum hd_lane_hiding reason, bool hidden)
{
    if (spans->lane)
        hd_lane_hide(spans->lane, time, reason, hidden);
}

void hd_leave_fiber(struct hd_thread *thread, int64_t time)
{
    if (!thread->fiber)
        return;
    hide(&thread->fiber->spans, time, HD_LANE_SUSPENDED, true);
    thread->fiber->runner = NULL;
    thread->fiber = NULL;
    hide(&thread->spans, time, HD_LANE_SUSPENDED, false);
}

static void enter_fiber(struct hd_collector *collector, struct hd_thread *thread,
                        struct hd_fiber *fiber, int64_t time)
{
    if (thread->fiber == fiber)
        return;
    hd_leave_fiber(thread, time);
    if (fiber->runner)
        hd_leave_fiber(fiber->runner, time);
    hide(&thread->spans, time, HD_LANE_SUSPENDED, true);
    thread->fiber = fiber;
    thread->own_size = 0;
    fiber->runner = thread;
    hd_lane_set_labels(fiber->spans.lane, time, thread->labels);
    hd_lane_set_runner(fiber->spans.lane, time, thread->track);
    hide(&fiber->spans, time, HD_LANE_PAUSED, !hd_is_recorded(collector, thread->process));
    hide(&fiber->spans, time, HD_LANE_SUSPENDED, false);
}

static struct hd_fiber *fiber_at(struct hd_collector *collector, struct hd_thread *thread,
                                 int64_t time, uint64_t stack_pointer)
{
    struct hd_fiber *fiber = NULL;
    if (collector->calls)
        return hd_find_stack(collector, thread, time, stack_pointer, HD_LARGEST_STACK_COPY, &fiber)
                   ? fiber
                   : NULL;
    if (stack_pointer - thread->own_low < thread->own_size)
        return NULL;
    uint64_t low = stack_pointer, high = stack_pointer + 1;
    fiber = hd_fiber_find(&thread->process->fibers, &low, &high);
    if (!fiber) {
        thread->own_low = low;
        thread->own_size = high - low;
    }
    return fiber;
}

struct hd_spans *hd_spans_at(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                             uint64_t stack_pointer)
{
    struct hd_fiber *fiber = fiber_at(collector, thread, time, stack_pointer);
    thread->switching.is_announced = false;
    if (fiber && fiber->spans.lane && hd_lane_depth(fiber->spans.lane)) {
        enter_fiber(collector, thread, fiber, time);
        return &fiber->spans;
    }
    hd_leave_fiber(thread, time);
    return &thread->spans;
}

struct hd_spans *hd_spans_to_change(struct hd_collector *collector, struct hd_thread *thread,
                                    int64_t time, uint64_t stack_pointer)
{
    struct hd_spans *spans =
        hd_switch_to(collector, thread, time, fiber_at(collector, thread, time, stack_pointer));
    if (spans)
        hd_end_left_calls(collector, thread, spans, time, stack_pointer);
    return spans;
}

struct hd_spans *hd_switch_to(struct hd_collector *collector, struct hd_thread *thread,
                              int64_t time, struct hd_fiber *fiber)
{
    struct hd_process *process = thread->process;
    thread->switching.is_announced = false;
    if (fiber && !fiber->track)
        fiber->track = hd_builder_add_track(collector->builder, HD_TRACK_FIBER, process->track,
                                            ++process->fiber_count, time);
    struct hd_spans *spans = hd_spans_of(thread, fiber);
    if (!spans->lane) {
        spans->lane =
            hd_lane_create(collector->builder, fiber ? fiber->track : thread->track, time);
        if (!spans->lane)
            return NULL;
        hd_lane_set_labels(spans->lane, time, thread->labels);
        hide(spans, time, HD_LANE_PAUSED, !hd_is_recorded(collector, process));
    }
    if (fiber)
        enter_fiber(collector, thread, fiber, time);
    else
        hd_leave_fiber(thread, time);
    return spans;
}

struct hd_context hd_context_at(struct hd_collector *collector, struct hd_thread *thread,
                                int64_t time, uint64_t stack_pointer)
{
    const struct hd_lane *lane = hd_spans_at(collector, thread, time, stack_pointer)->lane;
    return (struct hd_context){.track = thread->track,
                               .span = lane ? lane->pen.current->path : 0,
                               .labels = thread->labels};
}

void hd_announce_switch(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                        uint64_t from, uint64_t to)
{
    const uint32_t span = hd_context_at(collector, thread, time, from).span;
    const struct hd_fiber *left = thread->fiber;
    hd_spans_at(collector, thread, time, to);
    thread->switching = (struct hd_switching){thread->fiber != left, false, span, time, from};
}

/**
 * Nothing tells of a return by uc_link, so a thread may truly be back on the old stack. But a
 * switch takes microseconds of CPU time: only the first sample can lie in it and come much later.
 */
static bool is_still_switching(struct hd_collector *collector, struct hd_thread *thread,
                               int64_t time, uint64_t stack_pointer)
{
    const struct hd_switching *switching = &thread->switching;
    return switching->is_announced &&
           (!switching->is_sampled || time - switching->time < HD_MILLISECOND) &&
           fiber_at(collector, thread, time, stack_pointer) ==
               fiber_at(collector, thread, time, switching->stack_pointer);
}

struct hd_context hd_context_of_sample(struct hd_collector *collector, struct hd_thread *thread,
                                       int64_t time, uint64_t stack_pointer)
{
    if (!is_still_switching(collector, thread, time, stack_pointer))
        return hd_context_at(collector, thread, time, stack_pointer);
    thread->switching.is_sampled = true;
    return (struct hd_context){
        .track = thread->track, .span = thread->switching.span, .labels = thread->labels};
}

void hd_end_fiber(struct hd_collector *collector, struct hd_process *process, int64_t time,
                  struct hd_fiber *fiber)
{
    if (fiber->runner)
        hd_leave_fiber(fiber->runner, time);
    hd_spans_close(&fiber->spans, time);
    if (fiber->track)
        hd_builder_end_track(collector->builder, fiber->track, time);
    hd_fiber_remove(&process->fibers, fiber);
    collector->fiber_stacks--;
}

void hd_end_fibers(struct hd_collector *collector, struct hd_process *process, int64_t time,
                   uint64_t low, uint64_t high)
{
    for (struct hd_fiber *fiber;
         (fiber = hd_fiber_find(&process->fibers, &(uint64_t){low}, &(uint64_t){high}));)
        hd_end_fiber(collector, process, time, fiber);
}

struct hd_fiber *hd_add_fiber(struct hd_collector *collector, struct hd_process *process,
                              uint64_t low, uint64_t high)
{
    struct hd_fiber *fiber = hd_fiber_add(&process->fibers, low, high);
    collector->fiber_stacks += fiber != NULL;
    for (struct hd_thread *thread = process->threads; thread; thread = thread->next)
        thread->own_size = 0;
    return fiber;
}

void hd_declare_fiber(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                      uint64_t low, uint64_t high, uint64_t stack_pointer)
{
    if (low >= high)
        return;
    hd_end_fibers(collector, thread->process, time, low, high);
    struct hd_fiber *fiber = hd_add_fiber(collector, thread->process, low, high);
    if (!fiber)
        return;
    fiber->is_declared = true;
    hd_note_host(thread, fiber, thread->fiber ? 0 : stack_pointer);
}

void hd_set_labels(struct hd_thread *thread, int64_t time, uint32_t labels)
{
    thread->labels = labels;
    if (thread->spans.lane)
        hd_lane_set_labels(thread->spans.lane, time, labels);
    if (thread->fiber)
        hd_lane_set_labels(thread->fiber->spans.lane, time, labels);
}

void hd_apply_pause(struct hd_collector *collector, struct hd_process *process, int64_t time)
{
    const bool paused = !hd_is_recorded(collector, process);
    hd_state_process(collector, process);
    for (struct hd_thread *thread = process->threads; thread; thread = thread->next) {
        hide(&thread->spans, time, HD_LANE_PAUSED, paused);
        if (thread->fiber)
            hide(&thread->fiber->spans, time, HD_LANE_PAUSED, paused);
    }
    hd_restate_tasks(collector, process, time);
}

void hd_start_recording(struct hd_collector *collector, int64_t time)
{
    if (collector->awaits_delay || collector->awaits_region)
        return;
    collector->started_at = time;
    hd_builder_metadata(collector->builder, hd_bytes_of("recorded_from"),
                        hd_bytes_of(hd_time_text(time).text));
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next)
        hd_apply_pause(collector, process, time);
}
