#include "analyze/chart.h"

#include <math.h>

struct hd_range hd_chart_step(struct hd_range range, size_t step)
{
    const __int128 length = range.end - range.start;
    return (struct hd_range){range.start + (int64_t)(length * step / HD_CHART_STEPS),
                             range.start + (int64_t)(length * (step + 1) / HD_CHART_STEPS)};
}

void hd_add_to_chart(struct hd_chart *chart, struct hd_range range, int64_t start, int64_t end,
                     double amount)
{
    if (!hd_overlap(range, start, end))
        return;
    const size_t near = (size_t)((double)(HD_MAX(start, range.start) - range.start) /
                                 (double)(range.end - range.start) * HD_CHART_STEPS);
    for (size_t step = near - (near > 0);
         step < HD_CHART_STEPS && hd_chart_step(range, step).start < end; step++)
        chart->sums[step] += amount * (double)hd_overlap(hd_chart_step(range, step), start, end);
}

struct hd_cell hd_chart_cell(struct hd_table *table, const struct hd_chart *chart,
                             struct hd_range range, double full)
{
    char heights[HD_CHART_STEPS + 1] = "";
    for (size_t i = 0; i < HD_CHART_STEPS; i++) {
        const struct hd_range step = hd_chart_step(range, i);
        const double part = chart->sums[i] / (double)(step.end - step.start) / full;
        heights[i] = (char)('0' + (part > 0 ? (int)fmin(fmax(round(part * HD_CHART_HEIGHT), 1),
                                                        HD_CHART_HEIGHT)
                                            : 0));
    }
    return hd_text_cell(hd_table_format(table, "%s", heights));
}
