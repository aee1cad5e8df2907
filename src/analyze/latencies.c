// The time between the steps that come before something starts.
#include "analyze/activity_list.h"
#include "analyze/lengths.h"
#include "analyze/views.h"
#include "base/clock.h"

enum latency { MESSAGE, DEFERRED, TRIGGERING, DELAYED };
enum { SLOW };

static const char *const latency_names[] = {"message", "deferred", "triggering", "delayed"};

struct gathering {
    struct hd_length_table latencies, causes;
};

static void gathering_deinit(struct gathering *gathering)
{
    hd_length_table_deinit(&gathering->latencies);
    hd_length_table_deinit(&gathering->causes);
}

static void add(struct gathering *gathering, uint32_t group, enum latency kind, uint32_t name,
                int64_t from, int64_t to)
{
    if (from >= 0 && to >= 0)
        hd_add_length(&gathering->latencies, group, kind, name, HD_MAX(to - from, 0))->sums[SLOW] +=
            to - from >= HD_SLOW_LATENCY;
}

static void take(void *state, uint32_t group, const struct hd_activity *activity)
{
    struct gathering *gathering = state;
    if (activity->kind == HD_ACTIVITY_MESSAGE)
        add(gathering, group, MESSAGE, activity->name, activity->start, activity->stop);
    add(gathering, group, MESSAGE, activity->name, activity->sent, activity->created);
    add(gathering, group, DEFERRED, activity->name, activity->created, activity->ready);
    if (activity->released > activity->created)
        add(gathering, group, TRIGGERING, activity->name, activity->released, activity->ready);
    add(gathering, group, DELAYED, activity->name, activity->ready, activity->start);
    if (activity->cause && activity->kind == HD_ACTIVITY_TASK)
        hd_add_length(&gathering->causes, 0, 0, activity->cause,
                      HD_MAX(activity->ready - activity->created, 0));
}

/** For people. */
static void add_causes(const struct hd_run *run, const struct hd_length_table *causes,
                       struct hd_table *table)
{
    static const struct hd_column columns[] = {{"tasks", HD_COLUMN_COUNT, 0},
                                               {"deferred", HD_COLUMN_TIME, 0},
                                               {"cause", HD_COLUMN_TEXT, 0}};
    HD_AUTO_TABLE struct hd_table section = {
        .title = "The program's tasks, by the last thing that each waited for"};
    hd_table_add_columns(&section, columns, HD_COUNT(columns));
    hd_table_begin_group(&section, 0);
    for (const struct hd_lengths *row = causes->rows.at + 1;
         row < causes->rows.at + causes->rows.count; row++)
        HD_ADD_CELLS(&section, hd_number_cell(row->count), hd_number_cell(row->total),
                     hd_string_cell(run, row->name));
    if (hd_table_rows(&section) && HD_PUSH(table->sections, section))
        section = (struct hd_table){0};
}

bool hd_view_latencies(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                       struct hd_error *error)
{
    static const struct hd_column columns[] = {{"kind", HD_COLUMN_TEXT, 0},
                                               {"name", HD_COLUMN_TEXT, 0},
                                               {"total", HD_COLUMN_TIME, HD_SHARE | HD_WEIGHT},
                                               {"count", HD_COLUMN_COUNT, 0},
                                               {"slow", HD_COLUMN_COUNT, 0},
                                               {"mean", HD_COLUMN_TIME, 0},
                                               {"median", HD_COLUMN_TIME, 0},
                                               {"max", HD_COLUMN_TIME, 0}};
    const unsigned kinds = HD_KIND(TASK) | HD_KIND(RUNTIME_TASK) | HD_KIND(HANDLER) |
                           HD_KIND(COPY) | HD_KIND(FILL) | HD_KIND(PARTITION) | HD_KIND(MESSAGE);
    HD_AUTO(gathering_deinit) struct gathering gathering = {0};
    HD_AUTO_ACTIVITY_LIST struct hd_activity_list list = {run, .kinds = kinds, .take = take,
                                                          .state = &gathering};
    if (!hd_length_table_init(&gathering.latencies) || !hd_length_table_init(&gathering.causes) ||
        !hd_list_activities(&list, query, table, error))
        return hd_check_memory(error) && error->kind == HD_OK;
    table->metric = HD_TIME_METRIC;
    table->unit = "ns";
    table->total_name = "latencies";
    table->why_empty = "There are no tasks or messages in the timeline here.";
    hd_rank_lengths(&gathering.latencies, &list.groups);
    hd_groups_add_columns(&list.groups, table, columns, HD_COUNT(columns));
    struct hd_group_cells group = {0};
    for (struct hd_lengths *row = gathering.latencies.rows.at + 1;
         row < gathering.latencies.rows.at + gathering.latencies.rows.count; row++) {
        hd_groups_begin_row(&list.groups, table, &group, row->group);
        HD_ADD_CELLS(table, hd_text_cell(latency_names[row->kind]),
                     hd_text_cell(hd_run_text(run, row->name)), hd_number_cell(row->total),
                     hd_number_cell(row->count), hd_number_cell(row->sums[SLOW]), hd_mean_cell(row),
                     hd_median_cell(row), hd_number_cell(row->most));
        table->unfiltered_total = table->total = hd_add(
            table->total, row->kind == TRIGGERING ? 0 : row->total); // It is part of another.
    }
    if (hd_table_rows(table))
        HD_ADD_REMARK(table, "Deferred: from created to ready, which for the program's tasks is "
                             "good if it is long. Triggering: the part of that after "
                             "the last cause. Delayed: from ready to started. Slow: 1 ms or more.");
    add_causes(run, &gathering.causes, table);
    return hd_check_memory(error);
}
