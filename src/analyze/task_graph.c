// The edges among the program's own tasks.
#include "analyze/graph_view.h"
#include "analyze/views.h"

struct listing {
    const struct hd_task_graph *graph;
    struct hd_table *table;
};

static void add_edge(void *state, uint32_t source, const struct hd_task *target,
                     const struct hd_edge *dependence)
{
    const struct listing *listing = state;
    HD_ADD_CELLS(listing->table, hd_number_cell(source), hd_number_cell(target->number),
                 hd_text_cell(dependence ? "depends" : "creates"),
                 hd_text_cell(hd_site_name(listing->graph, target->site)),
                 hd_text_cell(dependence ? hd_dependence_name(dependence->dependence) : NULL),
                 hd_text_cell(dependence ? hd_variable_name(listing->graph, dependence) : NULL));
}

bool hd_view_task_graph(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                        struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"source", HD_COLUMN_ID, 0},
        {"target", HD_COLUMN_ID, 0},
        {"kind", HD_COLUMN_TEXT, 0},
        {"target_name", HD_COLUMN_TEXT, 0},
        {"dependence", HD_COLUMN_TEXT, HD_SECONDARY},
        {"variable", HD_COLUMN_TEXT, 0},
    };
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    if (!hd_open_graph(&graph, run, query, HD_NARROWS_BY_TIME, "the task graph", error))
        return false;
    hd_describe_graph(&graph, NULL, table);
    table->total = table->unfiltered_total = graph.work;
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, graph.work);
    hd_each_program_edge(&graph, add_edge, &(struct listing){&graph, table});
    return hd_check_memory(error);
}
