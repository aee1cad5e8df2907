// side_by_side.h: several amounts for each thing, in one scan.
#pragma once
#include "analyze/filter.h"
#include "analyze/groups.h"

enum { HD_MOST_SIDE_BY_SIDE = 24 };

struct hd_side_by_side_row {
    uint32_t group, thing;
    int64_t amounts[HD_MOST_SIDE_BY_SIDE];
};

struct hd_side_by_side {
    /** The place of a context's amount in its thing's row, or -1 to leave it out. */
    int (*place_of)(const struct hd_side_by_side *sums, const struct hd_context *context,
                    uint32_t *thing);
    void *state;
    struct hd_filter filter;
    struct hd_groups groups;
    HD_DICT(struct hd_side_by_side_row) rows;
};

/** Rows come from 1 on, group by group, by their first amounts. The table gets the sum of those. */
bool hd_sum_side_by_side(struct hd_side_by_side *sums, struct hd_run *run,
                         const struct hd_query *query, struct hd_table *table);
void hd_side_by_side_deinit(struct hd_side_by_side *sums);
