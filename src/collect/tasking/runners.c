// The life of tasks, and the stacks of the threads that run them.
#include "collect/tasking/tasking.h"

struct hd_runner *hd_runner_of(struct hd_collector *collector, struct hd_thread *thread)
{
    struct hd_process *process = thread->process;
    if (thread->runner)
        return thread->runner;
    if (!collector->tasking) {
        struct hd_tasking *tasking = hd_allocate(1, sizeof *tasking);
        if (!tasking || !HD_DICT_INIT(tasking->places, location) ||
            !HD_DICT_INIT(tasking->api_sites, location)) {
            hd_tasking_destroy(tasking);
            return NULL;
        }
        collector->tasking = tasking;
    }
    if (!process->task_scope && (process->task_scope = hd_allocate(1, sizeof *process->task_scope)))
        hd_restate_tasks(collector, process, collector->now);
    if (process->task_scope && (thread->runner = hd_allocate(1, sizeof *thread->runner)))
        *thread->runner = (struct hd_runner){.collector = collector,
                                             .thread = thread,
                                             .scope = process->task_scope,
                                             .log = hd_builder_task_log(collector->builder)};
    return thread->runner;
}

uint64_t hd_new_task_id(struct hd_collector *collector)
{
    uint64_t *next = &collector->tasking->next_id;
    if (*next % HD_TASK_ID_BLOCK == 0)
        *next = HD_INCREASE(collector->rings.control->task_ids, HD_TASK_ID_BLOCK) -
                HD_TASK_ID_BLOCK + 1;
    return hd_word_id((*next)++);
}

struct hd_live_task *hd_add_task(struct hd_runner *runner, uint64_t id, enum hd_task_role role,
                                 uint32_t site)
{
    struct hd_tasking *tasking = runner->collector->tasking;
    struct hd_live_task *task = tasking->spare ? tasking->spare : hd_allocate(1, sizeof *task);
    if (!task)
        return NULL;
    tasking->spare = task;
    // An id comes twice only if the program has written over a ring.
    struct hd_live_task **near = &runner->scope->near[id % HD_NEAR_TASKS];
    if (!id || (*near && !hd_map_add(&runner->scope->tasks, id, task)))
        return NULL;
    *near = *near ? *near : task;
    tasking->spare = task->below;
    *task = (struct hd_live_task){.id = id, .role = role, .site = site, .doing = site};
    return task;
}

struct hd_task_rest *hd_rest_of(struct hd_live_task *task)
{
    if (!task->rest)
        task->rest = hd_allocate(1, sizeof *task->rest);
    return task->rest;
}

static void release(struct hd_tasking *tasking, struct hd_live_task *task)
{
    if (task->rest) {
        hd_forget_dependences(task);
        free(task->rest->returns.at);
        free(task->rest->awaited.at);
        free(task->rest);
    }
    task->below = tasking->spare;
    tasking->spare = task;
}

void hd_forget_task(struct hd_runner *runner, struct hd_live_task *task)
{
    struct hd_live_task **near = &runner->scope->near[task->id % HD_NEAR_TASKS];
    if (*near == task)
        *near = NULL;
    else
        hd_map_remove(&runner->scope->tasks, task->id);
    release(runner->collector->tasking, task);
}

static void push(struct hd_runner *runner, int64_t time, struct hd_live_task *task)
{
    hd_enter_task_spans(runner, time, task);
    task->has_started = true;
    task->runner = runner;
    task->below = runner->top;
    runner->top = task;
}

struct hd_live_task *hd_running_task(struct hd_runner *runner, int64_t time)
{
    if (runner->top)
        return runner->top;
    struct hd_live_task *task =
        hd_add_task(runner, hd_new_task_id(runner->collector), HD_SERIAL_TASK,
                    hd_named_site(runner, HD_FUNCTION_CONSTRUCT, HD_SERIAL_NAME));
    if (!task)
        return NULL;
    runner->serial_task = task->id;
    hd_log_step(runner, (struct hd_task_step){.kind = HD_TASK_CREATE_UNDER,
                                              .time = time,
                                              .task = task->id,
                                              .site = task->site});
    push(runner, time, task);
    hd_show_runner(runner, time);
    return task;
}

static void pop(struct hd_runner *runner, int64_t time, bool ends)
{
    struct hd_live_task *task = runner->top;
    hd_leave_task_spans(runner, time, task, ends);
    runner->top = task->below;
    task->runner = NULL;
    task->below = NULL;
}

void hd_lower_task(struct hd_live_task *task, int64_t time, bool ends)
{
    for (struct hd_runner *runner; (runner = task->runner);)
        pop(runner, time, ends && runner->top == task);
}

