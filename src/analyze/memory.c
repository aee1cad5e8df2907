// How full each memory was: from counters in bytes, each of which holds until its next reading.
#include "analyze/activity_list.h"
#include "analyze/chart.h"
#include "analyze/graph_view.h"
#include "analyze/views.h"
#include "base/clock.h"
#include "base/units.h"
#include "store/walk.h"

#include <math.h>

struct memory {
    uint32_t track, metric;
    int64_t since, peak_time;
    double bytes, peak;
    struct hd_chart chart;
};

struct gathering {
    struct hd_activity_list *list;
    struct hd_range range;
    int64_t *instances; // By track.
    HD_DICT(struct memory) memories;
};

static void gathering_deinit(struct gathering *gathering)
{
    free(gathering->instances);
    hd_dict_deinit(&gathering->memories.dict);
}

static void count_instance(void *state, uint32_t group, const struct hd_activity *instance)
{
    (void)group;
    ((struct gathering *)state)->instances[instance->track]++;
}

static void hold_until(struct memory *memory, struct hd_range range, int64_t time)
{
    hd_add_to_chart(&memory->chart, range, memory->since, time, memory->bytes);
    if (memory->bytes > memory->peak && time >= range.start && memory->since <= range.end) {
        memory->peak = memory->bytes;
        memory->peak_time = HD_MAX(memory->since, range.start);
    }
    memory->since = HD_MAX(memory->since, time);
}

static void take_reading(void *state, int64_t time, const struct hd_context *context, double value)
{
    struct gathering *gathering = state;
    const struct hd_run *run = gathering->list->run;
    if (strcmp(hd_run_text(run, run->metrics.at[context->metric].unit), "bytes") != 0 ||
        hd_is_gauge(run, context->metric, HD_HIGH_WATER_GAUGE) ||
        !hd_filter_keeps_track(&gathering->list->filter, context->track))
        return;
    struct memory *memory =
        hd_dict_entry(&gathering->memories.dict, (uint32_t[]){context->track, context->metric});
    hold_until(memory, gathering->range, time);
    memory->bytes = fmin(fmax(value, 0), 1e18);
}

static int compare_fullest_first(const void *a, const void *b)
{
    const struct memory *one = a, *other = b;
    return one->peak != other->peak ? HD_COMPARE(other->peak, one->peak)
                                    : memcmp(one, other, offsetof(struct memory, since));
}

static void add_row(const struct gathering *gathering, const struct memory *memory,
                    struct hd_table *table)
{
    const struct hd_run *run = gathering->list->run;
    const struct hd_track *track = &run->tracks.at[memory->track];
    const int64_t capacity = track->kind == HD_TRACK_PROCESS ? 0 : track->capacity;
    double sum = 0;
    for (size_t step = 0; step < HD_CHART_STEPS; step++)
        sum += memory->chart.sums[step];
    HD_ADD_CELLS(table, hd_track_number_cell(run, memory->track, HD_TRACK_RANK),
                 hd_track_number_cell(run, track->kind == HD_TRACK_PROCESS ? memory->track : 0,
                                      HD_TRACK_PROCESS),
                 hd_string_cell(run, run->metrics.at[memory->metric].name),
                 hd_number_cell((int64_t)memory->peak), hd_number_cell(memory->peak_time),
                 hd_number_cell(llround(
                     sum / (double)HD_MAX(gathering->range.end - gathering->range.start, 1))),
                 hd_id_cell(capacity),
                 capacity ? hd_real_cell(memory->peak / (double)capacity) : HD_NULL_CELL,
                 track->kind == HD_TRACK_MEMORY
                     ? hd_number_cell(gathering->instances[memory->track])
                     : HD_NULL_CELL,
                 hd_chart_cell(table, &memory->chart, gathering->range, memory->peak));
    if (!hd_is_gauge(run, memory->metric, HD_HEAP_GAUGE)) // That is a part of the resident size.
        table->unfiltered_total = table->total = hd_add(table->total, (int64_t)memory->peak);
}

bool hd_view_memory(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                    struct hd_error *error)
{
    const struct hd_column columns[] = {
        {"rank", HD_COLUMN_ID, hd_rank_role(run)},
        {"pid", HD_COLUMN_ID, 0},
        {"name", HD_COLUMN_TEXT, 0},
        {"peak", HD_COLUMN_AMOUNT, 0},
        {"peak_time", HD_COLUMN_TIME, 0},
        {"mean", HD_COLUMN_AMOUNT, 0},
        {"capacity", HD_COLUMN_AMOUNT, 0},
        {"full", HD_COLUMN_RATIO, 0},
        {"instances", HD_COLUMN_COUNT, 0},
        {"over time, up to its peak", HD_COLUMN_TEXT, HD_CHART | HD_SECONDARY}};
    if (query->split_count || hd_query_has_context_filters(query))
        return hd_fail(error, HD_WRONG_CALL,
                       "the memory view can be narrowed by rank and time alone");
    HD_AUTO_ACTIVITY_LIST struct hd_activity_list list = {
        run, .kinds = HD_KIND(INSTANCE), .takes_overlap = true, .take = count_instance};
    HD_AUTO(gathering_deinit)
    struct gathering gathering = {.list = &list,
                                  .instances = hd_allocate(run->tracks.count, sizeof(int64_t))};
    list.state = &gathering;
    if (!gathering.instances || !HD_DICT_INIT(gathering.memories, since) ||
        !hd_list_activities(&list, query, table, error))
        return hd_check_memory(error) && error->kind == HD_OK;
    gathering.range = table->covered;
    hd_run_walk(run, &(struct hd_walk){{0, query->range.end},
                                       &gathering,
                                       .reading = take_reading,
                                       .gauge = take_reading});
    table->metric = table->unit = "bytes";
    table->total_name = "sum of peaks";
    table->why_empty = "The run tells of no memories, and has no counters in bytes.";
    HD_EACH(memory, gathering.memories) {
        const struct hd_track *track = &run->tracks.at[memory->track];
        hold_until(memory, gathering.range,
                   track->kind == HD_TRACK_PROCESS && track->end != HD_NO_TIME
                       ? HD_MIN(track->end, gathering.range.end)
                       : gathering.range.end);
    }
    qsort(gathering.memories.at + 1, gathering.memories.count - 1, sizeof(struct memory),
          compare_fullest_first);
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, 0);
    for (size_t id = 1; id < gathering.memories.count; id++)
        add_row(&gathering, &gathering.memories.at[id], table);
    return hd_check_memory(error);
}
