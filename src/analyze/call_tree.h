// call_tree.h: a selection as a tree of functions, with inlined frames opened and hidden ones gone.
#pragma once
#include "analyze/selection.h"

/** What people take for one function, or at another granularity for one file, line or address. */
struct hd_callable {
    uint32_t name, module_path; // Strings.
    uint32_t kind;
    uint32_t file, line, module; // Only at the granularities that tell them apart.
    uint64_t address;
    uint32_t title; // A string: its name with those.
};

struct hd_call_node {
    uint32_t group, parent, callable, is_inlined;
    int64_t self, total, count;
    uint32_t depth; // 0 at a root.
    uint32_t flags; // Of any path that it stands for.
};

struct hd_call_tree {
    struct hd_selection selection;
    HD_DICT(struct hd_callable) callables;
    uint32_t *callable_of_frame; // By place among the run's frames; 0 for one that is hidden.
    HD_DICT(struct hd_call_node) nodes;
    hd_id_vector order; // Group by group; parents before children, and larger siblings first.
};

#define HD_AUTO_CALL_TREE HD_AUTO(hd_call_tree_deinit)

/** Needs deinit even if it fails. */
bool hd_call_tree_init(struct hd_call_tree *tree, struct hd_run *run, const struct hd_query *query,
                       enum hd_selection_items paths, struct hd_error *error);
/** The same without nodes, which sums do not need and which can take much memory. */
bool hd_call_tree_open(struct hd_call_tree *tree, struct hd_run *run, const struct hd_query *query,
                       enum hd_selection_items paths, struct hd_error *error);
bool hd_call_tree_grow(struct hd_call_tree *tree, struct hd_error *error);
void hd_call_tree_deinit(struct hd_call_tree *tree);

/** Nodes 1 to `count`, depth first. `compare` takes two ids, and orders them by their parents
 * first. */
hd_id_vector hd_order_tree(size_t count, uint32_t (*parent_of)(const void *state, uint32_t node),
                           int (*compare)(const void *, const void *, void *), void *state);

static inline const char *hd_callable_name(const struct hd_call_tree *tree, uint32_t callable)
{
    return hd_run_text(tree->selection.run, tree->callables.at[callable].title);
}

/** The binary's name without its folder, or NULL. */
const char *hd_callable_module(const struct hd_call_tree *tree, uint32_t callable);

static inline struct hd_cell hd_count_cell(const struct hd_call_tree *tree, int64_t count)
{
    return tree->selection.has_counts ? hd_number_cell(count) : HD_NULL_CELL;
}

/** Is taken through the selected paths depth first, group by group. A callable may come twice
 * within one caller. */
struct hd_frame_visitor {
    void (*enter)(void *state, uint32_t group, uint32_t callable, bool is_inlined, unsigned flags);
    /** A row of the innermost callable. If its own frame is hidden, its visits are not that one's.
     */
    void (*take)(void *state, struct hd_selected *row, bool is_hidden);
    void (*leave)(void *state);
};
void hd_walk_frames(const struct hd_call_tree *tree, const struct hd_frame_visitor *visitor,
                    void *state);

/** The nodes of a group that share a function, or a function and its caller. */
struct hd_call_sum {
    uint32_t group, caller, callable;
    uint32_t open;              // While summing: how many of its nodes are on the current path.
    int64_t self, total, count; // Recursion counts once in the total.
    bool is_ever_called;        // Not only inlined.
    uint32_t flags;
    bool is_ever_direct; // Not only through callables that are passed over.
};

typedef HD_VECTOR(struct hd_call_sum) hd_call_sums;

/** Group by group; functions by their own amounts, and calls by their totals, largest first. */
hd_call_sums hd_sum_functions(const struct hd_call_tree *tree);
hd_call_sums hd_sum_calls(const struct hd_call_tree *tree);
/** The same among the callables that are chosen, with the others passed over. */
hd_call_sums hd_sum_chosen_calls(const struct hd_call_tree *tree, const bool *is_chosen);

/** A node's total over the ranks. One that lacks the node counts with 0. */
struct hd_spread {
    int64_t least, most, sum, most_rank;
    size_t ranks; // That have it.
};

/** By node, for the caller to free. NULL unless the selection has kept its amounts by rank. */
struct hd_spread *hd_spread_over_ranks(const struct hd_call_tree *tree);
