// The callbacks of what a task does within itself: waits, worksharing and locks.
//
// A runtime may tell of any number of intervals of waiting in one construct, or of none. So what
// orders tasks is taken from the construct's own beginning and end.
#include "probe/openmp/callbacks.h"
#include "wire/ticks.h"

HD_THREAD_LOCAL uint64_t hd_last_group;

static HD_THREAD_LOCAL struct {
    uint64_t lock_began, lock_directive;
} local;

static const struct hd_control *control;

static inline void post_wait(enum hd_construct construct, int endpoint,
                             const struct ompt_data *task, const void *address)
{
    heddle_probe_post(endpoint == OMPT_BEGIN ? HD_EVENT_WAIT : HD_EVENT_WAKE,
                      hd_task_word(hd_id_of(task), construct),
                      hd_next_body ? hd_take_body() : hd_directive_at(address));
}

static __attribute__((noinline)) void post_group(int endpoint, const struct ompt_data *task,
                                                 const void *address)
{
    if (hd_next_wait || hd_has_mark(task, HD_IN_MADE_WAIT))
        return;
    const bool begins = endpoint == OMPT_BEGIN;
    const uint64_t directive = hd_directive_at(address);
    hd_last_group = begins ? directive : 0;
    heddle_probe_post(
        HD_EVENT_GROUP,
        hd_task_word(hd_id_of(task), begins ? HD_NO_CONSTRUCT : HD_CONSTRUCT_TASKGROUP), directive);
}

/** A taskgroup's region is its whole body. The others consist of their wait. */
static void on_sync_region(int kind, int endpoint, struct ompt_data *team, struct ompt_data *task,
                           const void *address)
{
    (void)team;
    if (kind == OMPT_SYNC_TASKGROUP)
        post_group(endpoint, task, address);
    else if (kind != OMPT_SYNC_REDUCTION)
        post_wait(kind == OMPT_SYNC_TASKWAIT ? HD_CONSTRUCT_TASKWAIT : HD_CONSTRUCT_BARRIER,
                  endpoint, task, address);
}

static void on_wait(int kind, int endpoint, struct ompt_data *team, struct ompt_data *task,
                    const void *address)
{
    (void)team;
    if (kind == OMPT_SYNC_TASKGROUP && !hd_has_mark(task, HD_IN_MADE_WAIT))
        post_wait(HD_CONSTRUCT_TASKGROUP, endpoint, task, address);
}

static void on_work(int kind, int endpoint, struct ompt_data *team, struct ompt_data *task,
                    uint64_t count, const void *address)
{
    (void)team;
    (void)count;
    const enum hd_construct construct = kind == OMPT_WORK_LOOP || kind >= OMPT_WORK_LOOP_STATIC
                                            ? HD_CONSTRUCT_LOOP
                                        : kind == OMPT_WORK_SECTIONS        ? HD_CONSTRUCT_SECTIONS
                                        : kind == OMPT_WORK_SINGLE_EXECUTOR ? HD_CONSTRUCT_SINGLE
                                        : kind == OMPT_WORK_WORKSHARE       ? HD_CONSTRUCT_WORKSHARE
                                                                            : HD_NO_CONSTRUCT;
    if (construct)
        heddle_probe_post(
            HD_EVENT_WORK,
            hd_task_word(hd_id_of(task), endpoint == OMPT_BEGIN ? construct : HD_NO_CONSTRUCT),
            hd_directive_at(address));
}

/** Told only afterwards: most locks are free, and a failed omp_test_lock never ends its wait. */
static void on_acquire(int kind, unsigned hint, unsigned implementation, uint64_t lock,
                       const void *address)
{
    (void)kind;
    (void)hint;
    (void)implementation;
    (void)lock;
    local.lock_directive = hd_directive_at(address);
    local.lock_began = hd_ticks(control->uses_cpu_ticks);
}

static void on_acquired(int kind)
{
    const uint64_t began = local.lock_began;
    local.lock_began = 0;
    if (!began || hd_ticks(control->uses_cpu_ticks) - began < control->shortest_wait)
        return;
    const enum hd_construct construct = kind == OMPT_MUTEX_CRITICAL  ? HD_CONSTRUCT_CRITICAL
                                        : kind == OMPT_MUTEX_ATOMIC  ? HD_CONSTRUCT_ATOMIC
                                        : kind == OMPT_MUTEX_ORDERED ? HD_CONSTRUCT_ORDERED
                                                                     : HD_CONSTRUCT_LOCK;
    heddle_probe_post(HD_EVENT_LOCKED, hd_task_word(hd_word_id(local.lock_directive), construct),
                      began);
}

bool hd_follow_constructs(ompt_lookup_fn *lookup)
{
    control = heddle_probe_control();
    if (!control)
        return false;
    // The graph is whole without these.
    hd_subscribe(lookup, OMPT_WORK, on_work);
    hd_subscribe(lookup, OMPT_MUTEX_ACQUIRE, on_acquire);
    hd_subscribe(lookup, OMPT_MUTEX_ACQUIRED, on_acquired);
    return hd_subscribe(lookup, OMPT_SYNC_REGION, on_sync_region) &&
           hd_subscribe(lookup, OMPT_SYNC_REGION_WAIT, on_wait);
}
