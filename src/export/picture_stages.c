// The picture of single tasks. A task is cut into stages at its waits for others, so that time
// runs one way along all arrows.
//
// Most stages only pass control on, and arrows go past those. An arrow that others imply is left
// out, unless it is a dependence or on the critical path.
#include "base/clock.h"
#include "base/units.h"
#include "export/picture.h"

/** For so many nodes it is known which follow which, at a bit for each pair. */
enum { MOST_RELATED = 8192, WORD_BITS = 64 };

struct ancestors {
    uint64_t words[MOST_RELATED / WORD_BITS];
};

struct link {
    uint32_t source; // A stage.
    struct hd_edge edge;
    bool is_critical;
};

struct stage {
    struct hd_picture_node node;
    int64_t longest;    // Of its pieces, which gives it its site.
    uint32_t drawn_as;  // A node.
    uint32_t needed_by; // How many links go to stages that are wanted, or lead to one.
    uint32_t seen_at;   // Among the links of the stage at hand.
    bool is_wanted;
    HD_VECTOR(struct link) links; // Into it.
};

struct wait_end {
    int64_t time, task; // Or the piece of a signal, at time -1.
    uint32_t site;
};

struct sketch {
    struct hd_picture *picture;
    HD_VECTOR(struct stage) stages; // Item 0 is none. Each comes after those that it follows.
    uint32_t *stage_of;             // By piece.
    HD_DICT(struct wait_end) waits;
    HD_VECTOR(struct ancestors) ancestors; // By node.
};

static void sketch_deinit(struct sketch *sketch)
{
    HD_EACH(stage, sketch->stages)
        free(stage->links.at);
    free(sketch->stages.at);
    free(sketch->stage_of);
    free(sketch->ancestors.at);
    hd_dict_deinit(&sketch->waits.dict);
}

static void note_waits(struct sketch *sketch)
{
    HD_EACH(wait, sketch->picture->graph->waits) {
        if (!sketch->picture->is_in_scope[wait->task])
            continue;
        const int64_t keys[][2] = {{wait->start + wait->length, wait->task}, {-1, wait->signal}};
        for (size_t i = 0; i < HD_COUNT(keys); i++)
            ((struct wait_end *)hd_dict_entry(&sketch->waits.dict, keys[i]))->site = wait->site;
    }
}

static uint32_t begin_stage(struct sketch *sketch, uint32_t id)
{
    const struct hd_task_graph *graph = sketch->picture->graph;
    const struct hd_piece *piece = &graph->pieces.at[id];
    const struct hd_task *task = &graph->tasks.at[piece->task];
    const int64_t key[] = {piece->task ? piece->start : -1, piece->task ? piece->task : id};
    const struct stage stage = {
        .node = {.kind = id == task->first ? HD_NODE_TASK : HD_NODE_STAGE,
                 .site = task->site,
                 .wait = id == task->first
                             ? 0
                             : sketch->waits.at[hd_dict_find(&sketch->waits.dict, key)].site,
                 .number = task->number},
        .is_wanted = task->number && id == task->first};
    return HD_PUSH(sketch->stages, stage) ? sketch->stages.count - 1 : 0;
}

static void cut_into_stages(struct sketch *sketch)
{
    const struct hd_picture *picture = sketch->picture;
    const struct hd_task_graph *graph = picture->graph;
    for (size_t i = 1; i < graph->pieces.count; i++) {
        const uint32_t id = graph->order[i];
        const struct hd_piece *piece = &graph->pieces.at[id];
        bool has_edge = false;
        HD_EACH_EDGE(edge, graph, id)
            has_edge |= sketch->stage_of[edge->source] != 0;
        if (piece->task ? !picture->is_in_scope[piece->task] : !has_edge)
            continue;
        sketch->stage_of[id] = has_edge || !piece->previous ? begin_stage(sketch, id)
                                                            : sketch->stage_of[piece->previous];
        struct stage *stage = &sketch->stages.at[sketch->stage_of[id]];
        stage->node.work = hd_add(stage->node.work, piece->length);
        stage->node.is_critical |= picture->is_on_path[id];
        if (piece->length > stage->longest) {
            stage->longest = piece->length;
            stage->node.site = piece->site;
        }
        stage->is_wanted |= stage->node.work && hd_percent(stage->node.work, picture->span) >= 5;
    }
}

static void link_stages(struct sketch *sketch)
{
    const struct hd_picture *picture = sketch->picture;
    const struct hd_task_graph *graph = picture->graph;
    for (uint32_t id = 1; id < graph->pieces.count; id++) {
        const uint32_t target = sketch->stage_of[id], previous = graph->pieces.at[id].previous;
        struct stage *stage = &sketch->stages.at[target];
        if (!target)
            continue;
        HD_EACH_EDGE(edge, graph, id) {
            const uint32_t source = sketch->stage_of[edge->source];
            if (!source)
                continue;
            HD_PUSH(stage->links,
                    (struct link){source, *edge, picture->path_before[id] == edge->source});
            sketch->stages.at[source].is_wanted |=
                edge->kind == HD_EDGE_CREATES && stage->node.number;
        }
        if (previous && sketch->stage_of[previous] != target)
            HD_PUSH(stage->links, (struct link){sketch->stage_of[previous],
                                                {.kind = HD_EDGE_WAITS},
                                                picture->path_before[id] == previous});
    }
}

