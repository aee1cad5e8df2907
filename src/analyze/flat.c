#include "analyze/views.h"

void hd_fill_flat(const struct hd_call_tree *tree, struct hd_table *table)
{
    static const struct hd_column columns[] = {
        {"name", HD_COLUMN_TEXT, 0},
        {"module", HD_COLUMN_TEXT, HD_SECONDARY},
        {"self", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT},
        {"total", HD_COLUMN_AMOUNT, HD_SHARE},
        {"count", HD_COLUMN_COUNT, 0},
        {"inlined", HD_COLUMN_FLAG, 0},
        {"kind", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"began_earlier", HD_COLUMN_FLAG, 0},
        {"bounded", HD_COLUMN_FLAG, 0},
        {"muted", HD_COLUMN_FLAG, 0},
    };
    const struct hd_groups *groups = &tree->selection.groups;
    hd_selection_describe(&tree->selection, table);
    hd_groups_add_columns(groups, table, columns, HD_COUNT(columns));
    HD_EACH(column, table->columns)
        if (column->type == HD_COLUMN_AMOUNT && tree->selection.filter.query->sorts_by_total)
            column->roles ^= HD_WEIGHT;
    HD_AUTO_VECTOR hd_call_sums sums = hd_sum_functions(tree);
    struct hd_group_cells group = {0};
    HD_EACH(sum, sums) {
        hd_groups_begin_row(groups, table, &group, sum->group);
        HD_ADD_CELLS(table, hd_text_cell(hd_callable_name(tree, sum->callable)),
                     hd_text_cell(hd_callable_module(tree, sum->callable)),
                     hd_number_cell(sum->self), hd_number_cell(sum->total),
                     hd_count_cell(tree, sum->count), hd_number_cell(!sum->is_ever_called),
                     hd_text_cell(hd_function_kind_name(tree->callables.at[sum->callable].kind)),
                     hd_number_cell(sum->flags & HD_PATH_BEGAN_EARLIER),
                     hd_number_cell(sum->flags & HD_PATH_BOUNDED),
                     hd_number_cell(sum->flags & HD_PATH_MUTED));
    }
}

bool hd_view_flat(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                  struct hd_error *error)
{
    HD_AUTO_CALL_TREE struct hd_call_tree tree;
    if (!hd_call_tree_open(&tree, run, query, HD_SELECT_PATHS, error))
        return false;
    hd_fill_flat(&tree, table);
    return hd_check_memory(error);
}
