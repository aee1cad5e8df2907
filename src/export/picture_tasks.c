// The picture of a graph that was given whole: the program's tasks alone, since the runtime's own
// and the events between them are a hundred times as many.
#include "base/clock.h"
#include "export/picture.h"

struct sketch {
    struct hd_picture *picture;
    const uint32_t *node_of; // By number.
};

static void add_arrow(void *state, uint32_t source, const struct hd_task *target,
                      const struct hd_edge *dependence)
{
    const struct sketch *sketch = state;
    if (sketch->node_of[source] && sketch->node_of[target->number])
        hd_add_arrow(sketch->picture, sketch->node_of[source], sketch->node_of[target->number],
                     dependence ? dependence : &(struct hd_edge){.kind = HD_EDGE_CREATES}, false);
}

void hd_draw_tasks(struct hd_picture *picture, bool by_site)
{
    const struct hd_task_graph *graph = picture->graph;
    HD_AUTO_FREE uint32_t *node_of = hd_allocate(graph->program_tasks + 1, sizeof *node_of),
                          *node_of_site = hd_allocate(graph->sites.count, sizeof *node_of_site);
    for (size_t id = 1; id < graph->tasks.count && !hd_memory_failed(); id++) {
        const struct hd_task *task = &graph->tasks.at[id];
        if (!task->number || !picture->is_in_scope[id])
            continue;
        if ((!by_site || !node_of_site[task->site]) &&
            HD_PUSH(picture->nodes,
                    (struct hd_picture_node){by_site ? HD_NODE_SITE : HD_NODE_TASK, task->site,
                                             .number = by_site ? 0 : task->number}))
            node_of_site[task->site] = picture->nodes.count - 1;
        node_of[task->number] = node_of_site[task->site];
        picture->nodes.at[node_of[task->number]].count++;
    }
    if (hd_memory_failed())
        return;
    HD_EACH(piece, graph->pieces) {
        struct hd_picture_node *node =
            &picture->nodes.at[node_of[graph->tasks.at[piece->task].number]];
        node->work = hd_add(node->work, piece->length);
        node->on_path = hd_add(node->on_path,
                               picture->is_on_path[piece - graph->pieces.at] ? piece->length : 0);
        node->is_critical = node->on_path > 0;
    }
    hd_each_program_edge(graph, add_arrow, &(struct sketch){picture, node_of});
}
