// The edges among the program's own tasks.
#include "analyze/graph_view.h"
#include "analyze/views.h"

static void add_edges_into(const struct hd_task_graph *graph, const struct hd_task *task,
                           uint32_t *last_target, struct hd_table *table)
{
    const struct hd_cell name = hd_text_cell(hd_site_name(graph, task->site));
    HD_ADD_CELLS(table, hd_number_cell(graph->tasks.at[task->parent].number),
                 hd_number_cell(task->number), hd_text_cell("creates"), name, HD_NULL_CELL, HD_NULL_CELL);
    HD_EACH_EDGE(edge, graph, task->first) {
        const uint32_t source = graph->tasks.at[graph->pieces.at[edge->source].task].number;
        if (edge->kind != HD_EDGE_DEPENDS || !source || last_target[source] == task->number)
            continue;
        last_target[source] = task->number;
        HD_ADD_CELLS(table, hd_number_cell(source), hd_number_cell(task->number),
                     hd_text_cell("depends"), name, hd_text_cell(hd_dependence_name(edge->dependence)),
                     hd_text_cell(hd_variable_name(graph, edge)));
    }
}

bool hd_view_task_graph(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                        struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"source", HD_COLUMN_ID, 0},  {"target", HD_COLUMN_ID, 0},
        {"kind", HD_COLUMN_TEXT, 0}, {"target_name", HD_COLUMN_TEXT, 0},
        {"dependence", HD_COLUMN_TEXT, HD_SECONDARY}, {"variable", HD_COLUMN_TEXT, 0},
    };
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    if (!hd_open_graph(&graph, run, query, HD_NARROWS_BY_TIME, "the task graph", error))
        return false;
    hd_describe_graph(&graph, table);
    table->total = table->unfiltered_total = graph.work;
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, graph.work);
    HD_AUTO_FREE uint32_t *by_number = hd_allocate(graph.program_tasks + 1, sizeof *by_number);
    HD_AUTO_FREE uint32_t *last_target = hd_allocate(graph.program_tasks + 1, sizeof *last_target);
    if (!by_number || !last_target)
        return hd_check_memory(error);
    for (uint32_t id = 1; id < graph.tasks.count; id++)
        by_number[graph.tasks.at[id].number] = id;
    for (uint32_t number = 1; number <= graph.program_tasks; number++)
        add_edges_into(&graph, &graph.tasks.at[by_number[number]], last_target, table);
    return hd_check_memory(error);
}
