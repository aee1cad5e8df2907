// graph_view.h: what the views and pictures of a task graph share.
#pragma once
#include "analyze/query.h"
#include "analyze/table.h"
#include "store/task_graph.h"

enum hd_graph_filters {
    HD_NARROWS_BY_TIME,
    HD_NARROWS_BY_TRACK, // And by time. It can also be split by rank, process and thread.
};

/** Refuses what the query asks beyond `filters`. The graph needs deinit even if it fails. */
bool hd_open_graph(struct hd_task_graph *graph, struct hd_run *run, const struct hd_query *query,
                   enum hd_graph_filters filters, const char *what, struct hd_error *error);
/** Gives a table its metric and range, and remarks on what the graph may lack. */
void hd_describe_graph(const struct hd_task_graph *graph, struct hd_table *table);
/** A sentence or two. */
const char *hd_why_no_tasks(const struct hd_run *run, struct hd_table *table);

static inline struct hd_cell hd_file_cell(const struct hd_run *run, const struct hd_task_site *site)
{
    return hd_text_cell(site->file ? hd_run_text(run, site->file) : NULL);
}
static inline struct hd_cell hd_line_cell(const struct hd_task_site *site)
{
    return site->line ? hd_number_cell(site->line) : HD_NULL_CELL;
}
/** People need a column of ranks only where there are several. */
static inline unsigned hd_rank_role(const struct hd_run *run)
{
    return hd_run_measure(run).ranks > 1 ? 0 : HD_DATA_ONLY;
}
