// The graph of calls, as pprof draws it: the costliest functions, and the calls between them.
#include "analyze/call_tree.h"
#include "base/clock.h"
#include "base/units.h"
#include "export/dot_text.h"
#include "export/formats.h"

#include <math.h>

enum { MOST_NODES = 80, MOST_ARROWS = 240, LONGEST_LABEL = 50, LONGEST_TOOLTIP = 1000 };
#define LEAST_NODE 0.005
#define LEAST_ARROW 0.001

static double share_of(const struct hd_call_tree *tree, int64_t amount)
{
    return fmin(fabs(hd_ratio(amount, tree->selection.total)), 1);
}

/** A function that does the work matters more than one that only calls it. */
static int compare_most_telling(const void *a, const void *b)
{
    const struct hd_call_sum *one = a, *other = b;
    const double weights[] = {fabs((double)one->total) + 10 * fabs((double)one->self),
                              fabs((double)other->total) + 10 * fabs((double)other->self)};
    return weights[0] != weights[1] ? HD_COMPARE(weights[1], weights[0])
                                    : HD_COMPARE(one->callable, other->callable);
}

static void put_node(const struct hd_call_tree *tree, const struct hd_call_sum *function, FILE *out)
{
    const char *name = hd_callable_name(tree, function->callable), *unit = tree->selection.unit;
    fprintf(out, "  n%u [label=\"", function->callable);
    hd_put_dot_text(out, name, LONGEST_LABEL);
    if (function->self)
        fprintf(out, "\\n%s (%.1f%%)", hd_quantity_text(function->self, unit).text,
                hd_percent(function->self, tree->selection.total));
    if (function->total != function->self)
        fprintf(out, "\\n%sof %s (%.1f%%)", function->self ? "" : "0 ",
                hd_quantity_text(function->total, unit).text,
                hd_percent(function->total, tree->selection.total));
    fputs("\", tooltip=\"", out);
    hd_put_dot_text(out, name, LONGEST_TOOLTIP);
    fprintf(out, "\", fontsize=%.0f, fillcolor=\"0.06 %.2f 0.98\"];\n",
            10 + 16 * sqrt(share_of(tree, function->self)),
            0.03 + 0.45 * share_of(tree, function->total));
}

static void put_arrow(const struct hd_call_tree *tree, const struct hd_call_sum *call, FILE *out)
{
    const double share = share_of(tree, call->total);
    fprintf(out, "  n%u -> n%u [label=\" %s%s\", penwidth=%.1f, weight=%.0f%s];\n", call->caller,
            call->callable, hd_quantity_text(call->total, tree->selection.unit).text,
            call->is_ever_called || !call->is_ever_direct ? "" : "\\n (inlined)", 1 + 4 * share,
            1 + 100 * share, call->is_ever_direct ? "" : ", style=dotted");
}

static void put_heading(const struct hd_call_tree *tree, size_t shown, size_t functions,
                        size_t arrows_left_out, FILE *out)
{
    const struct hd_selection *selection = &tree->selection;
    fputs("digraph calls {\n"
          "  node [shape=box, style=\"rounded,filled\", color=\"#707070\", fontname=Helvetica];\n"
          "  edge [color=\"#707070\", fontcolor=\"#404040\", fontname=Helvetica, fontsize=9, "
          "arrowsize=0.7];\n"
          "  graph [ranksep=0.25, nodesep=0.2, pad=0.2, fontname=Helvetica, fontsize=12, "
          "labelloc=t, labeljust=l, label=\"",
          out);
    hd_put_dot_text(out, hd_run_metadata(selection->run, "command") ?: "Calls", 100);
    fputs("\\l", out);
    hd_put_dot_text(out, selection->metric_name, LONGEST_LABEL);
    fprintf(out, " %s%s. Shown: %zu of %s",
            hd_quantity_text(selection->total, selection->unit).text,
            selection->total != selection->unfiltered_total ? ", after filters" : "", shown,
            hd_plural((int64_t)functions, "function", "functions").text);
    if (arrows_left_out)
        fprintf(out, ", without %s between them",
                hd_plural((int64_t)arrows_left_out, "slight call", "slight calls").text);
    fprintf(out,
            ".\\lA box has its own amount, of that with its callees. A dotted arrow passes through "
            "functions that are not shown.\\l%s \\l\"];\n",
            hd_run_has_errors(selection->run) ? "The input is not whole.\\l" : "");
}

bool hd_export_call_graph(struct hd_run *run, const struct hd_query *query, FILE *out,
                          struct hd_error *error)
{
    if (query->split_count)
        return hd_fail(
            error, HD_WRONG_CALL,
            "a call graph cannot be split; choose a part with --thread, --rank or --where");
    HD_AUTO_CALL_TREE struct hd_call_tree tree;
    if (!hd_call_tree_open(&tree, run, query, HD_SELECT_PATHS, error))
        return false;
    HD_AUTO_VECTOR hd_call_sums functions = hd_sum_functions(&tree);
    HD_AUTO_FREE bool *is_shown = hd_allocate(tree.callables.count, sizeof *is_shown);
    if (!is_shown)
        return hd_check_memory(error);
    HD_SORT(functions, compare_most_telling);
    size_t shown = 0, arrows = 0;
    HD_EACH(function, functions)
        shown += is_shown[function->callable] =
            shown < MOST_NODES && share_of(&tree, function->total) >= LEAST_NODE;
    HD_AUTO_VECTOR hd_call_sums calls = hd_sum_chosen_calls(&tree, is_shown);
    while (arrows < HD_MIN(calls.count, MOST_ARROWS) &&
           share_of(&tree, calls.at[arrows].total) >= LEAST_ARROW)
        arrows++;
    put_heading(&tree, shown, functions.count, calls.count - arrows, out);
    HD_EACH(function, functions)
        if (is_shown[function->callable])
            put_node(&tree, function, out);
    for (size_t i = 0; i < arrows; i++)
        put_arrow(&tree, &calls.at[i], out);
    fputs("}\n", out);
    return hd_check_memory(error);
}
