#include "analyze/views.h"

struct counter {
    uint32_t group, name, is_mark;
    uint32_t end_of_key;
    struct hd_readings readings;
};

struct gathering {
    const struct hd_run *run;
    struct hd_filter filter;
    struct hd_groups groups;
    uint32_t marks;
    HD_DICT(struct counter) counters;
};

static void gathering_deinit(struct gathering *gathering)
{
    hd_filter_deinit(&gathering->filter);
    hd_groups_deinit(&gathering->groups);
    hd_dict_deinit(&gathering->counters.dict);
}

static void gather(struct gathering *gathering, const struct hd_context *context, uint32_t name,
                   const struct hd_readings *readings)
{
    // Here the patterns choose among the names of counters and marks.
    const struct hd_query *query = gathering->filter.query;
    const char *text = hd_run_text(gathering->run, name);
    if (!readings->count || !hd_filter_keeps_context(&gathering->filter, context) ||
        hd_pattern_matches(&query->ignore, text) || hd_pattern_matches(&query->hide, text) ||
        (query->focus.set && !hd_pattern_matches(&query->focus, text)))
        return;
    const uint32_t key[] = {hd_group_of(&gathering->groups, context), name,
                            context->metric == gathering->marks};
    hd_readings_add(&((struct counter *)hd_dict_entry(&gathering->counters.dict, key))->readings,
                    readings);
}

static void take_readings(void *state, const struct hd_context *context,
                          const struct hd_readings *readings)
{
    struct gathering *gathering = state;
    const struct hd_metric *metric = &gathering->run->metrics.at[context->metric];
    if (metric->kind != HD_METRIC_GAUGE)
        gather(gathering, context, metric->name, readings);
}

static void take_amount(void *state, const struct hd_context *context, struct hd_amount amount)
{
    struct gathering *gathering = state;
    if (context->metric == gathering->marks && context->span)
        gather(gathering, context, hd_leaf_function(gathering->run, context->span)->name,
               &(struct hd_readings){.count = amount.count});
}

static int compare_counters(const void *a, const void *b, void *run)
{
    const struct counter *one = a, *other = b;
    if (one->group != other->group)
        return HD_COMPARE(one->group, other->group);
    return one->is_mark != other->is_mark
               ? HD_COMPARE(one->is_mark, other->is_mark)
               : strcmp(hd_run_text(run, one->name), hd_run_text(run, other->name));
}

static void add_row(const struct hd_run *run, struct hd_table *table, const struct counter *counter)
{
    const struct hd_readings *readings = &counter->readings;
    HD_ADD_CELLS(table, hd_text_cell(hd_run_text(run, counter->name)),
                 hd_text_cell(counter->is_mark ? "mark" : "counter"),
                 hd_number_cell(readings->count));
    const double values[] = {readings->least, readings->sum / (double)readings->count,
                             readings->most, readings->last, readings->sum};
    for (size_t i = 0; i < HD_COUNT(values); i++)
        HD_ADD_CELLS(table, counter->is_mark ? HD_NULL_CELL : hd_real_cell(values[i]));
}

bool hd_view_counters(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                      struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"name", HD_COLUMN_TEXT, 0},   {"kind", HD_COLUMN_TEXT, HD_SECONDARY},
        {"count", HD_COLUMN_COUNT, 0}, {"min", HD_COLUMN_REAL, 0},
        {"mean", HD_COLUMN_REAL, 0},   {"max", HD_COLUMN_REAL, 0},
        {"last", HD_COLUMN_REAL, 0},   {"sum", HD_COLUMN_REAL, 0},
    };
    HD_AUTO(gathering_deinit)
    struct gathering gathering = {
        .run = run, .filter = {.run = run, .query = query}, .marks = UINT32_MAX};
    const uint32_t marks = hd_run_find_metric(run, HD_MARKS_METRIC);
    if (run->metrics.at[marks].kind == HD_METRIC_MEASURED)
        gathering.marks = marks;
    if (!hd_groups_init(&gathering.groups, run, query) ||
        !HD_DICT_INIT(gathering.counters, end_of_key))
        return hd_check_memory(error);
    struct hd_scan scan = {.range = query->range,
                           .take_amount = take_amount,
                           .take_readings = take_readings,
                           .state = &gathering};
    hd_run_scan(run, &scan);

    table->has_range = hd_query_has_range(query);
    table->covered = scan.covered;
    table->why_empty = "There are no counters or marks. heddle_counter() and heddle_mark() in the "
                       "program make them.";
    hd_groups_add_columns(&gathering.groups, table, columns, HD_COUNT(columns));
    qsort_r(gathering.counters.at + 1, gathering.counters.count - 1, sizeof(struct counter),
            compare_counters, run);
    struct hd_group_cells group = {0};
    for (size_t id = 1; id < gathering.counters.count; id++) {
        hd_groups_begin_row(&gathering.groups, table, &group, gathering.counters.at[id].group);
        add_row(run, table, &gathering.counters.at[id]);
    }
    return hd_check_memory(error);
}
