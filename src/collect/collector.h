// collector.h: the state of the collector, and how its files call each other.
//
// The collector works in passes. Each reads the clock, and then handles all that happened before
// that moment, the horizon, so an idle thread delays nothing. The kernel's records are merged by
// time. A thread's ring is read in long runs, and only brought up to a sample's time when that
// thread is sampled. Rings are merged event by event only while their order matters.
#pragma once
#include "base/heap.h"
#include "collect/messages.h"
#include "collect/perf_counters.h"
#include "collect/processes.h"
#include "collect/rings.h"
#include "collect/timebase.h"
#include "collect/triggers.h"
#include "stacks/code_roles.h"
#include "stacks/sampled_stack.h"

#define HD_LOST_SAMPLES_MESSAGE                                                  \
    "samples were lost, because the collector fell behind; their time is shown " \
    "as " HD_UNSAMPLED_NAME

#define HD_WHY_NO_PROBE "static, or were started as another user or with a cleared environment"

/** What a forked child goes on with. */
struct hd_inheritance {
    uint64_t fork_ticks;
    HD_VECTOR(struct hd_span_node) spans; // Innermost first.
    HD_VECTOR(struct hd_open_call) calls;
    uint64_t stack_top;
    uint32_t labels;
    bool is_paused, pid_is_ours;
    uint32_t unloads;
    struct hd_address_space space;
};

/**
 * Between two passes, while what it sees in the process soon goes stale. It is no round number:
 * in step with the kernel's tick, we could have the CPU whenever the timer would take a sample.
 */
#define HD_ALERT_SLEEP INT64_C(1031000)

struct hd_tally {
    struct hd_context context;
    uint32_t end_of_key;
    int64_t time, value;
};

struct hd_resources {
    HD_DICT(struct hd_tally) tallies;
    hd_id_vector chain_paths;
    struct hd_counters counters;
    bool follows_switches;
    int64_t tallied_at, looked_at, next_measurement;
    uint32_t looks, measurements;
};

/** Where a sample's copy has ended, and how the stack went on from there. */
struct hd_junction {
    uint64_t key, way;
    uint32_t doubts;
    uint64_t pass;
};

struct hd_collector {
    const struct hd_record_options *options;
    enum hd_sampler sampler;
    struct hd_builder *builder;
    struct hd_timebase timebase;
    struct hd_perf perf;
    struct hd_rings rings;
    struct hd_followed followed;
    struct hd_binaries *binaries;
    struct hd_namer *namer;
    struct hd_sampled_stack stack;
    HD_VECTOR(struct hd_inheritance) inheritances;
    struct hd_call_tracer *calls; // NULL unless calls are traced.
    struct hd_tasking *tasking;   // NULL until a process tells of tasks.
    struct hd_mpi *mpi;           // NULL until one calls MPI.
    struct hd_triggers triggers;
    struct hd_resources resources;
    struct hd_live_memory live;
    struct hd_junction junctions[256];
    struct hd_interner libraries; // Those that the metadata lists.
    int64_t alert_until;
    bool has_told_of_unreadable_stacks;
    bool wants_breakpoints, expects_tasks;

    // The current pass.
    uint64_t pass;
    int64_t start_realtime;
    int64_t now;
    uint64_t slots_read;
    HD_VECTOR(struct hd_used_ring *)
    waiting; // Claimed, and not yet tied to a thread; latest first.
    // Rings are merged by time. If only for the sake of fibers, calls on a thread's own stack may
    // be taken so far ahead of the other rings.
    bool is_ordered;
    int64_t longest_lead;
    hd_heap queue; // Of rings, by their next events.
    uint32_t barriers_seen;
    size_t fiber_stacks;

    bool has_left; // The process that it had attached to. What that drops now is no loss.
    bool awaits_delay, awaits_region; // Recording has not started.
    bool has_gpu_runtime, may_lack_mappings;
    struct hd_span_key start_region;
    int64_t explained_cpu, started_at;
    uint64_t programs; // How many the kernel has seen start.
};

static inline bool hd_uses_perf(const struct hd_collector *collector)
{
    return collector->perf.rings.count > 0;
}

static inline bool hd_is_recorded(const struct hd_collector *collector,
                                  const struct hd_process *process)
{
    return !collector->awaits_delay && !collector->awaits_region && !process->is_paused;
}

static inline void hd_stay_alert(struct hd_collector *collector)
{
    collector->alert_until = collector->now + 100 * HD_ALERT_SLEEP;
}

// collector.c
/** Everything but the kernel's events and the clock. */
bool hd_collector_init(struct hd_collector *collector, int run_fd, uint64_t job,
                       struct hd_error *error);
