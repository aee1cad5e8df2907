// showing.h: every view, renderer and exporter of a run, for fuzz targets.
#pragma once
#include "analyze/views.h"
#include "export/formats.h"
#include "render/render.h"

static inline void show(struct hd_run *run, const struct hd_query *query)
{
    static FILE *out;
    out = out ? out : fopen("/dev/null", "w");
    const struct hd_terminal terminal = {out, 60, true, true};
    for (const struct hd_view *view = hd_views; view->name; view++) {
        HD_AUTO_TABLE struct hd_table table = {0};
        if (!view->compute(run, query, &table, &(struct hd_error){0}))
            continue;
        hd_render_json(out, run, &table, true);
        hd_render_csv(out, &table);
        hd_table_cut(&table, 2, 3);
        hd_render_heading(&terminal, run, &table);
        hd_render_text(&terminal, &table);
    }
    hd_render_problems(&terminal, run, "", NULL);
    for (const struct hd_export_format *format = hd_export_formats; format->name; format++)
        if (format->write && format->write != hd_export_svg) // That would test Graphviz.
            format->write(run, query, out, &(struct hd_error){0});
}
