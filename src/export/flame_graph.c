// Each box is an <svg> of its own, which clips its name. So the picture is right without its script
// too.
#include "export/flame_graph.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/units.h"
#include "base/utf8.h"
#include "export/formats.h"

#include <math.h>

__asm__(".pushsection .rodata\n"
        "hd_flame_graph_script: .incbin \"export/flame_graph.js\"\n"
        ".byte 0\n"
        ".popsection");
extern const char hd_flame_graph_script[] __attribute__((visibility("hidden")));

enum { ROW = 18, TOP = 74, BOTTOM = 34, LONGEST_NAME = 1000, DEEPEST = 2048, MOST_BOXES = 50000 };

struct box {
    const char *name, *figures;
    double width; // Of the whole.
    uint32_t depth;
    int hue, saturation, lightness;
};

struct drawing {
    HD_VECTOR(struct box) boxes; // Parents before children.
    struct hd_table texts;
    double least_width;
    int64_t left_out;
    uint32_t skipped_depth; // Of the latest box if that was left out; else UINT32_MAX.
};

static void drawing_deinit(struct drawing *drawing)
{
    free(drawing->boxes.at);
    hd_table_deinit(&drawing->texts);
}

static bool is_drawn(struct drawing *drawing, uint32_t depth, double width)
{
    if (depth <= drawing->skipped_depth)
        drawing->skipped_depth =
            width < drawing->least_width || depth > DEEPEST ? depth : UINT32_MAX;
    drawing->left_out += depth >= drawing->skipped_depth && width != 0;
    return depth < drawing->skipped_depth;
}

static void put_text(FILE *out, const char *text)
{
    for (int count = 0; *text && count < LONGEST_NAME; count++) {
        const char *start = text;
        const int32_t character = hd_utf8_next(&text);
        if (character == '<' || character == '>' || character == '&')
            fputs(character == '<' ? "&lt;" : character == '>' ? "&gt;" : "&amp;", out);
        else if (character < ' ' || (character | 1) == 0xffff) // Not in XML.
            fputs(HD_REPLACEMENT_TEXT, out);
        else
            fwrite(start, 1, text - start, out);
    }
    fputs(*text ? "…" : "", out);
}

static void put_boxes(const struct drawing *drawing, FILE *out)
{
    HD_AUTO_FREE double *next = hd_allocate(DEEPEST + 2, sizeof *next),
                        *ends = hd_allocate(DEEPEST + 2, sizeof *ends);
    if (!next || !ends)
        return;
    ends[0] = 1;
    HD_EACH(box, drawing->boxes) {
        // With amounts below zero, children may add up to more than their parent.
        const double start = next[box->depth],
                     width = fmax(fmin(box->width, ends[box->depth] - start), 0);
        next[box->depth + 1] = start;
        next[box->depth] = ends[box->depth + 1] = start + width;
        fprintf(out, "<svg x=\"%.6f%%\" y=\"%u\" width=\"%.6f%%\" height=\"%d\"><title>",
                100 * start, box->depth * ROW, 100 * width, ROW - 1);
        put_text(out, box->name);
        fputs("&#10;", out);
        put_text(out, box->figures);
        fprintf(out,
                "</title><rect width=\"100%%\" height=\"100%%\" fill=\"hsl(%d,%d%%,%d%%)\"/><text "
                "x=\"4\" y=\"13\">",
                box->hue, box->saturation, box->lightness);
        put_text(out, box->name);
        fputs("</text></svg>\n", out);
    }
}

static void put_drawing(struct drawing *drawing, const char *title, const char *legend, FILE *out)
{
    uint32_t depth = 0;
    HD_EACH(box, drawing->boxes)
        depth = HD_MAX(depth, box->depth);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\" "
            "font-family=\"system-ui,sans-serif\" font-size=\"12\">\n"
            "<style>#boxes svg,#search,#reset{cursor:pointer}#boxes "
            "rect{stroke:white;stroke-width:.6}#boxes text{pointer-events:none}"
            "#boxes svg:hover rect{stroke:black;stroke-width:2}#boxes .found "
            "rect{fill:#d9a6ff}#boxes .above{opacity:.55}</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n<text x=\"1%%\" y=\"22\" "
            "font-size=\"15\" font-weight=\"bold\">",
            TOP + (depth + 1) * ROW + BOTTOM);
    put_text(out, title);
    fputs("</text>\n<text x=\"1%\" y=\"42\" fill=\"#555\">", out);
    put_text(out, legend);
    if (drawing->left_out)
        fprintf(out, " %s too narrow or too deep to draw.",
                hd_plural(drawing->left_out, "path is", "paths are").text);
    fprintf(
        out,
        "</text>\n<text id=\"details\" x=\"1%%\" y=\"64\"> </text>\n"
        "<text id=\"search\" x=\"99%%\" y=\"22\" text-anchor=\"end\" fill=\"#0550ae\"> </text>\n"
        "<text id=\"reset\" x=\"99%%\" y=\"42\" text-anchor=\"end\" fill=\"#0550ae\"> </text>\n"
        "<svg id=\"boxes\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n",
        TOP);
    put_boxes(drawing, out);
    fprintf(out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", hd_flame_graph_script);
}

static struct drawing begin_drawing(size_t nodes)
{
    return (struct drawing){.least_width = nodes > MOST_BOXES ? 2e-4 : 1e-9,
                            .skipped_depth = UINT32_MAX};
}

static const char *incompleteness(const struct hd_run *run)
{
    return hd_run_has_errors(run) ? " The input is not whole." : "";
}

