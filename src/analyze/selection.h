// selection.h: the amounts of one metric that pass a query's filters, by group and path.
//
// Every profile view and every profile exporter starts from one. A sample's path is its call stack,
// and any other amount's is that of its spans.
#pragma once
#include "analyze/filter.h"
#include "analyze/groups.h"
#include "analyze/rank_list.h"
#include "analyze/reshape.h"
#include "base/buffer.h"

struct hd_selected {
    uint32_t group;
    uint32_t item; // A path, or a track.
    struct hd_amount amount;
    uint32_t node; // In a call tree, once one has been grown.
};

enum hd_selection_items {
    HD_SELECT_PATHS,
    HD_SELECT_PATHS_OF_RANKS, // The same, and over several ranks it fills `by_rank`.
    HD_SELECT_SHORT_PATHS, // For formats that spell out each path, and so grow with depth squared.
    HD_SELECT_TRACKS,
    HD_SELECT_SPANS, // The path of its spans, for a sample too.
};

#define HD_NO_IO "The run has no input or output. `heddle record --io` records them."

enum { HD_LONGEST_SPELLED_PATH = 2048 };

struct hd_outer_part {
    uint32_t path, depth; // The depth is that of the whole path.
};

struct hd_selection {
    struct hd_run *run;
    enum hd_selection_items items;
    uint32_t metric; // 0 if the run has none of it.
    const char *metric_name, *unit;
    bool has_counts;
    struct hd_filter filter;
    struct hd_groups groups;
    HD_DICT(struct hd_selected) rows;
    uint32_t recent_row;
    int64_t total, unfiltered_total;
    struct hd_range covered;
    HD_VECTOR(struct hd_outer_part) outer_parts; // By path.
    bool has_shortened;
    hd_reshaped_paths reshaped;
    int64_t unfiltered_count;
    struct hd_rank_list ranks;
    struct hd_buffer *by_rank; // For each of those: a row and a signed value for each amount.
};

#define HD_AUTO_SELECTION HD_AUTO(hd_selection_deinit)

/** `cpu` where the run has samples, else `time`, else its file's own. */
const char *hd_default_metric(const struct hd_run *run);

/** Needs deinit even if it fails. The query must outlive it. */
bool hd_select(struct hd_selection *selection, struct hd_run *run, const struct hd_query *query,
               enum hd_selection_items items, struct hd_error *error);
void hd_selection_deinit(struct hd_selection *selection);

/** Gives a table the selection's metric, unit, totals and range. */
void hd_selection_describe(const struct hd_selection *selection, struct hd_table *table);
