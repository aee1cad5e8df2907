// graph_view.h: what the views and pictures of a task graph share.
#pragma once
#include "analyze/query.h"
#include "analyze/table.h"
#include "analyze/thread_use.h"
#include "store/comm_graph.h"

enum hd_graph_filters {
    HD_NARROWS_BY_TIME,
    HD_NARROWS_BY_TRACK, // And by time. It can also be split by rank, process and thread.
};

/** Refuses what the query asks beyond `filters`. */
bool hd_suits_graph(const struct hd_query *query, enum hd_graph_filters filters, const char *what,
                    struct hd_error *error);
/** Whether its MPI calls belong in its graph. A single rank's tasks say more without them. */
bool hd_is_mpi_job(const struct hd_run *run);
/** With its messages if it is one. Both graphs need deinit even if it fails. */
bool hd_load_whole_graph(struct hd_task_graph *graph, struct hd_comm_graph *comm,
                         struct hd_run *run, struct hd_range range, uint64_t most_comm_bytes,
                         struct hd_error *error);
/** Of tasks alone, for a query that suits it. The graph needs deinit even if it fails. */
bool hd_open_graph(struct hd_task_graph *graph, struct hd_run *run, const struct hd_query *query,
                   enum hd_graph_filters filters, const char *what, struct hd_error *error);
/**
 * Gives a table its metric and range, and remarks on what the graph may lack. Returns the use of
 * threads that it measured for them. `comm` may be NULL.
 */
struct hd_thread_use hd_describe_graph(const struct hd_task_graph *graph,
                                       const struct hd_comm_graph *comm, struct hd_table *table);
/** A sentence or two. */
const char *hd_why_no_tasks(const struct hd_run *run, struct hd_table *table);
const char *hd_why_no_messages(const struct hd_run *run, struct hd_table *table);
