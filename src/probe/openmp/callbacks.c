// Turns the runtime's callbacks into events. A task's word holds its id; the collector does the
// rest, since state kept here would be lost with the program.
#include "probe/openmp/openmp.h"
#include "wire/ticks.h"

#include <stdlib.h>

HD_THREAD_LOCAL uint64_t hd_next_body;
HD_THREAD_LOCAL struct hd_made_wait *hd_next_wait;

// Marks above the id in a task's word, which hide the parts of a made wait.
#define EMPTY_TASK (UINT64_C(1) << HD_TASK_ID_BITS)
#define IN_MADE_WAIT (EMPTY_TASK << 1)

static HD_THREAD_LOCAL struct {
    const struct ompt_frame *creator; // Of the task whose clauses come next.
    uint64_t lock_began, lock_directive;
    uint64_t last_group; // A taskloop's tasks may have no other address.
    uintptr_t tells_of_deferred;
    uint64_t worker_task;
    uint64_t running_already; // The task whose start needs no event.
} local;

static ompt_get_task_info_fn *get_task_info;
static ompt_get_parallel_info_fn *get_parallel_info;
static const struct hd_control *control;
static bool may_discard_tasks; // Then one that is to run at once may never start.

static uint64_t word_of(const struct ompt_data *data) { return data ? hd_word_id(data->value) : 0; }

/**
 * A worker's implicit task keeps its word zero: at the closing barrier libomp copies it to where a
 * wait for dependences asserts that there is nothing.
 */
static uint64_t id_of(const struct ompt_data *task)
{
    return word_of(task) ? word_of(task) : local.worker_task;
}

static uint64_t take_body(void)
{
    const uint64_t body = hd_next_body;
    hd_next_body = 0;
    return body ? body | HD_AT_FUNCTION : 0;
}

static void on_parallel_begin(struct ompt_data *task, const struct ompt_frame *frame,
                              struct ompt_data *team, unsigned size, int flags, const void *address)
{
    (void)task;
    (void)size;
    (void)flags;
    hd_offer_float_modes();
    const uint64_t body = take_body();
    team->value = heddle_probe_task_id();
    const struct hd_team_begin begin = {team->value, body ? body : hd_directive_at(address),
                                        hd_directive_at(address), hd_caller_of(frame)};
    hd_post(HD_EVENT_TEAM_BEGIN, &begin, sizeof begin);
}

static void on_parallel_end(struct ompt_data *team)
{
    heddle_probe_post(HD_EVENT_TEAM_END, word_of(team), 0);
}

static void on_implicit_task(int endpoint, struct ompt_data *team, struct ompt_data *task,
                             unsigned size, unsigned index, int flags)
{
    (void)size;
    // The initial tasks of `teams` have a team, like any implicit one. But libomp gives none to a
    // lone one, which only its index tells from serial code. It is left to be part of that.
    if (flags & OMPT_TASK_INITIAL && !index && !word_of(endpoint == OMPT_BEGIN ? team : task))
        return;
    const bool is_serial = flags & OMPT_TASK_INITIAL && !word_of(team);
    if (endpoint == OMPT_BEGIN) {
        const uint64_t id = is_serial ? 0 : heddle_probe_task_id();
        if (index && !is_serial && !local.worker_task)
            hd_adopt_float_modes();
        task->value = index ? 0 : id;
        local.worker_task = index || is_serial ? id : local.worker_task;
        heddle_probe_post(HD_EVENT_MEMBER_BEGIN, id, word_of(team));
    } else if (id_of(task) || flags & OMPT_TASK_INITIAL) {
        heddle_probe_post(HD_EVENT_MEMBER_END, id_of(task), 0);
    }
}

/**
 * With one thread all tasks are flagged undeferred. One with if(0) is also current already. LLVM's
 * runtime tells of those from a place of their own, so the place of the others is remembered.
 */
static bool is_truly_undeferred(const struct ompt_data *task, uintptr_t told_from)
{
    if (told_from == local.tells_of_deferred)
        return false;
    struct ompt_data *current = NULL;
    get_task_info(0, NULL, &current, NULL, NULL, NULL);
    if (current != task && !may_discard_tasks && hd_is_runtime_code(told_from))
        local.tells_of_deferred = told_from;
    return current == task;
}

/** `task` only carries the clauses of the wait. */
static void begin_depend_wait(struct ompt_data *waiter, struct ompt_data *task, uint64_t directive)
{
    struct hd_made_wait *made = hd_next_wait;
    hd_next_wait = NULL;
    task->value = made ? EMPTY_TASK : 0;
    if (made) {
        made->waiter = waiter;
        waiter->value |= IN_MADE_WAIT;
    }
    heddle_probe_post(HD_EVENT_WAIT, hd_task_word(id_of(waiter), HD_CONSTRUCT_DEPEND),
                      made ? made->directive : directive);
}

