#include "analyze/graph_view.h"
#include "analyze/views.h"
#include "analyze/wait_sums.h"
#include "base/clock.h"

bool hd_view_waits(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                   struct hd_error *error)
{
    const struct hd_column columns[] = {
        {"kind", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"rank", HD_COLUMN_ID, hd_rank_role(run)},
        {"name", HD_COLUMN_TEXT, 0},
        {"total", HD_COLUMN_TIME, HD_SHARE | HD_WEIGHT},
        {"count", HD_COLUMN_COUNT, 0},
        {"cause_rank", HD_COLUMN_ID, hd_rank_role(run)},
        {"cause_tid", HD_COLUMN_ID, 0},
        {"file", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"line", HD_COLUMN_ID, HD_DATA_ONLY},
    };
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    HD_AUTO(hd_filter_deinit) struct hd_filter filter = {.run = run, .query = query};
    HD_AUTO(hd_groups_deinit) struct hd_groups groups = {0};
    if (!hd_open_graph(&graph, run, query, HD_NARROWS_BY_TRACK, "the waits view", error))
        return false;
    if (!hd_groups_init(&groups, run, query))
        return hd_check_memory(error);
    hd_describe_graph(&graph, table);
    table->total_name = "waiting";
    if (graph.work)
        table->why_empty = "No thread is known to have waited.";
    HD_EACH(wait, graph.waits)
        table->unfiltered_total = hd_add(table->unfiltered_total, wait->length);

    hd_groups_add_columns(&groups, table, columns, HD_COUNT(columns));
    HD_AUTO_VECTOR hd_wait_sums sums = hd_sum_waits(&graph, &filter, &groups);
    struct hd_group_cells group = {0};
    HD_EACH(sum, sums) {
        const struct hd_task_site *site = &graph.sites.at[sum->site];
        table->total = hd_add(table->total, sum->total);
        hd_groups_begin_row(&groups, table, &group, sum->group);
        HD_ADD_CELLS(table, hd_text_cell(hd_wait_kind(&graph, sum->site)),
                     hd_track_number_cell(run, sum->rank, HD_TRACK_RANK),
                     hd_text_cell(hd_site_name(&graph, sum->site)), hd_number_cell(sum->total),
                     hd_number_cell(sum->count),
                     hd_track_number_cell(run, sum->cause_rank, HD_TRACK_RANK),
                     hd_track_number_cell(run, sum->culprit, HD_TRACK_THREAD),
                     hd_string_cell(run, site->file), hd_id_cell(site->line));
    }
    return hd_check_memory(error);
}
