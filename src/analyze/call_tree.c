#include "analyze/call_tree.h"

#include "base/clock.h"
#include "base/file.h"

struct growth {
    struct hd_call_tree *tree;
    uint32_t node;
};

static void enter(void *state, uint32_t group, uint32_t callable, bool is_inlined, unsigned flags)
{
    struct growth *growth = state;
    const uint32_t parent = growth->node;
    growth->node =
        hd_dict_put(&growth->tree->nodes.dict, (uint32_t[]){group, parent, callable, is_inlined});
    struct hd_call_node *nodes = growth->tree->nodes.at;
    nodes[growth->node].flags |= flags;
    nodes[growth->node].depth = parent ? nodes[parent].depth + 1 : 0;
}

static void take(void *state, struct hd_selected *row, bool is_hidden)
{
    const struct growth *growth = state;
    struct hd_call_node *node = &growth->tree->nodes.at[row->node = growth->node];
    node->self = hd_add(node->self, row->amount.value);
    node->count = hd_add(node->count, is_hidden ? 0 : row->amount.count);
}

static void leave(void *state)
{
    struct growth *growth = state;
    growth->node = growth->tree->nodes.at[growth->node].parent;
}

static void grow(struct hd_call_tree *tree)
{
    hd_walk_frames(tree, &(struct hd_frame_visitor){enter, take, leave}, &(struct growth){tree, 0});
    struct hd_call_node *nodes = tree->nodes.at;
    for (size_t id = tree->nodes.count; --id > 0;) {
        nodes[id].total = hd_add(nodes[id].total, nodes[id].self);
        nodes[nodes[id].parent].total = hd_add(nodes[nodes[id].parent].total, nodes[id].total);
    }
}

static int compare_siblings(const void *a, const void *b, void *state)
{
    const struct hd_call_tree *tree = state;
    const struct hd_call_node *one = &tree->nodes.at[*(const uint32_t *)a],
                              *other = &tree->nodes.at[*(const uint32_t *)b];
    const struct hd_group *groups = tree->selection.groups.all.at;
    if (one->parent != other->parent)
        return HD_COMPARE(one->parent, other->parent);
    if (one->group != other->group)
        return HD_COMPARE(groups[one->group].place, groups[other->group].place);
    if (one->total != other->total)
        return HD_COMPARE(other->total, one->total);
    const int by_name =
        strcmp(hd_callable_name(tree, one->callable), hd_callable_name(tree, other->callable));
    return by_name ? by_name : HD_COMPARE(one, other);
}

/** Without recursion: a tree may be as deep as its file likes. */
hd_id_vector hd_order_tree(size_t count, uint32_t (*parent_of)(const void *state, uint32_t node),
                           int (*compare)(const void *, const void *, void *), void *state)
{
    hd_id_vector order = {0};
    HD_AUTO_FREE uint32_t *sorted = hd_allocate(count, sizeof *sorted);
    HD_AUTO_FREE uint32_t *next_child =
        hd_allocate(count + 1, sizeof *next_child); // Its place in `sorted`.
    if (!sorted || !next_child || !HD_RESERVE(order, count))
        return order;
    for (size_t i = 0; i < count; i++)
        sorted[i] = i + 1;
    qsort_r(sorted, count, sizeof *sorted, compare, state);
    for (size_t i = count; i-- > 0;)
        next_child[parent_of(state, sorted[i])] = i;
    for (uint32_t node = 0; order.count < count;) {
        const uint32_t place = next_child[node];
        if (place < count && parent_of(state, sorted[place]) == node) {
            next_child[node]++;
            node = order.at[order.count++] = sorted[place];
        } else {
            node = parent_of(state, node);
        }
    }
    return order;
}

static uint32_t parent_of(const void *tree, uint32_t node)
{
    return ((const struct hd_call_tree *)tree)->nodes.at[node].parent;
}

bool hd_call_tree_grow(struct hd_call_tree *tree, struct hd_error *error)
{
    grow(tree);
    if (!hd_memory_failed())
        tree->order = hd_order_tree(tree->nodes.count - 1, parent_of, compare_siblings, tree);
    return hd_check_memory(error);
}

bool hd_call_tree_init(struct hd_call_tree *tree, struct hd_run *run, const struct hd_query *query,
                       enum hd_selection_items paths, struct hd_error *error)
{
    return hd_call_tree_open(tree, run, query, paths, error) && hd_call_tree_grow(tree, error);
}

void hd_call_tree_deinit(struct hd_call_tree *tree)
{
    hd_selection_deinit(&tree->selection);
    hd_dict_deinit(&tree->callables.dict);
    hd_dict_deinit(&tree->nodes.dict);
    free(tree->order.at);
    free(tree->callable_of_frame);
}

const char *hd_callable_module(const struct hd_call_tree *tree, uint32_t callable)
{
    const uint32_t path = tree->callables.at[callable].module_path;
    return path ? hd_base_name(hd_run_text(tree->selection.run, path)) : NULL;
}
