// groups.h: the parts that --by splits a result into. Without --by there is one.
#pragma once
#include "analyze/query.h"
#include "analyze/table.h"

struct hd_group {
    // For each split: a track, a rank, a path or a set of labels; or a string plus one. 0 is
    // "none".
    int64_t key[HD_MOST_SPLITS];
    int64_t total;
    uint32_t place; // In the order of showing: largest first.
};

struct hd_groups {
    const struct hd_run *run;
    const struct hd_query *query;
    HD_DICT(struct hd_group) all;
};

bool hd_groups_init(struct hd_groups *groups, const struct hd_run *run,
                    const struct hd_query *query);
void hd_groups_deinit(struct hd_groups *groups);
uint32_t hd_group_of(struct hd_groups *groups, const struct hd_context *context);
/** Sets each group's place, once the totals are known. */
void hd_groups_rank(struct hd_groups *groups);

/** Gives a table its `by` columns, and then `columns`. */
void hd_groups_add_columns(const struct hd_groups *groups, struct hd_table *table,
                           const struct hd_column *columns, size_t count);

/** Starts rows with the cells of their group. Zeroed at first. */
struct hd_group_cells {
    uint32_t group;
    struct hd_cell cells[2 * HD_MOST_SPLITS];
    size_t count;
};
/** Rows must come group by group. */
void hd_groups_begin_row(const struct hd_groups *groups, struct hd_table *table,
                         struct hd_group_cells *current, uint32_t group);
/** One for each split, such as "[thread 12]", which lives as long as the empty table `texts`.
 * Returns how many. */
size_t hd_group_titles(const struct hd_groups *groups, uint32_t group, struct hd_table *texts,
                       const char *titles[HD_MOST_SPLITS]);