/** A name keeps its colour from picture to picture. heddle's own frames are grey. */
static void add_box(struct drawing *drawing, const struct hd_selection *selection, const char *name,
                    uint32_t depth, int64_t total, int64_t self, bool is_code)
{
    const double width = hd_ratio(total, selection->total);
    const uint64_t hash = XXH3_64bits(name, strlen(name));
    if (is_drawn(drawing, depth, width))
        HD_PUSH(
            drawing->boxes,
            (struct box){name,
                         hd_table_format(&drawing->texts, "%s, %.2f%%; %s its own",
                                         hd_quantity_text(total, selection->unit).text, 100 * width,
                                         hd_quantity_text(self, selection->unit).text),
                         width, depth, 12 + (int)(hash % 38), is_code ? 90 : 0,
                         64 + (int)(hash >> 32 & 7) + (is_code ? 4 : 16)});
}

bool hd_export_flame_graph(struct hd_run *run, const struct hd_query *query, FILE *out,
                           struct hd_error *error)
{
    HD_AUTO_CALL_TREE struct hd_call_tree tree;
    if (!hd_call_tree_init(&tree, run, query, HD_SELECT_PATHS, error))
        return false;
    const struct hd_selection *selection = &tree.selection;
    HD_AUTO(drawing_deinit) struct drawing drawing = begin_drawing(tree.nodes.count);
    add_box(&drawing, selection, "all", 0, selection->total, 0, false);
    uint32_t group = 0;
    HD_EACH(id, tree.order) {
        const struct hd_call_node *node = &tree.nodes.at[*id];
        if (query->split_count && node->group != group) {
            HD_AUTO_TABLE struct hd_table texts = {0};
            HD_AUTO_BUFFER struct hd_buffer name = {0};
            const char *titles[HD_MOST_SPLITS];
            for (size_t i = 0, count = hd_group_titles(&selection->groups, group = node->group,
                                                                           &texts, titles);
                 i < count; i++)
                hd_buffer_print(&name, "%s%s", i ? " " : "", titles[i]);
            add_box(&drawing, selection,
                    hd_table_format(&drawing.texts, "%s", hd_buffer_text(&name)), 1,
                    selection->groups.all.at[group].total, 0, false);
        }
        add_box(&drawing, selection, hd_callable_name(&tree, node->callable),
                node->depth + 1 + (query->split_count > 0), node->total, node->self,
                tree.callables.at[node->callable].kind != HD_FUNCTION_SYNTHETIC);
    }
    put_drawing(
        &drawing, hd_run_metadata(run, "command") ?: "Flame graph",
        hd_table_format(&drawing.texts, "%s %s%s. Callers lie above their callees.%s",
                        selection->metric_name,
                        hd_quantity_text(selection->total, selection->unit).text,
                        selection->total != selection->unfiltered_total ? ", after filters" : "",
                        incompleteness(run)),
        out);
    return hd_check_memory(error);
}

/** As wide as the mean of both, so that what is new and what is gone both show. */
static void add_changed_box(struct drawing *drawing, const struct hd_comparison *comparison,
                            const char *name, uint32_t depth, const int64_t totals[HD_SIDES])
{
    enum { RED = 8, BLUE = 212 };
    const char *unit = comparison->trees[HD_AFTER].selection.unit;
    const double both = (double)totals[HD_BEFORE] + (double)totals[HD_AFTER],
                 all = (double)comparison->totals[HD_BEFORE] + (double)comparison->totals[HD_AFTER];
    const enum hd_verdict verdict =
        hd_judge(comparison, totals, depth ? comparison->deviations : HD_DEVIATIONS_OF_TOTAL);
    const double strength =
        verdict >= HD_GREW && both > 0 ? sqrt(fmin(fabs((double)hd_change(totals)) / both, 1)) : 0;
    if (is_drawn(drawing, depth, all > 0 ? both / all : 0))
        HD_PUSH(drawing->boxes,
                (struct box){name,
                             hd_table_format(
                                 &drawing->texts, "from %s to %s%s%s",
                                 hd_quantity_text(totals[HD_BEFORE], unit).text,
                                 hd_quantity_text(totals[HD_AFTER], unit).text,
                                 totals[HD_BEFORE] ? hd_table_format(&drawing->texts, ", %+.1f%%",
                                                                     hd_percent(hd_change(totals),
                                                                                totals[HD_BEFORE]))
                                                   : "",
                                 verdict == HD_WITHIN_NOISE ? ", within the noise" : ""),
                             both / all, depth, verdict == HD_GREW ? RED : BLUE, strength ? 90 : 0,
                             90 - (int)(26 * strength)});
}

void hd_write_differential_flame_graph(const struct hd_comparison *comparison, const char *title,
                                       FILE *out)
{
    HD_AUTO(drawing_deinit) struct drawing drawing = begin_drawing(comparison->rows.count);
    const struct hd_selection *after = &comparison->trees[HD_AFTER].selection;
    add_changed_box(&drawing, comparison, "all", 0, comparison->totals);
    HD_EACH(id, comparison->order) {
        const struct hd_compared *row = &comparison->rows.at[*id];
        add_changed_box(&drawing, comparison, hd_interned(&comparison->names, row->name).data,
                        row->depth + 1, row->total);
    }
    put_drawing(&drawing, title,
                hd_table_format(&drawing.texts,
                                "%s: red has grown, blue has shrunk, grey is the same or within "
                                "the noise. Widths are the mean of both.%s",
                                after->metric_name, incompleteness(after->run)),
                out);
}
