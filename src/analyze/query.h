// query.h: which part of a run to look at, and how to split it.
#pragma once
#include "analyze/tag_filter.h"
#include "store/scan.h"
#include "symbols/finder.h"

enum hd_split_kind {
    HD_BY_RANK,
    HD_BY_PROCESS,
    HD_BY_THREAD,
    HD_BY_REGION, // The innermost open region's name.
    HD_BY_REGION_PATH,
    HD_BY_TASK, // The site of the innermost task.
    HD_BY_LABEL,
    HD_BY_ALL_LABELS, // For exporters.
};

enum { HD_MOST_SPLITS = 6 };

struct hd_split {
    enum hd_split_kind kind;
    const char *name; // As the user wrote it.
    const char *label;
};

struct hd_number_range {
    int64_t first, last;
};

/** Texts are borrowed. Filters of one kind are alternatives, but each --where must hold. */
struct hd_query {
    const char *metric; // NULL: the run's default.
    struct hd_pattern focus, ignore, hide, show;
    struct hd_tag_filter tag_focus, tag_ignore;
    HD_VECTOR(struct hd_number_range) ranks;
    HD_VECTOR(const char *) threads; // A tid or a name each.
    HD_VECTOR(const char *) wheres;  // "LABEL=VALUE" each.
    struct hd_range range;
    struct hd_split splits[HD_MOST_SPLITS];
    size_t split_count;

    // For profiles alone.
    struct hd_pattern show_from, prune_from;
    bool skips_inlined, sorts_by_total;
    enum hd_granularity { HD_BY_FUNCTION, HD_BY_FILE, HD_BY_LINE, HD_BY_ADDRESS } granularity;
    struct hd_pattern listed; // The functions whose source or instructions are shown.
    size_t most_listed;       // For people; 0 for all.
    hd_places source_folders, binaries;

    enum { HD_ANY_GRAPH, HD_TASK_GRAPH, HD_CALL_GRAPH } graph;
    bool shows_runtime;            // The runtime's own tasks too.
    hd_id_vector replayed_threads; // How many threads to replay a task graph on.
    uint32_t subtree;              // The number of the task to draw, or 0 for all.
    enum { HD_FOLD_IF_LARGE, HD_FOLD, HD_DO_NOT_FOLD } folding;

    // For the viewer's page.
    struct hd_run *base;  // An earlier run to compare with, or NULL.
    int64_t largest_page; // In bytes; 0 for the default.
};

#define HD_EMPTY_QUERY ((struct hd_query){.range = HD_WHOLE_RUN})

void hd_query_deinit(struct hd_query *query);
/** "3" or "0,2-5". */
bool hd_query_add_ranks(struct hd_query *query, const char *text, struct hd_error *error);
bool hd_query_add_where(struct hd_query *query, const char *text, struct hd_error *error);
/** "rank", "process", "thread", "region", "region-path", "task" or "label:NAME". */
bool hd_query_add_split(struct hd_query *query, const char *text, struct hd_error *error);

static inline bool hd_query_has_range(const struct hd_query *query)
{
    return query->range.start > 0 || query->range.end < INT64_MAX;
}

/** Whether it changes stacks in a way that only profiles follow. */
bool hd_query_reshapes(const struct hd_query *query);
/** Patterns and labels: the filters that choose by more than track and time. */
bool hd_query_has_context_filters(const struct hd_query *query);
bool hd_query_has_filters(const struct hd_query *query);
