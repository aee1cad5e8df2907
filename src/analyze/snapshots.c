#include "analyze/views.h"

bool hd_view_snapshots(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                       struct hd_error *error)
{
    static const struct hd_column columns[] = {{"snapshot", HD_COLUMN_ID, 0},
                                               {"time", HD_COLUMN_TIME, 0},
                                               {"tid", HD_COLUMN_ID, 0},
                                               {"reason", HD_COLUMN_TEXT, 0}};
    table->why_empty = "No snapshot has been saved. Only a run under --keep-last has any.";
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, 0);
    HD_EACH(snapshot, run->snapshots)
        if (snapshot->start < query->range.end && snapshot->time > query->range.start)
            HD_ADD_CELLS(table, hd_number_cell(snapshot - run->snapshots.at + 1),
                         hd_number_cell(snapshot->time),
                         hd_track_number_cell(run, snapshot->track, HD_TRACK_THREAD),
                         hd_text_cell(hd_run_text(run, snapshot->reason)));
    return hd_check_memory(error);
}