void hd_collector_deinit(struct hd_collector *collector);
/** Handles what happened up to `margin` before now. Returns that horizon. */
int64_t hd_collect(struct hd_collector *collector, int64_t margin);
/** Ends an epoch of the run. */
void hd_collector_flush(struct hd_collector *collector, int64_t time);

// drain.c
void hd_drain_thread(struct hd_collector *collector, struct hd_thread *thread, int64_t until);
/** Also steps over what a dead thread left unfinished. */
void hd_drain_dead_thread(struct hd_collector *collector, struct hd_thread *thread);
void hd_queue_ring(struct hd_collector *collector, struct hd_used_ring *ring);
/** Drains the queued rings in the order of their events. */
void hd_drain_in_order(struct hd_collector *collector, int64_t until);

// drain_predicted.c
/** Takes regions that go as the lane predicts. True if it stopped only to make room. */
bool hd_drain_predicted(struct hd_collector *collector, struct hd_thread *thread, int64_t until);

// drain_calls.c
/** Takes entries and exits that need no thought. True if there were any. */
bool hd_drain_calls(struct hd_collector *collector, struct hd_thread *thread, int64_t until);

// calls.c, call_stacks.c
void hd_take_entry(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                   const struct hd_event *event);
void hd_take_exit(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                  const struct hd_event *event);
/**
 * If the fiber's stack lies in the frame of one of the thread's calls, ties its life to that.
 * `own_stack_pointer` is a low address on the thread's own stack, or 0.
 */
void hd_note_host(struct hd_thread *thread, struct hd_fiber *fiber, uint64_t own_stack_pointer);
/** At an event of the program's own: ends the calls below it, which have been jumped out of. */
void hd_end_left_calls(struct hd_collector *collector, struct hd_thread *thread,
                       struct hd_spans *spans, int64_t time, uint64_t stack_pointer);

// tasking/: see tasking.h.
void hd_take_task_event(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                        const struct hd_event *event);
/** Takes events before `until`, and before `ahead` those that concern no other thread. */
bool hd_drain_tasks(struct hd_collector *collector, struct hd_thread *thread, int64_t until,
                    int64_t ahead);
/** Says again where each thread of the process is, as an epoch or a pause begins or ends. */
void hd_restate_tasks(struct hd_collector *collector, struct hd_process *process, int64_t time);
/** Keeps a wait for heddle out of the thread's task. */
void hd_interrupt_task(struct hd_thread *thread, int64_t began, int64_t end);
/** The thread has ended, or has lost events. */
void hd_end_thread_tasks(struct hd_thread *thread, int64_t time, bool has_gap);
/** The same for a process's image, once its threads have ended. */
void hd_end_process_tasks(struct hd_collector *collector, struct hd_process *process);
/** There is other code at some addresses now. */
void hd_forget_directives(struct hd_process *process);
void hd_note_library(struct hd_collector *collector, struct hd_process *process, const char *path);
void hd_tasking_destroy(struct hd_tasking *tasking);

// mpi/: see mpi.h.
void hd_take_mpi_event(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                       const struct hd_event *event);
/** For a thread that has called MPI: takes such events. True if there were any. */
bool hd_drain_mpi(struct hd_collector *collector, struct hd_thread *thread, int64_t until);
/** Whether its last polls are yet to be shown. No other event may be taken until then. */
bool hd_has_open_burst(const struct hd_thread *thread);
/** Tells the store what its threads are in, as an epoch ends or a pause begins. */
void hd_state_process(struct hd_collector *collector, struct hd_process *process);
/** The thread has ended, or has lost events. */
void hd_end_thread_mpi(struct hd_thread *thread, bool has_gap);
void hd_end_process_mpi(struct hd_collector *collector, struct hd_process *process);
/** HD_NO_RANK unless exactly one process has got a rank from MPI. */
int64_t hd_sole_rank(const struct hd_collector *collector);
void hd_report_missing_mpi(struct hd_collector *collector, int64_t time);
void hd_mpi_destroy(struct hd_mpi *mpi);

// resources/: see resources.h.
void hd_begin_counters(struct hd_collector *collector);
/** After each pass. */
void hd_tend_resources(struct hd_collector *collector, int64_t time);
/** Before an epoch ends. */
void hd_flush_resources(struct hd_collector *collector, int64_t time);
void hd_end_thread_resources(struct hd_collector *collector, struct hd_thread *thread,
                             int64_t time);
/** Shows as unsampled what the kernel has counted and no record has told of. */
void hd_settle_counters(struct hd_collector *collector, uint32_t track, int64_t time);

