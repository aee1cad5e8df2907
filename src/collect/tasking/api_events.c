// What the task functions of heddle.h mean, whatever the program gets wrong.
#include "collect/tasking/tasking.h"
#include "stacks/regions.h"

/** Labels with a number in them would make a site for each task. */
enum { MOST_SITES = 10000 };

static uint32_t site_for(struct hd_runner *runner, struct hd_bytes label, struct hd_bytes file,
                         uint32_t line)
{
    struct hd_builder *builder = runner->collector->builder;
    struct hd_tasking *tasking = runner->collector->tasking;
    struct hd_api_site key = {hd_builder_find_string(builder, label),
                              hd_builder_string(builder, file), line, 0};
    if (tasking->api_sites.count > MOST_SITES && !hd_dict_find(&tasking->api_sites.dict, &key)) {
        hd_builder_problem(builder, "labels_folded", HD_NOTE, runner->collector->now, 1,
                           "tasks have more than %d labels; later ones are shown as " HD_OTHER_NAME,
                           MOST_SITES);
        label = hd_bytes_of(HD_OTHER_NAME);
    }
    key.label = hd_builder_string(builder, label);
    struct hd_api_site *site = hd_dict_entry(&tasking->api_sites.dict, &key);
    if (!site->location) {
        const struct hd_function function = {
            .name = key.label, .file = key.file, .kind = HD_FUNCTION_TASK};
        site->location = hd_builder_add_site(builder, 0, line, function);
        hd_builder_name_location(builder, site->location,
                                 &(struct hd_frame){hd_builder_function(builder, function), line},
                                 1);
    }
    return site->location;
}

void hd_create_api_task(struct hd_runner *runner, int64_t time, const struct hd_event *event)
{
    struct hd_task_made made;
    memcpy(&made, event->data, sizeof made);
    const uint32_t split = HD_MAX(event->split, sizeof made);
    const uint32_t site =
        site_for(runner, (struct hd_bytes){event->data + sizeof made, split - sizeof made},
                 (struct hd_bytes){event->data + split, event->size - split}, made.line);
    const uint64_t parent_id = hd_word_id(made.parent);
    const struct hd_live_task *parent =
        parent_id ? hd_find_task(runner, parent_id) : hd_running_task(runner, time);
    struct hd_live_task *task = hd_add_task(runner, hd_word_id(made.id), HD_PROGRAM_TASK, site);
    if (!task)
        return;
    parent = parent && parent->role == HD_PROGRAM_TASK ? parent : runner->top;
    task->base =
        parent && parent->role == HD_PROGRAM_TASK ? parent->base : hd_current_place(runner);
    task->place = hd_task_place(runner->collector->tasking, task->base, site);
    task->flags = HD_CREATED_UNTIED;
    hd_log_step(runner, (struct hd_task_step){.kind = HD_TASK_CREATE_UNDER,
                                              .time = time,
                                              .task = task->id,
                                              .other = parent_id || !runner->top ? parent_id
                                                                                 : runner->top->id,
                                              .site = site});
}

/** Tasks need not stop in the order in which they started: those above it go on. */
static void take_off_thread(struct hd_live_task *task, int64_t time, bool ends)
{
    struct hd_runner *runner = task->runner;
    if (!runner)
        return;
    HD_AUTO_VECTOR HD_VECTOR(struct hd_live_task *) above = {0};
    for (struct hd_live_task *other = runner->top; other != task; other = other->below)
        HD_PUSH(above, other);
    hd_lower_task(task, time, ends);
    while (above.count)
        hd_raise_task(runner, time, above.at[--above.count]);
    hd_show_runner(runner, time);
}

static void on_start(const struct hd_task_event *event, struct hd_live_task *task)
{
    if (task != event->runner->top)
        take_off_thread(task, event->time, false);
    hd_raise_task(event->runner, event->time, task);
    hd_match_wait_span(task, event->time);
    hd_show_runner(event->runner, event->time);
}

static void on_stop(const struct hd_task_event *event, struct hd_live_task *task)
{
    const bool ends = event->detail == HD_SWITCH_ENDS;
    if (ends && !task->has_started) // It counts all the same.
        on_start(event, task);
    struct hd_runner *runner = task->runner;
    take_off_thread(task, event->time, ends);
    if (runner && runner->top)
        hd_match_wait_span(runner->top, event->time);
    if (ends)
        hd_end_task(event->runner, event->time, task);
}

static void on_wait(const struct hd_task_event *event, struct hd_live_task *task)
{
    const enum hd_construct construct =
        event->detail == HD_CONSTRUCT_TASKWAIT ? HD_CONSTRUCT_TASKWAIT : HD_CONSTRUCT_DESCENDANTS;
    hd_begin_wait(task, event->time, construct,
                  hd_directive_for(event->runner, 0, construct)->site);
}

static void on_wake(const struct hd_task_event *event, struct hd_live_task *task)
{
    if (!task->wait)
        return;
    hd_log_relation(task->runner ? task->runner : event->runner, event->time,
                    task->wait_construct == HD_CONSTRUCT_TASKWAIT ? HD_TASK_JOIN_CHILDREN
                                                                  : HD_TASK_JOIN_ALL,
                    task->id, 0);
    hd_end_wait(task, event->time);
}

void hd_take_api_words(enum hd_event_kind kind, const struct hd_task_event *event)
{
    struct hd_runner *runner = event->runner;
    if (kind == HD_EVENT_API_DEPEND) { // Either may have ended, so only a reader can judge it.
        const uint64_t id = event->id || !runner->top ? event->id : runner->top->id;
        hd_log_relation(runner, event->time, HD_TASK_DEPEND, id, hd_word_id(event->word));
        return;
    }
    const bool waits = kind == HD_EVENT_API_WAIT || kind == HD_EVENT_API_WAKE;
    struct hd_live_task *task = event->id ? hd_find_task(runner, event->id)
                                : waits   ? hd_running_task(runner, event->time)
                                          : runner->top;
    if (!task || (!waits && task->role != HD_PROGRAM_TASK))
        hd_builder_problem(runner->collector->builder, "unknown_task", HD_NOTE, event->time, 1,
                           "a task was %s that had ended, or was never created in that process",
                           waits                        ? "made to wait"
                           : kind == HD_EVENT_API_START ? "started"
                                                        : "stopped");
    else if (kind == HD_EVENT_API_START)
        on_start(event, task);
    else if (kind == HD_EVENT_API_STOP)
        on_stop(event, task);
    else if (kind == HD_EVENT_API_WAIT)
        on_wait(event, task);
    else
        on_wake(event, task);
}

void hd_end_phase(struct hd_runner *runner, int64_t time)
{
    struct hd_lane *lane = runner->has_phase ? runner->thread->spans.lane : NULL;
    if (lane)
        hd_region_end(&runner->thread->spans, time, hd_builder_bytes(lane->builder, runner->phase));
    runner->has_phase = false;
}

void hd_switch_phase(struct hd_runner *runner, int64_t time, const struct hd_bytes *name)
{
    struct hd_builder *builder = runner->collector->builder;
    struct hd_live_task *task = hd_running_task(runner, time);
    struct hd_spans *spans = hd_switch_to(runner->collector, runner->thread, time, NULL);
    if (!task || !spans)
        return;
    hd_show_runner(runner, time);
    hd_log_relation(runner, time, HD_TASK_JOIN_ALL, task->id, 0);
    hd_end_phase(runner, time);
    if (name) {
        runner->phase = hd_builder_string(builder, *name);
        runner->has_phase = true;
        hd_region_begin(spans, time, hd_builder_bytes(builder, runner->phase));
    }
}
