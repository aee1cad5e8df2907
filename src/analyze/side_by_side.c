#include "analyze/side_by_side.h"

#include "base/clock.h"

struct summer {
    struct hd_side_by_side *sums;
    struct hd_table *table;
};

static void take_amount(void *state, const struct hd_context *context, struct hd_amount amount)
{
    const struct summer *summer = state;
    struct hd_side_by_side *sums = summer->sums;
    uint32_t thing;
    const int place = sums->place_of(sums, context, &thing);
    const int64_t first = place ? 0 : amount.value;
    summer->table->unfiltered_total = hd_add(summer->table->unfiltered_total, first);
    if (place < 0 || !hd_filter_keeps(&sums->filter, context))
        return;
    const uint32_t key[] = {hd_group_of(&sums->groups, context), thing};
    struct hd_side_by_side_row *row = hd_dict_entry(&sums->rows.dict, key);
    row->amounts[place] = hd_add(row->amounts[place], amount.value);
    sums->groups.all.at[key[0]].total = hd_add(sums->groups.all.at[key[0]].total, first);
    summer->table->total = hd_add(summer->table->total, first);
}

static int compare_largest_first(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct hd_side_by_side_row *one = a, *other = b;
    if (one->group != other->group)
        return HD_COMPARE(groups[one->group].place, groups[other->group].place);
    for (size_t i = 0; i < HD_MOST_SIDE_BY_SIDE; i++)
        if (one->amounts[i] != other->amounts[i])
            return HD_COMPARE(other->amounts[i], one->amounts[i]);
    return HD_COMPARE(one->thing, other->thing);
}

bool hd_sum_side_by_side(struct hd_side_by_side *sums, struct hd_run *run,
                         const struct hd_query *query, struct hd_table *table)
{
    sums->filter = (struct hd_filter){.run = run, .query = query};
    if (!hd_groups_init(&sums->groups, run, query) || !HD_DICT_INIT(sums->rows, amounts))
        return false;
    struct hd_scan scan = {
        .range = query->range, .take_amount = take_amount, .state = &(struct summer){sums, table}};
    hd_run_scan(run, &scan);
    table->has_range = hd_query_has_range(query);
    table->covered = scan.covered;
    hd_groups_rank(&sums->groups);
    qsort_r(sums->rows.at + 1, sums->rows.count - 1, sizeof *sums->rows.at, compare_largest_first,
            sums->groups.all.at);
    return !hd_memory_failed();
}

void hd_side_by_side_deinit(struct hd_side_by_side *sums)
{
    hd_filter_deinit(&sums->filter);
    hd_groups_deinit(&sums->groups);
    hd_dict_deinit(&sums->rows.dict);
}
