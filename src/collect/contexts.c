// Which regions and labels a thread is in: on its own stack or a fiber's, recorded or paused.
//
// A switch of stacks is seen at the next event or sample. A fiber counts as running only while it
// has open regions; otherwise its time belongs to the regions of the thread that runs it.
#include "base/units.h"
#include "collect/collector.h"

static void hide(struct hd_regions *regions, int64_t time, enum hd_lane_hiding reason, bool hidden)
{
    if (regions->lane)
        hd_lane_hide(regions->lane, time, reason, hidden);
}

void hd_leave_fiber(struct hd_thread *thread, int64_t time)
{
    if (!thread->fiber)
        return;
    hide(&thread->fiber->regions, time, HD_LANE_SUSPENDED, true);
    thread->fiber->runner = NULL;
    thread->fiber = NULL;
    hide(&thread->regions, time, HD_LANE_SUSPENDED, false);
}

static void enter_fiber(struct hd_collector *collector, struct hd_thread *thread,
                        struct hd_fiber *fiber, int64_t time)
{
    if (thread->fiber == fiber)
        return;
    hd_leave_fiber(thread, time);
    if (fiber->runner)
        hd_leave_fiber(fiber->runner, time);
    hide(&thread->regions, time, HD_LANE_SUSPENDED, true);
    thread->fiber = fiber;
    thread->own_size = 0;
    fiber->runner = thread;
    hd_lane_set_labels(fiber->regions.lane, time, thread->labels);
    hide(&fiber->regions, time, HD_LANE_PAUSED, !hd_is_recorded(collector, thread->process));
    hide(&fiber->regions, time, HD_LANE_SUSPENDED, false);
}

static struct hd_fiber *fiber_at(struct hd_thread *thread, uint64_t stack_pointer)
{
    if (stack_pointer - thread->own_low < thread->own_size)
        return NULL;
    uint64_t low = stack_pointer, high = stack_pointer + 1;
    struct hd_fiber *fiber = hd_fiber_find(&thread->process->fibers, &low, &high);
    if (!fiber) {
        thread->own_low = low;
        thread->own_size = high - low;
    }
    return fiber;
}

struct hd_regions *hd_regions_at(struct hd_collector *collector, struct hd_thread *thread,
                                 int64_t time, uint64_t stack_pointer)
{
    struct hd_fiber *fiber = fiber_at(thread, stack_pointer);
    if (fiber && fiber->regions.lane && hd_lane_depth(fiber->regions.lane)) {
        enter_fiber(collector, thread, fiber, time);
        return &fiber->regions;
    }
    hd_leave_fiber(thread, time);
    return &thread->regions;
}

struct hd_regions *hd_regions_to_change(struct hd_collector *collector, struct hd_thread *thread,
                                        int64_t time, uint64_t stack_pointer)
{
    struct hd_process *process = thread->process;
    struct hd_fiber *fiber = fiber_at(thread, stack_pointer);
    if (fiber && !fiber->track)
        fiber->track = hd_builder_add_track(collector->builder, HD_TRACK_FIBER, process->track,
                                            ++process->fiber_count, time);
    struct hd_regions *regions = fiber ? &fiber->regions : &thread->regions;
    if (!regions->lane) {
        regions->lane =
            hd_lane_create(collector->builder, fiber ? fiber->track : thread->track, time);
        if (!regions->lane)
            return NULL;
        hd_lane_set_labels(regions->lane, time, thread->labels);
        hide(regions, time, HD_LANE_PAUSED, !hd_is_recorded(collector, process));
    }
    if (fiber)
        enter_fiber(collector, thread, fiber, time);
    else
        hd_leave_fiber(thread, time);
    return regions;
}

struct hd_context hd_context_at(struct hd_collector *collector, struct hd_thread *thread,
                                int64_t time, uint64_t stack_pointer)
{
    const struct hd_lane *lane = hd_regions_at(collector, thread, time, stack_pointer)->lane;
    return (struct hd_context){.track = thread->track,
                               .span = lane ? lane->pen.current->path : 0,
                               .labels = thread->labels};
}

void hd_end_fibers(struct hd_collector *collector, struct hd_process *process, int64_t time,
                   uint64_t low, uint64_t high)
{
    for (struct hd_fiber *fiber;
         (fiber = hd_fiber_find(&process->fibers, &(uint64_t){low}, &(uint64_t){high}));) {
        if (fiber->runner)
            hd_leave_fiber(fiber->runner, time);
        hd_regions_close(&fiber->regions, time);
        if (fiber->track)
            hd_builder_end_track(collector->builder, fiber->track, time);
        hd_fiber_remove(&process->fibers, fiber);
        collector->fiber_stacks--;
    }
}

void hd_declare_fiber(struct hd_collector *collector, struct hd_process *process, int64_t time,
                      uint64_t low, uint64_t high)
{
    if (low >= high)
        return;
    hd_end_fibers(collector, process, time, low, high);
    hd_fiber_add(&process->fibers, low, high);
    collector->fiber_stacks++;
    for (struct hd_thread *thread = process->threads; thread; thread = thread->next)
        thread->own_size = 0;
}

void hd_set_labels(struct hd_thread *thread, int64_t time, uint32_t labels)
{
    thread->labels = labels;
    if (thread->regions.lane)
        hd_lane_set_labels(thread->regions.lane, time, labels);
    if (thread->fiber)
        hd_lane_set_labels(thread->fiber->regions.lane, time, labels);
}

void hd_apply_pause(struct hd_collector *collector, struct hd_process *process, int64_t time)
{
    const bool paused = !hd_is_recorded(collector, process);

    for (struct hd_thread *thread = process->threads; thread; thread = thread->next) {
        hide(&thread->regions, time, HD_LANE_PAUSED, paused);
        if (thread->fiber)
            hide(&thread->fiber->regions, time, HD_LANE_PAUSED, paused);
    }
}

void hd_start_recording(struct hd_collector *collector, int64_t time)
{
    if (collector->awaits_delay || collector->awaits_region)
        return;
    collector->started_at = time;
    hd_builder_metadata(collector->builder, hd_bytes_of("recorded_from"),
                        hd_bytes_of(hd_time_text(time).text));
    for (struct hd_process *process = collector->tasks.processes; process; process = process->next)
        hd_apply_pause(collector, process, time);
}
