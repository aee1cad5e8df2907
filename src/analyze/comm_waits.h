// comm_waits.h: the waits of MPI calls, added up by where they were and who caused them.
#pragma once
#include "analyze/filter.h"
#include "analyze/groups.h"
#include "store/comm_graph.h"

struct hd_comm_wait {
    uint32_t group, state;
    uint32_t path, line; // The first is a string: its call path as text.
    int64_t rank, cause_rank;
    int64_t total, count;
    uint32_t site, cause_site; // The second is the one that has caused the most of it.
    int64_t most_caused;
};

typedef HD_VECTOR(struct hd_comm_wait) hd_comm_waits;

/** In no order. It adds to the totals of the groups, and to `unfiltered`. */
hd_comm_waits hd_sum_comm_waits(const struct hd_comm_graph *graph, struct hd_range range,
                                struct hd_filter *filter, struct hd_groups *groups,
                                int64_t *unfiltered);
const char *hd_wait_state_name(enum hd_wait_state state);
/** "main > solve > MPI_Send", as a string of the run. */
uint32_t hd_call_path_text(struct hd_run *run, uint32_t site);
/**
 * A sentence if much of the range went by in calls that may have waited, but whose partners are not
 * known; else NULL.
 */
const char *hd_doubt_about_waits(const struct hd_comm_graph *graph, struct hd_range range,
                                 struct hd_table *table);
