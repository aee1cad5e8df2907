// Parallel regions. Each is a group of children of the task that begins it, one for each thread.
#include "collect/tasking/tasking.h"

void hd_begin_team(struct hd_runner *runner, int64_t time, const struct hd_event *event)
{
    struct hd_team_begin begin;
    memcpy(&begin, event->data, sizeof begin);
    struct hd_live_task *parent = hd_running_task(runner, time);
    struct hd_team *team = parent ? hd_allocate(1, sizeof *team) : NULL;
    if (!team || !hd_map_add(&runner->scope->teams, hd_word_id(begin.id), team)) {
        free(team);
        return;
    }
    *team = (struct hd_team){.directive = hd_address_or(begin.address, parent->directive),
                             .return_address = begin.return_address,
                             .parent = parent->id,
                             .base = hd_current_place(runner),
                             .is_within_task =
                                 parent->role == HD_PROGRAM_TASK || parent->is_within_task,
                             .is_runtimes = !begin.address && parent->role == HD_SERIAL_TASK &&
                                            runner->thread->tid != runner->thread->process->pid,
                             .caller = begin.caller};
    team->site = hd_directive_for(runner, team->directive, HD_CONSTRUCT_PARALLEL)->site;
    parent->is_in_runtime = true; // Waking threads is neither work nor a wait for any.
    hd_show_runner(runner, time);
    hd_log_relation(runner, time, HD_TASK_OPEN_GROUP, parent->id, 0);
}

void hd_begin_member(const struct hd_task_event *event)
{
    struct hd_runner *runner = event->runner;
    if (!event->id) { // The runtime is ready, for this thread's serial code.
        struct hd_live_task *serial = hd_running_task(runner, event->time);
        if (serial)
            serial->is_in_runtime = false;
        hd_show_runner(runner, event->time);
        return;
    }
    struct hd_team *team = hd_map_get(&runner->scope->teams, hd_word_id(event->word));
    const uint32_t site =
        team ? team->site : hd_directive_for(runner, 0, HD_CONSTRUCT_PARALLEL)->site;
    struct hd_live_task *task = hd_add_task(runner, event->id, HD_MEMBER_TASK, site);
    if (!task)
        return;
    if (team && HD_PUSH(team->members, task->id)) {
        task->team = hd_word_id(event->word);
        task->directive = team->directive;
        task->base = team->base;
        task->is_within_task = team->is_within_task;
        task->is_in_runtime = team->is_runtimes;
    }
    hd_log_step(runner, (struct hd_task_step){.kind = HD_TASK_CREATE_UNDER,
                                              .time = event->time,
                                              .task = task->id,
                                              .other = team ? team->parent : 0,
                                              .site = site});
    hd_raise_task(runner, event->time, task);
    hd_show_runner(runner, event->time);
}

void hd_end_member(const struct hd_task_event *event)
{
    struct hd_runner *runner = event->runner;
    struct hd_live_task *task = hd_find_task(runner, event->id ? event->id : runner->serial_task);
    if (task)
        hd_end_task(runner, event->time, task);
}

/** Workers tell of their ends only when they are next needed, which would hide the serial time. */
void hd_end_team(const struct hd_task_event *event)
{
    struct hd_runner *runner = event->runner;
    struct hd_team *team = hd_map_get(&runner->scope->teams, event->id);
    if (!team)
        return;
    hd_map_remove(&runner->scope->teams, event->id);
    HD_EACH(id, team->members) {
        struct hd_live_task *member = hd_find_task(runner, *id);
        if (member)
            hd_end_task(runner, event->time, member);
    }
    struct hd_live_task *parent = hd_find_task(runner, team->parent);
    if (parent) {
        parent->is_in_runtime = false;
        hd_log_relation(runner, event->time, HD_TASK_JOIN_GROUP, parent->id, 0);
        hd_raise_task(runner, event->time, parent);
        hd_show_runner(runner, event->time);
    }
    free(team->members.at);
    free(team);
}
