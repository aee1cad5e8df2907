// processes.h: the processes and threads that the collector follows.
#pragma once
#include "base/map.h"
#include "stacks/address_space.h"
#include "stacks/fiber_stacks.h"
#include "stacks/jit_code.h"
#include "wire/event.h"

#include <sched.h>

struct hd_collector;

struct hd_process_usage {
    int64_t measured_at, cpu_time;
    cpu_set_t cpus;
};

/** Of one instruction. They wait for a stack that is better than their context's. */
struct hd_faults {
    struct hd_context context;
    uint64_t address, stack_pointer;
    int64_t time, count;
};

struct hd_process {
    int pid;
    uint32_t track, rank_track, fiber_count;
    uint64_t image;   // The probe's number for it; 0 until it claims a ring.
    uint64_t lineage; // Changes at exec, and is inherited by fork, as breakpoints are.
    bool is_paused;
    struct hd_address_space space;
    struct hd_jit_code jit;
    struct hd_fiber_stacks fibers;
    struct hd_task_scope *task_scope; // NULL until it tells of tasks.
    struct hd_mpi_process *mpi;       // NULL until it calls MPI.
    struct hd_process_heap *heap;     // NULL without --heap.
    struct hd_process_usage usage;
    const char *silent_runtime; // An OpenMP runtime that it has mapped, and not heard from.
    bool has_openmp_verdict;    // Its tasks are recorded, or it is known why not.
    struct hd_thread *threads;
    struct hd_process *next;
    int64_t last_end;

    // Without perf_event.
    bool pid_is_ours; // It is not in a namespace of its own, so /proc speaks of it.
    uint32_t unloads;
    uint64_t unloads_at_question; // The probe of calls has a count of its own.
    uint64_t maps_read_in_pass;
};

struct hd_cpu_account {
    int64_t explained;       // CPU time that has been sampled, shown as unsampled, or paused.
    int64_t reported;        // By the kernel as the thread ends, one CPU after the other.
    int64_t taken, recorded; // Sampled since the last settlement: in all, and while not paused.
};

/** A switch of stacks after which the thread has not yet been seen elsewhere. */
struct hd_switching {
    bool is_announced, is_sampled;
    uint32_t span; // On the old stack, as is the pointer.
    int64_t time;
    uint64_t stack_pointer;
};

struct hd_thread {
    int tid;
    uint32_t track, labels;
    char name[HD_THREAD_NAME];
    struct hd_process *process;
    struct hd_thread *next;
    struct hd_used_ring *ring;
    struct hd_spans spans;      // Those on its own stack.
    struct hd_fiber *fiber;     // The one whose spans it is in, if any.
    struct hd_runner *runner;   // NULL until it tells of tasks.
    struct hd_mpi_thread *mpi;  // NULL until it calls MPI.
    struct hd_off_cpu *off_cpu; // NULL unless its switches are followed.
    HD_VECTOR(struct hd_faults) faults;
    uint32_t sampled_stack; // Its latest.
    uint64_t moving_block;  // In realloc.
    int64_t high_water;
    uint64_t stack_top, call_trail;
    uint64_t own_call; // The frame of a patched function that a probe has called, or 0.
    // Stack pointers within this stretch are known to be on no fiber. Empty while it runs one.
    uint64_t own_low, own_size;
    struct hd_switching switching;
    struct hd_cpu_account cpu;
    bool has_ended; // It lingers a little, for records that come late.
    int64_t end_time;
};

struct hd_followed {
    struct hd_map process_by_pid, thread_by_tid;
    struct hd_process *processes;
    uint32_t rank_track;
};

static inline struct hd_thread *hd_find_thread(const struct hd_followed *followed, int tid)
{
    return hd_map_get(&followed->thread_by_tid, tid);
}
static inline struct hd_process *hd_find_process(const struct hd_followed *followed, int pid)
{
    return hd_map_get(&followed->process_by_pid, pid);
}

// These three yield NULL when memory runs out. A new one takes the id from any old one.
// `parent` may be NULL.
struct hd_process *hd_add_process(struct hd_collector *collector, const struct hd_process *parent,
                                  int pid, int64_t time);
struct hd_thread *hd_add_thread(struct hd_collector *collector, struct hd_process *process, int tid,
                                int64_t time);
/** The thread with these ids, added if it is not known. */
struct hd_thread *hd_thread_for(struct hd_collector *collector, int pid, int tid, int64_t time);

void hd_name_thread(struct hd_collector *collector, struct hd_thread *thread, const char *name);
/** Reads what is left in the thread's ring, lets go of it, and closes the thread's spans. */
void hd_end_spans(struct hd_collector *collector, struct hd_thread *thread, int64_t time);
void hd_end_thread(struct hd_collector *collector, struct hd_thread *thread, int64_t time);
/** The process has called exec: all its threads end, and the first may then be revived. */
void hd_end_image(struct hd_collector *collector, struct hd_process *process, int64_t time);
/** Forgets threads that ended before `time`, and processes that have no others. */
void hd_sweep_threads(struct hd_collector *collector, int64_t time);
/** Ends and forgets all. Returns how many processes were still running. */
size_t hd_end_all_processes(struct hd_collector *collector, int64_t time);
