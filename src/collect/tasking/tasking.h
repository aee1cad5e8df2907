// tasking.h: follows the tasks that are alive, and tells the store of their steps.
//
// A thread that runs tasks is a runner, with a stack of those that it is inside of: it works in
// the top one. OpenMP's events and those of heddle.h both come down to changes of these stacks.
// Rings are merged by time, but a tied task concerns one thread, whose ring may be read ahead.
#pragma once
#include "collect/collector.h"
#include "wire/tasks.h"

enum hd_task_role {
    HD_SERIAL_TASK, // A thread's own code, outside all others.
    HD_MEMBER_TASK, // A thread's share of a parallel region.
    HD_HELPER_TASK,
    HD_PROGRAM_TASK,
};

/** How a task's thread got into its spans, and so how it gets out. */
enum hd_task_entrance {
    HD_IN_NO_SPANS,
    HD_BY_JUMP,    // The lane went to the task's own place, and comes back.
    HD_BY_NESTING, // Its spans were opened within the others, since traced calls or a fiber must
                   // be.
};

struct hd_live_task {
    uint64_t id;
    uint64_t directive;
    struct hd_runner *runner; // NULL unless it is on a stack.
    struct hd_live_task *below;
    uint32_t site, doing; // Its own, and the one that it works at: a loop's, say.
    uint32_t wait;        // The site that it waits at, or 0.
    uint8_t role, flags, wait_construct, entrance;
    bool has_started, is_in_runtime, is_detached, has_wait_span;
    bool is_within_task;   // A member whose time counts toward a task of the program's.
    bool has_joined_group; // From its first wait at the end of a taskgroup, until that is left.
    uint32_t base;         // The place that it hangs under, and that its children will.
    uint32_t place;        // Where it goes on.
    uint32_t node_to_return_to;
    uint64_t blocked;          // The task that goes on only after this one, or 0.
    uint64_t team;             // For a member.
    struct hd_task_rest *rest; // NULL until it is needed.
};

/** What few tasks need. */
struct hd_task_rest {
    uint64_t barriers, signal;           // How many it has come to, and the last.
    hd_id_vector returns;                // The lane's, while it is on the stack.
    HD_VECTOR(struct hd_clause) awaited; // The clauses of its last wait.
    struct hd_dependences *dependences;  // Among its children.
};

struct hd_team {
    uint64_t directive, return_address;
    uint64_t parent; // The task that began it.
    uint32_t site, base;
    bool is_within_task;
    bool is_runtimes; // libomp's helpers for `target nowait`, which idle until the program ends.
    uint64_t barriers, signal;
    struct hd_caller caller;
    HD_VECTOR(uint64_t) members;
};

enum { HD_CACHED_DIRECTIVES = 256, HD_NEAR_TASKS = 1024 };

/** In an address: it is that of an enclosing directive, since a tail call has hidden the right one.
 */
#define HD_ENCLOSING (UINT64_C(1) << 62)

static inline uint64_t hd_address_or(uint64_t address, uint64_t enclosing)
{
    return address ? address : enclosing ? enclosing | HD_ENCLOSING : 0;
}

struct hd_directive {
    uint64_t address;
    uint32_t construct, site;
    uint32_t base, place; // For a task: the last place that it was created under, and its own.
};

/** The tasks of one process. */
struct hd_task_scope {
    struct hd_live_task *near[HD_NEAR_TASKS]; // By the low bits of their ids.
    struct hd_map tasks, teams;               // The tasks are those whose place there was taken.
    struct hd_directive directives[HD_CACHED_DIRECTIVES];
    bool is_recorded, has_gap;
    bool is_from_gcc; // Which gives its calls to the runtime the line of some earlier statement.
};

struct hd_runner {
    struct hd_collector *collector;
    struct hd_thread *thread;
    struct hd_task_scope *scope;
    struct hd_task_log *log;
    struct hd_live_task *top;
    uint64_t serial_task;
    uint32_t phase; // Its name, a string; with `has_phase`.
    bool has_phase;
    hd_id_vector node_by_place, place_by_node; // For the thread's own lane.
    HD_VECTOR(struct hd_clause) clauses;       // Those that are on their way, or were waited for.
    bool clauses_were_awaited;
    struct hd_caller clause_caller;
};

/** A path of regions and tasks that belongs to no lane, so any thread can go there. */
struct hd_span_place {
    struct hd_span_key key;
    uint32_t parent, location;
};

/** What the processes share. */
struct hd_tasking {
    HD_DICT(struct hd_span_place) places;
    HD_DICT(struct hd_api_site) api_sites;
    struct hd_live_task *spare; // Linked by `below`.
    uint64_t next_id;
    uint32_t wait_frames[HD_CONSTRUCT_COUNT];
};

struct hd_api_site {
    uint32_t label, file, line, location;
};

/** An event of two words in the hands of its handler. */
struct hd_task_event {
    struct hd_runner *runner;
    int64_t time;
    uint64_t id, word;
    unsigned detail;
};

static inline struct hd_live_task *hd_find_task(const struct hd_runner *runner, uint64_t id)
{
    struct hd_live_task *near = runner->scope->near[id % HD_NEAR_TASKS];
    return HD_LIKELY(near && near->id == id) ? near : hd_map_get(&runner->scope->tasks, id);
}

