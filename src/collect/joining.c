// Takes up the threads of a process that runs already.
#include "base/clock.h"
#include "base/running.h"
#include "collect/resources/resources.h"

#include <errno.h>

enum { MOST_ROUNDS = 16 };

static void join_thread(struct hd_collector *collector, const struct hd_process *process, int tid)
{
    const int64_t now = hd_now() - collector->timebase.origin;
    struct hd_thread *thread = hd_thread_for(collector, process->pid, tid, now);
    const int failure = hd_perf_join(&collector->perf, tid, tid == process->pid);
    if (failure)
        hd_builder_problem(collector->builder, "lost_samples", HD_ERROR, now, 1,
                           "a thread is not sampled on every CPU: %s%s", strerror(failure),
                           failure == EMFILE ? " (raise `ulimit -Hn`)" : "");
    if (!thread)
        return;
    hd_read_cpu_time(thread, &thread->cpu.explained);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    const struct hd_bytes name = hd_status_field(tid, "Name", &text);
    HD_AUTO_FREE char *copy = hd_copy_text(name.data, name.size);
    if (copy && *copy)
        hd_name_thread(collector, thread, copy);
    // The kernel will tell only of its waking.
    if (collector->perf.tells_switches && hd_state_of(tid) != 'R')
        hd_switch_out(collector, thread, now, false);
}

void hd_join_process(struct hd_collector *collector, struct hd_process *process)
{
    // Mappings must be known before the first sample, and all threads before a breakpoint is set.
    const bool wants_breakpoints = collector->wants_breakpoints;
    collector->wants_breakpoints = false;
    hd_read_mappings(collector, process, false);
    join_thread(collector, process, process->pid);
    // A thread that a joined one starts inherits its events, and the kernel tells of it.
    const int pid = process->pid;
    bool has_found = true;
    for (int round = 0; has_found && round < MOST_ROUNDS; round++) {
        HD_AUTO_VECTOR hd_id_vector threads = hd_list_threads(pid);
        hd_collect(collector, 0);
        has_found = false;
        HD_EACH(tid, threads) {
            if (!hd_find_thread(&collector->followed, (int)*tid)) {
                join_thread(collector, process, (int)*tid);
                has_found = true;
            }
        }
    }
    hd_read_mappings(collector, process, false);
    collector->wants_breakpoints = wants_breakpoints;
    HD_EACH(mapping, process->space.mappings)
        hd_set_breakpoints(collector, process, mapping);
}
