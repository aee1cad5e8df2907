#include "store/lane_state.h"

struct hd_lane *hd_lane_create(struct hd_builder *builder, uint32_t track, int64_t time)
{
    struct hd_lane *lane = hd_allocate(1, sizeof *lane);
    if (!lane)
        return NULL;
    *lane = (struct hd_lane){.builder = builder, .serial = ++builder->lanes_made, .track = track};
    if (HD_DICT_INIT(lane->nodes, path)) {
        // Node 0 stands for "no span". It counts as listed for good, so it is never handed over.
        lane->nodes.at[0].next_listed = HD_END_OF_LIST;
        lane->nodes.at[0].key_extent = HD_NO_EXTENT;
        lane->pen = (struct hd_pen){.nodes = lane->nodes.at,
                                    .current = lane->nodes.at,
                                    .time = HD_MAX(time, builder->epoch_begin),
                                    .listed = HD_END_OF_LIST};
    }
    if (!lane->pen.nodes || !hd_lane_begin_log(lane)) {
        hd_dict_deinit(&lane->nodes.dict);
        free(lane->steps.at);
        free(lane);
        return NULL;
    }
    lane->next = builder->lanes;
    if (lane->next)
        lane->next->previous = lane;
    return builder->lanes = lane;
}

struct hd_lane *hd_first_lane(const struct hd_builder *builder) { return builder->lanes; }

void hd_lane_destroy(struct hd_lane *lane, int64_t time)
{
    if (!lane)
        return;
    if (hd_lane_shown_path(lane))
        hd_lane_log(lane, time, HD_STEP_SWITCH, 0);
    lane->pen.current = lane->pen.nodes;
    hd_lane_hand_over(lane, true);
    hd_lane_flush(lane, lane->pen.time);

    *(lane->previous ? &lane->previous->next : &lane->builder->lanes) = lane->next;
    if (lane->next)
        lane->next->previous = lane->previous;
    hd_dict_deinit(&lane->nodes.dict);
    free(lane->returns.at);
    hd_buffer_deinit(&lane->steps);
    hd_buffer_deinit(&lane->times);
    free(lane);
}

static void move_to(struct hd_lane *lane, uint32_t node)
{
    lane->pen.current = &lane->pen.nodes[node];
    hd_pen_list(&lane->pen, lane->pen.current);
}

static uint32_t find_child(const struct hd_lane *lane, uint32_t parent, struct hd_span_key key)
{
    return hd_dict_find(&lane->nodes.dict, &(struct hd_span_node){.key = key, .parent = parent});
}

static uint32_t add_child(struct hd_lane *lane, uint32_t parent, struct hd_span_key key,
                          uint32_t location)
{
    const uint32_t current = hd_lane_node(lane);
    const uint32_t id =
        hd_dict_put(&lane->nodes.dict, &(struct hd_span_node){.key = key, .parent = parent});
    struct hd_span_node *nodes = lane->pen.nodes = lane->nodes.at;
    lane->pen.current = &nodes[current];
    if (id && !nodes[id].depth) {
        nodes[id].location = location;
        nodes[id].key_extent = hd_key_extent(&key);
        nodes[id].depth = nodes[parent].depth + 1;
        nodes[id].region_depth = nodes[parent].region_depth + hd_key_is_region(&key);
        nodes[id].path = hd_builder_path(lane->builder, nodes[parent].path, location);
    }
    return id;
}

// If the tree is at a limit, it is another node than a child.
uint32_t hd_lane_child(struct hd_lane *lane, uint32_t parent, struct hd_span_key key,
                       uint32_t location)
{
    const struct hd_span_node *nodes = lane->nodes.at;
    const bool too_deep =
        nodes[parent].depth >= HD_DEEPEST_SPAN ||
        (nodes[parent].region_depth >= HD_DEEPEST_REGION && hd_key_is_region(&key));
    const bool too_many = lane->nodes.count >= HD_MOST_SPAN_PATHS;
    // Calls whose paths have exploded are all folded from then on, which keeps them few and fast.
    const bool folds_all = too_many && key.high == HD_CALL_KEY;
    if ((!too_deep && !too_many) || (!folds_all && find_child(lane, parent, key)))
        return add_child(lane, parent, key, location);

    uint32_t outer = parent;
    while (outer && !hd_span_key_equal(nodes[outer].key, key))
        outer = nodes[outer].parent;
    if (!outer && !too_deep)
        return add_child(lane, parent, key, location);
    if (!lane->has_folded)
        hd_builder_problem(
            lane->builder, "folded", HD_NOTE, lane->pen.time, 1,
            "regions nest deeper than %d or calls than %d, or they make more than %d paths; "
            "further recursion is folded into its outer visit, with counts and own times kept",
            HD_DEEPEST_REGION, HD_DEEPEST_SPAN, HD_MOST_SPAN_PATHS);
    lane->has_folded = true;
    if (outer)
        return outer;
    while (hd_key_is_region(&key) && nodes[parent].region_depth >= HD_DEEPEST_REGION)
        parent = nodes[parent].parent;
    return add_child(lane, nodes[parent].depth < HD_DEEPEST_SPAN ? parent : nodes[parent].parent,
                     key, location);
}

