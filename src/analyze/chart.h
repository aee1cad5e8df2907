// chart.h: an amount over time, in equal steps, and as a line of text.
#pragma once
#include "analyze/table.h"

enum { HD_CHART_STEPS = 40 };

struct hd_chart {
    double sums[HD_CHART_STEPS]; // Of amounts times the nanoseconds that they lasted.
};

struct hd_range hd_chart_step(struct hd_range range, size_t step);
void hd_add_to_chart(struct hd_chart *chart, struct hd_range range, int64_t start, int64_t end,
                     double amount);
/** For a column with the role HD_CHART. Only nothing at all is drawn as nothing. */
struct hd_cell hd_chart_cell(struct hd_table *table, const struct hd_chart *chart,
                             struct hd_range range, double full);
