#include "analyze/activity_list.h"

#include "analyze/graph_view.h"
#include "base/clock.h"
#include "base/units.h"
#include "store/source.h"
#include "store/walk.h"

#include <stdio.h>

struct hd_range hd_shown_range(const struct hd_run *run, const struct hd_query *query)
{
    return (struct hd_range){HD_MIN(query->range.start, run->duration),
                             HD_MIN(query->range.end, run->duration)};
}

unsigned hd_timed_kinds(const struct hd_query *query)
{
    const unsigned programs = HD_KIND(TASK) | HD_KIND(KERNEL) | HD_KIND(REGION) | HD_KIND(CALL),
                   runtimes = HD_KIND(RUNTIME_TASK) | HD_KIND(HANDLER) | HD_KIND(MAPPER_CALL) |
                              HD_KIND(RUNTIME_CALL);
    return programs | (query->shows_runtime ? runtimes : 0);
}

void hd_describe_timed_kinds(struct hd_table *table)
{
    table->metric = HD_TIME_METRIC;
    table->unit = "ns";
    table->total_name = "from starts to stops";
    table->why_empty = "There are no tasks, regions or calls in the timeline here.";
}

static bool keeps_name(struct hd_activity_list *list, uint32_t string)
{
    enum { UNKNOWN, KEPT, DROPPED };
    const struct hd_query *query = list->filter.query;
    while (list->names.count <= string)
        if (!HD_PUSH(list->names, UNKNOWN))
            return false;
    const char *name = hd_run_text(list->run, string);
    if (list->names.at[string] == UNKNOWN)
        list->names.at[string] =
            !hd_pattern_matches(&query->ignore, name) && !hd_pattern_matches(&query->hide, name) &&
                    (!query->focus.set || hd_pattern_matches(&query->focus, name))
                ? KEPT
                : DROPPED;
    return list->names.at[string] == KEPT;
}

static void offer(struct hd_activity_list *list, const struct hd_activity *activity, uint32_t span)
{
    const struct hd_query *query = list->filter.query;
    const struct hd_context context = {
        .track = activity->track, .span = span, .labels = activity->labels};
    const bool is_in_range =
        hd_range_holds(query->range, activity->start) ||
        (list->takes_overlap && hd_overlap(query->range, activity->start, activity->stop));
    if (list->kinds >> activity->kind & 1 && is_in_range && keeps_name(list, activity->name) &&
        hd_filter_keeps_context(&list->filter, &context))
        list->take(list->state, hd_group_of(&list->groups, &context), activity);
}

static void offer_stored(void *list, const struct hd_activity *activity)
{
    offer(list, activity, 0);
}

static bool stores_them(const struct hd_run *run, uint32_t track)
{
    return run->sources.at[run->tracks.at[track].source]->has_activities;
}

static void offer_task(struct hd_activity_list *list, const struct hd_task_graph *graph,
                       const struct hd_task *task)
{
    struct hd_activity activity = {HD_ACTIVITY_TASK, .name = graph->sites.at[task->site].name,
                                   HD_BARE_ACTIVITY};
    int64_t running = 0;
    for (uint32_t id = task->last; (id = hd_last_real_piece(graph, id));
         id = graph->pieces.at[id].previous) {
        const struct hd_piece *piece = &graph->pieces.at[id];
        activity.track = piece->track;
        activity.start = piece->start;
        activity.stop = HD_MAX(activity.stop, hd_piece_end(piece));
        running = hd_add(running, piece->length);
    }
    activity.waited = HD_MAX(activity.stop - activity.start - running, 0);
    activity.created = activity.ready = HD_MIN(task->created, activity.start);
    HD_EACH_EDGE(edge, graph, task->first)
        if (edge->kind == HD_EDGE_DEPENDS)
            activity.ready =
                HD_MAX(activity.ready,
                       HD_MIN(hd_piece_end(&graph->pieces.at[edge->source]), activity.start));
    if (activity.track && !stores_them(list->run, activity.track))
        offer(list, &activity, 0);
}

static bool offer_tasks(struct hd_activity_list *list, struct hd_table *table,
                        struct hd_error *error)
{
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    // One that starts in the range may have been created long before.
    if (!hd_task_graph_init(&graph, list->run, HD_WHOLE_RUN, NULL, error))
        return false;
    HD_EACH(task, graph.tasks)
        if (task->number && task->has_ended && !task->began_earlier)
            offer_task(list, &graph, task);
    table->covered.end = HD_MIN(table->covered.end, graph.covered.end);
    return true;
}

struct open_span {
    struct hd_activity activity;
    uint32_t path; // 0 if it is not to be offered.
};

struct span_walk {
    struct hd_activity_list *list;
    HD_VECTOR(struct open_span) *open; // By track.
};