static void give_up_old_spans(struct hd_lane *lane)
{
    const size_t dropped = HD_MOST_OPEN_SPANS / 2;
    hd_id_vector *returns = &lane->returns;
    returns->count -= dropped;
    memmove(returns->at + 1, returns->at + 1 + dropped, (returns->count - 1) * sizeof *returns->at);
    lane->counted_depth = HD_MIN(lane->counted_depth, hd_lane_depth(lane));
    hd_builder_problem(lane->builder, "missing_end", HD_NOTE, lane->pen.time, (int64_t)dropped,
                       "more than %d spans were open at once on one track; old ones were given up",
                       HD_MOST_OPEN_SPANS);
}

static void descend(struct hd_lane *lane, uint32_t node)
{
    if (lane->returns.count >= HD_MOST_OPEN_SPANS)
        give_up_old_spans(lane);
    if (lane->returns.count || lane->nodes.at[node].parent != hd_lane_node(lane))
        HD_PUSH(lane->returns, hd_lane_node(lane));
    move_to(lane, node);
}

static void ascend(struct hd_lane *lane)
{
    move_to(lane, lane->returns.count ? lane->returns.at[--lane->returns.count]
                                      : lane->pen.current->parent);
}

/** Teaches the pen that `child` follows the child that was entered before it. */
static void learn(struct hd_lane *lane, uint32_t child)
{
    struct hd_span_node *nodes = lane->nodes.at, *parent = lane->pen.current;
    if (nodes[child].parent != hd_lane_node(lane))
        return;
    if (parent->last_child)
        nodes[parent->last_child].successor = child;
    if (!nodes[child].successor)
        nodes[child].successor = child;
    parent->last_child = child;
}

static void enter_node(struct hd_lane *lane, int64_t time, uint32_t node)
{
    if (!node)
        return;
    if (!lane->hidden) {
        hd_lane_log(lane, time, (uint64_t)HD_STEP_ENTER + lane->nodes.at[node].path, 0);
        lane->nodes.at[node].count++;
    }
    learn(lane, node);
    descend(lane, node);
}

void hd_lane_enter(struct hd_lane *lane, int64_t time, struct hd_span_key key, uint32_t location)
{
    const struct hd_span_node *guess = hd_pen_guess(&lane->pen);
    enter_node(lane, time,
               guess != lane->pen.nodes && hd_span_key_equal(guess->key, key)
                   ? (uint32_t)(guess - lane->pen.nodes)
                   : hd_lane_child(lane, hd_lane_node(lane), key, location));
}

bool hd_lane_reenter(struct hd_lane *lane, int64_t time, struct hd_span_key key)
{
    const uint32_t node = find_child(lane, hd_lane_node(lane), key);
    enter_node(lane, time, node);
    return node != 0;
}

void hd_lane_leave(struct hd_lane *lane, int64_t time)
{
    const hd_id_vector *returns = &lane->returns;
    const uint32_t parent = lane->pen.current->parent,
                   outer = returns->count ? returns->at[returns->count - 1] : parent;
    if (!lane->hidden)
        hd_lane_log(lane, time, outer == parent ? HD_STEP_LEAVE : HD_STEP_SWITCH,
                    lane->nodes.at[outer].path);
    ascend(lane);
    lane->counted_depth = HD_MIN(lane->counted_depth, hd_lane_depth(lane));
}

void hd_lane_resume(struct hd_lane *lane, int64_t time, struct hd_span_key key, uint32_t location)
{
    const uint32_t node = hd_lane_child(lane, hd_lane_node(lane), key, location);
    if (!lane->hidden)
        hd_lane_log(lane, time, HD_STEP_SWITCH, lane->nodes.at[node].path);
    const bool all_are_counted = lane->counted_depth >= hd_lane_depth(lane);
    descend(lane, node);
    if (all_are_counted)
        lane->counted_depth = hd_lane_depth(lane);
}

void hd_lane_go_to(struct hd_lane *lane, int64_t time, uint32_t node)
{
    const struct hd_span_node *nodes = lane->pen.nodes;
    // A reader takes a switch to the root for a pause, so what the node lacks is left step by step.
    for (uint32_t shared = node; hd_lane_node(lane) != shared;) {
        if (hd_lane_node(lane) > shared) // Parents come first.
            hd_lane_leave(lane, time);
        else
            shared = nodes[shared].parent;
    }
    if (hd_lane_node(lane) == node)
        return;
    if (!lane->hidden)
        hd_lane_log(lane, time, HD_STEP_SWITCH, nodes[node].path);
    move_to(lane, node);
    lane->counted_depth = nodes[node].depth;
}

void hd_lane_visit(struct hd_lane *lane, int64_t time, uint32_t node)
{
    hd_lane_go_to(lane, time, lane->pen.nodes[node].parent);
    enter_node(lane, time, node);
}

