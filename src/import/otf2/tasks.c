// The lives of tasks, whichever dialect tells of them.
#include "import/otf2/converter.h"

static void log_step(struct hd_otf2_runner *runner, struct hd_task_step step)
{
    step.track = runner->track;
    step.time = runner->time;
    hd_log_task_step(hd_builder_task_log(runner->converter->builder), step);
}

void hd_otf2_relate(struct hd_otf2_runner *runner, enum hd_task_step_kind kind,
                    const struct hd_otf2_task *task, uint64_t other)
{
    log_step(runner, (struct hd_task_step){kind, .task = task ? task->id : 0, .other = other});
}

void hd_otf2_show(struct hd_otf2_runner *runner)
{
    const struct hd_otf2_task *task =
        runner->task && !runner->task->has_ended ? runner->task : NULL;
    log_step(runner, (struct hd_task_step){HD_TASK_AT, .task = task ? task->id : 0,
                                           .site = !task        ? 0
                                                   : task->wait ? task->wait
                                                                : task->site});
}

struct hd_otf2_task *hd_otf2_add_task(struct hd_otf2_runner *runner,
                                      const struct hd_otf2_task *parent, uint32_t site)
{
    struct hd_otf2_converter *converter = runner->converter;
    struct hd_otf2_task *task = hd_allocate(1, sizeof *task);
    if (!task || !hd_map_set(&converter->tasks, ++converter->last_id, task)) {
        free(task);
        return NULL;
    }
    *task = (struct hd_otf2_task){converter->last_id, .site = site};
    log_step(runner, (struct hd_task_step){HD_TASK_CREATE_UNDER, .task = task->id,
                                           .other = parent ? parent->id : 0, .site = site});
    return task;
}

struct hd_otf2_task *hd_otf2_running_task(struct hd_otf2_runner *runner)
{
    if (runner->task)
        return runner->task;
    const int64_t now = runner->time;
    runner->time = runner->first_time;
    hd_otf2_begin_member(
        runner, NULL,
        hd_otf2_site(runner->converter, HD_FUNCTION_CONSTRUCT, HD_SERIAL_NAME, NULL, 0, NULL));
    runner->time = now;
    return runner->task;
}

struct hd_otf2_task *hd_otf2_add_explicit_task(struct hd_otf2_runner *runner,
                                               const struct hd_otf2_task *parent, uint64_t key,
                                               uint32_t site)
{
    struct hd_otf2_task *task = hd_otf2_add_task(runner, parent, site);
    if (!task || !hd_map_set(&runner->converter->by_key, key, task))
        return NULL;
    task->key = key;
    task->is_explicit = runner->converter->process->has_tasks = true;
    return task;
}

struct hd_otf2_task *hd_otf2_explicit_task(struct hd_otf2_runner *runner, uint64_t key)
{
    struct hd_otf2_task *task = hd_map_get(&runner->converter->by_key, key);
    if (task)
        return task;
    runner->location->flaws[HD_OTF2_UNKNOWN_TASK]++;
    hd_otf2_relate(runner, HD_TASK_GAP, NULL, 0);
    return hd_otf2_add_explicit_task(runner, NULL, key, 0);
}

static void suspend(struct hd_otf2_runner *runner)
{
    struct hd_otf2_task *task = runner->task;
    if (runner->awaits_body)
        hd_otf2_name_task(runner, 0);
    if (task && task->is_explicit) {
        hd_otf2_put_aside(runner, &task->frames);
        task->runner = NULL;
    }
    runner->task = runner->implicit;
}

void hd_otf2_name_task(struct hd_otf2_runner *runner, uint32_t site)
{
    runner->task->site =
        site ? site : hd_otf2_site(runner->converter, HD_FUNCTION_TASK, "task", NULL, 0, NULL);
    runner->awaits_body = false;
    hd_otf2_open(runner, (struct hd_otf2_frame){runner->task->site, .role = HD_OTF2_TASK_BODY},
                 true);
    hd_otf2_show(runner);
}

/** One that runs elsewhere has lost the event that suspended it there. */
static void take_over(struct hd_otf2_runner *runner, struct hd_otf2_task *task)
{
    struct hd_otf2_runner *other = task->runner;
    if (!other || other->task != task)
        return;
    const int64_t own_time = other->time;
    other->time = HD_MAX(runner->time, own_time);
    suspend(other);
    hd_otf2_show(other);
    other->time = own_time;
}

void hd_otf2_switch(struct hd_otf2_runner *runner, struct hd_otf2_task *next)
{
    suspend(runner);
    if (!next) {
        hd_otf2_show(runner);
        return;
    }
    take_over(runner, next);
    runner->task = next;
    next->runner = runner;
    while (next->frames.count)
        hd_otf2_open(runner, next->frames.at[--next->frames.count], false);
    if (next->has_run)
        hd_otf2_show(runner);
    else if (next->site)
        hd_otf2_name_task(runner, next->site);
    else
        runner->awaits_body = true;
    next->has_run = true;
}

static void free_task(struct hd_otf2_task *task)
{
    if (task)
        free(task->frames.at);
    free(task);
}

void hd_otf2_end_task(struct hd_otf2_runner *runner, struct hd_otf2_task *task)
{
    struct hd_otf2_converter *converter = runner->converter;
    take_over(runner, task);
    hd_otf2_relate(runner, HD_TASK_END, task, 0);
    if (task->is_explicit && hd_map_get(&converter->by_key, task->key) == task)
        hd_map_remove(&converter->by_key, task->key);
    hd_map_remove(&converter->tasks, task->id);
    free_task(task);
}

void hd_otf2_tasks_deinit(struct hd_otf2_converter *converter)
{
    for (uint32_t i = 0; i < converter->tasks.size; i++)
        free_task(hd_map_at(&converter->tasks, i));
    HD_EACH(team, converter->teams)
        free(team->members.at);
    free(converter->teams.at);
    hd_map_deinit(&converter->tasks);
    hd_map_deinit(&converter->by_key);
}