// questions.c
void hd_answer_question(struct hd_collector *collector, struct hd_used_ring *ring, int64_t horizon);

// snapshots.c
void hd_prepare_triggers(struct hd_collector *collector);
void hd_triggers_deinit(struct hd_collector *collector);
void hd_save_snapshot(struct hd_collector *collector, uint32_t track, int64_t time,
                      struct hd_bytes reason);
/** The same, if it is a flight recording and --snapshots allows one more. */
void hd_fire(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
             struct hd_bytes reason);
void hd_fire_at_entry(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                      const struct hd_trigger *trigger);
/** After a span has begun. True if its length is watched. */
bool hd_watch_begin(struct hd_collector *collector, struct hd_spans *spans, int64_t time);
/** The same for a call, which may also be a trigger itself. */
bool hd_watch_call(struct hd_collector *collector, struct hd_thread *thread, struct hd_spans *spans,
                   int64_t time, const struct hd_code *function);
void hd_watch_end(struct hd_collector *collector, struct hd_thread *thread, struct hd_spans *spans,
                  int64_t time, struct hd_span_key key);
void hd_note_trigger_found(struct hd_collector *collector, const struct hd_trigger *trigger);
void hd_report_unused_triggers(struct hd_collector *collector, int64_t time);

// breakpoints.c
void hd_set_breakpoints(struct hd_collector *collector, struct hd_process *process,
                        const struct hd_mapping *mapping);
/** Drops those on functions that have just been patched. */
void hd_revise_breakpoints(struct hd_collector *collector, const struct hd_process *process);
void hd_hit_breakpoint(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                       uint64_t address);
/** Frees those that no living process has. */
void hd_sweep_breakpoints(struct hd_collector *collector);
void hd_clear_breakpoints(struct hd_collector *collector);

// ring_owners.c
void hd_inspect_rings(struct hd_collector *collector);
/** Ties a ring to its thread, which may be news. */
void hd_bind_ring(struct hd_collector *collector, struct hd_used_ring *ring);
void hd_retire_rings(struct hd_collector *collector, int64_t horizon);
void hd_report_losses(struct hd_collector *collector, struct hd_used_ring *ring);

// events.c
void hd_handle_event(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                     const struct hd_event *event);

// contexts.c
/** The spans that the thread is in, given a stack pointer at `time`. Their lane may be NULL. */
struct hd_spans *hd_spans_at(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                             uint64_t stack_pointer);
/** The same for a begin or an end, which needs a lane. NULL when memory runs out. */
struct hd_spans *hd_spans_to_change(struct hd_collector *collector, struct hd_thread *thread,
                                    int64_t time, uint64_t stack_pointer);
/** The same for a fiber that is known, or for the thread's own stack if that is NULL. */
struct hd_spans *hd_switch_to(struct hd_collector *collector, struct hd_thread *thread,
                              int64_t time, struct hd_fiber *fiber);
struct hd_context hd_context_at(struct hd_collector *collector, struct hd_thread *thread,
                                int64_t time, uint64_t stack_pointer);
/** The same, but a sample may fall between the announcement of a switch and the switch. */
struct hd_context hd_context_of_sample(struct hd_collector *collector, struct hd_thread *thread,
                                       int64_t time, uint64_t stack_pointer);
/** Between two stack pointers. */
void hd_announce_switch(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                        uint64_t from, uint64_t to);
void hd_leave_fiber(struct hd_thread *thread, int64_t time);
/** By an event with that stack pointer. */
void hd_declare_fiber(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                      uint64_t low, uint64_t high, uint64_t stack_pointer);
/** The stretch must be no other fiber's. NULL when memory runs out. */
struct hd_fiber *hd_add_fiber(struct hd_collector *collector, struct hd_process *process,
                              uint64_t low, uint64_t high);
void hd_end_fiber(struct hd_collector *collector, struct hd_process *process, int64_t time,
                  struct hd_fiber *fiber);
/** Ends the fibers whose stacks overlap a stretch. */
void hd_end_fibers(struct hd_collector *collector, struct hd_process *process, int64_t time,
                   uint64_t low, uint64_t high);
void hd_set_labels(struct hd_thread *thread, int64_t time, uint32_t labels);
/** Shows or hides the process's regions, after a change in whether it is recorded. */
void hd_apply_pause(struct hd_collector *collector, struct hd_process *process, int64_t time);
/** After --delay or --start-at has been met. */
void hd_start_recording(struct hd_collector *collector, int64_t time);

// stalls.c
void hd_charge_stall(struct hd_collector *collector, struct hd_thread *thread, uint64_t began_ticks,
                     int64_t end);
