#include "analyze/call_tree.h"

#include "base/clock.h"
#include "base/file.h"

/** Where a group's path ends in the tree. */
struct placed_path {
    uint32_t group, path;
    uint32_t node;
    bool leaf_is_hidden;
};

struct growth {
    struct hd_call_tree *tree;
    HD_DICT(struct placed_path) placed;
    hd_id_vector unplaced, callable_of_function;
};

static void growth_deinit(struct growth *growth)
{
    hd_dict_deinit(&growth->placed.dict);
    free(growth->unplaced.at);
    free(growth->callable_of_function.at);
}

static uint32_t callable_of(struct growth *growth, uint32_t id)
{
    uint32_t *known = &growth->callable_of_function.at[id];
    if (!*known) {
        const struct hd_run *run = growth->tree->selection.run;
        const struct hd_function *function = &run->functions.at[id];
        *known = hd_dict_put(&growth->tree->callables.dict,
                             &(struct hd_callable){function->name,
                                                   run->modules.at[function->module].path,
                                                   function->kind});
    }
    return *known;
}

static struct placed_path extend(struct growth *growth, struct placed_path placed, uint32_t path)
{
    struct hd_call_tree *tree = growth->tree;
    const struct hd_run *run = tree->selection.run;
    const struct hd_frames frames = hd_run_frames(run, run->paths.at[path].location);
    for (size_t i = 0; i < frames.count; i++) {
        placed.leaf_is_hidden = hd_filter_hides(&tree->selection.filter, frames.at[i].function);
        if (placed.leaf_is_hidden)
            continue;
        const struct hd_call_node key = {.group = placed.group,
                                         .parent = placed.node,
                                         .callable = callable_of(growth, frames.at[i].function),
                                         .is_inlined = i > 0};
        placed.node = hd_dict_put(&tree->nodes.dict, &key);
        tree->nodes.at[placed.node].flags |= hd_run_path_flags(run, path);
        tree->nodes.at[placed.node].depth = key.parent ? tree->nodes.at[key.parent].depth + 1 : 0;
    }
    placed.path = path;
    *(struct placed_path *)hd_dict_entry(&growth->placed.dict, &placed) = placed;
    return placed;
}

static struct placed_path place(struct growth *growth, uint32_t group, uint32_t path)
{
    const struct hd_run *run = growth->tree->selection.run;
    struct placed_path placed = {.group = group};
    growth->unplaced.count = 0;
    for (; path; path = run->paths.at[path].parent) {
        const uint32_t known = hd_dict_find(&growth->placed.dict, (uint32_t[]){group, path});
        if (known) {
            placed = growth->placed.at[known];
            break;
        }
        HD_PUSH(growth->unplaced, path);
    }
    while (growth->unplaced.count)
        placed = extend(growth, placed, growth->unplaced.at[--growth->unplaced.count]);
    return placed;
}

static void grow(struct hd_call_tree *tree)
{
    HD_AUTO(growth_deinit) struct growth growth = {.tree = tree};
    growth.callable_of_function.at =
        hd_allocate(tree->selection.run->functions.count, sizeof(uint32_t));
    if (!growth.callable_of_function.at || !HD_DICT_INIT(growth.placed, node))
        return;
    for (size_t id = 1; id < tree->selection.rows.count; id++) {
        struct hd_selected *row = &tree->selection.rows.at[id];
        const struct placed_path placed = place(&growth, row->group, row->item);
        struct hd_call_node *node = &tree->nodes.at[row->node = placed.node];
        // A hidden frame's time goes to its caller, but its visits are not the caller's.
        node->self = hd_add(node->self, row->amount.value);
        node->count = hd_add(node->count, placed.leaf_is_hidden ? 0 : row->amount.count);
    }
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
static void put_in_order(struct hd_call_tree *tree)
{
    const size_t count = tree->nodes.count - 1;
    HD_AUTO_FREE uint32_t *sorted = hd_allocate(count, sizeof *sorted);
    HD_AUTO_FREE uint32_t *next_child =
        hd_allocate(count + 1, sizeof *next_child); // Its place in `sorted`.
    if (!sorted || !next_child || !HD_RESERVE(tree->order, count))
        return;
    for (size_t i = 0; i < count; i++)
        sorted[i] = i + 1;
    qsort_r(sorted, count, sizeof *sorted, compare_siblings, tree);
    const struct hd_call_node *nodes = tree->nodes.at;
    for (size_t i = count; i-- > 0;)
        next_child[nodes[sorted[i]].parent] = i;
    for (uint32_t node = 0; tree->order.count < count;) {
        const uint32_t place = next_child[node];
        if (place < count && nodes[sorted[place]].parent == node) {
            next_child[node]++;
            node = tree->order.at[tree->order.count++] = sorted[place];
        } else {
            node = nodes[node].parent;
        }
    }
}

bool hd_call_tree_init(struct hd_call_tree *tree, struct hd_run *run, const struct hd_query *query,
                       enum hd_selection_items paths, struct hd_error *error)
{
    *tree = (struct hd_call_tree){0};
    if (!hd_select(&tree->selection, run, query, paths, error))
        return false;
    if (HD_SET_INIT(tree->callables) && HD_DICT_INIT(tree->nodes, self))
        grow(tree);
    if (!hd_memory_failed())
        put_in_order(tree);
    return hd_check_memory(error);
}

void hd_call_tree_deinit(struct hd_call_tree *tree)
{
    hd_selection_deinit(&tree->selection);
    hd_dict_deinit(&tree->callables.dict);
    hd_dict_deinit(&tree->nodes.dict);
    free(tree->order.at);
}

const char *hd_callable_module(const struct hd_call_tree *tree, uint32_t callable)
{
    const uint32_t path = tree->callables.at[callable].module_path;
    return path ? hd_base_name(hd_run_text(tree->selection.run, path)) : NULL;
}
