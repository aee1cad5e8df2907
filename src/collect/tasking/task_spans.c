// Keeps a thread's spans in step with its task, so that regions and samples belong to that.
//
// A task hangs under the regions in which the first of its ancestors was created, and not under its
// parent: recursion would make a path for every task. A member of a team has no span of its own,
// but a worker takes on the regions in which the team began.
#include "collect/calls.h"
#include "collect/tasking/tasking.h"
#include "stacks/regions.h"

static struct hd_span_key key_of(uint32_t location)
{
    return (struct hd_span_key){location, HD_TASK_KEY};
}

static uint32_t place_within(struct hd_tasking *tasking, uint32_t parent, struct hd_span_key key,
                             uint32_t location)
{
    const uint32_t place =
        hd_dict_put(&tasking->places.dict, &(struct hd_span_place){key, parent, 0});
    tasking->places.at[place].location = location;
    return place;
}

uint32_t hd_task_place(struct hd_tasking *tasking, uint32_t base, uint32_t site)
{
    return place_within(tasking, base, key_of(site), site);
}

static uint32_t remember(hd_id_vector *cache, uint32_t at, uint32_t value)
{
    while (cache->count <= at)
        if (!HD_PUSH(*cache, 0))
            return value;
    return cache->at[at] = value;
}

/** Traced calls are left out. `cache` may be NULL. The recursion is as deep as regions may nest. */
static uint32_t place_of_node(struct hd_tasking *tasking, const struct hd_lane *lane,
                              hd_id_vector *cache, uint32_t node)
{
    const struct hd_span_node *nodes = lane->pen.nodes;
    while (node && !hd_key_is_region(&nodes[node].key))
        node = nodes[node].parent;
    if (!node || (cache && node < cache->count && cache->at[node]))
        return node ? cache->at[node] : 0;
    const uint32_t place =
        place_within(tasking, place_of_node(tasking, lane, cache, nodes[node].parent),
                     nodes[node].key, nodes[node].location);
    return cache ? remember(cache, node, place) : place;
}

static struct hd_lane *lane_in_use(const struct hd_runner *runner)
{
    return hd_spans_of(runner->thread, runner->thread->fiber)->lane;
}

uint32_t hd_current_place(struct hd_runner *runner)
{
    const struct hd_lane *lane = lane_in_use(runner);
    return lane ? place_of_node(runner->collector->tasking, lane,
                                runner->thread->fiber ? NULL : &runner->place_by_node,
                                hd_lane_node(lane))
                : 0;
}

static uint32_t node_of_place(struct hd_runner *runner, uint32_t id)
{
    hd_id_vector *cache = &runner->node_by_place;
    if (!id || (id < cache->count && cache->at[id]))
        return id ? cache->at[id] : 0;
    const struct hd_span_place place = runner->collector->tasking->places.at[id];
    return remember(cache, id,
                    hd_lane_child(runner->thread->spans.lane, node_of_place(runner, place.parent),
                                  place.key, place.location));
}

/** Opens, uncounted, the spans of a place that lie within `outer`. */
static void resume_spans(struct hd_tasking *tasking, struct hd_lane *lane, int64_t time,
                         uint32_t id, uint32_t outer)
{
    if (!id || id == outer)
        return;
    const struct hd_span_place place = tasking->places.at[id];
    resume_spans(tasking, lane, time, place.parent, outer);
    hd_lane_resume(lane, time, place.key, place.location);
}

/** The place around the innermost task of a place. */
static uint32_t around_task(const struct hd_tasking *tasking, uint32_t place, uint32_t site)
{
    while (place && !hd_span_key_equal(tasking->places.at[place].key, key_of(site)))
        place = tasking->places.at[place].parent;
    return tasking->places.at[place].parent;
}

static void enter_member(struct hd_runner *runner, int64_t time, struct hd_live_task *task)
{
    struct hd_thread *thread = runner->thread;
    // The thread that began the team is in its regions already. A worker may have left one open.
    if (runner->top || !task->base || thread->fiber || hd_current_place(runner))
        return;
    struct hd_spans *spans = hd_switch_to(runner->collector, thread, time, NULL);
    if (!spans || hd_lane_depth(spans->lane))
        return;
    hd_lane_go_to(spans->lane, time, node_of_place(runner, task->base));
    task->entrance = HD_BY_JUMP;
}

/** Regions of the worker's own stay open, for the next team to end. */
static void leave_member(struct hd_runner *runner, int64_t time, struct hd_live_task *task)
{
    struct hd_spans *spans = &runner->thread->spans;
    if (spans->calls.count || spans->lane->returns.count) { // The thread is ending.
        hd_spans_abandon(spans, time);
        return;
    }
    struct hd_tasking *tasking = runner->collector->tasking;
    const uint32_t place =
        place_of_node(tasking, spans->lane, &runner->place_by_node, hd_lane_node(spans->lane));
    hd_lane_go_to(spans->lane, time, 0);
    resume_spans(tasking, spans->lane, time, place, task->base);
}

static void swap_returns(struct hd_lane *lane, struct hd_task_rest *rest)
{
    const hd_id_vector returns = lane->returns;
    lane->returns = rest->returns;
    rest->returns = returns;
}