void hd_end_made_wait(const struct hd_made_wait *wait)
{
    if (!wait->waiter)
        return;
    wait->waiter->value &= ~IN_MADE_WAIT;
    heddle_probe_post(HD_EVENT_WAKE, hd_task_word(0, HD_CONSTRUCT_DEPEND), 0);
}

static bool has_mark(const struct ompt_data *task, uint64_t mark)
{
    return task && task->value & mark;
}

static int team_size(void)
{
    struct ompt_data *team;
    int size = 0;
    get_parallel_info(0, &team, &size);
    return size;
}

static __attribute__((noinline)) void post_creation(struct ompt_data *task, unsigned detail,
                                                    uint64_t directive)
{
    task->value = heddle_probe_task_id();
    local.running_already = detail == HD_CREATED_RUNNING ? task->value : 0;
    heddle_probe_post(HD_EVENT_TASK_CREATE, hd_task_word(task->value, detail), directive);
}

/** `directive` is 0 if the runtime has given an address of its own. */
static __attribute__((noinline)) void create_unusual_task(struct ompt_data *task, int flags,
                                                          bool has_clauses, uint64_t directive,
                                                          uintptr_t told_from)
{
    unsigned detail = (flags & OMPT_TASK_FINAL ? HD_CREATED_FINAL : 0) |
                      (flags & OMPT_TASK_UNTIED ? HD_CREATED_UNTIED : 0);
    if (flags & OMPT_TASK_UNDEFERRED && is_truly_undeferred(task, told_from))
        detail |= HD_CREATED_UNDEFERRED;
    if (!directive) {
        const uintptr_t routine = hd_routine_of(task);
        detail |= hd_is_runtime_code(routine) ? HD_CREATED_HELPER : 0;
        // A taskloop with if(0). On a team of one it cannot be told from any other.
        detail |= flags & OMPT_TASK_UNDEFERRED && team_size() > 1 ? HD_CREATED_UNDEFERRED : 0;
        directive = routine ? routine | HD_AT_FUNCTION : local.last_group;
    }
    const bool is_running =
        flags & OMPT_TASK_UNDEFERRED && !detail && !has_clauses && !may_discard_tasks;
    post_creation(task, is_running ? HD_CREATED_RUNNING : detail, directive);
}

static void on_task_create(struct ompt_data *creator, const struct ompt_frame *frame,
                           struct ompt_data *task, int flags, int has_clauses, const void *address)
{
    if (has_clauses)
        local.creator = frame;
    if (flags & OMPT_TASK_TASKWAIT || hd_next_wait) {
        begin_depend_wait(creator, task, hd_directive_at(address));
        return;
    }
    const uint64_t directive = hd_next_body ? take_body() : hd_directive_at(address);
    const uintptr_t told_from = (uintptr_t)__builtin_return_address(0);
    const bool runs_at_once = flags & OMPT_TASK_UNDEFERRED;
    if (!directive || has_clauses || flags & (OMPT_TASK_FINAL | OMPT_TASK_UNTIED) ||
        (runs_at_once && told_from != local.tells_of_deferred))
        create_unusual_task(task, flags, has_clauses, directive, told_from);
    else
        post_creation(task, runs_at_once ? HD_CREATED_RUNNING : 0, directive);
}

static enum hd_access access_of(int type)
{
    return type == OMPT_IN               ? HD_ACCESS_READ
           : type == OMPT_MUTEXINOUTSET  ? HD_ACCESS_MUTEX
           : type == OMPT_INOUTSET       ? HD_ACCESS_SET
           : type >= OMPT_OUT_ALL_MEMORY ? HD_ACCESS_ALL
                                         : HD_ACCESS_WRITE;
}

static void on_dependences(struct ompt_data *task, const struct ompt_dependence *list, int count)
{
    // Those of a doacross loop are between its iterations, and come with no new task.
    if (count <= 0 || list->type == OMPT_SOURCE || list->type == OMPT_SINK) {
        static bool has_told;
        if (count > 0 && !HD_LOAD(has_told) &&
            !__atomic_exchange_n(&has_told, true, __ATOMIC_RELAXED))
            hd_tell_of_gap("the runtime does not time the waits of doacross loops, so they count "
                           "as work, and parallelism is too high");
        return;
    }
    struct hd_clauses head = {word_of(task), false, hd_caller_of(local.creator)};
    local.creator = NULL;
    while (count > 0) {
        const int taken = count < HD_MOST_CLAUSES ? count : HD_MOST_CLAUSES;
        const struct hd_reservation reservation =
            heddle_probe_reserve(HD_EVENT_CLAUSES, sizeof head + taken * sizeof(struct hd_clause));
        if (!reservation.slot)
            return;
        count -= taken;
        head.is_last = count == 0;
        char *out = hd_slot_data(reservation.slot);
        memcpy(out, &head, sizeof head);
        for (int i = 0; i < taken; i++, list++)
            memcpy(out + sizeof head + i * sizeof(struct hd_clause),
                   &(struct hd_clause){list->address, access_of(list->type)},
                   sizeof(struct hd_clause));
        hd_commit(reservation, __builtin_frame_address(0));
    }
}

