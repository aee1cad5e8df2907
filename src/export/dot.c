// Pictures of the task graph: chooses what to draw, and has Graphviz lay it out.
#include "analyze/graph_view.h"
#include "base/process.h"
#include "base/units.h"
#include "export/dot_text.h"
#include "export/formats.h"
#include "store/activities.h"

#include <unistd.h>

/** What people can take in, and what Graphviz lays out within a minute or so. */
enum { MOST_TASKS_UNASKED = 200, MOST_ARROWS_UNASKED = 600, MOST_LAID_OUT = 3000 };

struct drawing {
    struct hd_task_graph graph;
    struct hd_chains chains;
    struct hd_picture picture;
    struct hd_table remarks;
    bool *is_in_scope;
    uint32_t *path_before;
    int64_t tasks, program_tasks; // In scope.
    bool is_folded;
};

static void drawing_deinit(struct drawing *drawing)
{
    hd_task_graph_deinit(&drawing->graph);
    hd_chains_deinit(&drawing->chains);
    hd_table_deinit(&drawing->remarks);
    hd_dict_deinit(&drawing->picture.arrows.dict);
    free(drawing->picture.nodes.at);
    free(drawing->is_in_scope);
    free(drawing->path_before);
}

static bool prepare(struct drawing *drawing, uint32_t subtree)
{
    const struct hd_task_graph *graph = &drawing->graph;
    drawing->is_in_scope = hd_allocate(graph->tasks.count, sizeof(bool));
    drawing->path_before = hd_allocate(graph->pieces.count, sizeof(uint32_t));
    drawing->picture = (struct hd_picture){.graph = graph,
                                           .is_in_scope = drawing->is_in_scope,
                                           .is_on_path = drawing->chains.is_on_path,
                                           .path_before = drawing->path_before,
                                           .span = drawing->chains.span};
    if (!HD_DICT_INIT(drawing->picture.arrows, variable) ||
        !HD_PUSH(drawing->picture.nodes, (struct hd_picture_node){0}) || hd_memory_failed())
        return false;
    for (size_t id = 1; id < graph->tasks.count; id++) {
        const struct hd_task *task = &graph->tasks.at[id];
        drawing->is_in_scope[id] =
            !subtree || task->number == subtree || drawing->is_in_scope[task->parent];
        drawing->tasks += drawing->is_in_scope[id] && (task->number || !graph->is_given);
        drawing->program_tasks += drawing->is_in_scope[id] && task->number;
    }
    const hd_id_vector *path = &drawing->chains.path;
    for (size_t i = 0; i < path->count; i++)
        drawing->path_before[path->at[i]] = i ? path->at[i - 1] : 0;
    return true;
}

static void draw(struct drawing *drawing, const struct hd_query *query)
{
    struct hd_picture *picture = &drawing->picture;
    const bool may_choose = query->folding == HD_FOLD_IF_LARGE;
    drawing->is_folded =
        query->folding == HD_FOLD || (may_choose && drawing->tasks > MOST_TASKS_UNASKED);
    if (!drawing->is_folded && drawing->graph.is_given)
        hd_draw_tasks(picture, false);
    else if (!drawing->is_folded)
        hd_draw_stages(picture);
    drawing->is_folded |= may_choose && picture->arrows.count > MOST_ARROWS_UNASKED;
    if (drawing->is_folded) {
        picture->nodes.count = 1;
        hd_dict_clear(&picture->arrows.dict);
        if (drawing->graph.is_given)
            hd_draw_tasks(picture, true);
        else
            hd_draw_sites(picture);
    }
}

