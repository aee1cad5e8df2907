#include "analyze/views.h"

bool hd_view_metadata(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                      struct hd_error *error)
{
    (void)query;
    static const struct hd_column columns[] = {{"key", HD_COLUMN_TEXT, 0},
                                               {"value", HD_COLUMN_TEXT, 0}};
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, 0);
    for (size_t id = 1; id < run->metadata.count; id++)
        HD_ADD_CELLS(table, hd_text_cell(hd_run_text(run, run->metadata.at[id].key)),
                     hd_text_cell(hd_run_text(run, run->metadata.at[id].value)));
    return hd_check_memory(error);
}
