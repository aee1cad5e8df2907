// Otter's two dialects. It leaves the fields of task records undefined, and says all in attributes.
#include "import/otf2/converter.h"

#define NUMBER(name) (runner->converter->attributes->at[HD_OTTER_##name])
#define TEXT(name) hd_otf2_text(runner->converter->archive, NUMBER(name))
#define IS(name, word) (strcmp(TEXT(name) ?: "", word) == 0)

static uint32_t site_named(struct hd_otf2_runner *runner, enum hd_function_kind kind,
                           const char *name)
{
    return hd_otf2_site(runner->converter, kind, name, NULL, 0, NULL);
}

/** No barrier can lie within one. */
static bool is_in_workshare(const struct hd_otf2_runner *runner)
{
    return runner->frames.count &&
           runner->frames.at[runner->frames.count - 1].role == HD_OTF2_WORKSHARE;
}

/** Every thread enters the parallel region, the one that forks first. */
static void enter_parallel(struct hd_otf2_runner *runner, uint32_t region)
{
    struct hd_otf2_team *team = hd_otf2_team(runner->converter, NUMBER(UNIQUE_ID));
    if (!team && runner->task &&
        (team = hd_otf2_fork(runner, site_named(runner, HD_FUNCTION_CONSTRUCT, "parallel")))) {
        team->key = NUMBER(UNIQUE_ID);
        team->has_key = true;
    }
    runner->team = NUMBER(UNIQUE_ID);
    hd_otf2_open(runner, hd_otf2_region(runner, region), true);
}

static void enter(struct hd_otf2_runner *runner, uint32_t region)
{
    if (IS(REGION_TYPE, "parallel")) {
        enter_parallel(runner, region);
        return;
    }
    const struct hd_otf2_frame frame = hd_otf2_region(runner, region);
    struct hd_otf2_task *task = runner->task;
    if (IS(REGION_TYPE, "initial_task")) {
        hd_otf2_begin_member(runner, NULL,
                             site_named(runner, HD_FUNCTION_CONSTRUCT, HD_SERIAL_NAME));
    } else if (IS(REGION_TYPE, "implicit_task")) {
        hd_otf2_begin_member(runner, hd_otf2_team(runner->converter, runner->team),
                             site_named(runner, HD_FUNCTION_CONSTRUCT, "parallel"));
    } else if (IS(EVENT_TYPE, "sync_begin") && task && NUMBER(SYNCS_DESCENDANTS) == 1) {
        // This is the whole taskgroup. Otter does not say where its wait begins.
        hd_otf2_relate(runner, HD_TASK_OPEN_GROUP, task, 0);
        task->open_groups++;
    } else if (IS(EVENT_TYPE, "sync_begin") && task) {
        const bool may_be_barrier =
            !task->is_explicit && !is_in_workshare(runner) && !task->open_groups;
        hd_otf2_begin_wait(
            runner, site_named(runner, HD_FUNCTION_WAIT, may_be_barrier ? "barrier" : "taskwait"),
            may_be_barrier);
    }
    hd_otf2_open(runner, frame, true);
}

static void leave(struct hd_otf2_runner *runner, uint32_t region)
{
    struct hd_otf2_task *task = runner->task;
    hd_otf2_close(runner, hd_otf2_region(runner, region).location);
    if (IS(REGION_TYPE, "parallel")) {
        const struct hd_otf2_team *team = hd_otf2_team(runner->converter, NUMBER(UNIQUE_ID));
        if (team && team->master == runner)
            hd_otf2_join(runner);
    } else if (IS(REGION_TYPE, "initial_task") || IS(REGION_TYPE, "implicit_task")) {
        hd_otf2_end_member(runner);
    } else if (IS(EVENT_TYPE, "sync_end") && NUMBER(SYNCS_DESCENDANTS) == 1 && task &&
               task->open_groups) {
        task->open_groups--;
        task->wait = 0;
        hd_otf2_show(runner);
        hd_otf2_relate(runner, HD_TASK_JOIN_GROUP, task, 0);
    } else if (IS(EVENT_TYPE, "sync_end")) {
        hd_otf2_end_wait(runner);
    }
}

