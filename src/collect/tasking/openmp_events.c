// What the events of the OpenMP probe mean.
#include "collect/tasking/tasking.h"

/** Past this, a taskwait ends what is remembered of clauses: it implies the edges across it. */
enum { MOST_ACCESSES = 1 << 20 };

/** Id 0 is the thread's serial code, which may have to be made. */
static struct hd_live_task *task_named(struct hd_runner *runner, int64_t time, uint64_t id)
{
    struct hd_live_task *task = hd_find_task(runner, id ? id : runner->serial_task);
    return task || id ? task : hd_running_task(runner, time);
}

/** An untied task may leave a thread with no word, so each event puts its own task on top. */
static struct hd_live_task *acting_task(const struct hd_task_event *event)
{
    struct hd_runner *runner = event->runner;
    struct hd_live_task *task = task_named(runner, event->time, event->id);
    if (HD_UNLIKELY(task && task != runner->top)) {
        hd_raise_task(runner, event->time, task);
        hd_show_runner(runner, event->time);
    }
    return task;
}

static uint32_t site_of(const struct hd_task_event *event, const struct hd_live_task *task,
                        uint64_t address)
{
    const bool closes_region = !address && event->detail == HD_CONSTRUCT_BARRIER;
    address = closes_region ? task->directive : hd_address_or(address, task->directive);
    return hd_directive_for(event->runner, address, event->detail)->site;
}

static uint32_t base_for_children(struct hd_runner *runner, const struct hd_live_task *creator)
{
    return creator->role >= HD_HELPER_TASK ? creator->base : hd_current_place(runner);
}

static void on_create(const struct hd_task_event *event)
{
    struct hd_runner *runner = event->runner;
    const struct hd_live_task *creator = hd_running_task(runner, event->time);
    if (!creator)
        return;
    const bool helps = event->detail & HD_CREATED_HELPER;
    const uint32_t base = base_for_children(runner, creator);
    const uint64_t address = !event->word && creator->role == HD_HELPER_TASK
                                 ? creator->directive
                                 : hd_address_or(event->word, creator->directive);
    struct hd_directive *directive =
        hd_directive_for(runner, address, helps ? HD_CONSTRUCT_SPLITTER : HD_CONSTRUCT_TASK);
    struct hd_live_task *task =
        hd_add_task(runner, event->id, helps ? HD_HELPER_TASK : HD_PROGRAM_TASK, directive->site);
    if (!task)
        return;
    if (!directive->place || directive->base != base)
        directive->place = hd_task_place(runner->collector->tasking, base, task->site);
    task->base = directive->base = base;
    task->place = directive->place;
    task->directive = address;
    task->flags = (event->detail & ~HD_CREATED_RUNNING) | (creator->flags & HD_CREATED_FINAL);
    if (event->detail & HD_CREATED_UNDEFERRED || creator->flags & HD_CREATED_FINAL)
        task->blocked = creator->id;
    hd_log_step(runner, (struct hd_task_step){.kind = HD_TASK_CREATE,
                                              .time = event->time,
                                              .task = task->id,
                                              .site = task->site});
    if (helps)
        hd_log_relation(runner, event->time, HD_TASK_HELPS, task->id, 0);
    // The clauses of a task with if(0) come before it, as a wait of its creator's.
    if (runner->clauses_were_awaited && event->detail & HD_CREATED_UNDEFERRED)
        hd_apply_clauses(runner, event->time, task->id);
    runner->clauses.count = 0;
    runner->clauses_were_awaited = false;
    if (event->detail & HD_CREATED_RUNNING) {
        hd_raise_task(runner, event->time, task);
        hd_show_runner(runner, event->time);
    }
}

void hd_take_clauses(struct hd_runner *runner, int64_t time, const struct hd_event *event)
{
    struct hd_clauses head;
    memcpy(&head, event->data, sizeof head);
    struct hd_clause clause;
    for (size_t at = sizeof head; at + sizeof clause <= event->size; at += sizeof clause) {
        memcpy(&clause, event->data + at, sizeof clause);
        HD_PUSH(runner->clauses, clause);
    }
    if (!head.is_last)
        return;
    runner->clause_caller = head.caller;
    hd_apply_clauses(runner, time, hd_word_id(head.task));
    // The wait may run other tasks, which have clauses of their own.
    struct hd_task_rest *rest = !head.task && runner->top ? hd_rest_of(runner->top) : NULL;
    if (rest) {
        rest->awaited.count = 0;
        HD_EACH(awaited, runner->clauses)
            HD_PUSH(rest->awaited, *awaited);
    }
    runner->clauses.count = 0;
}

