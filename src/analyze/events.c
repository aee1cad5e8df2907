// The counters of the CPU and the kernel side by side, with the figures that follow from them.
#include "analyze/side_by_side.h"
#include "analyze/views.h"
#include "base/clock.h"
#include "base/counter_names.h"
#include "base/file.h"

static const struct ratio {
    const char *name, *part, *whole;
    double scale;
} ratios[] = {
    {"ipc", "instructions", "cycles", 1},
    {"ghz", "cycles", HD_CPU_METRIC, 1},
    {"cache_miss_percent", "cache-misses", "cache-references", 100},
    {"branch_miss_percent", "branch-misses", "branches", 100},
    {"l1_miss_percent", "L1-dcache-load-misses", "L1-dcache-loads", 100},
    {"llc_miss_percent", "LLC-load-misses", "LLC-loads", 100},
    {"stall_percent", "stalled-cycles-backend", "cycles", 100},
    {"faults_per_ms", "page-faults", HD_CPU_METRIC, HD_MILLISECOND},
    {"switches_per_ms", "context-switches", HD_CPU_METRIC, HD_MILLISECOND},
};

struct counters {
    uint32_t metrics[HD_MOST_SIDE_BY_SIDE];
    const char *usual_names[HD_MOST_SIDE_BY_SIDE];
    int count;
    int places[HD_COUNT(ratios)][2];
};

static bool is_counter(const struct hd_run *run, const struct hd_metric *metric)
{
    const char *name = hd_run_text(run, metric->name);
    return metric->kind == HD_METRIC_SAMPLED &&
           (hd_find_counter_name(name) ||
            (strcmp(hd_run_text(run, metric->unit), "count") == 0 &&
             !hd_ends_with(name, "_count") && strcmp(name, HD_IO_CALLS_METRIC) != 0 &&
             strcmp(name, HD_SAMPLES_METRIC) != 0));
}

static int find(const struct counters *counters, const char *name)
{
    int place = counters->count - 1;
    while (place >= 0 && strcmp(counters->usual_names[place], name) != 0)
        place--;
    return place;
}

/** CPU time comes last. Returns whether there is anything else. */
static bool list_counters(const struct hd_run *run, struct counters *counters)
{
    for (uint32_t id = 1; id < run->metrics.count && counters->count + 1 < HD_MOST_SIDE_BY_SIDE;
         id++) {
        const char *name = hd_run_text(run, run->metrics.at[id].name);
        const struct hd_counter_name *known = hd_find_counter_name(name);
        counters->metrics[counters->count] = id;
        counters->usual_names[counters->count] = known ? known->name : name;
        counters->count += is_counter(run, &run->metrics.at[id]);
    }
    const bool has_any = counters->count > 0;
    counters->usual_names[counters->count] = HD_CPU_METRIC;
    counters->metrics[counters->count] = hd_run_find_metric(run, HD_CPU_METRIC);
    counters->count += has_any && counters->metrics[counters->count];
    for (size_t i = 0; i < HD_COUNT(ratios); i++) {
        counters->places[i][1] = find(counters, ratios[i].whole);
        counters->places[i][0] = counters->places[i][1] < 0 ? -1 : find(counters, ratios[i].part);
    }
    return has_any;
}

static int place_of(const struct hd_side_by_side *sums, const struct hd_context *context,
                    uint32_t *name)
{
    const struct counters *counters = sums->state;
    int place = counters->count - 1;
    while (place >= 0 && counters->metrics[place] != context->metric)
        place--;
    *name = hd_context_path(context)
                ? hd_leaf_function(sums->filter.run, hd_context_path(context))->name
                : 0;
    return place;
}

static void add_row(struct hd_table *table, const struct counters *counters, const char *name,
                    const int64_t *amounts)
{
    HD_ADD_CELLS(table, hd_text_cell(name));
    for (int place = 0; place < counters->count; place++)
        HD_ADD_CELLS(table, hd_number_cell(amounts[place]));
    for (size_t i = 0; i < HD_COUNT(ratios); i++) {
        const int *places = counters->places[i];
        if (places[0] >= 0)
            HD_ADD_CELLS(table, amounts[places[1]]
                                    ? hd_real_cell(ratios[i].scale * (double)amounts[places[0]] /
                                                   (double)amounts[places[1]])
                                    : HD_NULL_CELL);
    }
}

static void add_columns(const struct hd_run *run, const struct counters *counters,
                        const struct hd_groups *groups, struct hd_table *table)
{
    hd_groups_add_columns(groups, table, &(struct hd_column){"name", HD_COLUMN_TEXT, 0}, 1);
    for (int place = 0; place < counters->count; place++) {
        const struct hd_metric *metric = &run->metrics.at[counters->metrics[place]];
        HD_PUSH(table->columns, (struct hd_column){hd_run_text(run, metric->name),
                                                   strcmp(hd_run_text(run, metric->unit), "ns") == 0
                                                       ? HD_COLUMN_TIME
                                                       : HD_COLUMN_COUNT,
                                                   0});
    }
    for (size_t i = 0; i < HD_COUNT(ratios); i++)
        if (counters->places[i][0] >= 0)
            HD_PUSH(table->columns, (struct hd_column){ratios[i].name, HD_COLUMN_RATIO, 0});
}

bool hd_view_events(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                    struct hd_error *error)
{
    struct counters counters = {0};
    HD_AUTO(hd_side_by_side_deinit) struct hd_side_by_side sums = {place_of, .state = &counters};
    const bool has_any = list_counters(run, &counters);
    if (!hd_sum_side_by_side(&sums, run, query, table))
        return hd_check_memory(error);
    table->why_empty = has_any ? "Nothing was counted, or passes the filters."
                               : "The run has no counters of the CPU or the kernel. `heddle record "
                                 "--counters` records them.";
    if (has_any) {
        table->metric = hd_run_text(run, run->metrics.at[counters.metrics[0]].name);
        table->unit = hd_run_text(run, run->metrics.at[counters.metrics[0]].unit);
    }
    add_columns(run, &counters, &sums.groups, table);
    struct hd_group_cells group = {0};
    const struct hd_side_by_side_row *end = sums.rows.at + sums.rows.count;
    for (const struct hd_side_by_side_row *first = sums.rows.at + 1, *next; first < end;
         first = next) {
        int64_t all[HD_MOST_SIDE_BY_SIDE] = {0};
        for (next = first; next < end && next->group == first->group; next++)
            for (int place = 0; place < counters.count; place++)
                all[place] = hd_add(all[place], next->amounts[place]);
        hd_groups_begin_row(&sums.groups, table, &group, first->group);
        add_row(table, &counters, "[all]", all);
        for (const struct hd_side_by_side_row *row = first; row < next; row++) {
            hd_groups_begin_row(&sums.groups, table, &group, row->group);
            add_row(table, &counters, hd_run_text(run, row->thing), row->amounts);
        }
    }
    return hd_check_memory(error);
}
