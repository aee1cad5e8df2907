// showing.h: every view, renderer and exporter of a run, for fuzz targets.
#pragma once
#include "analyze/views.h"
#include "export/formats.h"
#include "render/render.h"
#include "serve/index.h"

static inline void show_timeline(struct hd_run *run, const struct hd_query *query, FILE *out)
{
    HD_AUTO_INDEX struct hd_index index = {0};
    struct hd_error error = {0};
    const int fd = hd_build_index(run, query, &error);
    if (fd < 0 || !hd_index_init(&index, fd, &error))
        return;
    HD_AUTO_FREE bool *is_used = hd_allocate(index.look_count, sizeof *is_used);
    HD_AUTO_BUFFER struct hd_buffer boxes = {0};
    for (int64_t strip = 0; strip < (int64_t)index.strip_count; strip++) {
        hd_put_strip(&index, strip, HD_WHOLE_RUN, 4, is_used, &boxes);
        hd_measure_load(&index, &(hd_strip_list){&(struct hd_number_range){strip, strip}, 1, 1}, 0,
                        0, (uint8_t[HD_LOAD_STEPS]){0});
    }
    hd_put_looks(&index, is_used, false, NULL, out);
    hd_put_links(&index, 0, HD_WHOLE_RUN, 100, out);
    hd_put_search(&index, &(struct hd_search){"a", .strip = -1}, out);
}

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
        // The first would test Graphviz, and the second every view again.
        if (format->write && format->write != hd_export_svg && format->write != hd_export_html)
            format->write(run, query, out, &(struct hd_error){0});
    show_timeline(run, query, out);
}
