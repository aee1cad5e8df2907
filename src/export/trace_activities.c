// What lies on channels and in memories. It may overlap, so each gets the lowest row that is free.
#include "base/heap.h"
#include "export/tracer.h"
#include "store/activities.h"

#include <stdio.h>

struct painter {
    struct hd_tracer *tracer;
    HD_VECTOR(struct hd_activity) activities;
    HD_VECTOR(struct hd_trace_track) rows; // Of the track at hand.
    hd_heap busy, idle;                    // Rows by when they end, and by their numbers.
};

static void take_activity(void *state, const struct hd_activity *activity)
{
    struct painter *painter = state;
    struct hd_tracer *tracer = painter->tracer;
    const struct hd_range range = tracer->filter.query->range;
    struct hd_activity cut = *activity;
    cut.start = HD_MAX(cut.start, range.start);
    cut.stop = HD_MIN(cut.stop, range.end);
    if (tracer->run->tracks.at[cut.track].kind >= HD_TRACK_MEMORY && cut.start <= cut.stop &&
        hd_filter_keeps_context(&tracer->filter,
                                &(struct hd_context){.track = cut.track, .labels = cut.labels}))
        HD_PUSH(painter->activities, cut);
}

static int compare_activities(const void *a, const void *b)
{
    const struct hd_activity *one = a, *other = b;
    return one->track != other->track   ? HD_COMPARE(one->track, other->track)
           : one->start != other->start ? HD_COMPARE(one->start, other->start)
                                        : HD_COMPARE(other->stop, one->stop);
}

/** Heaps hold rows by their places plus one. */
static uintptr_t free_row(struct painter *painter, const struct hd_activity *activity)
{
    while (painter->busy.count && painter->busy.at->time < activity->start) {
        void *row = hd_heap_pop(&painter->busy);
        hd_heap_push(&painter->idle, (int64_t)(uintptr_t)row, row);
    }
    if (painter->idle.count)
        return (uintptr_t)hd_heap_pop(&painter->idle);
    const struct hd_trace_track row =
        painter->rows.count
            ? hd_trace_extra_track(painter->tracer, activity->track, painter->rows.count + 1)
            : hd_trace_track_for(painter->tracer, activity->track, HD_SIDE_OWN);
    return HD_PUSH(painter->rows, row) ? painter->rows.count : 0;
}

static void write_activity(struct painter *painter, const struct hd_activity *activity)
{
    const uintptr_t row = free_row(painter, activity);
    const int64_t end = HD_MAX(activity->stop, activity->start + 1);
    if (!row || !hd_heap_push(&painter->busy, end, (void *)row))
        return;
    struct hd_trace_event event;
    char bytes[24];
    hd_trace_begin_event(&event, HD_TRACE_BEGIN, painter->rows.at[row - 1], activity->start,
                         activity->name);
    snprintf(bytes, sizeof bytes, "%lld", (long long)activity->bytes);
    if (activity->bytes >= 0)
        hd_trace_add_argument(&event, "bytes", bytes);
    hd_trace_write_event(painter->tracer, &event, activity->labels);
    hd_trace_end_slice(painter->tracer, event.track, end);
}

void hd_trace_activities(struct hd_tracer *tracer)
{
    const struct hd_query *query = tracer->filter.query;
    struct painter painter = {.tracer = tracer};
    if (hd_has_activities(tracer->run) && !query->focus.set)
        hd_read_activities(tracer->run, take_activity, &painter);
    HD_SORT(painter.activities, compare_activities);
    HD_EACH(activity, painter.activities) {
        if (activity > painter.activities.at && activity[-1].track != activity->track)
            painter.rows.count = painter.busy.count = painter.idle.count = 0;
        write_activity(&painter, activity);
    }
    free(painter.activities.at);
    free(painter.rows.at);
    free(painter.busy.at);
    free(painter.idle.at);
}
