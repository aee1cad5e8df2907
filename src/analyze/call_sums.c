// Adds up the nodes of a call tree by function, or by call.
#include "analyze/call_tree.h"
#include "base/clock.h"

static int compare_sums(const void *a, const void *b, void *state)
{
    const struct hd_call_tree *tree = state;
    const struct hd_call_sum *one = a, *other = b;
    const struct hd_group *groups = tree->selection.groups.all.at;
    if (one->group != other->group)
        return HD_COMPARE(groups[one->group].place, groups[other->group].place);
    if (!one->caller && one->self != other->self)
        return HD_COMPARE(other->self, one->self);
    if (one->total != other->total)
        return HD_COMPARE(other->total, one->total);
    const int by_name =
        strcmp(hd_callable_name(tree, one->callable), hd_callable_name(tree, other->callable));
    return by_name
               ? by_name
               : strcmp(hd_callable_name(tree, one->caller), hd_callable_name(tree, other->caller));
}

static hd_call_sums sum_nodes(const struct hd_call_tree *tree, bool by_call)
{
    HD_AUTO_DICT HD_DICT(struct hd_call_sum) sums;
    HD_AUTO_VECTOR hd_id_vector path = {0}; // The sum of each node from the root down.
    hd_call_sums result = {0};
    if (!HD_DICT_INIT(sums, open))
        return result;
    HD_EACH(id, tree->order) {
        const struct hd_call_node *node = &tree->nodes.at[*id];
        while (path.count > node->depth)
            sums.at[path.at[--path.count]].open--;
        const uint32_t key[] = {node->group, by_call ? tree->nodes.at[node->parent].callable : 0,
                                node->callable};
        struct hd_call_sum *sum = hd_dict_entry(&sums.dict, key);
        HD_PUSH(path, sum - sums.at);
        sum->self = hd_add(sum->self, node->self);
        sum->total = hd_add(sum->total, sum->open++ ? 0 : node->total);
        sum->count = hd_add(sum->count, node->count);
        sum->flags |= node->flags;
        sum->is_ever_called |= !node->is_inlined;
    }
    for (size_t id = 1; id < sums.count; id++)
        if (sums.at[id].caller || !by_call)
            HD_PUSH(result, sums.at[id]);
    if (result.count)
        qsort_r(result.at, result.count, sizeof *result.at, compare_sums, (void *)tree);
    return result;
}

hd_call_sums hd_sum_functions(const struct hd_call_tree *tree) { return sum_nodes(tree, false); }
hd_call_sums hd_sum_calls(const struct hd_call_tree *tree) { return sum_nodes(tree, true); }
