// flows.h: the edges of a task graph as arrows between pieces that have run.
//
// A barrier gives an arrow from the last to arrive to each that goes on. A task that moves to
// another thread gives one too.
#pragma once
#include "analyze/filter.h"
#include "store/task_graph.h"

struct hd_flow_end {
    uint64_t piece, id;
};

struct hd_flows {
    HD_VECTOR(struct hd_flow_end) by_source, by_target;
};

/** From one piece to another. `edge` is NULL for a task that moves. */
typedef void hd_flow_fn(void *state, uint32_t source, uint32_t target, const struct hd_edge *edge);
void hd_each_flow(const struct hd_task_graph *graph, hd_flow_fn *take, void *state);

/** Those between tracks that pass the filter. */
struct hd_flows hd_find_flows(const struct hd_task_graph *graph, struct hd_filter *filter);
void hd_flows_deinit(struct hd_flows *flows);