/** After lost events, or in a forked child. */
static struct hd_live_task *adopt(struct hd_runner *runner, uint64_t id)
{
    return hd_add_task(runner, id, HD_HELPER_TASK,
                       hd_named_site(runner, HD_FUNCTION_CONSTRUCT, HD_UNKNOWN_NAME));
}

static void finish(const struct hd_task_event *event, struct hd_live_task *task)
{
    struct hd_runner *runner = event->runner, *own = task->runner;
    hd_lower_task(task, event->time, true);
    if (HD_UNLIKELY(own && own != runner))
        hd_show_runner(own, event->time);
    if (event->detail == HD_SWITCH_DETACHES) {
        task->is_detached = true;
        if (task->blocked) { // Its creator has waited for its body, and not for its event.
            const uint64_t signal = hd_new_task_id(runner->collector);
            hd_show_runner(runner, event->time);
            hd_log_relation(runner, event->time, HD_TASK_ARRIVE, task->id, signal);
            hd_log_relation(runner, event->time, HD_TASK_AWAIT, task->blocked, signal);
        }
        return;
    }
    hd_log_relation(runner, event->time, HD_TASK_END, task->id, 0);
    if (task->blocked)
        hd_log_relation(runner, event->time, HD_TASK_JOIN_TASK, task->blocked, task->id);
    hd_forget_task(runner, task);
}

/** A free agent has left its only task, or a taskwait with nowait is over. */
static void switch_to_none(const struct hd_task_event *event)
{
    struct hd_live_task *prior = hd_find_task(event->runner, event->id);
    if (prior && event->detail != HD_SWITCH_SUSPENDS)
        finish(event, prior);
    else if (prior && prior->runner == event->runner)
        hd_lower_task(prior, event->time, false);
    hd_show_runner(event->runner, event->time);
}

static void on_switch(const struct hd_task_event *event)
{
    struct hd_runner *runner = event->runner;
    if (HD_UNLIKELY(event->word == HD_NO_NEXT_TASK)) {
        switch_to_none(event);
        return;
    }
    struct hd_live_task *prior =
        event->detail == HD_SWITCH_SUSPENDS ? NULL : hd_find_task(runner, event->id);
    if (prior)
        finish(event, prior);
    const uint64_t id = hd_word_id(event->word);
    struct hd_live_task *next = task_named(runner, event->time, id);
    if (next || (next = adopt(runner, id)))
        hd_raise_task(runner, event->time, next);
    hd_show_runner(runner, event->time);
}

static void on_fulfil(const struct hd_task_event *event)
{
    struct hd_runner *runner = event->runner;
    struct hd_live_task *task = hd_find_task(runner, event->id);
    if (task && runner->top && runner->top != task) {
        hd_show_runner(runner, event->time);
        hd_log_relation(runner, event->time, HD_TASK_FULFIL, runner->top->id, task->id);
    }
    if (task && task->is_detached)
        hd_end_task(runner, event->time, task);
}

static void arrive(struct hd_runner *runner, int64_t time, struct hd_live_task *task)
{
    struct hd_team *team = hd_map_get(&runner->scope->teams, task->team);
    struct hd_task_rest *rest = hd_rest_of(task);
    if (!rest)
        return;
    // Nobody comes to a barrier before all have come to the one before.
    if (team && rest->barriers++ >= team->barriers) {
        team->barriers = rest->barriers;
        team->signal = hd_new_task_id(runner->collector);
    }
    rest->signal = team ? team->signal : hd_new_task_id(runner->collector);
    hd_log_relation(runner, time, HD_TASK_ARRIVE, task->id, rest->signal);
    task->doing = task->site;    // gcc does not tell where a `single` ends.
    hd_forget_dependences(task); // Which thread runs the next `single` must make no difference.
}

