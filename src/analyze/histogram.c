// How many tasks, regions or calls of each name took how long, and where the longest of those are.
#include "analyze/activity_list.h"
#include "analyze/views.h"
#include "base/clock.h"

/** Each doubling of the length has 2 to this power of bins. */
enum { FINENESS = 4 };

struct bin {
    uint32_t group, name;
    int64_t from;
    int64_t count, total, least, most, start;
    int64_t total_of_name;
    uint32_t track;
};

struct named_total {
    uint32_t group, name;
    int64_t total;
};

typedef HD_DICT(struct bin) bins;

static int64_t width_at(int64_t length)
{
    const int bits = 64 - __builtin_clzll((uint64_t)length | 1);
    return INT64_C(1) << HD_MAX(bits - 1 - FINENESS, 0);
}

static void take(void *state, uint32_t group, const struct hd_activity *activity)
{
    const int64_t length = HD_MAX(activity->stop - activity->start, 0);
    const struct bin key = {group, activity->name, .from = length - length % width_at(length)};
    struct bin *bin = hd_dict_entry(&((bins *)state)->dict, &key);
    if (!bin->count || length > bin->most) {
        bin->most = length;
        bin->start = activity->start;
        bin->track = activity->track;
    }
    bin->least = bin->count++ ? HD_MIN(bin->least, length) : length;
    bin->total = hd_add(bin->total, length);
}

static int compare_bins(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct bin *one = a, *other = b;
    return one->group != other->group
               ? HD_COMPARE(groups[one->group].place, groups[other->group].place)
           : one->total_of_name != other->total_of_name
               ? HD_COMPARE(other->total_of_name, one->total_of_name)
           : one->name != other->name ? HD_COMPARE(one->name, other->name)
                                      : HD_COMPARE(one->from, other->from);
}

static void rank_bins(bins *all, struct hd_groups *groups)
{
    HD_AUTO_DICT HD_DICT(struct named_total) names;
    if (!HD_DICT_INIT(names, total))
        return;
    HD_EACH(bin, *all) {
        struct named_total *name = hd_dict_entry(&names.dict, bin);
        name->total = hd_add(name->total, bin->total);
        groups->all.at[bin->group].total = hd_add(groups->all.at[bin->group].total, bin->total);
    }
    HD_EACH(bin, *all)
        bin->total_of_name = names.at[hd_dict_find(&names.dict, bin)].total;
    hd_groups_rank(groups);
    qsort_r(all->at + 1, all->count - 1, sizeof *all->at, compare_bins, groups->all.at);
}

bool hd_view_histogram(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                       struct hd_error *error)
{
    const struct hd_column columns[] = {{"name", HD_COLUMN_TEXT, 0},
                                        {"from", HD_COLUMN_TIME, 0},
                                        {"to", HD_COLUMN_TIME, 0},
                                        {"count", HD_COLUMN_COUNT, 0},
                                        {"total", HD_COLUMN_TIME, 0},
                                        {"min", HD_COLUMN_TIME, HD_DATA_ONLY},
                                        {"max", HD_COLUMN_TIME, 0},
                                        {"start", HD_COLUMN_TIME, 0},
                                        {"rank", HD_COLUMN_ID, hd_rank_role(run)},
                                        {"track_id", HD_COLUMN_ID, HD_DATA_ONLY}};
    HD_AUTO_DICT bins all;
    HD_AUTO_ACTIVITY_LIST struct hd_activity_list list = {run, .kinds = hd_timed_kinds(query),
                                                          .take = take, .state = &all};
    if (!HD_DICT_INIT(all, count) || !hd_list_activities(&list, query, table, error))
        return hd_check_memory(error) && error->kind == HD_OK;
    hd_describe_timed_kinds(table);
    rank_bins(&all, &list.groups);
    hd_groups_add_columns(&list.groups, table, columns, HD_COUNT(columns));
    struct hd_group_cells group = {0};
    for (const struct bin *bin = all.at + 1; bin < all.at + all.count; bin++) {
        hd_groups_begin_row(&list.groups, table, &group, bin->group);
        HD_ADD_CELLS(table, hd_text_cell(hd_run_text(run, bin->name)), hd_number_cell(bin->from),
                     hd_number_cell(bin->from + width_at(bin->from)), hd_number_cell(bin->count),
                     hd_number_cell(bin->total), hd_number_cell(bin->least),
                     hd_number_cell(bin->most), hd_number_cell(bin->start),
                     hd_rank_cell(hd_rank_of(run, bin->track)), hd_id_cell(bin->track));
        table->unfiltered_total = table->total = hd_add(table->total, bin->total);
    }
    return hd_check_memory(error);
}
