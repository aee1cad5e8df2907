// The rows of tasks, edges, pieces and waits.
#include "analyze/chains.h"
#include "analyze/graph_view.h"
#include "analyze/wait_sums.h"
#include "base/clock.h"
#include "export/sql/relations.h"

struct listing {
    struct hd_rows *rows;
    const struct hd_task_graph *graph;
    const bool *is_on_path; // By piece.
};

static void put_task(const struct listing *listing, const struct hd_task *task)
{
    const struct hd_task_graph *graph = listing->graph;
    const struct hd_piece *first = NULL;
    int64_t end = 0, total = 0, critical = 0;
    for (uint32_t id = task->last; (id = hd_last_real_piece(graph, id)); id = first->previous) {
        first = &graph->pieces.at[id];
        end = HD_MAX(end, hd_piece_end(first));
        total = hd_add(total, first->length);
        critical = hd_add(critical, listing->is_on_path[id] ? first->length : 0);
    }
    const struct hd_task_site *site = &graph->sites.at[task->site];
    HD_PUT_ROW(listing->rows, HD_SQL_TASKS, hd_number_cell(task->number),
               hd_id_cell(graph->tasks.at[task->parent].number),
               hd_text_cell(hd_site_name(graph, task->site)), hd_file_cell(graph->run, site),
               hd_line_cell(site), hd_id_cell(first ? first->track : 0),
               task->began_earlier ? HD_NULL_CELL : hd_number_cell(task->created),
               first ? hd_number_cell(first->start) : HD_NULL_CELL,
               first ? hd_number_cell(end - first->start) : HD_NULL_CELL, hd_number_cell(total),
               hd_number_cell(critical), hd_number_cell(task->has_ended));
}

static void put_edge(void *state, uint32_t source, const struct hd_task *target,
                     const struct hd_edge *dependence)
{
    const struct listing *listing = state;
    if (!dependence)
        put_task(listing, target);
    HD_PUT_ROW(listing->rows, HD_SQL_EDGES, hd_number_cell(source), hd_number_cell(target->number),
               hd_text_cell(dependence ? "depends" : "creates"),
               hd_text_cell(dependence ? hd_dependence_name(dependence->dependence) : NULL),
               hd_text_cell(dependence ? hd_variable_name(listing->graph, dependence) : NULL));
}

bool hd_put_task_rows(struct hd_rows *rows, struct hd_error *error)
{
    const bool *wants = rows->is_wanted;
    if (!wants[HD_SQL_TASKS] && !wants[HD_SQL_EDGES] && !wants[HD_SQL_PIECES] &&
        !wants[HD_SQL_WAITS])
        return true;
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    HD_AUTO_CHAINS struct hd_chains chains = {0};
    if (!hd_task_graph_init(&graph, rows->run, rows->filter.query->range, error) ||
        !hd_chains_init(&chains, &graph, error))
        return false;
    HD_AUTO_FREE bool *is_on_path = hd_allocate(graph.pieces.count, sizeof *is_on_path);
    if (!is_on_path)
        return hd_check_memory(error);
    HD_EACH(piece, chains.path)
        is_on_path[*piece] = true;
    hd_each_program_edge(&graph, put_edge, &(struct listing){rows, &graph, is_on_path});
    HD_EACH(piece, graph.pieces)
        if (piece->site && hd_filter_keeps_track(&rows->filter, piece->track))
            HD_PUT_ROW(rows, HD_SQL_PIECES, hd_id_cell(graph.tasks.at[piece->task].number),
                       hd_number_cell(piece->track),
                       hd_text_cell(hd_site_name(&graph, piece->site)),
                       hd_number_cell(piece->start), hd_number_cell(piece->length),
                       hd_number_cell(is_on_path[piece - graph.pieces.at]));
    HD_EACH(wait, graph.waits)
        if (hd_filter_keeps_track(&rows->filter, wait->track))
            HD_PUT_ROW(rows, HD_SQL_WAITS, hd_id_cell(graph.tasks.at[wait->task].number),
                       hd_number_cell(wait->track), hd_text_cell(hd_site_name(&graph, wait->site)),
                       hd_text_cell(hd_wait_kind(&graph, wait->site)), hd_number_cell(wait->start),
                       hd_number_cell(wait->length));
    return true;
}