static void write_with_caption(struct drawing *drawing, const struct hd_query *query, FILE *out)
{
    const struct hd_task_graph *graph = &drawing->graph;
    struct hd_table *table = &drawing->remarks;
    const char *command = hd_run_metadata(graph->run, "command");
    HD_ADD_REMARK(table, "%s", command ? command : "Tasks");
    if (graph->work) {
        HD_ADD_REMARK(table, "%s; work %s, span %s, parallelism %.2f.",
                      graph->program_tasks ? hd_plural(graph->program_tasks, "task", "tasks").text
                                           : "No explicit tasks",
                      hd_time_text(graph->work).text, hd_time_text(drawing->chains.span).text,
                      hd_ratio(graph->work, drawing->chains.span));
        HD_ADD_REMARK(table, "Red: the critical path. Larger boxes take longer.");
        HD_ADD_REMARK(table, "Arrows: dashed = creates, labelled = dependence%s.",
                      drawing->is_folded || graph->is_given ? "" : ", hollow head = wait");
    }
    if (graph->is_given)
        HD_ADD_REMARK(table, "The runtime's own tasks, and copies, are not drawn.");
    if (query->subtree)
        HD_ADD_REMARK(table, "Shown: task #%u and its descendants, %s.", query->subtree,
                      hd_plural(drawing->program_tasks, "task", "tasks").text);
    if (drawing->is_folded)
        HD_ADD_REMARK(table, "Folded by site; --task N or --no-fold shows single tasks.");
    hd_describe_graph(graph, NULL, table);
    if (!graph->work) {
        HD_PUSH(table->remarks, table->why_empty);
        hd_run_problem(graph->run, "filtered_out", HD_NOTE, NULL, HD_NO_OFFSET,
                       "there are no tasks, so the picture is empty");
    }
    if (HD_PUSH(table->remarks, NULL))
        hd_write_dot(&drawing->picture, table->remarks.at, out);
}

static bool export_picture(struct hd_run *run, const struct hd_query *query, size_t most_items,
                           FILE *out, struct hd_error *error)
{
    const bool asks_for_tasks = query->graph == HD_TASK_GRAPH || query->subtree || query->folding;
    if (query->graph == HD_CALL_GRAPH ||
        (!asks_for_tasks && !hd_has_task_steps(run) && !hd_has_activities(run)))
        return hd_export_call_graph(run, query, out, error);
    if (hd_query_reshapes(query) || query->granularity)
        return hd_fail(error, HD_WRONG_CALL, "the options for profiles go with --graph calls");
    HD_AUTO(drawing_deinit) struct drawing drawing = {0};
    if (!hd_open_graph(&drawing.graph, run, query, HD_NARROWS_BY_TIME, "a picture", error) ||
        !hd_chains_init(&drawing.chains, &drawing.graph, error))
        return false;
    if (query->subtree > drawing.graph.program_tasks)
        return hd_fail(error, HD_WRONG_CALL, "there is no task %u; the run has %s", query->subtree,
                       hd_plural(drawing.graph.program_tasks, "task", "tasks").text);
    if (!prepare(&drawing, query->subtree))
        return hd_check_memory(error);
    const bool has_too_many =
        query->folding == HD_DO_NOT_FOLD && (size_t)drawing.program_tasks > most_items;
    if (!has_too_many)
        draw(&drawing, query);
    if (has_too_many ||
        (!drawing.is_folded &&
         HD_MAX(drawing.picture.nodes.count, drawing.picture.arrows.count) - 1 > most_items))
        return hd_fail(
            error, HD_WRONG_CALL,
            "the picture would have more than %s boxes or arrows, too many to lay out. Leave out "
            "--no-fold, choose a part with --task, --start or --end, or export --to dot",
            hd_count_text((int64_t)most_items).text);
    write_with_caption(&drawing, query, out);
    return hd_check_memory(error);
}

bool hd_export_dot(struct hd_run *run, const struct hd_query *query, FILE *out,
                   struct hd_error *error)
{
    return export_picture(run, query, SIZE_MAX, out, error);
}

static void close_file(FILE **file)
{
    if (*file)
        fclose(*file);
}

bool hd_export_svg(struct hd_run *run, const struct hd_query *query, FILE *out,
                   struct hd_error *error)
{
    HD_AUTO(close_file) FILE *dot = tmpfile();
    if (dot && !export_picture(run, query, MOST_LAID_OUT, dot, error))
        return false;
    if (!dot || fflush(dot) != 0 || ferror(dot) || lseek(fileno(dot), 0, SEEK_SET) != 0)
        return hd_fail(error, HD_SYSTEM, "cannot write a temporary file: %m");
    HD_AUTO_BUFFER struct hd_buffer svg = {0};
    if (hd_run_on_input((const char *[]){"dot", "-Tsvg", NULL}, fileno(dot), &svg) != 0 ||
        !svg.count)
        return hd_fail(
            error, HD_SYSTEM,
            "Graphviz's dot could not lay out the picture; --to dot writes what it was given");
    fwrite(svg.at, 1, svg.count, out);
    return hd_check_memory(error);
}
