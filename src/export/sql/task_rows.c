// The rows of tasks, edges, pieces and waits.
#include "analyze/chains.h"
#include "analyze/comm_waits.h"
#include "analyze/graph_view.h"
#include "analyze/wait_sums.h"
#include "base/clock.h"
#include "export/sql/relations.h"

struct sum {
    int64_t total, critical;
};

struct listing {
    struct hd_rows *rows;
    const struct hd_task_graph *graph;
    const struct sum *sums; // By number.
};

static void put_task(const struct listing *listing, const struct hd_task *task)
{
    const struct hd_task_graph *graph = listing->graph;
    const struct hd_piece *first = NULL;
    int64_t end = 0;
    for (uint32_t id = task->last; (id = hd_last_real_piece(graph, id)); id = first->previous) {
        first = &graph->pieces.at[id];
        end = HD_MAX(end, hd_piece_end(first));
    }
    const struct hd_task_site *site = &graph->sites.at[task->site];
    HD_PUT_ROW(
        listing->rows, HD_SQL_TASKS, hd_number_cell(task->number),
        hd_id_cell(graph->tasks.at[task->parent].number),
        hd_text_cell(hd_site_name(graph, task->site)), hd_string_cell(graph->run, site->file),
        hd_id_cell(site->line), hd_id_cell(first ? first->track : 0),
        task->began_earlier ? HD_NULL_CELL : hd_number_cell(task->created),
        first ? hd_number_cell(first->start) : HD_NULL_CELL,
        first ? hd_number_cell(end - first->start) : HD_NULL_CELL,
        hd_number_cell(listing->sums[task->number].total),
        hd_number_cell(listing->sums[task->number].critical), hd_number_cell(task->has_ended));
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

/** For each task its number, or that of the task whose parallel region it is a part of. */
static uint32_t *find_owners(const struct hd_task_graph *graph)
{
    uint32_t *owners = hd_allocate(graph->tasks.count, sizeof *owners);
    for (size_t id = 1; owners && id < graph->tasks.count; id++)
        owners[id] = graph->tasks.at[id].number ? graph->tasks.at[id].number
                                                : owners[graph->tasks.at[id].parent];
    return owners;
}

static void put_waits_of_calls(struct hd_rows *rows, const struct hd_comm_graph *comm,
                               struct hd_range range)
{
    HD_EACH(call, comm->calls) {
        const int64_t length = hd_overlap(range, call->begin, hd_end_of_wait(comm, call));
        if (length && hd_filter_keeps_track(&rows->filter, call->track))
            HD_PUT_ROW(rows, HD_SQL_WAITS, HD_NULL_CELL, hd_number_cell(call->track),
                       hd_string_cell(rows->run, hd_leaf_function(rows->run, call->site)->name),
                       hd_text_cell(hd_wait_state_name(call->wait_state)),
                       hd_number_cell(HD_MAX(call->begin, range.start)), hd_number_cell(length));
    }
}

bool hd_put_task_rows(struct hd_rows *rows, struct hd_error *error)
{
    const bool *wants = rows->is_wanted;
    if (!wants[HD_SQL_TASKS] && !wants[HD_SQL_EDGES] && !wants[HD_SQL_PIECES] &&
        !wants[HD_SQL_WAITS])
        return true;
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    HD_AUTO_COMM_GRAPH struct hd_comm_graph comm;
    HD_AUTO_CHAINS struct hd_chains chains = {0};
    if (!hd_load_whole_graph(&graph, &comm, rows->run, rows->filter.query->range, UINT64_MAX,
                             error) ||
        !hd_chains_init(&chains, &graph, error))
        return false;
    HD_AUTO_FREE uint32_t *owners = find_owners(&graph);
    HD_AUTO_FREE struct sum *sums = hd_allocate(graph.program_tasks + 1, sizeof *sums);
    if (!owners || !sums)
        return hd_check_memory(error);
    HD_EACH(piece, graph.pieces) {
        struct sum *sum = &sums[owners[piece->task]];
        *sum = (struct sum){
            hd_add(sum->total, piece->length),
            hd_add(sum->critical, chains.is_on_path[piece - graph.pieces.at] ? piece->length : 0)};
    }
    hd_each_program_edge(&graph, put_edge, &(struct listing){rows, &graph, sums});
    HD_EACH(piece, graph.pieces)
        if (piece->site &&
            (!hd_is_delay(&graph, piece) || chains.is_on_path[piece - graph.pieces.at]) &&
            hd_filter_keeps_track(&rows->filter, piece->track))
            HD_PUT_ROW(rows, HD_SQL_PIECES, hd_id_cell(owners[piece->task]),
                       hd_number_cell(piece->track),
                       hd_text_cell(hd_site_name(&graph, piece->site)),
                       hd_number_cell(piece->start), hd_number_cell(piece->length),
                       hd_number_cell(chains.is_on_path[piece - graph.pieces.at]));
    HD_EACH(wait, graph.waits)
        if (hd_filter_keeps_track(&rows->filter, wait->track))
            HD_PUT_ROW(rows, HD_SQL_WAITS, hd_id_cell(owners[wait->task]),
                       hd_number_cell(wait->track), hd_text_cell(hd_site_name(&graph, wait->site)),
                       hd_text_cell(hd_wait_kind(&graph, wait->site)), hd_number_cell(wait->start),
                       hd_number_cell(wait->length));
    put_waits_of_calls(rows, &comm, graph.covered);
    return true;
}