void hd_enter_task_spans(struct hd_runner *runner, int64_t time, struct hd_live_task *task)
{
    struct hd_collector *collector = runner->collector;
    struct hd_thread *thread = runner->thread;
    if (task->role == HD_MEMBER_TASK)
        enter_member(runner, time, task);
    if (task->role != HD_PROGRAM_TASK)
        return;
    struct hd_lane *lane = lane_in_use(runner);
    if (!lane && (!hd_switch_to(collector, thread, time, NULL) || !(lane = thread->spans.lane)))
        return;
    if (collector->calls || thread->fiber) {
        task->entrance = HD_BY_NESTING;
        if (task->has_started)
            resume_spans(collector->tasking, lane, time, task->place,
                         around_task(collector->tasking, task->place, task->site));
        else
            hd_lane_enter(lane, time, key_of(task->site), task->site);
        return;
    }
    if (lane->returns.count && !hd_rest_of(task))
        return;
    if (lane->returns.count)
        swap_returns(lane, task->rest);
    task->entrance = HD_BY_JUMP;
    task->node_to_return_to = hd_lane_node(lane);
    (task->has_started ? hd_lane_go_to : hd_lane_visit)(lane, time,
                                                        node_of_place(runner, task->place));
}

static void leave_nested(struct hd_runner *runner, int64_t time, struct hd_live_task *task)
{
    struct hd_lane *lane = lane_in_use(runner);
    struct hd_open_span span = lane ? hd_lane_innermost(lane) : (struct hd_open_span){0};
    size_t regions = 1;
    for (; span.node && !hd_span_key_equal(span.node->key, key_of(task->site));
         span = hd_lane_outward(lane, span))
        regions += hd_key_is_region(&span.node->key);
    if (!span.node)
        return;
    task->place = hd_current_place(runner);
    while (regions--)
        hd_lane_leave_innermost(lane, time, true);
}

static void leave_by_jump(struct hd_runner *runner, int64_t time, struct hd_live_task *task,
                          bool ends)
{
    struct hd_lane *lane = runner->thread->spans.lane;
    if (!ends)
        task->place = place_of_node(runner->collector->tasking, lane, &runner->place_by_node,
                                    hd_lane_node(lane));
    else if (lane->pen.current->key.high != HD_TASK_KEY)
        hd_report_open_regions(lane, time, node_of_place(runner, task->base));
    while (lane->returns.count)
        hd_lane_leave(lane, time);
    if (hd_span_key_equal(lane->pen.current->key, key_of(task->site))) // The next may be its like.
        hd_lane_leave(lane, time);
    hd_lane_go_to(lane, time, task->node_to_return_to);
    if (task->rest && task->rest->returns.count)
        swap_returns(lane, task->rest);
}

void hd_leave_task_spans(struct hd_runner *runner, int64_t time, struct hd_live_task *task,
                         bool ends)
{
    if (task->is_within_task) { // A worker does not tell when its last wait ends.
        task->wait = 0;
        hd_match_wait_span(task, time);
    }
    if (task->entrance == HD_BY_NESTING)
        leave_nested(runner, time, task);
    else if (task->entrance == HD_BY_JUMP && task->role == HD_MEMBER_TASK)
        leave_member(runner, time, task);
    else if (task->entrance == HD_BY_JUMP)
        leave_by_jump(runner, time, task, ends);
    task->entrance = HD_IN_NO_SPANS;
}

static void enter_wait_span(struct hd_runner *runner, int64_t time, enum hd_construct construct)
{
    struct hd_lane *lane = lane_in_use(runner);
    uint32_t *location = &runner->collector->tasking->wait_frames[construct];
    if (!*location) {
        HD_AUTO_FREE char *name = hd_format("[%s]", hd_construct_name(construct));
        *location = hd_named_site(runner, HD_FUNCTION_WAIT, name);
    }
    if (lane)
        hd_lane_enter(lane, time, (struct hd_span_key){*location | HD_WAIT_KEY_BIT, HD_TASK_KEY},
                      *location);
}

static void leave_wait_span(struct hd_runner *runner, int64_t time)
{
    struct hd_lane *lane = lane_in_use(runner);
    if (!lane)
        return;
    const struct hd_span_node *node = lane->pen.current;
    while (node != lane->pen.nodes && !hd_key_is_region(&node->key))
        node = &lane->pen.nodes[node->parent];
    if (node->key.high != HD_TASK_KEY || !(node->key.low & HD_WAIT_KEY_BIT))
        return;
    if (node == lane->pen.current)
        hd_lane_leave(lane, time);
    else
        hd_lane_leave_innermost(lane, time, true);
}

void hd_match_wait_span(struct hd_live_task *task, int64_t time)
{
    const bool has_spans = task->role == HD_PROGRAM_TASK ? task->entrance : task->is_within_task;
    if (!has_spans || !task->runner || task->runner->top != task ||
        task->has_wait_span == (task->wait != 0))
        return;
    task->has_wait_span = task->wait != 0;
    if (task->wait)
        enter_wait_span(task->runner, time, task->wait_construct);
    else
        leave_wait_span(task->runner, time);
}
