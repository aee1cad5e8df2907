// task_sums.h: a metric by the site of the task that it arose in.
//
// It comes from the totals, and so is whole where the timeline and the graph are not.
#pragma once
#include "analyze/selection.h"
#include "store/task_graph.h"

struct hd_task_sum {
    uint32_t group;
    struct hd_task_site site; // Without its location.
    uint32_t zero;            // Keys have no padding.
    struct hd_amount amount;  // Without the task's waits, and without the tasks that ran in them.
};

struct hd_task_sums {
    struct hd_selection selection;
    HD_DICT(struct hd_task_sum) all;
};

#define HD_AUTO_TASK_SUMS HD_AUTO(hd_task_sums_deinit)

/** Needs deinit even if it fails. The query must name its metric. */
bool hd_task_sums_init(struct hd_task_sums *sums, struct hd_run *run, const struct hd_query *query,
                       struct hd_error *error);
void hd_task_sums_deinit(struct hd_task_sums *sums);
void hd_add_to_task_sum(struct hd_task_sums *sums, uint32_t group, struct hd_task_site site,
                        struct hd_amount amount);
