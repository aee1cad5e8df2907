// The most that a process's heap held while each region was open.
#include "analyze/views.h"

#include <math.h>

struct mark {
    uint32_t group, name;
    int64_t bytes;
};

struct gathering {
    struct hd_filter filter;
    struct hd_groups groups;
    HD_DICT(struct mark) marks;
};

static void gathering_deinit(struct gathering *gathering)
{
    hd_filter_deinit(&gathering->filter);
    hd_groups_deinit(&gathering->groups);
    hd_dict_deinit(&gathering->marks.dict);
}

static void take_readings(void *state, const struct hd_context *context,
                          const struct hd_readings *readings)
{
    struct gathering *gathering = state;
    const struct hd_run *run = gathering->filter.run;
    if (!hd_is_gauge(run, context->metric, HD_HIGH_WATER_GAUGE) || !readings->count ||
        !hd_filter_keeps(&gathering->filter, context))
        return;
    const int64_t bytes = (int64_t)fmin(fmax(readings->most, 0), 1e18);
    for (uint32_t path = context->span; (path = hd_innermost(run, path, HD_FUNCTION_REGION));
         path = run->paths.at[path].parent) {
        const uint32_t key[] = {hd_group_of(&gathering->groups, context),
                                hd_leaf_function(run, path)->name};
        struct mark *mark = hd_dict_entry(&gathering->marks.dict, key);
        struct hd_group *group = &gathering->groups.all.at[key[0]];
        mark->bytes = HD_MAX(mark->bytes, bytes);
        group->total = HD_MAX(group->total, bytes);
    }
}

static int compare_highest_first(const void *a, const void *b, void *state)
{
    const struct hd_group *groups = state;
    const struct mark *one = a, *other = b;
    if (one->group != other->group)
        return HD_COMPARE(groups[one->group].place, groups[other->group].place);
    return one->bytes != other->bytes ? HD_COMPARE(other->bytes, one->bytes)
                                      : HD_COMPARE(one->name, other->name);
}

bool hd_view_high_water(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                        struct hd_error *error)
{
    static const struct hd_column columns[] = {{"name", HD_COLUMN_TEXT, 0},
                                               {"high_water", HD_COLUMN_AMOUNT, HD_WEIGHT}};
    HD_AUTO(gathering_deinit) struct gathering gathering = {.filter = {.run = run, .query = query}};
    if (!hd_groups_init(&gathering.groups, run, query) || !HD_DICT_INIT(gathering.marks, bytes))
        return hd_check_memory(error);
    struct hd_scan scan = {
        .range = query->range, .take_readings = take_readings, .state = &gathering};
    hd_run_scan(run, &scan);
    hd_groups_rank(&gathering.groups);
    qsort_r(gathering.marks.at + 1, gathering.marks.count - 1, sizeof(struct mark),
            compare_highest_first, gathering.groups.all.at);
    table->metric = table->unit = "bytes";
    table->total_name = "highest";
    table->has_range = hd_query_has_range(query);
    table->covered = scan.covered;
    table->why_empty = "There are no high-water marks. They need `heddle record --heap`, and "
                       "regions in the program.";
    hd_groups_add_columns(&gathering.groups, table, columns, HD_COUNT(columns));
    struct hd_group_cells group = {0};
    for (const struct mark *mark = gathering.marks.at + 1;
         mark < gathering.marks.at + gathering.marks.count; mark++) {
        hd_groups_begin_row(&gathering.groups, table, &group, mark->group);
        HD_ADD_CELLS(table, hd_string_cell(run, mark->name), hd_number_cell(mark->bytes));
        table->unfiltered_total = table->total = HD_MAX(table->total, mark->bytes);
    }
    return hd_check_memory(error);
}