static void leave_outer(struct hd_lane *lane, int64_t time, size_t within)
{
    HD_AUTO_VECTOR hd_id_vector inner = {0};
    const size_t depth = hd_lane_depth(lane), counted = lane->counted_depth;
    for (; within && HD_PUSH(inner, hd_lane_node(lane)); within--)
        hd_lane_leave(lane, time);
    const bool was_counted = counted >= depth - inner.count;
    hd_lane_leave(lane, time);
    while (inner.count) {
        const struct hd_span_node node = lane->nodes.at[inner.at[--inner.count]];
        hd_lane_resume(lane, time, node.key, node.location);
        lane->pen.current->inherited |= node.inherited;
    }
    lane->counted_depth = HD_MIN(counted - was_counted, hd_lane_depth(lane));
}

struct hd_span_key hd_lane_leave_innermost(struct hd_lane *lane, int64_t time, bool region)
{
    size_t within = 0;
    struct hd_open_span span = hd_lane_innermost(lane);
    for (; span.node && hd_key_is_region(&span.node->key) != region;
         span = hd_lane_outward(lane, span))
        within++;
    const struct hd_span_key key = span.node ? span.node->key : (struct hd_span_key){0};
    if (span.node)
        leave_outer(lane, time, within);
    return key;
}

void hd_lane_doubt(struct hd_lane *lane)
{
    if (!lane->pen.current->guessed)
        hd_builder_flag_path(lane->builder, lane->pen.current->path, HD_PATH_GUESSED);
    lane->pen.current->guessed = true;
}

void hd_lane_bound(struct hd_lane *lane)
{
    if (!lane->pen.current->bounded)
        hd_builder_flag_path(lane->builder, lane->pen.current->path, HD_PATH_BOUNDED);
    lane->pen.current->bounded = true;
}

void hd_lane_set_runner(struct hd_lane *lane, int64_t time, uint32_t thread)
{
    if (thread != lane->runner)
        hd_lane_log(lane, time, HD_STEP_RUNNER, thread);
    lane->runner = thread;
}

void hd_lane_interrupt(struct hd_lane *lane, int64_t begin, int64_t end, struct hd_span_key key,
                       uint32_t location)
{
    if (lane->hidden)
        return;
    const uint32_t root = add_child(lane, 0, key, location), resumed = hd_lane_node(lane);
    hd_lane_log(lane, begin, (uint64_t)HD_STEP_ENTER + lane->nodes.at[root].path, 0);
    move_to(lane, root);
    lane->pen.current->count++;
    hd_lane_log(lane, end, HD_STEP_SWITCH, lane->nodes.at[resumed].path);
    move_to(lane, resumed);
}

void hd_lane_set_labels(struct hd_lane *lane, int64_t time, uint32_t labels)
{
    if (labels == lane->labels)
        return;
    hd_lane_log(lane, time, HD_STEP_LABELS, labels);
    hd_lane_hand_over(lane, true);
    lane->labels = labels;
}

void hd_lane_show_labels(struct hd_lane *lane, int64_t time, uint32_t labels)
{
    if (labels != lane->labels)
        hd_lane_log(lane, time, HD_STEP_LABELS, labels);
    lane->labels = labels;
}

void hd_lane_claim_for_labels(struct hd_lane *lane, uint32_t metric, struct hd_amount amount)
{
    struct hd_span_node *node = lane->pen.current;
    node->time -= amount.value;
    node->count -= amount.count;
    hd_builder_add_row(lane->builder,
                       (struct hd_context){metric, lane->track, .span = node->path, lane->labels},
                       amount);
}

void hd_lane_hide(struct hd_lane *lane, int64_t time, enum hd_lane_hiding reason, bool hide)
{
    const unsigned hidden = hide ? lane->hidden | reason : lane->hidden & ~reason;
    if (!lane->hidden && hidden) {
        hd_lane_log(lane, time, HD_STEP_SWITCH, 0);
        lane->counted_depth = hd_lane_depth(lane);
    } else if (lane->hidden && !hidden) {
        // Spans that began unseen are counted now, as they come into view.
        HD_AUTO_VECTOR hd_id_vector unseen = {0};
        for (; hd_lane_depth(lane) > lane->counted_depth; ascend(lane))
            HD_PUSH(unseen, hd_lane_node(lane));
        hd_lane_log(lane, time, HD_STEP_SWITCH, lane->pen.current->path);
        lane->hidden = 0;
        while (unseen.count)
            enter_node(lane, time, unseen.at[--unseen.count]);
    }
    lane->hidden = hidden;
}

size_t hd_lane_depth(const struct hd_lane *lane)
{
    const hd_id_vector *returns = &lane->returns;
    return returns->count ? lane->nodes.at[returns->at[0]].depth + returns->count
                          : lane->pen.current->depth;
}

struct hd_open_span hd_lane_innermost(const struct hd_lane *lane)
{
    return (struct hd_open_span){hd_lane_node(lane) ? lane->pen.current : NULL,
                                 lane->returns.count};
}

struct hd_open_span hd_lane_outward(const struct hd_lane *lane, struct hd_open_span span)
{
    const uint32_t outer =
        span.returns_left ? lane->returns.at[--span.returns_left] : span.node->parent;
    span.node = outer ? &lane->nodes.at[outer] : NULL;
    return span;
}
