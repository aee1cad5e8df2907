// lengths.h: statistics of lengths of time, by group, kind and name.
#pragma once
#include "analyze/groups.h"

struct hd_lengths {
    uint32_t group, kind, name;
    uint32_t end_of_key;
    int64_t count, total, least, most;
    double mean, squares; // The second is of their distances from the mean.
    HD_VECTOR(int64_t) all;
    int64_t sums[2]; // For the caller's use.
};

struct hd_length_table {
    HD_DICT(struct hd_lengths) rows;
    size_t kept; // Past a limit, medians are given up.
};

#define HD_AUTO_LENGTH_TABLE HD_AUTO(hd_length_table_deinit)

bool hd_length_table_init(struct hd_length_table *table);
void hd_length_table_deinit(struct hd_length_table *table);
/** Returns its row, which is valid until the next call. */
struct hd_lengths *hd_add_length(struct hd_length_table *table, uint32_t group, uint32_t kind,
                                 uint32_t name, int64_t length);
/** By group and then by total, largest first. It gives the groups their totals. Nothing can be
 * added after it. */
void hd_rank_lengths(struct hd_length_table *table, struct hd_groups *groups);

struct hd_cell hd_mean_cell(const struct hd_lengths *lengths);
struct hd_cell hd_median_cell(struct hd_lengths *lengths);
/** Of the sample. */
struct hd_cell hd_deviation_cell(const struct hd_lengths *lengths);