static void find_needed(struct sketch *sketch)
{
    for (size_t id = sketch->stages.count; --id > 0;)
        if (sketch->stages.at[id].is_wanted || sketch->stages.at[id].needed_by)
            HD_EACH(link, sketch->stages.at[id].links)
                sketch->stages.at[link->source].needed_by++;
}

/** What stands for two edges in a row. */
static struct hd_edge edge_through(const struct hd_edge *first, const struct hd_edge *second)
{
    return first->kind == HD_EDGE_CREATES || second->kind == HD_EDGE_DEPENDS
               ? *second
               : (struct hd_edge){.kind = HD_EDGE_WAITS};
}

static void add_link(struct sketch *sketch, struct stage *stage, struct link link)
{
    uint32_t *at = &sketch->stages.at[link.source].seen_at;
    if (*at < stage->links.count && stage->links.at[*at].source == link.source &&
        link.edge.kind != HD_EDGE_DEPENDS) {
        stage->links.at[*at].is_critical |= link.is_critical;
    } else {
        *at = stage->links.count;
        HD_PUSH(stage->links, link);
    }
}

/** Makes all links into a stage start at stages that are drawn. */
static void reach_back(struct sketch *sketch, struct stage *stage)
{
    HD_AUTO_VECTOR __typeof__(stage->links) direct = stage->links;
    stage->links = (__typeof__(direct)){0};
    HD_EACH(link, direct) {
        const struct stage *source = &sketch->stages.at[link->source];
        if (source->drawn_as || source >= stage) { // The second closes a cycle.
            add_link(sketch, stage, *link);
            continue;
        }
        if (!stage->node.wait && stage->node.kind != HD_NODE_TASK)
            stage->node.wait = source->node.wait;
        HD_EACH(earlier, source->links)
            add_link(sketch, stage,
                     (struct link){earlier->source, edge_through(&earlier->edge, &link->edge),
                                   link->is_critical && earlier->is_critical});
    }
}

/** Returns the nodes that the stage follows. */
static struct ancestors drop_implied_links(struct sketch *sketch, struct stage *stage)
{
    struct ancestors distant = {0};
    HD_EACH(link, stage->links) {
        const uint32_t node = sketch->stages.at[link->source].drawn_as;
        for (size_t i = 0; node < sketch->ancestors.count && i < HD_COUNT(distant.words); i++)
            distant.words[i] |= sketch->ancestors.at[node].words[i];
    }
    struct ancestors all = distant;
    size_t kept = 0;
    HD_EACH(link, stage->links) {
        const uint32_t drawn_as = sketch->stages.at[link->source].drawn_as,
                       node = drawn_as < MOST_RELATED ? drawn_as : 0;
        const uint64_t bit = (uint64_t)(node != 0) << node % WORD_BITS;
        all.words[node / WORD_BITS] |= bit;
        if (link->is_critical || link->edge.kind == HD_EDGE_DEPENDS ||
            !(distant.words[node / WORD_BITS] & bit))
            stage->links.at[kept++] = *link;
    }
    stage->links.count = kept;
    return all;
}

static void place_stage(struct sketch *sketch, struct stage *stage)
{
    struct hd_picture *picture = sketch->picture;
    reach_back(sketch, stage);
    const struct ancestors ancestors = drop_implied_links(sketch, stage);
    stage->node.kind = stage->is_wanted ? stage->node.kind : HD_NODE_JUNCTION;
    if ((!stage->is_wanted && (stage->links.count < 2 || stage->needed_by < 2)) ||
        !HD_PUSH(picture->nodes, stage->node))
        return;
    stage->drawn_as = picture->nodes.count - 1;
    if (stage->drawn_as < MOST_RELATED)
        HD_PUSH(sketch->ancestors, ancestors);
}

void hd_draw_stages(struct hd_picture *picture)
{
    HD_AUTO(sketch_deinit)
    struct sketch sketch = {.picture = picture,
                            .stage_of =
                                hd_allocate(picture->graph->pieces.count, sizeof(uint32_t))};
    if (!sketch.stage_of || !HD_DICT_INIT(sketch.waits, site) ||
        !HD_PUSH(sketch.stages, (struct stage){0}) ||
        !HD_PUSH(sketch.ancestors, (struct ancestors){0}))
        return;
    note_waits(&sketch);
    cut_into_stages(&sketch);
    link_stages(&sketch);
    find_needed(&sketch);
    HD_EACH(stage, sketch.stages)
        if (stage->is_wanted || stage->needed_by)
            place_stage(&sketch, stage);
    HD_EACH(stage, sketch.stages)
        HD_EACH(link, stage->links)
            if (stage->drawn_as && sketch.stages.at[link->source].drawn_as)
                hd_add_arrow(picture, sketch.stages.at[link->source].drawn_as, stage->drawn_as,
                             &link->edge, link->is_critical);
}
