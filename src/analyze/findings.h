// findings.h: the sentences of the summary, and the analyses that propose them.
#pragma once
#include "analyze/chains.h"
#include "analyze/views.h"

/** What a finding is about, for those who lead there. What it is not about is NULL or empty. */
struct hd_finding_place {
    const char *name, *metric;
    int64_t rank;
    struct hd_range range;
};

struct hd_finding {
    const char *kind, *text;
    int64_t total; // The time that it is about; 0 if it is not about one.
    size_t order;
    struct hd_finding_place place;
};

struct hd_findings {
    struct hd_table *table; // Owns the texts.
    HD_VECTOR(struct hd_finding) all;
    const char *metric; // Of the findings that are being added, if they are of one.
    struct hd_finding_place nowhere;
    bool knows_waits; // They tell of imbalance better than CPU time, since idle threads may spin.
};

/** Returns its place, for the caller to fill in before the next. */
struct hd_finding_place *hd_add_finding(struct hd_findings *findings, const char *kind,
                                        int64_t total, const char *format, ...) HD_PRINTF(4, 5);

/** For any other metric than times. */
void hd_find_costly_code(struct hd_findings *findings, const struct hd_call_tree *tree);
void hd_list_other_metrics(struct hd_findings *findings, const struct hd_run *run,
                           const char *shown);
/** From a tree of the metric `cpu`. */
void hd_find_hot_code(struct hd_findings *findings, const struct hd_call_tree *tree);
bool hd_is_own_work(const struct hd_call_tree *tree, uint32_t callable);
void hd_find_sampled_overhead(struct hd_findings *findings, const struct hd_call_tree *tree,
                              const hd_call_sums *functions);
/** From a tree of the metric `time`, for a run without samples. */
void hd_find_counted_overhead(struct hd_findings *findings, const struct hd_call_tree *tree,
                              const hd_call_sums *functions);
/** For the metric `time`: "regions", "calls and tasks", and so on. */
const char *hd_timed_things(const struct hd_call_tree *tree);
/** From a tree of the metric `time`. */
void hd_find_slow_regions(struct hd_findings *findings, const struct hd_call_tree *tree);
/** From the metric `cpu` by track. */
void hd_find_idle_time(struct hd_findings *findings, const struct hd_selection *tracks);
static inline bool hd_has_off_cpu(const struct hd_run *run)
{
    return hd_run_find_metric(run, HD_BLOCKED_METRIC) ||
           hd_run_find_metric(run, HD_PREEMPTED_METRIC);
}
bool hd_find_resource_limits(struct hd_findings *findings, struct hd_run *run,
                             const struct hd_query *query, struct hd_error *error);
/** Sets `knows_waits` if the run has a task graph. */
bool hd_find_task_limits(struct hd_findings *findings, struct hd_run *run,
                         const struct hd_query *query, struct hd_error *error);
/** For an MPI job that has not come to its end: what each rank was in. */
bool hd_find_unfinished(struct hd_findings *findings, struct hd_run *run, struct hd_error *error);
bool hd_find_slow_ranks(struct hd_findings *findings, struct hd_run *run,
                        const struct hd_query *query, struct hd_error *error);
/** For a run with activities, and for the graph that was given with them. */
bool hd_find_runtime_limits(struct hd_findings *findings, struct hd_run *run,
                            const struct hd_query *query, struct hd_error *error);
void hd_find_path_parts(struct hd_findings *findings, const struct hd_chains *chains,
                        const char *caveat);
