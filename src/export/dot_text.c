#include "export/dot_text.h"

#include "base/units.h"
#include "base/utf8.h"

#include <math.h>

/** In characters. Graphviz refuses strings of over 16 KiB. */
enum { LONGEST_LABEL = 60, LONGEST_CAPTION = 160, LONGEST_TOOLTIP = 1000 };
enum { WIDEST_ROW = 240 };

#define INDENT "\u00a0\u00a0" // SVG drops ordinary spaces.
#define RED "\"#d7191c\""

static void put_character(FILE *out, const char *start, const char *end, int32_t character)
{
    if (character == '"')
        fputs("\\\"", out);
    else if (character == '\\')
        fputs("\\\\", out);
    else if (character == '&') // Graphviz reads entities.
        fputs("&amp;", out);
    else if (character < ' ' || character == 0x7f || (character | 1) == 0xffff) // Not in XML.
        fputs(character == '\n' || character == '\t' ? " " : HD_REPLACEMENT_TEXT, out);
    else
        fwrite(start, 1, end - start, out);
}

void hd_put_dot_text(FILE *out, const char *text, size_t longest)
{
    size_t length = 0;
    for (const char *next = text; *next; hd_utf8_next(&next))
        length++;
    for (size_t i = 0; *text; i++) {
        const char *start = text;
        const int32_t character = hd_utf8_next(&text);
        if (length <= longest || i < longest / 2 || length - i < longest / 2)
            put_character(out, start, text, character);
        else if (i == longest / 2)
            fputs("…", out);
    }
}

static const char *name_of(const struct hd_picture *picture, const struct hd_picture_node *node)
{
    return node->kind == HD_NODE_JUNCTION
               ? (node->wait ? hd_site_name(picture->graph, node->wait) : "wait")
           : node->site || node->kind != HD_NODE_SITE ? hd_site_name(picture->graph, node->site)
                                                      : HD_OTHER_NAME;
}

static void put_label(const struct hd_picture *picture, const struct hd_picture_node *node,
                      FILE *out)
{
    fputs("label=\"", out);
    hd_put_dot_text(out, name_of(picture, node), LONGEST_LABEL);
    if (node->kind == HD_NODE_STAGE) {
        fputs("\\nafter ", out);
        hd_put_dot_text(out, node->wait ? hd_site_name(picture->graph, node->wait) : "others end",
                        LONGEST_LABEL);
    }
    if (node->kind != HD_NODE_JUNCTION) {
        fputs("\\n", out);
        if (node->number)
            fprintf(out, "#%u: ", node->number);
        fputs(hd_time_text(node->work).text, out);
    }
    if (node->count)
        fprintf(out, " in %s\\n%s each", hd_plural(node->count, "task", "tasks").text,
                hd_time_text(node->work / node->count).text);
    if (hd_percent(node->on_path, picture->span) >= 1)
        fprintf(out, "\\n%.0f%% of the critical path", hd_percent(node->on_path, picture->span));
    fputc('"', out);
}

static void put_node(const struct hd_picture *picture, uint32_t id, int64_t most_work, FILE *out)
{
    static const char *const colours[] = {"#cfe2f3", "#d9ead3", "#fff2cc", "#e4d7f1",
                                          "#fde0c5", "#d0f0ec", "#f4dbe7", "#e8e3c9"};
    const struct hd_picture_node *node = &picture->nodes.at[id];
    const struct hd_task_site *site = &picture->graph->sites.at[node->site];
    fprintf(out, "  n%u [", id);
    put_label(picture, node, out);
    fputs(", tooltip=\"", out);
    hd_put_dot_text(out, name_of(picture, node), LONGEST_TOOLTIP);
    if (site->file && node->kind != HD_NODE_JUNCTION) {
        fputs(", at ", out);
        hd_put_dot_text(out, hd_run_text(picture->graph->run, site->file), LONGEST_TOOLTIP);
        fprintf(out, ":%u", site->line);
    }
    const double scale = sqrt(hd_ratio(node->work, most_work)); // The area grows with the time.
    if (node->kind == HD_NODE_JUNCTION)
        fputs("\", shape=ellipse, height=0.3, fillcolor=white", out);
    else
        fprintf(out, "\", width=%.2f, height=%.2f, fillcolor=\"%s\"", 2.0 * scale, 1.1 * scale,
                site->kind == HD_FUNCTION_TASK ? colours[node->site % HD_COUNT(colours)]
                                               : "#f0f0f0");
    const bool is_slight =
        node->kind == HD_NODE_SITE && hd_percent(node->on_path, picture->span) < 1;
    fputs(!node->is_critical ? "];\n"
          : is_slight        ? ", color=" RED "];\n"
                             : ", color=" RED ", penwidth=2.5];\n",
          out);
}

