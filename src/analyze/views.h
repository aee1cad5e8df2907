// views.h: the analyses. A new one is a file, and a row in views.c.
#pragma once
#include "analyze/call_tree.h"

/** Fills an empty table, which needs deinit even on failure, and must not outlive run or query. */
typedef bool hd_view_fn(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                        struct hd_error *error);

struct hd_view {
    const char *name, *description;
    hd_view_fn *compute;
    size_t screenful; // How many rows people are shown by default.
    enum {
        HD_READS_GRAPH = 1,    // Or the causes of activities.
        HD_IS_PROFILE = 2,     // It follows the options that reshape stacks.
        HD_LISTS_FUNCTIONS = 6 // The same, and its limit counts functions.
    } traits;
};

/** Ends with a row of zeros. */
extern const struct hd_view hd_views[];

hd_view_fn hd_view_summary, hd_view_flat, hd_view_tree, hd_view_callers, hd_view_threads,
    hd_view_fibers, hd_view_snapshots, hd_view_counters, hd_view_patches, hd_view_metadata,
    hd_view_tasks, hd_view_task_graph, hd_view_critical_path, hd_view_critical_steps, hd_view_waits,
    hd_view_efficiency, hd_view_messages, hd_view_unfinished, hd_view_durations, hd_view_latencies,
    hd_view_utilisation, hd_view_memory, hd_view_channels, hd_view_source, hd_view_disassembly,
    hd_view_labels, hd_view_io, hd_view_events, hd_view_high_water, hd_view_usage, hd_view_inverted,
    hd_view_histogram;

#define HD_SLOW_LATENCY INT64_C(1000000)

/** The number of the track, or of its ancestor of that kind; null if there is none. */
struct hd_cell hd_track_number_cell(const struct hd_run *run, uint32_t track,
                                    enum hd_track_kind kind);

// For the summary, which shows the start of each.
void hd_fill_flat(const struct hd_call_tree *tree, struct hd_table *table);
void hd_fill_tree(const struct hd_call_tree *tree, struct hd_table *table);
