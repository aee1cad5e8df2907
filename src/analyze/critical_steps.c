// The whole critical path, step by step.
#include "analyze/chains.h"
#include "analyze/graph_view.h"
#include "analyze/views.h"

bool hd_view_critical_steps(struct hd_run *run, const struct hd_query *query,
                            struct hd_table *table, struct hd_error *error)
{
    const struct hd_column columns[] = {{"name", HD_COLUMN_TEXT, 0},
                                        {"start", HD_COLUMN_TIME, 0},
                                        {"total", HD_COLUMN_TIME, 0},
                                        {"rank", HD_COLUMN_ID, hd_rank_role(run)},
                                        {"task", HD_COLUMN_ID, 0},
                                        {"track", HD_COLUMN_TEXT, HD_SECONDARY},
                                        {"track_id", HD_COLUMN_ID, HD_DATA_ONLY}};
    if (!hd_suits_graph(query, HD_NARROWS_BY_TIME, "the critical path", error))
        return false;
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    HD_AUTO_COMM_GRAPH struct hd_comm_graph comm;
    HD_AUTO_CHAINS struct hd_chains chains = {0};
    if (!hd_load_whole_graph(&graph, &comm, run, query->range, UINT64_MAX, error) ||
        !hd_chains_init(&chains, &graph, error))
        return false;
    table->total = table->unfiltered_total = chains.span;
    hd_describe_graph(&graph, &comm, table);
    table->total_name = "span";
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, chains.span);
    for (size_t place = 0; place < chains.path.count;) {
        const struct hd_piece step = hd_next_step(&chains, &place);
        if (step.length)
            HD_ADD_CELLS(
                table, hd_text_cell(hd_site_name(&graph, step.site)), hd_number_cell(step.start),
                hd_number_cell(step.length), hd_track_number_cell(run, step.track, HD_TRACK_RANK),
                hd_id_cell(graph.tasks.at[step.task].number),
                hd_string_cell(run, run->tracks.at[step.track].name), hd_id_cell(step.track));
    }
    return hd_check_memory(error);
}