/** After lost events, what is open is anybody's guess. It ends where it was last seen. */
void hd_abandon_spans(struct hd_collector *collector, struct hd_thread *thread);
/** Before an epoch ends: a wait or a gap is told only when it is over, which may be too late. */
void hd_anticipate_stalls(struct hd_collector *collector, struct hd_used_ring *ring, int64_t time);

// inheritance.c
void hd_bequeath(struct hd_collector *collector, struct hd_thread *parent, int64_t time,
                 const struct hd_event *fork);
void hd_inherit(struct hd_collector *collector, struct hd_thread *child, int64_t time,
                uint64_t fork_ticks);
void hd_inheritance_deinit(struct hd_inheritance *inheritance);

// samples.c
struct hd_raw_sample {
    int64_t time, weight;
    bool has_registers, in_kernel;
    struct hd_registers registers;
    struct hd_memory stack;
};
void hd_record_sample(struct hd_collector *collector, struct hd_thread *thread,
                      const struct hd_raw_sample *sample);
/** The same in any metric, with no account of CPU time. Returns its stack. */
uint32_t hd_write_sample(struct hd_collector *collector, struct hd_thread *thread, uint32_t metric,
                         const struct hd_raw_sample *sample);
/** 0 if the kernel works for a program that is not there, as in exec and exit. */
uint32_t hd_stack_of_sample(struct hd_collector *collector, struct hd_thread *thread,
                            const struct hd_raw_sample *sample);
void hd_catch_up_with_jit(struct hd_collector *collector, struct hd_process *process, int64_t time);
/** The path of the collector's `stack`, whose flaws are counted. */
uint32_t hd_keep_stack(struct hd_collector *collector, struct hd_process *process, int64_t time);
uint32_t hd_unknown_stack(struct hd_collector *collector);
/** Shows as unsampled whatever of the thread's whole CPU time is not explained yet. */
void hd_settle_cpu(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                   int64_t cpu_time);
bool hd_read_cpu_time(const struct hd_thread *thread, int64_t *cpu_time);
void hd_settle_running_threads(struct hd_collector *collector, int64_t time);
/** The same for the CPU time of the whole program, which no one thread can be charged with. */
void hd_settle_program(struct hd_collector *collector, uint32_t track, int64_t time,
                       int64_t cpu_time);

// joining.c
/** Starts to follow a process that runs already. What its threads have used so far is left out. */
void hd_join_process(struct hd_collector *collector, struct hd_process *process);

// live_stacks.c
/** Makes the collector's `stack`, which is the sample's, whole if it can. */
void hd_deepen_stack(struct hd_collector *collector, struct hd_thread *thread,
                     const struct hd_raw_sample *sample);
uint32_t hd_stack_of_blocked(struct hd_collector *collector, struct hd_thread *thread,
                             uint64_t address, uint64_t stack_pointer);
void hd_tell_unreadable_stacks(struct hd_collector *collector);

// mappings.c
/** Asks /proc, if mappings may have been missed. False if there is nothing to be learned. */
bool hd_look_for_new_code(struct hd_collector *collector, struct hd_process *process);
void hd_add_mapping(struct hd_collector *collector, struct hd_process *process,
                    const struct hd_mapping_report *report);
/** From /proc. With `replace`, what is no longer listed is forgotten. */
void hd_read_mappings(struct hd_collector *collector, struct hd_process *process, bool replace);
/** The same, if /proc shows the timer probe at `address`, which proves that the pid is right. */
void hd_read_proven_mappings(struct hd_collector *collector, struct hd_process *process,
                             uint64_t address);
/** What lies at an address. /proc is asked if that is not known, and may have been missed. */
struct hd_code hd_code_in(struct hd_collector *collector, struct hd_process *process,
                          uint64_t address);
const struct hd_sampled_stack *hd_unwind_in(struct hd_collector *collector,
                                            struct hd_process *process,
                                            struct hd_registers registers,
                                            const struct hd_memory *copy);
/** For an address that no known mapping holds: whether that is certain. */
bool hd_is_no_code(const struct hd_collector *collector, uint64_t address);
/** Parses a line of /proc/PID/maps in place. False unless it is a mapping of code. */
bool hd_parse_mapping(char *line, struct hd_mapping_report *report);

// perf_records.c
/** `words` start at the kind of its registers. */
struct hd_raw_sample hd_parse_sample(const struct perf_event_header *header, const uint64_t *words,
                                     int64_t time);
void hd_handle_perf_record(struct hd_collector *collector, const struct hd_perf_ring *ring,
                           int64_t time);
