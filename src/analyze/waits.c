#include "analyze/comm_waits.h"
#include "analyze/graph_view.h"
#include "analyze/views.h"
#include "analyze/wait_sums.h"
#include "base/clock.h"
#include "base/file.h"

/** A wait of threads, or one of ranks. */
struct row {
    uint32_t group;
    int64_t total;
    size_t order;
    const struct hd_wait_sum *of_threads;
    const struct hd_comm_wait *of_ranks;
};

static int compare_largest_first(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct row *one = a, *other = b;
    return one->group != other->group
               ? HD_COMPARE(groups[one->group].place, groups[other->group].place)
           : one->total != other->total ? HD_COMPARE(other->total, one->total)
                                        : HD_COMPARE(one->order, other->order);
}

static void add_wait_of_threads(struct hd_table *table, const struct hd_task_graph *graph,
                                const struct hd_wait_sum *sum)
{
    const struct hd_run *run = graph->run;
    const struct hd_task_site *site = &graph->sites.at[sum->site];
    HD_ADD_CELLS(
        table, hd_text_cell(hd_wait_kind(graph, sum->site)),
        hd_track_number_cell(run, sum->rank, HD_TRACK_RANK),
        hd_text_cell(hd_site_name(graph, sum->site)), hd_number_cell(sum->total),
        hd_number_cell(sum->count), hd_track_number_cell(run, sum->cause_rank, HD_TRACK_RANK),
        hd_track_number_cell(run, sum->culprit, HD_TRACK_THREAD), hd_string_cell(run, site->file),
        hd_id_cell(site->line), HD_NULL_CELL, HD_NULL_CELL, HD_NULL_CELL, HD_NULL_CELL);
}

/** For people: the call without its name, which has a column. */
static const char *place_of(struct hd_table *table, struct hd_run *run, uint32_t site)
{
    const struct hd_call_site found = hd_call_site_of(run, site);
    if (!found.file)
        return found.caller ? hd_run_text(run, found.caller) : NULL;
    return hd_table_format(table, "%s:%u", hd_base_name(hd_run_text(run, found.file)), found.line);
}

static void add_wait_of_ranks(struct hd_table *table, struct hd_run *run,
                              const struct hd_comm_wait *wait)
{
    const struct hd_call_site site = hd_call_site_of(run, wait->site);
    HD_ADD_CELLS(table, hd_text_cell(hd_wait_state_name(wait->state)), hd_rank_cell(wait->rank),
                 hd_string_cell(run, site.name), hd_number_cell(wait->total),
                 hd_number_cell(wait->count), hd_rank_cell(wait->cause_rank), HD_NULL_CELL,
                 hd_string_cell(run, site.file), hd_id_cell(site.line),
                 hd_text_cell(place_of(table, run, wait->site)), hd_string_cell(run, wait->path),
                 hd_string_cell(run, hd_call_site_text(run, "", wait->cause_site)),
                 hd_string_cell(run, hd_call_path_text(run, wait->cause_site)));
}

static void describe(struct hd_table *table, struct hd_task_graph *graph,
                     const struct hd_comm_graph *comm)
{
    graph->has_messages = hd_is_mpi_job(graph->run);
    if (graph->has_messages) {
        graph->covered.end =
            HD_MAX(HD_MIN(graph->covered.end, comm->known_until), graph->covered.start);
        graph->is_cut |= graph->covered.end < graph->run->duration;
        graph->has_gaps |= comm->has_gaps;
    }
    hd_describe_graph(graph, comm, table);
    if (comm->has_gaps && graph->has_messages)
        HD_ADD_REMARK(
            table, "Some ranks, or their later calls, are missing, and so are the waits for them.");
    table->total_name = "waiting";
    if (graph->work || comm->calls.count > 1)
        table->why_empty = "No thread is known to have waited.";
}

bool hd_view_waits(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                   struct hd_error *error)
{
    const struct hd_column columns[] = {
        {"kind", HD_COLUMN_TEXT, hd_is_mpi_job(run) ? 0 : HD_DATA_ONLY},
        {"rank", HD_COLUMN_ID, hd_rank_role(run)},
        {"name", HD_COLUMN_TEXT, 0},
        {"total", HD_COLUMN_TIME, HD_SHARE | HD_WEIGHT},
        {"count", HD_COLUMN_COUNT, 0},
        {"cause_rank", HD_COLUMN_ID, hd_rank_role(run)},
        {"cause_tid", HD_COLUMN_ID, 0},
        {"file", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"line", HD_COLUMN_ID, HD_DATA_ONLY},
        {"at", HD_COLUMN_TEXT, 0},
        {"path", HD_COLUMN_TEXT, HD_SECONDARY},
        {"cause", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"cause_path", HD_COLUMN_TEXT, HD_DATA_ONLY},
    };
    HD_AUTO_COMM_GRAPH struct hd_comm_graph comm = {0};
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph = {0};
    HD_AUTO(hd_filter_deinit) struct hd_filter filter = {.run = run, .query = query};
    HD_AUTO(hd_groups_deinit) struct hd_groups groups = {0};
    if (!hd_suits_graph(query, HD_NARROWS_BY_TRACK, "the waits view", error) ||
        !hd_comm_graph_init(&comm, run, query->range.end, UINT64_MAX, error) ||
        !hd_task_graph_init(&graph, run, query->range, NULL, error) ||
        !hd_groups_init(&groups, run, query))
        return hd_check_memory(error) && error->kind == HD_OK;
    describe(table, &graph, &comm);
    HD_EACH(wait, graph.waits)
        table->unfiltered_total = hd_add(table->unfiltered_total, wait->length);

    HD_AUTO_VECTOR hd_comm_waits of_ranks =
        hd_sum_comm_waits(&comm, graph.covered, &filter, &groups, &table->unfiltered_total);
    HD_AUTO_VECTOR hd_wait_sums of_threads = hd_sum_waits(&graph, &filter, &groups);
    HD_AUTO_VECTOR HD_VECTOR(struct row) rows = {0};
    HD_EACH(sum, of_threads)
        HD_PUSH(rows, (struct row){sum->group, sum->total, rows.count, sum, NULL});
    HD_EACH(wait, of_ranks)
        HD_PUSH(rows, (struct row){wait->group, wait->total, rows.count, NULL, wait});
    if (rows.count)
        qsort_r(rows.at, rows.count, sizeof *rows.at, compare_largest_first, groups.all.at);

    hd_groups_add_columns(&groups, table, columns, HD_COUNT(columns));
    struct hd_group_cells group = {0};
    HD_EACH(row, rows) {
        table->total = hd_add(table->total, row->total);
        hd_groups_begin_row(&groups, table, &group, row->group);
        if (row->of_ranks)
            add_wait_of_ranks(table, run, row->of_ranks);
        else
            add_wait_of_threads(table, &graph, row->of_threads);
    }
    return hd_check_memory(error);
}
