#include "analyze/busy_time.h"
#include "analyze/graph_view.h"
#include "analyze/views.h"
#include "base/clock.h"

#include <math.h>

bool hd_view_utilisation(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                         struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"name", HD_COLUMN_TEXT, 0}, {"count", HD_COLUMN_COUNT, 0}, {"start", HD_COLUMN_TIME, 0},
        {"end", HD_COLUMN_TIME, 0},  {"busy", HD_COLUMN_TIME, 0},   {"value", HD_COLUMN_RATIO, 0}};
    HD_AUTO_BUSY_TIME struct hd_busy_time busy = {0};
    if (!hd_suits_graph(query, HD_NARROWS_BY_TRACK, "utilisation", error) ||
        !hd_busy_time_init(&busy, run, query, error))
        return false;
    table->metric = HD_TIME_METRIC;
    table->unit = "ns";
    table->total_name = "busy";
    table->covered = busy.range;
    table->has_range = busy.range.start > 0 || busy.range.end < run->duration;
    table->why_empty = "Nothing was busy in the timeline here.";
    table->hides_rows = true;
    hd_groups_add_columns(&busy.groups, table, columns, HD_COUNT(columns));
    struct hd_group_cells group = {0};
    for (const struct hd_busy_class *class = busy.classes.at + 1;
         class < busy.classes.at + busy.classes.count; class ++) {
        table->unfiltered_total = table->total = hd_add(table->total, class->busy);
        for (size_t i = 0; i < HD_CHART_STEPS; i++) {
            const struct hd_range step = hd_chart_step(busy.range, i);
            hd_groups_begin_row(&busy.groups, table, &group, class->group);
            HD_ADD_CELLS(
                table, hd_text_cell(class->name ? hd_run_text(run, class->name) : "thread"),
                hd_number_cell(class->workers), hd_number_cell(step.start),
                hd_number_cell(step.end), hd_number_cell(llround(fmin(class->chart.sums[i], 1e18))),
                hd_real_cell(fmin(class->chart.sums[i] / (double)HD_MAX(step.end - step.start, 1) /
                                      (double)class->workers,
                                  1)));
        }
    }
    hd_add_busy_section(&busy, table, NULL);
    return hd_check_memory(error);
}
