// The picture of single tasks. A task is cut into stages at its waits for others, so that time
// runs one way along all arrows.
//
// Most stages only pass control on, and arrows go past those. So do they past the creation of a
// task that follows a sibling anyway, and past the wait for one that a sibling follows.
#include "base/clock.h"
#include "base/units.h"
#include "export/picture.h"

struct link {
    uint32_t source; // A stage.
    struct hd_edge edge;
    bool is_critical;
};

struct stage {
    struct hd_picture_node node;
    int64_t longest;                 // Of its pieces, which gives it its site.
    uint32_t task, creator, awaiter; // The last two are stages.
    uint32_t drawn_as, needed_by;    // A node; and how many stages that are drawn, or lead to one.
    bool is_wanted, has_follower;    // The last: a sibling that the same stage awaits.
    HD_VECTOR(struct link)
        links; // Into it. If it is not drawn, they come to start at stages that are.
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
};

static void sketch_deinit(struct sketch *sketch)
{
    HD_EACH(stage, sketch->stages)
        free(stage->links.at);
    free(sketch->stages.at);
    free(sketch->stage_of);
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
        .task = piece->task,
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
            if (edge->kind == HD_EDGE_CREATES) {
                stage->creator = source;
                sketch->stages.at[source].is_wanted |= stage->node.number != 0;
            } else if (edge->kind == HD_EDGE_WAITS) {
                sketch->stages.at[source].awaiter = target;
            }
        }
        if (previous && sketch->stage_of[previous] != target)
            HD_PUSH(stage->links, (struct link){sketch->stage_of[previous],
                                                {.kind = HD_EDGE_WAITS},
                                                picture->path_before[id] == previous});
    }
    HD_EACH(stage, sketch->stages) {
        HD_EACH(link, stage->links) {
            struct stage *before = &sketch->stages.at[link->source];
            before->has_follower |=
                link->edge.kind == HD_EDGE_DEPENDS && before->awaiter == stage->awaiter;
        }
    }
}

static void find_needed(struct sketch *sketch)
{
    for (size_t id = sketch->stages.count; --id > 0;)
        if (sketch->stages.at[id].is_wanted || sketch->stages.at[id].needed_by)
            HD_EACH(link, sketch->stages.at[id].links)
                sketch->stages.at[link->source].needed_by++;
}

/** Whether other links into the stage already lead from this one's source. */
static bool is_implied(const struct sketch *sketch, const struct stage *stage,
                       const struct link *link, const uint32_t *creates_before)
{
    const struct stage *source = &sketch->stages.at[link->source];
    return !link->is_critical && link->edge.kind != HD_EDGE_DEPENDS &&
           (creates_before[link->source] == stage - sketch->stages.at ||
            (link->edge.kind == HD_EDGE_WAITS && source->has_follower));
}

/** What stands for two edges in a row. */
static struct hd_edge edge_through(const struct hd_edge *first, const struct hd_edge *second)
{
    return first->kind == HD_EDGE_CREATES || second->kind == HD_EDGE_DEPENDS
               ? *second
               : (struct hd_edge){.kind = HD_EDGE_WAITS};
}

/** Makes all links into a stage start at stages that are drawn, each once. */
static void reach_back(struct sketch *sketch, uint32_t id, uint32_t *creates_before, uint32_t *seen)
{
    struct stage *stage = &sketch->stages.at[id];
    HD_AUTO_VECTOR HD_VECTOR(struct link) reached = {0};
    HD_EACH(link, stage->links) {
        const struct stage *source = &sketch->stages.at[link->source];
        if (source->drawn_as || link->source >= id) // The second closes a cycle.
            HD_PUSH(reached, *link);
        else
            HD_EACH(earlier, source->links)
                HD_PUSH(reached,
                        (struct link){earlier->source, edge_through(&earlier->edge, &link->edge),
                                      link->is_critical && earlier->is_critical});
    }
    HD_EACH(link, reached)
        creates_before[sketch->stages.at[link->source].creator] = id;
    stage->links.count = 0;
    HD_EACH(link, reached) {
        const uint32_t at = seen[link->source];
        if (at < stage->links.count && stage->links.at[at].source == link->source &&
            link->edge.kind != HD_EDGE_DEPENDS) {
            stage->links.at[at].is_critical |= link->is_critical;
        } else if (!is_implied(sketch, stage, link, creates_before)) {
            seen[link->source] = stage->links.count;
            HD_PUSH(stage->links, *link);
        }
    }
}

void hd_draw_stages(struct hd_picture *picture)
{
    HD_AUTO(sketch_deinit)
    struct sketch sketch = {.picture = picture,
                            .stage_of =
                                hd_allocate(picture->graph->pieces.count, sizeof(uint32_t))};
    if (!sketch.stage_of || !HD_DICT_INIT(sketch.waits, site) ||
        !HD_PUSH(sketch.stages, (struct stage){0}))
        return;
    note_waits(&sketch);
    cut_into_stages(&sketch);
    link_stages(&sketch);
    find_needed(&sketch);
    HD_AUTO_FREE uint32_t *creates_before = hd_allocate(sketch.stages.count, sizeof(uint32_t));
    HD_AUTO_FREE uint32_t *seen = hd_allocate(sketch.stages.count, sizeof(uint32_t));
    for (uint32_t id = 1; creates_before && seen && id < sketch.stages.count; id++) {
        struct stage *stage = &sketch.stages.at[id];
        if (!stage->is_wanted && !stage->needed_by)
            continue;
        reach_back(&sketch, id, creates_before, seen);
        if (!stage->is_wanted)
            stage->node.kind = HD_NODE_JUNCTION;
        if ((stage->is_wanted || (stage->links.count > 1 && stage->needed_by > 1)) &&
            HD_PUSH(picture->nodes, stage->node))
            stage->drawn_as = picture->nodes.count - 1;
    }
    HD_EACH(stage, sketch.stages)
        HD_EACH(link, stage->links)
            if (stage->drawn_as && sketch.stages.at[link->source].drawn_as)
                hd_add_arrow(picture, sketch.stages.at[link->source].drawn_as, stage->drawn_as,
                             &link->edge, link->is_critical);
}
