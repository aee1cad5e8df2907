#include "analyze/views.h"

void hd_fill_tree(const struct hd_call_tree *tree, struct hd_table *table)
{
    static const struct hd_column columns[] = {
        {"id", HD_COLUMN_ID, HD_DATA_ONLY},
        {"parent", HD_COLUMN_ID, HD_DATA_ONLY},
        {"name", HD_COLUMN_TEXT, 0},
        {"self", HD_COLUMN_AMOUNT, 0},
        {"total", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT},
        {"count", HD_COLUMN_COUNT, 0},
        {"module", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"inlined", HD_COLUMN_FLAG, 0},
        {"kind", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"depth", HD_COLUMN_ID, HD_DATA_ONLY | HD_DEPTH},
        {"guessed", HD_COLUMN_FLAG, 0},
        {"began_earlier", HD_COLUMN_FLAG, 0},
        {"bounded", HD_COLUMN_FLAG, 0},
        {"muted", HD_COLUMN_FLAG, 0},
    };
    static const struct hd_column spread_columns[] = {{"min", HD_COLUMN_AMOUNT, 0},
                                                      {"mean", HD_COLUMN_AMOUNT, 0},
                                                      {"max", HD_COLUMN_AMOUNT, 0},
                                                      {"max_rank", HD_COLUMN_ID, 0}};
    const struct hd_groups *groups = &tree->selection.groups;
    hd_selection_describe(&tree->selection, table);
    hd_groups_add_columns(groups, table, columns, HD_COUNT(columns));
    HD_AUTO_FREE struct hd_spread *spreads = hd_spread_over_ranks(tree);
    if (spreads)
        hd_table_add_columns(table, spread_columns, HD_COUNT(spread_columns));
    HD_AUTO_FREE uint32_t *row_ids = hd_allocate(tree->nodes.count, sizeof *row_ids);
    struct hd_group_cells group = {0};
    for (size_t row = 0; row_ids && row < tree->order.count; row++) {
        const struct hd_call_node *node = &tree->nodes.at[tree->order.at[row]];
        row_ids[tree->order.at[row]] = row + 1;
        hd_groups_begin_row(groups, table, &group, node->group);
        HD_ADD_CELLS(table, hd_number_cell((int64_t)row + 1),
                     node->parent ? hd_number_cell(row_ids[node->parent]) : HD_NULL_CELL,
                     hd_text_cell(hd_callable_name(tree, node->callable)),
                     hd_number_cell(node->self), hd_number_cell(node->total),
                     hd_count_cell(tree, node->count),
                     hd_text_cell(hd_callable_module(tree, node->callable)),
                     hd_number_cell(node->is_inlined),
                     hd_text_cell(hd_function_kind_name(tree->callables.at[node->callable].kind)),
                     hd_number_cell(node->depth), hd_number_cell(node->flags & HD_PATH_GUESSED),
                     hd_number_cell(node->flags & HD_PATH_BEGAN_EARLIER),
                     hd_number_cell(node->flags & HD_PATH_BOUNDED),
                     hd_number_cell(node->flags & HD_PATH_MUTED));
        const struct hd_spread *spread = spreads ? &spreads[tree->order.at[row]] : NULL;
        if (spread)
            HD_ADD_CELLS(table, hd_number_cell(spread->least),
                         hd_number_cell(spread->sum / (int64_t)tree->selection.ranks.numbers.count),
                         hd_number_cell(spread->most),
                         spread->ranks ? hd_number_cell(spread->most_rank) : HD_NULL_CELL);
    }
}

bool hd_view_tree(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                  struct hd_error *error)
{
    HD_AUTO_CALL_TREE struct hd_call_tree tree;
    if (!hd_call_tree_init(&tree, run, query, HD_SELECT_PATHS_OF_RANKS, error))
        return false;
    hd_fill_tree(&tree, table);
    return hd_check_memory(error);
}
