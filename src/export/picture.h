// picture.h: a task graph, boiled down to what is worth drawing.
#pragma once
#include "analyze/chains.h"

enum hd_node_kind {
    HD_NODE_TASK,     // The start of a task, up to its first wait for others.
    HD_NODE_STAGE,    // What follows such a wait, up to the next.
    HD_NODE_JUNCTION, // A wait with many arrows in and out.
    HD_NODE_SITE,     // All at one site, in a folded picture.
};

struct hd_picture_node {
    enum hd_node_kind kind;
    uint32_t site;
    uint32_t wait;   // The site of the wait before it, or 0.
    uint32_t number; // Of the program's task, or 0.
    int64_t work, count;
    bool is_critical;
    int64_t on_path;
};

struct hd_arrow {
    uint32_t source, target; // Nodes.
    uint32_t kind, dependence;
    uint32_t variable; // A string, of the first edge that it stands for.
    bool has_other_variables, is_critical, closes_cycle;
    int64_t count;
};

struct hd_picture {
    const struct hd_task_graph *graph;
    const bool *is_in_scope;     // By task.
    const uint32_t *path_before; // By piece: the one before it on the critical path.
    const bool *is_on_path;
    int64_t span;
    HD_VECTOR(struct hd_picture_node) nodes; // Item 0 is none.
    HD_DICT(struct hd_arrow) arrows;
};

/** Each fills a picture that has no nodes and arrows yet. */
void hd_draw_stages(struct hd_picture *picture);
void hd_draw_sites(struct hd_picture *picture);
void hd_draw_tasks(struct hd_picture *picture, bool by_site);

/** Counts one more edge on an arrow. */
static inline void hd_add_arrow(struct hd_picture *picture, uint32_t source, uint32_t target,
                                const struct hd_edge *edge, bool is_critical)
{
    struct hd_arrow *arrow = hd_dict_entry(
        &picture->arrows.dict, (uint32_t[]){source, target, edge->kind, edge->dependence});
    arrow->has_other_variables |= arrow->count && arrow->variable != edge->variable;
    arrow->variable = arrow->count++ ? arrow->variable : edge->variable;
    arrow->is_critical |= is_critical;
    arrow->closes_cycle |= edge->closes_cycle;
}
