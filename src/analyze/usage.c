// Where each process ran, and how many CPUs it kept busy over time.
#include "analyze/chart.h"
#include "analyze/views.h"
#include "base/bytes.h"
#include "store/walk.h"

#include <math.h>

struct process {
    uint32_t track, end_of_key;
    int64_t since, measured;
    double cpu_time, most_busy, resident;
    struct hd_chart chart;
};

struct gathering {
    struct hd_filter filter;
    struct hd_range range;
    HD_DICT(struct process) processes;
};

static void gathering_deinit(struct gathering *gathering)
{
    hd_filter_deinit(&gathering->filter);
    hd_dict_deinit(&gathering->processes.dict);
}

static void take_gauge(void *state, int64_t time, const struct hd_context *context, double value)
{
    struct gathering *gathering = state;
    const struct hd_run *run = gathering->filter.run;
    const bool is_busy = hd_is_gauge(run, context->metric, HD_BUSY_GAUGE);
    if ((!is_busy && !hd_is_gauge(run, context->metric, HD_RESIDENT_GAUGE)) ||
        !hd_filter_keeps_track(&gathering->filter, context->track))
        return;
    struct process *process = hd_dict_entry(&gathering->processes.dict, &context->track);
    const int64_t start = HD_MAX(process->since, run->tracks.at[context->track].begin),
                  length = hd_overlap(gathering->range, start, time);
    value = fmin(fmax(value, 0), 1e18);
    if (!is_busy) {
        process->resident =
            fmax(process->resident, hd_range_holds(gathering->range, time) ? value : 0);
        return;
    }
    hd_add_to_chart(&process->chart, gathering->range, start, time, value);
    process->since = HD_MAX(start, time);
    process->measured += length;
    process->cpu_time += value * (double)length;
    process->most_busy = fmax(process->most_busy, length ? value : 0);
}

static int compare_busiest_first(const void *a, const void *b)
{
    const struct process *one = a, *other = b;
    return one->cpu_time != other->cpu_time ? HD_COMPARE(other->cpu_time, one->cpu_time)
                                            : HD_COMPARE(one->track, other->track);
}

static void add_row(const struct gathering *gathering, const struct process *process,
                    struct hd_table *table)
{
    const struct hd_run *run = gathering->filter.run;
    const struct hd_track *track = &run->tracks.at[process->track];
    struct hd_bytes host = hd_interned(&run->strings, track->class), cpus = hd_bytes_of("");
    const bool has_place = hd_cut_last(&host, ':', &cpus);
    HD_ADD_CELLS(
        table, hd_track_number_cell(run, process->track, HD_TRACK_RANK),
        hd_track_number_cell(run, process->track, HD_TRACK_PROCESS),
        hd_string_cell(run, track->name),
        hd_text_cell(has_place ? hd_table_format(table, "%.*s", (int)host.size, host.data) : NULL),
        hd_text_cell(has_place ? cpus.data : NULL), hd_number_cell((int64_t)process->resident),
        hd_real_cell(process->cpu_time / (double)process->measured),
        hd_real_cell(process->most_busy),
        hd_chart_cell(table, &process->chart, gathering->range, fmax(process->most_busy, 1)));
    table->unfiltered_total = table->total =
        (int64_t)fmin((double)table->total + process->resident, 1e18);
}

bool hd_view_usage(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                   struct hd_error *error)
{
    const struct hd_column columns[] = {
        {"rank", HD_COLUMN_ID, hd_rank_role(run)},
        {"pid", HD_COLUMN_ID, 0},
        {"name", HD_COLUMN_TEXT, 0},
        {"host", HD_COLUMN_TEXT, hd_rank_role(run) | HD_SECONDARY},
        {"cpus", HD_COLUMN_TEXT, 0},
        {"resident", HD_COLUMN_AMOUNT, 0},
        {"busy", HD_COLUMN_RATIO, 0},
        {"most_busy", HD_COLUMN_RATIO, 0},
        {"CPUs busy over time", HD_COLUMN_TEXT, HD_CHART | HD_SECONDARY}};
    if (query->split_count || hd_query_has_context_filters(query))
        return hd_fail(error, HD_WRONG_CALL,
                       "the usage view can be narrowed by rank and time alone");
    HD_AUTO(gathering_deinit)
    struct gathering gathering = {{.run = run, .query = query},
                                  .range = {HD_MIN(query->range.start, run->duration),
                                            HD_MIN(query->range.end, run->duration)}};
    if (!HD_DICT_INIT(gathering.processes, end_of_key))
        return hd_check_memory(error);
    hd_run_walk(run, &(struct hd_walk){HD_WHOLE_RUN, &gathering, .gauge = take_gauge});
    table->metric = table->unit = "bytes";
    table->total_name = "sum of peaks";
    table->has_range = hd_query_has_range(query);
    table->covered = gathering.range;
    table->why_empty =
        "No process was measured. That takes a recording, a timeline, and a hundredth of a second.";
    qsort(gathering.processes.at + 1, gathering.processes.count - 1, sizeof(struct process),
          compare_busiest_first);
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, 0);
    HD_EACH(process, gathering.processes)
        if (process->track && process->measured)
            add_row(&gathering, process, table);
    return hd_check_memory(error);
}