static void begin_span(void *state, int64_t time, const struct hd_context *context,
                       enum hd_span_start start)
{
    const struct span_walk *walk = state;
    const struct hd_run *run = walk->list->run;
    const struct hd_function *function = hd_leaf_function(run, context->span);
    const bool is_call = function->kind == HD_FUNCTION_CODE || function->kind == HD_FUNCTION_MPI,
               counts = start == HD_SPAN_BEGINS &&
                        (is_call || function->kind == HD_FUNCTION_REGION) &&
                        !stores_them(run, context->track);
    // A fiber's spans stay open while it is suspended.
    const struct hd_activity activity = {
        is_call ? HD_ACTIVITY_CALL : HD_ACTIVITY_REGION,
        context->track,
        context->labels,
        function->name,
        .start = time,
        .waited = run->tracks.at[context->track].kind == HD_TRACK_FIBER ? -1 : 0,
        HD_BARE_ACTIVITY};
    HD_PUSH(walk->open[context->track], (struct open_span){activity, counts ? context->span : 0});
}

static void end_span(void *state, int64_t time, uint32_t track)
{
    const struct span_walk *walk = state;
    if (!walk->open[track].count)
        return;
    struct open_span *span = &walk->open[track].at[--walk->open[track].count];
    span->activity.stop = time;
    if (walk->open[track].count)
        span[-1].activity.in_calls += time - span->activity.start;
    if (span->path)
        offer(walk->list, &span->activity, span->path);
}

static void offer_spans(struct hd_activity_list *list)
{
    struct span_walk walk = {list, hd_allocate(list->run->tracks.count, sizeof *walk.open)};
    if (!walk.open)
        return;
    hd_run_walk(list->run, &(struct hd_walk){{list->filter.query->range.start, INT64_MAX},
                                             &walk,
                                             begin_span,
                                             .end = end_span});
    for (size_t track = 0; track < list->run->tracks.count; track++)
        free(walk.open[track].at);
    free(walk.open);
}

/** A message is on its way from when both sides have been posted. */
static bool offer_messages(struct hd_activity_list *list, struct hd_table *table,
                           struct hd_error *error)
{
    HD_AUTO_COMM_GRAPH struct hd_comm_graph graph;
    if (!hd_comm_graph_init(&graph, list->run, INT64_MAX, UINT64_MAX, error))
        return false;
    HD_EACH(message, graph.messages) {
        if (!hd_is_seen(&graph, message->send.posted) || !hd_is_seen(&graph, message->receive.done))
            continue;
        const struct hd_comm_call *sent = &graph.calls.at[message->send.posted],
                                  *done = &graph.calls.at[message->receive.done];
        char name[48];
        snprintf(name, sizeof name, "rank %d to rank %d", message->source, message->target);
        struct hd_activity activity = {
            HD_ACTIVITY_MESSAGE, sent->track,
            .name = hd_intern(&list->run->strings, hd_bytes_of(name)),
            .start = HD_MAX(sent->begin, graph.calls.at[message->receive.posted].begin),
            HD_BARE_ACTIVITY};
        activity.stop = HD_MAX(done->end, activity.start);
        activity.bytes = (int64_t)message->bytes;
        offer(list, &activity, 0);
    }
    table->covered.end = HD_MIN(table->covered.end, graph.known_until);
    return true;
}

bool hd_list_activities(struct hd_activity_list *list, const struct hd_query *query,
                        struct hd_table *table, struct hd_error *error)
{
    struct hd_run *run = list->run;
    list->filter = (struct hd_filter){.run = run, .query = query};
    if (query->metric && strcmp(query->metric, HD_TIME_METRIC) != 0)
        return hd_fail(error, HD_WRONG_CALL, "this view knows only the metric " HD_TIME_METRIC);
    if (!hd_groups_init(&list->groups, run, query))
        return hd_check_memory(error);
    hd_run_align_clocks(run);
    const struct hd_range range = table->covered = hd_shown_range(run, query);
    bool has_others = false, has_steps = false;
    int64_t cut_at = INT64_MAX;
    HD_EACH(source, run->sources) {
        has_others |= !(*source)->has_activities;
        has_steps |= (*source)->task_bytes > 0;
        if ((*source)->timeline_limit < (*source)->duration)
            cut_at = HD_MIN(cut_at, hd_run_time(run, *source, (*source)->timeline_limit));
    }
    if (cut_at && cut_at < range.end)
        HD_ADD_REMARK(table,
                      "The timeline is whole only up to %s. What came later is not counted here, "
                      "and what was open then is cut short.",
                      hd_time_text(cut_at).text);
    hd_read_activities(run, offer_stored, list);
    if (has_others && list->kinds & (HD_KIND(REGION) | HD_KIND(CALL)))
        offer_spans(list);
    if ((has_steps && list->kinds & HD_KIND(TASK) && !offer_tasks(list, table, error)) ||
        (hd_has_comm_steps(run) && list->kinds & HD_KIND(MESSAGE) &&
         !offer_messages(list, table, error)))
        return false;
    table->covered.end = HD_MAX(table->covered.end, range.start);
    table->has_range = hd_query_has_range(query) || table->covered.end < range.end;
    return hd_check_memory(error);
}

void hd_activity_list_deinit(struct hd_activity_list *list)
{
    hd_filter_deinit(&list->filter);
    hd_groups_deinit(&list->groups);
    free(list->names.at);
}
