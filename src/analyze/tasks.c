#include "analyze/activity_list.h"
#include "analyze/graph_view.h"
#include "analyze/task_sums.h"
#include "analyze/views.h"

static void take_activity(void *state, uint32_t group, const struct hd_activity *activity)
{
    (void)group;
    struct hd_task_sums *sums = state;
    hd_add_to_task_sum(
        sums,
        hd_group_of(&sums->selection.groups,
                    &(struct hd_context){.track = activity->track, .labels = activity->labels}),
        (struct hd_task_site){.name = activity->name, .kind = HD_FUNCTION_CONSTRUCT},
        (struct hd_amount){activity->stop - activity->start - activity->waited, 1});
}

static bool add_runtime_activities(struct hd_task_sums *sums, const struct hd_query *query,
                                   struct hd_error *error)
{
    HD_AUTO_ACTIVITY_LIST struct hd_activity_list list = {
        sums->selection.run, .kinds = HD_KIND(RUNTIME_TASK) | HD_KIND(HANDLER),
        .take = take_activity, .state = sums};
    return hd_list_activities(&list, query, &(struct hd_table){0}, error);
}

/** They have no spans, so only the graph knows them. */
static bool add_runtime_tasks(struct hd_task_sums *sums, const struct hd_query *query,
                              struct hd_error *error)
{
    struct hd_selection *selection = &sums->selection;
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    if (!hd_open_graph(&graph, selection->run, query, HD_NARROWS_BY_TRACK, "--runtime", error))
        return false;
    HD_AUTO_FREE bool *is_counted = hd_allocate(graph.tasks.count, sizeof *is_counted);
    HD_EACH(piece, graph.pieces) {
        const struct hd_task *task = &graph.tasks.at[piece->task];
        if (!is_counted || !piece->site || task->number ||
            !hd_filter_keeps_track(&selection->filter, piece->track))
            continue;
        hd_add_to_task_sum(
            sums, hd_group_of(&selection->groups, &(struct hd_context){.track = piece->track}),
            graph.sites.at[task->site],
            (struct hd_amount){piece->length, !is_counted[piece->task] && !task->began_earlier});
        is_counted[piece->task] = true;
    }
    return true;
}

static int compare_largest_first(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct hd_task_sum *one = a, *other = b;
    return one->group != other->group
               ? HD_COMPARE(groups[one->group].place, groups[other->group].place)
           : one->amount.value != other->amount.value
               ? HD_COMPARE(other->amount.value, one->amount.value)
               : HD_COMPARE(one->site.name, other->site.name);
}

bool hd_view_tasks(struct hd_run *run, const struct hd_query *asked, struct hd_table *table,
                   struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"name", HD_COLUMN_TEXT, 0},
        {"file", HD_COLUMN_TEXT, HD_SECONDARY},
        {"line", HD_COLUMN_ID, 0},
        {"count", HD_COLUMN_COUNT, 0},
        {"total", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT},
        {"mean", HD_COLUMN_AMOUNT, 0},
        {"runtime", HD_COLUMN_FLAG, 0},
    };
    struct hd_query query = *asked;
    query.metric = query.metric ? query.metric : HD_TIME_METRIC;
    HD_AUTO_TASK_SUMS struct hd_task_sums sums;
    if (!hd_task_sums_init(&sums, run, &query, error) ||
        (query.shows_runtime &&
         !(hd_has_activities(run) ? add_runtime_activities : add_runtime_tasks)(&sums, &query,
                                                                                error)))
        return false;
    struct hd_selection *selection = &sums.selection;
    hd_selection_describe(selection, table);
    table->unfiltered_total = table->total;
    table->total_name = hd_table_format(table, "%s in tasks", table->metric);
    if (!hd_query_has_filters(&query))
        table->why_empty = hd_why_no_tasks(run, table);
    hd_groups_rank(&selection->groups);
    hd_groups_add_columns(&selection->groups, table, columns, HD_COUNT(columns));
    qsort_r(sums.all.at + 1, sums.all.count - 1, sizeof *sums.all.at, compare_largest_first,
            selection->groups.all.at);
    const bool has_counts = selection->has_counts || query.shows_runtime;
    struct hd_group_cells group = {0};
    for (size_t id = 1; id < sums.all.count; id++) {
        const struct hd_task_sum *sum = &sums.all.at[id];
        const struct hd_amount amount = sum->amount;
        hd_groups_begin_row(&selection->groups, table, &group, sum->group);
        HD_ADD_CELLS(table, hd_text_cell(hd_run_text(run, sum->site.name)),
                     hd_string_cell(run, sum->site.file), hd_id_cell(sum->site.line),
                     has_counts ? hd_number_cell(amount.count) : HD_NULL_CELL,
                     hd_number_cell(amount.value),
                     has_counts && amount.count > 0 ? hd_number_cell(amount.value / amount.count)
                                                    : HD_NULL_CELL,
                     hd_number_cell(sum->site.kind != HD_FUNCTION_TASK));
    }
    return hd_check_memory(error);
}
