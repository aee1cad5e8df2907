// Parallel regions, and the waits in them. A team is a group of children of the task that forks.
#include "import/otf2/converter.h"

/** More teams at once than this come from missing joins. */
enum { MOST_TEAMS = 4096 };

static struct hd_otf2_task *task_of(const struct hd_otf2_runner *runner, uint64_t id)
{
    return hd_map_get(&runner->converter->tasks, id);
}

struct hd_otf2_team *hd_otf2_fork(struct hd_otf2_runner *master, uint32_t site)
{
    struct hd_otf2_converter *converter = master->converter;
    const struct hd_otf2_task *parent = hd_otf2_running_task(master);
    if (!parent || converter->teams.count >= MOST_TEAMS ||
        !HD_PUSH(converter->teams, (struct hd_otf2_team){++converter->last_id, .parent = parent->id,
                                                         .master = master, .site = site}))
        return NULL;
    hd_otf2_show(master);
    hd_otf2_relate(master, HD_TASK_OPEN_GROUP, parent, 0);
    return &converter->teams.at[converter->teams.count - 1];
}

struct hd_otf2_team *hd_otf2_team(const struct hd_otf2_converter *converter, uint64_t key)
{
    for (size_t place = converter->teams.count; place-- > 0;)
        if (converter->teams.at[place].has_key && converter->teams.at[place].key == key)
            return &converter->teams.at[place];
    return NULL;
}

void hd_otf2_begin_member(struct hd_otf2_runner *runner, struct hd_otf2_team *team, uint32_t site)
{
    struct hd_otf2_task *member =
        hd_otf2_add_task(runner, team ? task_of(runner, team->parent) : NULL, site);
    if (!member)
        return;
    member->outer = runner->task ? runner->task->id : 0;
    member->outer_implicit = runner->implicit ? runner->implicit->id : 0;
    member->team = team && HD_PUSH(team->members, member->id) ? team->id : 0;
    member->runner = runner;
    if (runner->task && runner->task->is_explicit)
        runner->task->runner = NULL;
    runner->task = runner->implicit = member;
    hd_otf2_show(runner);
}

void hd_otf2_end_member(struct hd_otf2_runner *runner)
{
    struct hd_otf2_task *member = runner->implicit;
    if (!member)
        return;
    if (runner->task != member)
        hd_otf2_switch(runner, NULL);
    struct hd_otf2_task *outer = task_of(runner, member->outer);
    runner->implicit = task_of(runner, member->outer_implicit);
    runner->task = outer && (!outer->runner || outer->runner == runner) ? outer : runner->implicit;
    if (runner->task)
        runner->task->runner = runner;
    hd_otf2_end_task(runner, member);
    // What has forked goes on only after the join.
    const struct hd_otf2_converter *converter = runner->converter;
    struct hd_otf2_task *task = runner->task;
    HD_EACH(team, converter->teams)
        runner->task = task && team->parent == task->id ? NULL : runner->task;
    hd_otf2_show(runner);
    runner->task = task;
}

/** Workers tell of their ends only when they are next needed, which would hide the serial time. */
static void dismiss(struct hd_otf2_task *member, int64_t time)
{
    struct hd_otf2_runner *runner = member->runner;
    const int64_t own_time = runner->time;
    member->has_ended = true;
    runner->time = HD_MAX(time, own_time);
    hd_otf2_show(runner);
    runner->time = own_time;
}

void hd_otf2_join(struct hd_otf2_runner *master)
{
    struct hd_otf2_converter *converter = master->converter;
    size_t after = converter->teams.count;
    while (after && converter->teams.at[after - 1].master != master)
        after--;
    if (!after)
        return;
    struct hd_otf2_team *team = &converter->teams.at[after - 1];
    HD_EACH(id, team->members)
        if (task_of(master, *id))
            dismiss(task_of(master, *id), master->time);
    if (task_of(master, team->parent))
        hd_otf2_relate(master, HD_TASK_JOIN_GROUP, task_of(master, team->parent), 0);
    free(team->members.at);
    memmove(team, team + 1, (converter->teams.count-- - after) * sizeof *team);
    hd_otf2_show(master);
}

void hd_otf2_begin_wait(struct hd_otf2_runner *runner, uint32_t site, bool may_be_barrier)
{
    struct hd_otf2_task *task = runner->task;
    if (!task)
        return;
    task->wait = site;
    task->is_at_barrier = may_be_barrier && task->team;
    hd_otf2_show(runner);
}

/** Otter calls a taskwait a barrier too. It was one if the whole team is there when one leaves. */
static void release_if_all_are_there(struct hd_otf2_runner *runner, const struct hd_otf2_team *team)
{
    HD_EACH(id, team->members)
        if (task_of(runner, *id) && !task_of(runner, *id)->is_at_barrier)
            return;
    const uint64_t signal = ++runner->converter->last_id;
    HD_EACH(id, team->members) {
        struct hd_otf2_task *member = task_of(runner, *id);
        if (!member)
            continue;
        member->is_at_barrier = false;
        member->signal = signal;
        hd_otf2_relate(member->runner, HD_TASK_ARRIVE, member, signal);
    }
}

void hd_otf2_end_wait(struct hd_otf2_runner *runner)
{
    struct hd_otf2_task *task = runner->task;
    if (!task || !task->wait)
        return;
    HD_EACH(team, runner->converter->teams)
        if (task->is_at_barrier && team->id == task->team)
            release_if_all_are_there(runner, team);
    if (!task->has_ended)
        hd_otf2_relate(runner, task->signal ? HD_TASK_AWAIT : HD_TASK_JOIN_CHILDREN, task,
                       task->signal);
    task->signal = task->wait = 0;
    task->is_at_barrier = false;
    hd_otf2_show(runner);
}
