#include "collect/resources/resources.h"

#include <errno.h>
#include <signal.h>

struct hd_process *hd_add_process(struct hd_collector *collector, const struct hd_process *parent,
                                  int pid, int64_t time)
{
    struct hd_followed *followed = &collector->followed;
    struct hd_process *process = hd_allocate(1, sizeof *process);
    if (!process || !hd_map_set(&followed->process_by_pid, pid, process)) {
        free(process);
        return NULL;
    }
    *process = (struct hd_process){.pid = pid,
                                   .rank_track = parent ? parent->rank_track : followed->rank_track,
                                   .usage = {.measured_at = time},
                                   .next = followed->processes,
                                   .last_end = time};
    process->track =
        hd_builder_add_track(collector->builder, HD_TRACK_PROCESS, process->rank_track, pid, time);
    return followed->processes = process;
}

struct hd_thread *hd_add_thread(struct hd_collector *collector, struct hd_process *process, int tid,
                                int64_t time)
{
    struct hd_thread *thread = hd_allocate(1, sizeof *thread);
    if (!thread || !hd_map_set(&collector->followed.thread_by_tid, tid, thread)) {
        free(thread);
        return NULL;
    }
    *thread = (struct hd_thread){
        .tid = tid, .process = process, .next = process->threads, .end_time = time};
    thread->track =
        hd_builder_add_track(collector->builder, HD_TRACK_THREAD, process->track, tid, time);
    return process->threads = thread;
}

struct hd_thread *hd_thread_for(struct hd_collector *collector, int pid, int tid, int64_t time)
{
    struct hd_thread *thread = hd_find_thread(&collector->followed, tid);
    if (thread && thread->process->pid == pid)
        return thread;
    struct hd_process *process = hd_find_process(&collector->followed, pid);
    if (!process)
        process = hd_add_process(collector, NULL, pid, time);
    return process ? hd_add_thread(collector, process, tid, time) : NULL;
}

void hd_name_thread(struct hd_collector *collector, struct hd_thread *thread, const char *name)
{
    char copy[sizeof thread->name] = "";
    memcpy(copy, name, strnlen(name, sizeof copy - 1));
    if (!*copy || strcmp(copy, thread->name) == 0)
        return;
    memcpy(thread->name, copy, sizeof copy);
    hd_builder_name_track(collector->builder, thread->track, copy);
    if (thread->tid == thread->process->pid)
        hd_builder_name_track(collector->builder, thread->process->track, copy);
}

void hd_end_spans(struct hd_collector *collector, struct hd_thread *thread, int64_t time)
{
    hd_drain_dead_thread(collector, thread);
    if (thread->ring)
        thread->ring->thread = NULL;
    thread->ring = NULL;
    if (thread->spans.lane || thread->fiber)
        hd_mark_high_water(collector, thread, HD_MAX(time, thread->end_time),
                           hd_latest_context(thread));
    hd_end_thread_mpi(thread, false);
    hd_end_thread_tasks(thread, HD_MAX(time, thread->end_time), false);
    hd_leave_fiber(thread, time);
    hd_spans_close(&thread->spans, HD_MAX(time, thread->end_time));
    thread->labels = 0;
}

void hd_end_thread(struct hd_collector *collector, struct hd_thread *thread, int64_t time)
{
    hd_end_spans(collector, thread, time);
    thread->has_ended = true;
    hd_end_thread_resources(collector, thread, time);
    thread->end_time = HD_MAX(thread->end_time, time);
}

void hd_end_image(struct hd_collector *collector, struct hd_process *process, int64_t time)
{
    struct hd_thread *first = hd_find_thread(&collector->followed, process->pid);
    for (struct hd_thread *thread = process->threads; thread; thread = thread->next) {
        struct hd_used_ring *ring = thread->ring;
        // If another thread than the first calls exec, it takes that one's id, and keeps its own
        // CPU clock. The kernel then neither reports its end nor marks its lifeline.
        const bool is_caller =
            hd_uses_perf(collector) ? !thread->has_ended : ring && !hd_ring_owner_is_dead(ring);
        if (is_caller && first && thread != first) {
            first->cpu = thread->cpu;
            if (ring)
                ring->was_replaced = true;
        }
        if (!thread->has_ended)
            hd_end_thread(collector, thread,
                          ring && !is_caller ? HD_MIN(ring->last_alive, time) : time);
    }
    hd_end_heap(collector, process, time, true);
    process->silent_runtime = NULL; // The swap of libgomp is an exec too.
    hd_end_process_tasks(collector, process);
    hd_end_process_mpi(collector, process);
    hd_end_fibers(collector, process, time, 0, UINT64_MAX);
    hd_space_forget_stubs(&process->space, 0, UINT64_MAX);
    process->image = 0;
    process->is_paused = false;
    process->unloads = 0;
    process->unloads_at_question = UINT64_MAX;
}

/** Without perf_event, a first thread whose ring has died may have called exec, and claim anew. */
static bool may_be_in_exec(const struct hd_collector *collector, const struct hd_thread *thread)
{
    return !hd_uses_perf(collector) && thread->tid == thread->process->pid && thread->tid > 1 &&
           (kill(thread->tid, 0) == 0 || errno == EPERM);
}

static void forget_thread(struct hd_collector *collector, struct hd_thread *thread)
{
    hd_end_thread_resources(collector, thread, thread->end_time);
    hd_builder_end_track(collector->builder, thread->track, thread->end_time);
    thread->process->last_end = HD_MAX(thread->process->last_end, thread->end_time);
    if (hd_find_thread(&collector->followed, thread->tid) == thread)
        hd_map_remove(&collector->followed.thread_by_tid, thread->tid);
    free(thread);
}

static void forget_process(struct hd_collector *collector, struct hd_process *process)
{
    hd_end_process_tasks(collector, process);
    hd_end_process_mpi(collector, process);
    hd_end_heap(collector, process, process->last_end, false);
    hd_end_fibers(collector, process, process->last_end, 0, UINT64_MAX);
    hd_builder_end_track(collector->builder, process->track, process->last_end);
    if (hd_find_process(&collector->followed, process->pid) == process)
        hd_map_remove(&collector->followed.process_by_pid, process->pid);
    hd_space_clear(&process->space);
    hd_jit_code_deinit(&process->jit);
    free(process);
}

void hd_sweep_threads(struct hd_collector *collector, int64_t time)
{
    for (struct hd_process **process_link = &collector->followed.processes, *process;
         (process = *process_link);) {
        for (struct hd_thread **link = &process->threads, *thread; (thread = *link);) {
            if (thread->has_ended && thread->end_time < time &&
                (time == INT64_MAX || !may_be_in_exec(collector, thread))) {
                *link = thread->next;
                forget_thread(collector, thread);
            } else {
                link = &thread->next;
            }
        }
        if (process->threads) {
            process_link = &process->next;
        } else {
            *process_link = process->next;
            forget_process(collector, process);
        }
    }
}

size_t hd_end_all_processes(struct hd_collector *collector, int64_t time)
{
    size_t running = 0;
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next) {
        bool runs = false;
        for (struct hd_thread *thread = process->threads; thread; thread = thread->next) {
            runs |= !thread->has_ended;
            if (!thread->has_ended)
                hd_end_thread(collector, thread, time);
        }
        running += runs;
    }
    hd_sweep_threads(collector, INT64_MAX);
    return running;
}
