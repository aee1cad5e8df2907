// The callbacks of explicit tasks: their creation, their clauses and their switches.
#include "probe/openmp/callbacks.h"

#include <stdlib.h>

HD_THREAD_LOCAL struct hd_made_wait *hd_next_wait;

static HD_THREAD_LOCAL struct {
    const struct ompt_frame *creator; // Of the task whose clauses come next.
    uintptr_t tells_of_deferred;
    uint64_t running_already; // The task whose start needs no event.
    uint64_t lone_task;       // One that a free agent has begun: no other lies below it.
} local;

static ompt_get_task_info_fn *get_task_info;
static ompt_get_parallel_info_fn *get_parallel_info;
static bool may_discard_tasks; // Then one that is to run at once may never start.

static void tell_once(bool *has_told, const char *gap)
{
    if (!HD_LOAD(*has_told) && !__atomic_exchange_n(has_told, true, __ATOMIC_RELAXED))
        hd_tell_of_gap(gap);
}

static int team_size(void)
{
    struct ompt_data *team;
    int size = 0;
    get_parallel_info(0, &team, &size);
    return size;
}

/**
 * With one thread all tasks are flagged undeferred. In LLVM's runtime one with if(0) is also
 * current already. It tells of those from a place of their own, so the place of the others is
 * remembered.
 */
static bool is_truly_undeferred(const struct ompt_data *task, uintptr_t told_from)
{
    if (told_from == local.tells_of_deferred)
        return false;
    struct ompt_data *current = NULL;
    get_task_info(0, NULL, &current, NULL, NULL, NULL);
    if (!hd_is_runtime_code(told_from))
        return current == task || team_size() > 1;
    if (current != task && !may_discard_tasks)
        local.tells_of_deferred = told_from;
    return current == task;
}

/** `task` only carries the clauses of the wait. */
static void begin_depend_wait(struct ompt_data *waiter, struct ompt_data *task, uint64_t directive)
{
    struct hd_made_wait *made = hd_next_wait;
    hd_next_wait = NULL;
    task->value = made ? HD_EMPTY_TASK : 0;
    if (made) {
        made->waiter = waiter;
        waiter->value |= HD_IN_MADE_WAIT;
    }
    heddle_probe_post(HD_EVENT_WAIT, hd_task_word(hd_id_of(waiter), HD_CONSTRUCT_DEPEND),
                      made ? made->directive : directive);
}

void hd_end_made_wait(const struct hd_made_wait *wait)
{
    if (!wait->waiter)
        return;
    wait->waiter->value &= ~HD_IN_MADE_WAIT;
    heddle_probe_post(HD_EVENT_WAKE, hd_task_word(0, HD_CONSTRUCT_DEPEND), 0);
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
        directive = routine ? routine | HD_AT_FUNCTION : hd_last_group;
    }
    const bool is_running =
        flags & OMPT_TASK_UNDEFERRED && !detail && !has_clauses && !may_discard_tasks;
    post_creation(task, is_running ? HD_CREATED_RUNNING : detail, directive);
}

/** No switch will tell where it ends. */
static __attribute__((noinline)) void merge_task(const struct ompt_data *creator,
                                                 struct ompt_data *task)
{
    static bool has_told;
    task->value = hd_word_of(creator) | HD_MERGED_TASK;
    tell_once(&has_told, "the runtime has merged tasks into their creators, so they are missing, "
                         "and their time counts as that of those");
}

static void on_task_create(struct ompt_data *creator, const struct ompt_frame *frame,
                           struct ompt_data *task, int flags, int has_clauses, const void *address)
{
    if (has_clauses)
        local.creator = frame;
    if (hd_next_wait || (flags & OMPT_TASK_TASKWAIT && flags & OMPT_TASK_UNDEFERRED)) {
        begin_depend_wait(creator, task, hd_directive_at(address));
        return;
    }
    if (flags & OMPT_TASK_TASKWAIT) { // With nowait it is an empty task.
        post_creation(task, 0, hd_directive_at(address));
        return;
    }
    if (flags & OMPT_TASK_MERGED) {
        merge_task(creator, task);
        return;
    }
    const uint64_t directive = hd_next_body ? hd_take_body() : hd_directive_at(address);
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
        if (count > 0)
            tell_once(&has_told, "the runtime does not time the waits of doacross loops, so they "
                                 "count as work, and parallelism is too high");
        return;
    }
    if (hd_has_mark(task, HD_MERGED_TASK))
        return;
    struct hd_clauses head = {hd_word_of(task), false, hd_caller_of(local.creator)};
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

static enum hd_switch_cause cause_of(enum ompt_task_status status)
{
    return status == OMPT_COMPLETE || status == OMPT_CANCEL || status == OMPT_TASKWAIT_COMPLETE
               ? HD_SWITCH_ENDS
           : status == OMPT_DETACH ? HD_SWITCH_DETACHES
                                   : HD_SWITCH_SUSPENDS;
}

static __attribute__((noinline)) void schedule_no_task(uint64_t prior, enum ompt_task_status status)
{
    // In a cancelled taskgroup, libomp gives that status to the fulfilment of an event too.
    if (status == OMPT_EARLY_FULFILL || status == OMPT_LATE_FULFILL ||
        (status == OMPT_CANCEL && prior != local.lone_task))
        heddle_probe_post(HD_EVENT_FULFIL, prior, 0);
    else if (status == OMPT_TASKWAIT_COMPLETE && !prior)
        heddle_probe_post(HD_EVENT_WAKE, hd_task_word(0, HD_CONSTRUCT_DEPEND), 0);
    else
        heddle_probe_post(HD_EVENT_TASK_SWITCH, hd_task_word(prior, cause_of(status)),
                          HD_NO_NEXT_TASK);
}

static void on_task_schedule(struct ompt_data *prior, enum ompt_task_status status,
                             struct ompt_data *next)
{
    const uint64_t running_already = local.running_already;
    local.running_already = 0;
    if ((running_already && running_already == hd_word_of(next)) ||
        hd_has_mark(prior, HD_EMPTY_TASK) || hd_has_mark(next, HD_EMPTY_TASK))
        return;
    if (!next || status == OMPT_TASKWAIT_COMPLETE) {
        schedule_no_task(hd_word_of(prior), status);
        return;
    }
    const uint64_t from = prior ? hd_id_of(prior) : 0;
    const enum hd_switch_cause cause = prior ? cause_of(status) : HD_SWITCH_SUSPENDS;
    if (!prior || (local.lone_task && local.lone_task == from && cause != HD_SWITCH_SUSPENDS))
        local.lone_task = hd_word_of(next);
    heddle_probe_post(HD_EVENT_TASK_SWITCH, hd_task_word(from, cause), hd_id_of(next));
}

bool hd_follow_tasks(ompt_lookup_fn *lookup)
{
    get_task_info = (ompt_get_task_info_fn *)lookup("ompt_get_task_info");
    get_parallel_info = (ompt_get_parallel_info_fn *)lookup("ompt_get_parallel_info");
    may_discard_tasks = getenv("OMP_CANCELLATION") != NULL;
    return get_task_info && get_parallel_info &&
           hd_subscribe(lookup, OMPT_TASK_CREATE, on_task_create) &&
           hd_subscribe(lookup, OMPT_TASK_SCHEDULE, on_task_schedule) &&
           hd_subscribe(lookup, OMPT_DEPENDENCES, on_dependences);
}