static void on_wait(const struct hd_task_event *event)
{
    struct hd_live_task *task = acting_task(event);
    if (!task)
        return;
    const struct hd_team *team =
        task->team ? hd_map_get(&event->runner->scope->teams, task->team) : NULL;
    const uint64_t address = team && event->word == team->return_address ? 0 : event->word;
    hd_begin_wait(task, event->time, event->detail, site_of(event, task, address));
    if (event->detail == HD_CONSTRUCT_BARRIER)
        arrive(event->runner, event->time, task);
}

static void on_wake(const struct hd_task_event *event)
{
    struct hd_runner *runner = event->runner;
    struct hd_live_task *task =
        event->detail == HD_CONSTRUCT_DEPEND ? runner->top : acting_task(event);
    if (!task || !task->wait)
        return;
    if (event->detail == HD_CONSTRUCT_TASKWAIT) {
        hd_log_relation(runner, event->time, HD_TASK_JOIN_CHILDREN, task->id, 0);
        if (HD_UNLIKELY(task->rest) && hd_remembered_accesses(task) > MOST_ACCESSES)
            hd_forget_dependences(task);
    } else if (event->detail == HD_CONSTRUCT_TASKGROUP) {
        if (!task->has_joined_group)
            hd_log_relation(runner, event->time, HD_TASK_JOIN_GROUP, task->id, 0);
        task->has_joined_group = true;
    } else if (event->detail == HD_CONSTRUCT_BARRIER && task->rest) {
        hd_log_relation(runner, event->time, HD_TASK_AWAIT, task->id, task->rest->signal);
    } else if (task->rest) {
        runner->clauses.count = 0;
        HD_EACH(awaited, task->rest->awaited)
            HD_PUSH(runner->clauses, *awaited);
        runner->clauses_were_awaited = true;
    }
    hd_end_wait(task, event->time);
}

static void on_locked(const struct hd_task_event *event)
{
    struct hd_live_task *task = event->runner->top;
    const int64_t began = hd_time_of(&event->runner->collector->timebase.scale, event->word);
    if (!task || task->wait || began < 0 || began > event->time)
        return;
    hd_begin_wait(task, began, event->detail, site_of(event, task, event->id));
    hd_end_wait(task, event->time);
}

static void on_work(const struct hd_task_event *event)
{
    struct hd_live_task *task = acting_task(event);
    if (!task)
        return;
    task->doing = event->detail ? site_of(event, task, event->word) : task->site;
    hd_show_runner(event->runner, event->time);
}

/** A taskgroup's end has the detail of its wait, of which the runtime need not have told. */
static void on_group(const struct hd_task_event *event)
{
    struct hd_live_task *task = acting_task(event);
    if (!task)
        return;
    if (event->detail != HD_CONSTRUCT_TASKGROUP) {
        hd_log_relation(event->runner, event->time, HD_TASK_OPEN_GROUP, task->id, 0);
    } else if (!task->has_joined_group) {
        on_wait(event);
        on_wake(event);
    }
    task->has_joined_group = false;
}

void hd_take_openmp_words(enum hd_event_kind kind, const struct hd_task_event *event)
{
    if (kind == HD_EVENT_TASK_CREATE) {
        on_create(event);
        return;
    }
    if (HD_UNLIKELY(event->runner->clauses_were_awaited)) {
        event->runner->clauses_were_awaited = false;
        event->runner->clauses.count = 0;
    }
    if (event->detail >= HD_CONSTRUCT_COUNT)
        return;
    switch (kind) {
    case HD_EVENT_TASK_SWITCH: on_switch(event); break;
    case HD_EVENT_WAIT: on_wait(event); break;
    case HD_EVENT_WAKE: on_wake(event); break;
    case HD_EVENT_WORK: on_work(event); break;
    case HD_EVENT_GROUP: on_group(event); break;
    case HD_EVENT_LOCKED: on_locked(event); break;
    case HD_EVENT_FULFIL: on_fulfil(event); break;
    case HD_EVENT_MEMBER_BEGIN: hd_begin_member(event); break;
    case HD_EVENT_MEMBER_END: hd_end_member(event); break;
    default: hd_end_team(event); break;
    }
}
