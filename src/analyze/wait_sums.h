// wait_sums.h: a graph's waits, added up by where they were.
#pragma once
#include "analyze/filter.h"
#include "analyze/groups.h"
#include "store/task_graph.h"

struct hd_wait_sum {
    uint32_t group, site;
    uint32_t rank, cause_rank; // Tracks.
    int64_t total, count;
    uint32_t culprit; // The thread that came last for most of that time, or 0.
};

typedef HD_VECTOR(struct hd_wait_sum) hd_wait_sums;

/** Group by group, and largest first. It adds to the totals of the groups. */
hd_wait_sums hd_sum_waits(const struct hd_task_graph *graph, struct hd_filter *filter,
                          struct hd_groups *groups);
/** Such as "barrier". All kinds of mutual exclusion are "lock". */
const char *hd_wait_kind(const struct hd_task_graph *graph, uint32_t site);
