#include "analyze/views.h"
#include "base/file.h"

bool hd_view_metadata(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                      struct hd_error *error)
{
    (void)query;
    static const struct hd_column columns[] = {{"key", HD_COLUMN_TEXT, 0},
                                               {"value", HD_COLUMN_TEXT, 0}};
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, 0);
    for (int libraries = 0; libraries < 2; libraries++) // They are many, and come last.
        for (size_t id = 1; id < run->metadata.count; id++)
            if (hd_starts_with(hd_run_text(run, run->metadata.at[id].key), HD_LIBRARY_PREFIX) ==
                libraries)

                HD_ADD_CELLS(table, hd_text_cell(hd_run_text(run, run->metadata.at[id].key)),
                             hd_text_cell(hd_run_text(run, run->metadata.at[id].value)));
    return hd_check_memory(error);
}
