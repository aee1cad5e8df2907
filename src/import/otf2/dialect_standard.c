// Regions, teams and tasks as OTF2 defines them, and as Score-P and EZTrace write them.
#include "base/hash.h"
#include "import/otf2/converter.h"

/** Its number is in the lower half. */
static uint64_t key_of(uint32_t team, uint32_t creator, uint32_t number)
{
    const uint32_t parts[] = {team, creator};
    return XXH3_64bits(parts, sizeof parts) << 32 | number;
}

static uint64_t key_of_task(const struct hd_otf2_event *event)
{
    return key_of(event->subject, event->peer, event->tag);
}

/**
 * EZTrace names no team, gives the running thread for the creator, and tells of no ends. So a task
 * is the one that this thread has interrupted, which ends the present one; or else the first of
 * that number that has not run, with the thread's own preferred.
 */
static void switch_by_number(struct hd_otf2_runner *runner, const struct hd_otf2_event *event)
{
    struct hd_otf2_converter *converter = runner->converter;
    struct hd_otf2_task *present = runner->task && runner->task->is_explicit ? runner->task : NULL,
                        *next = present ? hd_map_get(&converter->tasks, present->outer) : NULL;
    if (!event->tag || (next && (uint32_t)next->key == event->tag)) {
        if (present)
            hd_otf2_end_task(runner, present);
        hd_otf2_switch(runner, event->tag ? next : NULL);
        return;
    }
    next = hd_map_get(&converter->by_key, key_of_task(event));
    for (uint32_t thread = 0;
         (!next || next->has_run) && thread < converter->process->locations.count; thread++)
        next = hd_map_get(&converter->by_key, key_of(event->subject, thread, event->tag));
    next = next && !next->has_run ? next : hd_otf2_explicit_task(runner, key_of_task(event));
    if (next && next != present)
        next->outer = present ? present->id : 0;
    converter->lacks_waits = true;
    hd_otf2_switch(runner, next);
}

static uint32_t plain_team_site(struct hd_otf2_runner *runner)
{
    return hd_otf2_site(runner->converter, HD_FUNCTION_CONSTRUCT, "parallel", NULL, 0, NULL);
}

static void enter(struct hd_otf2_runner *runner, uint32_t region)
{
    const struct hd_otf2_frame frame = hd_otf2_region(runner, region);
    if (runner->awaits_body) {
        hd_otf2_name_task(runner, frame.role == HD_OTF2_TASK_BODY ? frame.location : 0);
        if (frame.role == HD_OTF2_TASK_BODY)
            return;
    }
    const struct hd_otf2_attributes *attributes = runner->converter->attributes;
    if (!hd_otf2_open(runner, frame, !attributes || attributes->at[HD_OTF2_IS_CONTINUED] != 1))
        return;
    if (frame.role == HD_OTF2_MPI_CALL) {
        hd_begin_otf2_call(runner, frame.location);
    } else if (frame.role == HD_OTF2_BARRIER || frame.role == HD_OTF2_TASKWAIT) {
        hd_otf2_begin_wait(runner, frame.location, frame.role == HD_OTF2_BARRIER);
    } else if (frame.role == HD_OTF2_PARALLEL && runner->task && runner->task->team) {
        runner->task->site = hd_otf2_region_as(runner, region, HD_FUNCTION_CONSTRUCT);
        hd_otf2_show(runner);
    }
}

static void leave(struct hd_otf2_runner *runner, uint32_t region)
{
    const struct hd_otf2_frame frame = hd_otf2_region(runner, region);
    if (!hd_otf2_close(runner, frame.location))
        return;
    if (frame.role == HD_OTF2_MPI_CALL)
        hd_end_otf2_call(runner, region);
    else if (frame.role == HD_OTF2_BARRIER || frame.role == HD_OTF2_TASKWAIT)
        hd_otf2_end_wait(runner);
}

/** A fork does not name its team. A worker may well be the first to do so. */
static void begin_member(struct hd_otf2_runner *runner, uint32_t communicator)
{
    const struct hd_otf2_converter *converter = runner->converter;
    struct hd_otf2_team *own = NULL, *any = NULL;
    HD_EACH(team, converter->teams) {
        any = team->has_key ? any : team;
        own =
            team->master == runner && runner->task && team->parent == runner->task->id ? team : own;
    }
    struct hd_otf2_team *team = own ? own : hd_otf2_team(converter, communicator) ?: any;
    if (!team && (team = hd_otf2_fork(runner, 0))) // EZTrace has no forks.
        team->ends_with_master = true;
    if (team) {
        team->key = communicator;
        team->has_key = true;
    }
    hd_otf2_begin_member(runner, team, plain_team_site(runner));
}

static void end_member(struct hd_otf2_runner *runner, uint32_t communicator)
{
    const struct hd_otf2_team *team = hd_otf2_team(runner->converter, communicator);
    const bool joins = team && team->ends_with_master && team->master == runner;
    hd_otf2_end_member(runner);
    if (joins)
        hd_otf2_join(runner);
}

void hd_take_standard_event(struct hd_otf2_runner *runner, const struct hd_otf2_event *event)
{
    struct hd_otf2_task *task;
    switch (event->kind) {
    case HD_OTF2_ENTER: enter(runner, event->subject); break;
    case HD_OTF2_LEAVE: leave(runner, event->subject); break;
    case HD_OTF2_FORK: hd_otf2_fork(runner, 0); break;
    case HD_OTF2_JOIN: hd_otf2_join(runner); break;
    case HD_OTF2_TEAM_BEGIN: begin_member(runner, event->subject); break;
    case HD_OTF2_TEAM_END: end_member(runner, event->subject); break;
    case HD_OTF2_TASK_CREATE:
        hd_otf2_add_explicit_task(runner, hd_otf2_running_task(runner), key_of_task(event), 0);
        break;
    case HD_OTF2_TASK_SWITCH: // Implicit tasks have the number 0.
        if (event->subject == HD_OTF2_NO_REFERENCE)
            switch_by_number(runner, event);
        else
            hd_otf2_switch(runner,
                           event->tag ? hd_otf2_explicit_task(runner, key_of_task(event)) : NULL);
        break;
    case HD_OTF2_TASK_COMPLETE:
        if ((task = hd_map_get(&runner->converter->by_key, key_of_task(event))))
            hd_otf2_end_task(runner, task);
        break;
    default: break;
    }
}