static void switch_tasks(struct hd_otf2_runner *runner)
{
    struct hd_otf2_converter *converter = runner->converter;
    struct hd_otf2_task *prior = hd_map_get(&converter->by_key, NUMBER(PRIOR_TASK));
    if (prior && (IS(PRIOR_STATUS, "complete") || IS(PRIOR_STATUS, "cancel")))
        hd_otf2_end_task(runner, prior);
    hd_otf2_switch(runner, IS(NEXT_TYPE, "explicit_task")
                               ? hd_otf2_explicit_task(runner, NUMBER(NEXT_TASK))
                               : hd_map_get(&converter->by_key, NUMBER(NEXT_TASK)));
}

void hd_take_otter_event(struct hd_otf2_runner *runner, const struct hd_otf2_event *event)
{
    if (event->kind == HD_OTF2_ENTER) {
        enter(runner, event->subject);
    } else if (event->kind == HD_OTF2_LEAVE) {
        leave(runner, event->subject);
    } else if (event->kind == HD_OTF2_TASK_SWITCH) {
        switch_tasks(runner);
    } else if (event->kind == HD_OTF2_TASK_CREATE) {
        runner->converter->process->tasks_with_dependences += NUMBER(HAS_DEPENDENCES) == 1;
        hd_otf2_add_explicit_task(runner, hd_otf2_running_task(runner), NUMBER(UNIQUE_ID),
                                  site_named(runner, HD_FUNCTION_TASK, "task"));
    }
}

static void synchronise(struct hd_otf2_runner *runner, bool is_over)
{
    struct hd_otf2_task *task = hd_map_get(&runner->converter->by_key, NUMBER(ENCOUNTERING_TASK));
    const bool covers_descendants = NUMBER(SYNCS_DESCENDANTS) == 1;
    if (!task)
        return;
    task->wait = is_over ? 0
                         : site_named(runner, HD_FUNCTION_WAIT,
                                      covers_descendants ? "taskgroup" : "taskwait");
    hd_otf2_show(runner);
    if (is_over)
        hd_otf2_relate(runner, covers_descendants ? HD_TASK_JOIN_ALL : HD_TASK_JOIN_CHILDREN, task,
                       0);
}

void hd_take_annotated_event(struct hd_otf2_runner *runner, const struct hd_otf2_event *event)
{
    struct hd_otf2_converter *converter = runner->converter;
    struct hd_otf2_task *task = hd_map_get(&converter->by_key, NUMBER(ENCOUNTERING_TASK));
    if (event->kind == HD_OTF2_TASK_CREATE) {
        const uint32_t line = NUMBER(LINE) <= INT32_MAX ? NUMBER(LINE) : 0;
        hd_otf2_add_explicit_task(runner, task, NUMBER(UNIQUE_ID),
                                  hd_otf2_site(converter, HD_FUNCTION_TASK, TEXT(LABEL) ?: "task",
                                               TEXT(FILE), line, NULL));
    } else if (event->kind == HD_OTF2_TASK_SWITCH && IS(EVENT_TYPE, "task_enter")) {
        if (!(task = hd_otf2_explicit_task(runner, NUMBER(ENCOUNTERING_TASK))))
            return;
        task->outer = runner->task && runner->task != task ? runner->task->id : 0;
        hd_otf2_switch(runner, task);
    } else if (event->kind == HD_OTF2_TASK_SWITCH && task) {
        const uint64_t next = task == runner->task ? task->outer
                              : runner->task       ? runner->task->id
                                                   : 0;
        hd_otf2_end_task(runner, task);
        hd_otf2_switch(runner, hd_map_get(&converter->tasks, next));
    } else if ((event->kind == HD_OTF2_ENTER || event->kind == HD_OTF2_LEAVE) &&
               NUMBER(SYNCS_DESCENDANTS) != HD_OTF2_NONE) {
        synchronise(runner, !IS(ENDPOINT, "enter"));
    } else if (event->subject != HD_OTF2_NO_REFERENCE && event->kind <= HD_OTF2_LEAVE) {
        hd_take_standard_event(runner, event);
    }
}