static void put_arrow_label(const struct hd_picture *picture, const struct hd_arrow *arrow,
                            FILE *out)
{
    fputs(", label=\"", out);
    if (arrow->variable) {
        fputs(INDENT, out);
        hd_put_dot_text(out, hd_run_text(picture->graph->run, arrow->variable), LONGEST_LABEL);
        fputs(arrow->has_other_variables ? ", …\\l" : "\\l", out);
    }
    if (arrow->kind == HD_EDGE_DEPENDS)
        fprintf(out, INDENT "%s%s\\l",
                arrow->dependence == HD_DECLARED ? "depends"
                                                 : hd_dependence_name(arrow->dependence),
                arrow->closes_cycle ? " (cycle)" : "");
    if (arrow->count > 1)
        fprintf(out, INDENT "%s×\\l", hd_count_text(arrow->count).text);
    fputc('"', out);
}

static void put_arrow(const struct hd_picture *picture, const struct hd_arrow *arrow, FILE *out)
{
    static const char *const styles[] = {[HD_EDGE_CREATES] = "dashed",
                                         [HD_EDGE_DEPENDS] = "solid",
                                         [HD_EDGE_WAITS] = "solid, arrowhead=empty"};
    fprintf(out, "  n%u -> n%u [style=%s", arrow->source, arrow->target, styles[arrow->kind]);
    if (arrow->kind == HD_EDGE_DEPENDS || arrow->count > 1)
        put_arrow_label(picture, arrow, out);
    fputs(arrow->is_critical ? ", color=" RED ", penwidth=2, weight=4];\n" : "];\n", out);
}

/** Names are wide, so a graph with long rows reads better on its side. */
static bool is_wide(const struct hd_picture *picture)
{
    HD_AUTO_FREE uint32_t *row_of = hd_allocate(picture->nodes.count, sizeof *row_of);
    HD_AUTO_FREE uint32_t *widths = hd_allocate(picture->nodes.count, sizeof *widths);
    if (!row_of || !widths)
        return false;
    for (const struct hd_arrow *arrow = picture->arrows.at + 1;
         arrow < picture->arrows.at + picture->arrows.count; arrow++)
        if (arrow->source < arrow->target)
            row_of[arrow->target] = HD_MAX(row_of[arrow->target], row_of[arrow->source] + 1);
    for (size_t id = 1; id < picture->nodes.count; id++)
        if ((widths[row_of[id]] +=
             strnlen(name_of(picture, &picture->nodes.at[id]), LONGEST_LABEL) + 6) > WIDEST_ROW)
            return true;
    return false;
}

void hd_write_dot(const struct hd_picture *picture, const char *const *caption, FILE *out)
{
    fprintf(out,
            "digraph tasks {\n"
            "  node [shape=box, style=\"rounded,filled\", color=\"#707070\", fontname=Helvetica, "
            "fontsize=11];\n"
            "  edge [color=\"#707070\", fontcolor=\"#404040\", fontname=Helvetica, fontsize=9, "
            "arrowsize=0.8];\n"
            "  graph [rankdir=%s, ranksep=0.3, nodesep=0.2, pad=0.2, fontname=Helvetica, "
            "fontsize=12, labelloc=t, labeljust=l, label=\"",
            is_wide(picture) ? "LR" : "TB");
    for (; *caption; caption++) {
        hd_put_dot_text(out, *caption, LONGEST_CAPTION);
        fputs("\\l", out);
    }
    fputs(" \\l\"];\n", out);
    int64_t most_work = 0;
    HD_EACH(node, picture->nodes)
        most_work = HD_MAX(most_work, node->work);
    for (uint32_t id = 1; id < picture->nodes.count; id++)
        put_node(picture, id, most_work, out);
    for (size_t id = 1; id < picture->arrows.count; id++)
        put_arrow(picture, &picture->arrows.at[id], out);
    fputs("}\n", out);
}