static void on_task_schedule(struct ompt_data *prior, enum ompt_task_status status,
                             struct ompt_data *next)
{
    const uint64_t running_already = local.running_already;
    local.running_already = 0;
    if ((running_already && running_already == word_of(next)) || has_mark(prior, EMPTY_TASK) ||
        has_mark(next, EMPTY_TASK))
        return;
    if (status == OMPT_TASKWAIT_COMPLETE) {
        heddle_probe_post(HD_EVENT_WAKE, hd_task_word(0, HD_CONSTRUCT_DEPEND), 0);
    } else if (!next) { // An event is fulfilled; in a cancelled taskgroup the status says only
                        // that.
        heddle_probe_post(HD_EVENT_FULFIL, id_of(prior), 0);
    } else {
        const enum hd_switch_cause cause = status == OMPT_COMPLETE || status == OMPT_CANCEL
                                               ? HD_SWITCH_ENDS
                                           : status == OMPT_DETACH ? HD_SWITCH_DETACHES
                                                                   : HD_SWITCH_SUSPENDS;
        heddle_probe_post(HD_EVENT_TASK_SWITCH, hd_task_word(id_of(prior), cause), id_of(next));
    }
}

/** A taskgroup's region is its whole body. Its wait is told apart. */
static void on_sync_region(int kind, int endpoint, struct ompt_data *team, struct ompt_data *task,
                           const void *address)
{
    (void)team;
    if (kind != OMPT_SYNC_TASKGROUP || hd_next_wait)
        return;
    local.last_group = endpoint == OMPT_BEGIN ? hd_directive_at(address) : 0;
    if (endpoint == OMPT_BEGIN)
        heddle_probe_post(HD_EVENT_GROUP, id_of(task), 0);
}

static void on_wait(int kind, int endpoint, struct ompt_data *team, struct ompt_data *task,
                    const void *address)
{
    (void)team;
    const enum hd_construct construct = kind == OMPT_SYNC_TASKWAIT    ? HD_CONSTRUCT_TASKWAIT
                                        : kind == OMPT_SYNC_TASKGROUP ? HD_CONSTRUCT_TASKGROUP
                                                                      : HD_CONSTRUCT_BARRIER;
    if (kind != OMPT_SYNC_REDUCTION && !has_mark(task, IN_MADE_WAIT))
        heddle_probe_post(endpoint == OMPT_BEGIN ? HD_EVENT_WAIT : HD_EVENT_WAKE,
                          hd_task_word(id_of(task), construct),
                          hd_next_body ? take_body() : hd_directive_at(address));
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
            hd_task_word(id_of(task), endpoint == OMPT_BEGIN ? construct : HD_NO_CONSTRUCT),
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

bool hd_register_callbacks(ompt_lookup_fn *lookup)
{
    static const struct {
        const void *callback;
        enum ompt_callback event;
        bool is_needed;
    } wanted[] = {
        {on_parallel_begin, OMPT_PARALLEL_BEGIN, true},
        {on_parallel_end, OMPT_PARALLEL_END, true},
        {on_implicit_task, OMPT_IMPLICIT_TASK, true},
        {on_task_create, OMPT_TASK_CREATE, true},
        {on_task_schedule, OMPT_TASK_SCHEDULE, true},
        {on_dependences, OMPT_DEPENDENCES, true},
        {on_sync_region, OMPT_SYNC_REGION, true},
        {on_wait, OMPT_SYNC_REGION_WAIT, true},
        {on_work, OMPT_WORK, false},
        {on_acquire, OMPT_MUTEX_ACQUIRE, false},
        {on_acquired, OMPT_MUTEX_ACQUIRED, false},
    };
    ompt_set_callback_fn *set_callback = (ompt_set_callback_fn *)lookup("ompt_set_callback");
    get_task_info = (ompt_get_task_info_fn *)lookup("ompt_get_task_info");
    get_parallel_info = (ompt_get_parallel_info_fn *)lookup("ompt_get_parallel_info");
    control = heddle_probe_control();
    may_discard_tasks = getenv("OMP_CANCELLATION") != NULL;
    bool has_all = set_callback && get_task_info && get_parallel_info && control;
    for (size_t i = 0; has_all && i < sizeof wanted / sizeof *wanted; i++)
        has_all = set_callback(wanted[i].event, wanted[i].callback) == OMPT_SET_ALWAYS ||
                  !wanted[i].is_needed;
    return has_all;
}