void hd_raise_task(struct hd_runner *runner, int64_t time, struct hd_live_task *task)
{
    struct hd_runner *other = task->runner;
    if (other == runner) {
        while (runner->top != task)
            pop(runner, time, false);
        return;
    }
    if (other) {
        hd_lower_task(task, time, false);
        hd_show_runner(other, time);
    }
    push(runner, time, task);
}

void hd_show_runner(const struct hd_runner *runner, int64_t time)
{
    const struct hd_live_task *task = runner->top;
    struct hd_task_step step = {.kind = HD_TASK_AT, .time = time};
    if (task) {
        step.task = task->id;
        step.site = task->is_in_runtime ? 0 : task->wait ? task->wait : task->doing;
    }
    hd_log_step(runner, step);
}

void hd_end_task(struct hd_runner *runner, int64_t time, struct hd_live_task *task)
{
    struct hd_runner *own = task->runner;
    hd_lower_task(task, time, true);
    hd_log_relation(own ? own : runner, time, HD_TASK_END, task->id, 0);
    if (own)
        hd_show_runner(own, time);
    hd_forget_task(runner, task);
}

void hd_begin_wait(struct hd_live_task *task, int64_t time, enum hd_construct construct,
                   uint32_t site)
{
    task->wait = site;
    task->wait_construct = construct;
    hd_match_wait_span(task, time);
    if (task->runner && task->runner->top == task)
        hd_show_runner(task->runner, time);
}

void hd_end_wait(struct hd_live_task *task, int64_t time)
{
    hd_begin_wait(task, time, HD_NO_CONSTRUCT, 0);
}

static void show_nothing(const struct hd_runner *runner, int64_t time)
{
    hd_log_step(runner, (struct hd_task_step){.kind = HD_TASK_AT, .time = time});
}

void hd_restate_tasks(struct hd_collector *collector, struct hd_process *process, int64_t time)
{
    struct hd_task_scope *scope = process->task_scope;
    if (!scope)
        return;
    const bool is_recorded = hd_is_recorded(collector, process);
    scope->has_gap |= !is_recorded;
    scope->is_recorded |= is_recorded;
    for (struct hd_thread *thread = process->threads; thread; thread = thread->next) {
        if (!thread->runner)
            continue;
        if (scope->has_gap && is_recorded)
            hd_log_relation(thread->runner, time, HD_TASK_GAP, 0, 0);
        if (thread->runner->top)
            (is_recorded ? hd_show_runner : show_nothing)(thread->runner, time);
    }
    scope->is_recorded = is_recorded;
    scope->has_gap = !is_recorded;
}

void hd_interrupt_task(struct hd_thread *thread, int64_t began, int64_t end)
{
    if (!thread->runner || !thread->runner->top)
        return;
    show_nothing(thread->runner, began);
    hd_show_runner(thread->runner, end);
}

void hd_end_thread_tasks(struct hd_thread *thread, int64_t time, bool has_gap)
{
    struct hd_runner *runner = thread->runner;
    if (!runner)
        return;
    if (runner->top)
        show_nothing(runner, time);
    if (has_gap)
        hd_log_relation(runner, time, HD_TASK_GAP, 0, 0);
    while (runner->top)
        pop(runner, time, false);
    if (has_gap)
        return;
    hd_end_phase(runner, time);
    struct hd_live_task *serial = hd_find_task(runner, runner->serial_task);
    if (serial)
        hd_end_task(runner, time, serial);
    free(runner->node_by_place.at);
    free(runner->place_by_node.at);
    free(runner->clauses.at);
    free(HD_MOVE(thread->runner));
}

void hd_end_process_tasks(struct hd_collector *collector, struct hd_process *process)
{
    hd_note_silent_runtime(collector, process);
    struct hd_task_scope *scope = HD_MOVE(process->task_scope);
    if (!scope)
        return;
    for (size_t i = 0; i < HD_NEAR_TASKS; i++)
        if (scope->near[i])
            release(collector->tasking, scope->near[i]);
    for (uint32_t i = 0; i < scope->tasks.size; i++)
        if (hd_map_at(&scope->tasks, i))
            release(collector->tasking, hd_map_at(&scope->tasks, i));
    for (uint32_t i = 0; i < scope->teams.size; i++) {
        struct hd_team *team = hd_map_at(&scope->teams, i);
        free(team ? team->members.at : NULL);
        free(team);
    }
    hd_map_deinit(&scope->tasks);
    hd_map_deinit(&scope->teams);
    free(scope);
}

void hd_tasking_destroy(struct hd_tasking *tasking)
{
    if (!tasking)
        return;
    while (tasking->spare) {
        struct hd_live_task *task = tasking->spare;
        tasking->spare = task->below;
        free(task);
    }
    hd_dict_deinit(&tasking->places.dict);
    hd_dict_deinit(&tasking->api_sites.dict);
    free(tasking);
}
