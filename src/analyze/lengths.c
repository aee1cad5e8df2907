#include "analyze/lengths.h"

#include "base/clock.h"
#include "base/radix.h"

#include <math.h>

enum { MOST_KEPT = 32 << 20 };

bool hd_length_table_init(struct hd_length_table *table)
{
    table->kept = 0;
    return HD_DICT_INIT(table->rows, end_of_key);
}

void hd_length_table_deinit(struct hd_length_table *table)
{
    HD_EACH(row, table->rows)
        free(row->all.at);
    hd_dict_deinit(&table->rows.dict);
}

struct hd_lengths *hd_add_length(struct hd_length_table *table, uint32_t group, uint32_t kind,
                                 uint32_t name, int64_t length)
{
    struct hd_lengths *row = hd_dict_entry(&table->rows.dict, (uint32_t[]){group, kind, name});
    const double distance = (double)length - row->mean;
    row->least = row->count++ ? HD_MIN(row->least, length) : length;
    row->most = HD_MAX(row->most, length);
    row->total = hd_add(row->total, length);
    row->mean += distance / (double)row->count;
    row->squares += distance * ((double)length - row->mean);
    if (table->kept < MOST_KEPT && row != table->rows.at)
        table->kept += HD_PUSH(row->all, length);
    return row;
}

static int compare_largest_first(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct hd_lengths *one = a, *other = b;
    return one->group != other->group
               ? HD_COMPARE(groups[one->group].place, groups[other->group].place)
           : one->total != other->total ? HD_COMPARE(other->total, one->total)
           : one->name != other->name   ? HD_COMPARE(one->name, other->name)
                                        : HD_COMPARE(one->kind, other->kind);
}

void hd_rank_lengths(struct hd_length_table *table, struct hd_groups *groups)
{
    HD_EACH(row, table->rows)
        groups->all.at[row->group].total = hd_add(groups->all.at[row->group].total, row->total);
    hd_groups_rank(groups);
    qsort_r(table->rows.at + 1, table->rows.count - 1, sizeof *table->rows.at,
            compare_largest_first, groups->all.at);
}

struct hd_cell hd_mean_cell(const struct hd_lengths *lengths)
{
    return hd_number_cell(lengths->total / HD_MAX(lengths->count, 1));
}

struct hd_cell hd_median_cell(struct hd_lengths *lengths)
{
    const size_t count = lengths->all.count;
    if (!count || (int64_t)count < lengths->count || !HD_RADIX_SORT(lengths->all))
        return HD_NULL_CELL;
    const int64_t low = lengths->all.at[(count - 1) / 2];
    return hd_number_cell(low + (lengths->all.at[count / 2] - low) / 2);
}

struct hd_cell hd_deviation_cell(const struct hd_lengths *lengths)
{
    return hd_number_cell(
        lengths->count > 1 ? llround(sqrt(fmax(lengths->squares, 0) / (double)(lengths->count - 1)))
                           : 0);
}
