#include "analyze/views.h"

bool hd_view_callers(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                     struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"caller", HD_COLUMN_TEXT, 0},
        {"callee", HD_COLUMN_TEXT, 0},
        {"total", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT},
        {"count", HD_COLUMN_COUNT, 0},
        {"inlined", HD_COLUMN_FLAG, 0},
        {"guessed", HD_COLUMN_FLAG, 0},
        {"caller_module", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"callee_module", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"bounded", HD_COLUMN_FLAG, 0},
        {"muted", HD_COLUMN_FLAG, 0},
    };
    HD_AUTO_CALL_TREE struct hd_call_tree tree;
    if (!hd_call_tree_open(&tree, run, query, HD_SELECT_PATHS, error))
        return false;
    hd_selection_describe(&tree.selection, table);
    hd_groups_add_columns(&tree.selection.groups, table, columns, HD_COUNT(columns));
    HD_AUTO_VECTOR hd_call_sums calls = hd_sum_calls(&tree);
    struct hd_group_cells group = {0};
    HD_EACH(call, calls) {
        hd_groups_begin_row(&tree.selection.groups, table, &group, call->group);
        HD_ADD_CELLS(table, hd_text_cell(hd_callable_name(&tree, call->caller)),
                     hd_text_cell(hd_callable_name(&tree, call->callable)),
                     hd_number_cell(call->total), hd_count_cell(&tree, call->count),
                     hd_number_cell(!call->is_ever_called),
                     hd_number_cell(call->flags & HD_PATH_GUESSED),
                     hd_text_cell(hd_callable_module(&tree, call->caller)),
                     hd_text_cell(hd_callable_module(&tree, call->callable)),
                     hd_number_cell(call->flags & HD_PATH_BOUNDED),
                     hd_number_cell(call->flags & HD_PATH_MUTED));
    }
    return hd_check_memory(error);
}
