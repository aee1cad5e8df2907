// The rows of activities, and of the messages that some of them handled.
#include "export/sql/relations.h"
#include "store/activities.h"

static void put_activity(void *state, const struct hd_activity *activity)
{
    struct hd_rows *rows = state;
    const struct hd_run *run = rows->run;
    if (!hd_range_holds(rows->filter.query->range, activity->start) ||
        !hd_filter_keeps_track(&rows->filter, activity->track))
        return;
    HD_PUT_ROW(rows, HD_SQL_ACTIVITIES, hd_text_cell(hd_activity_kind_name(activity->kind)),
               hd_string_cell(run, activity->name), hd_id_cell(activity->track),
               hd_known_cell(activity->operation), hd_known_cell(activity->sent),
               hd_known_cell(activity->created), hd_known_cell(activity->released),
               hd_known_cell(activity->ready), hd_number_cell(activity->start),
               hd_number_cell(activity->stop - activity->start), hd_number_cell(activity->waited),
               hd_string_cell(run, activity->cause), hd_rank_cell(activity->sender),
               hd_known_cell(activity->bytes), hd_number_cell(activity->is_repeated),
               hd_labels_cell(rows, activity->labels));
    if (activity->kind == HD_ACTIVITY_HANDLER)
        HD_PUT_ROW(rows, HD_SQL_MESSAGES, hd_rank_cell(activity->sender),
                   hd_rank_cell(hd_rank_of(run, activity->track)), HD_NULL_CELL, HD_NULL_CELL,
                   hd_known_cell(activity->sent), hd_known_cell(activity->created));
}

void hd_put_activity_rows(struct hd_rows *rows)
{
    if (rows->is_wanted[HD_SQL_ACTIVITIES] || rows->is_wanted[HD_SQL_MESSAGES])
        hd_read_activities(rows->run, put_activity, rows);
}
