// How long each kind of task, region or call takes, from one time to the next.
#include "analyze/activity_list.h"
#include "analyze/lengths.h"
#include "analyze/views.h"
#include "base/clock.h"

enum { RUNNING, SELF };

static void take(void *lengths, uint32_t group, const struct hd_activity *activity)
{
    const int64_t length = activity->stop - activity->start;
    struct hd_lengths *row = hd_add_length(lengths, group, activity->kind, activity->name, length);
    const bool is_known = activity->waited >= 0 && row->sums[RUNNING] >= 0;
    row->sums[RUNNING] = is_known ? hd_add(row->sums[RUNNING], length - activity->waited) : -1;
    row->sums[SELF] =
        is_known ? hd_add(row->sums[SELF], length - activity->waited - activity->in_calls) : -1;
}

bool hd_view_durations(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                       struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"name", HD_COLUMN_TEXT, 0},     {"kind", HD_COLUMN_TEXT, HD_SECONDARY},
        {"count", HD_COLUMN_COUNT, 0},   {"total", HD_COLUMN_TIME, 0},
        {"running", HD_COLUMN_TIME, 0},  {"self", HD_COLUMN_TIME, HD_DATA_ONLY},
        {"mean", HD_COLUMN_TIME, 0},     {"median", HD_COLUMN_TIME, 0},
        {"max", HD_COLUMN_TIME, 0},      {"min", HD_COLUMN_TIME, 0},
        {"deviation", HD_COLUMN_TIME, 0}};
    HD_AUTO_LENGTH_TABLE struct hd_length_table lengths;
    HD_AUTO_ACTIVITY_LIST struct hd_activity_list list = {run, .kinds = hd_timed_kinds(query),
                                                          .take = take, .state = &lengths};
    if (!hd_length_table_init(&lengths) || !hd_list_activities(&list, query, table, error))
        return hd_check_memory(error) && error->kind == HD_OK;
    hd_describe_timed_kinds(table);
    hd_rank_lengths(&lengths, &list.groups);
    hd_groups_add_columns(&list.groups, table, columns, HD_COUNT(columns));
    struct hd_group_cells group = {0};
    for (struct hd_lengths *row = lengths.rows.at + 1; row < lengths.rows.at + lengths.rows.count;
         row++) {
        hd_groups_begin_row(&list.groups, table, &group, row->group);
        HD_ADD_CELLS(table, hd_text_cell(hd_run_text(run, row->name)),
                     hd_text_cell(hd_activity_kind_name(row->kind)), hd_number_cell(row->count),
                     hd_number_cell(row->total), hd_known_cell(row->sums[RUNNING]),
                     hd_known_cell(row->sums[SELF]), hd_mean_cell(row), hd_median_cell(row),
                     hd_number_cell(row->most), hd_number_cell(row->least), hd_deviation_cell(row));
        table->unfiltered_total = table->total = hd_add(table->total, row->total);
    }
    return hd_check_memory(error);
}