/** Where a directive is cached, if it is. */
static inline struct hd_directive *hd_directive_slot(struct hd_task_scope *scope, uint64_t address,
                                                     enum hd_construct construct)
{
    const uint64_t mixed = (address + construct) * UINT64_C(0x9e3779b97f4a7c15);
    return &scope->directives[mixed / (UINT64_MAX / HD_CACHED_DIRECTIVES + 1)];
}

/** In the key of a wait's span, above its location. */
#define HD_WAIT_KEY_BIT (UINT64_C(1) << 32)

/** `step` needs no track. */
static inline __attribute__((always_inline)) void hd_log_step(const struct hd_runner *runner,
                                                              struct hd_task_step step)
{
    step.track = runner->thread->track;
    if (runner->scope->is_recorded)
        hd_log_task_step(runner->log, step);
}

static inline __attribute__((always_inline)) void hd_log_relation(const struct hd_runner *runner,
                                                                  int64_t time,
                                                                  enum hd_task_step_kind kind,
                                                                  uint64_t task, uint64_t other)
{
    hd_log_step(runner,
                (struct hd_task_step){.kind = kind, .time = time, .task = task, .other = other});
}

// runners.c. What needs memory yields NULL when that runs out.
struct hd_runner *hd_runner_of(struct hd_collector *collector, struct hd_thread *thread);
/** For a task or a signal of our own making. */
uint64_t hd_new_task_id(struct hd_collector *collector);
struct hd_live_task *hd_add_task(struct hd_runner *runner, uint64_t id, enum hd_task_role role,
                                 uint32_t site);
struct hd_task_rest *hd_rest_of(struct hd_live_task *task);
/** It must be on no stack. */
void hd_forget_task(struct hd_runner *runner, struct hd_live_task *task);
/** The top task. If there is none, the thread's serial code becomes one. */
struct hd_live_task *hd_running_task(struct hd_runner *runner, int64_t time);
/** Makes a task the top one. It is taken from any other thread. */
void hd_raise_task(struct hd_runner *runner, int64_t time, struct hd_live_task *task);
/** Takes a task, and all above it, off its stack. With `ends`, it will not come back. */
void hd_lower_task(struct hd_live_task *task, int64_t time, bool ends);
/** Tells the store where the thread is. The two above leave that to their caller. */
void hd_show_runner(const struct hd_runner *runner, int64_t time);
/** Ends a task wherever it is, and forgets it. */
void hd_end_task(struct hd_runner *runner, int64_t time, struct hd_live_task *task);
void hd_begin_wait(struct hd_live_task *task, int64_t time, enum hd_construct construct,
                   uint32_t site);
void hd_end_wait(struct hd_live_task *task, int64_t time);

// task_spans.c
/** The place of the regions, and tasks, that the thread is in. */
uint32_t hd_current_place(struct hd_runner *runner);
uint32_t hd_task_place(struct hd_tasking *tasking, uint32_t base, uint32_t site);
void hd_enter_task_spans(struct hd_runner *runner, int64_t time, struct hd_live_task *task);
void hd_leave_task_spans(struct hd_runner *runner, int64_t time, struct hd_live_task *task,
                         bool ends);
/** A program task's wait is a span within it, so that totals can leave it out. Opens or ends it. */
void hd_match_wait_span(struct hd_live_task *task, int64_t time);

// sites.c
const char *hd_construct_name(enum hd_construct construct);
/** Valid until the next call. */
struct hd_directive *hd_directive_for(struct hd_runner *runner, uint64_t address,
                                      enum hd_construct construct);
/** A site that has only a name. */
uint32_t hd_named_site(struct hd_runner *runner, enum hd_function_kind kind, const char *name);
/** The location that will name what lies at an address of the process, or 0. */
uint32_t hd_variable_at(struct hd_runner *runner, uint64_t address,
                        const struct hd_caller *creator);

// dependences.c
/** Derives edges from the runner's clauses: to a new child of the top task, or with 0 to its wait.
 */
void hd_apply_clauses(struct hd_runner *runner, int64_t time, uint64_t child);
void hd_forget_dependences(struct hd_live_task *parent);
size_t hd_remembered_accesses(const struct hd_live_task *parent);

// openmp_events.c
void hd_take_openmp_words(enum hd_event_kind kind, const struct hd_task_event *event);
void hd_take_clauses(struct hd_runner *runner, int64_t time, const struct hd_event *event);

// plain_tasks.c
/** Takes the commonest events before `until`, which concern no other thread, up to any other. */
void hd_drain_plain_tasks(struct hd_runner *runner, int64_t until);

// teams.c
void hd_begin_team(struct hd_runner *runner, int64_t time, const struct hd_event *event);
void hd_begin_member(const struct hd_task_event *event);
void hd_end_member(const struct hd_task_event *event);
void hd_end_team(const struct hd_task_event *event);

// api_events.c
void hd_take_api_words(enum hd_event_kind kind, const struct hd_task_event *event);
void hd_create_api_task(struct hd_runner *runner, int64_t time, const struct hd_event *event);
/** `name` is NULL if no phase follows. */
void hd_switch_phase(struct hd_runner *runner, int64_t time, const struct hd_bytes *name);
/** Ends only its region. */
void hd_end_phase(struct hd_runner *runner, int64_t time);

// runtimes.c
void hd_note_tasks_begin(struct hd_collector *collector, struct hd_process *process, int64_t time,
                         uint64_t source);
void hd_note_no_tasks(struct hd_collector *collector, struct hd_process *process, int64_t time,
                      struct hd_bytes reason);
void hd_note_silent_runtime(struct hd_collector *collector, struct hd_process *process);
