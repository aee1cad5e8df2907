// The folded picture: a node for each site.
#include "base/clock.h"
#include "base/units.h"
#include "export/picture.h"

enum { MOST_SITES = 100 };

static int compare_most_work_first(const void *a, const void *b)
{
    const struct hd_picture_node *one = a, *other = b;
    return one->work != other->work ? HD_COMPARE(other->work, one->work)
                                    : HD_COMPARE(one->site, other->site);
}

/** A task that never ran has a site all the same. */
static uint32_t site_of(const struct hd_picture *picture, uint32_t id)
{
    const struct hd_piece *piece = &picture->graph->pieces.at[id];
    return !picture->is_in_scope[piece->task] ? 0
           : piece->site                      ? piece->site
                                              : picture->graph->tasks.at[piece->task].site;
}

/** By site. */
static struct hd_picture_node *add_up_sites(const struct hd_picture *picture)
{
    const struct hd_task_graph *graph = picture->graph;
    struct hd_picture_node *sums = hd_allocate(graph->sites.count, sizeof *sums);
    for (uint32_t id = 1; sums && id < graph->pieces.count; id++) {
        const struct hd_piece *piece = &graph->pieces.at[id];
        const struct hd_task *task = &graph->tasks.at[piece->task];
        const uint32_t site = site_of(picture, id);
        struct hd_picture_node *sum = &sums[site];
        *sum = (struct hd_picture_node){
            .kind = HD_NODE_SITE,
            .site = site,
            .work = hd_add(sum->work, piece->length),
            .count = sum->count + (task->number && id == task->first),
            .on_path = hd_add(sum->on_path, picture->is_on_path[id] ? piece->length : 0)};
    }
    return sums;
}

/** Returns the node of each site. Those with least work share one, which has no site. */
static uint32_t *add_nodes(struct hd_picture *picture)
{
    const size_t sites = picture->graph->sites.count;
    HD_AUTO_FREE struct hd_picture_node *sums = add_up_sites(picture);
    uint32_t *node_of = sums ? hd_allocate(sites, sizeof *node_of) : NULL;
    if (!node_of)
        return NULL;
    qsort(sums + 1, sites - 1, sizeof *sums, compare_most_work_first);
    for (const struct hd_picture_node *sum = sums + 1; sum < sums + sites; sum++) {
        if (!sum->site)
            continue;
        struct hd_picture_node *last = &picture->nodes.at[picture->nodes.count - 1];
        if (picture->nodes.count <= MOST_SITES)
            HD_PUSH(picture->nodes, *sum);
        else
            *last = (struct hd_picture_node){.kind = HD_NODE_SITE,
                                             .work = hd_add(last->work, sum->work),
                                             .count = last->count + sum->count,
                                             .on_path = hd_add(last->on_path, sum->on_path)};
        node_of[sum->site] = picture->nodes.count - 1;
    }
    HD_EACH(node, picture->nodes)
        node->is_critical = node->on_path > 0;
    return node_of;
}

void hd_draw_sites(struct hd_picture *picture)
{
    const struct hd_task_graph *graph = picture->graph;
    HD_AUTO_FREE uint32_t *node_of = add_nodes(picture);
    for (uint32_t id = 1; node_of && id < graph->pieces.count; id++) {
        const struct hd_piece *piece = &graph->pieces.at[id];
        const uint32_t target = node_of[site_of(picture, id)];
        const bool is_critical = picture->nodes.at[target].is_critical;
        HD_EACH_EDGE(edge, graph, id) {
            const uint32_t source = node_of[site_of(picture, edge->source)];
            if (source && target && edge->kind != HD_EDGE_WAITS)
                hd_add_arrow(picture, source, target, edge,
                             is_critical && picture->path_before[id] == edge->source);
        }
        // A loop hangs under its parallel region.
        const uint32_t own = graph->tasks.at[piece->task].site;
        if (target && node_of[own] && node_of[own] != target &&
            site_of(picture, piece->previous) != piece->site)
            hd_add_arrow(picture, node_of[own], target, &(struct hd_edge){.kind = HD_EDGE_CREATES},
                         is_critical && picture->is_on_path[id]);
    }
}
