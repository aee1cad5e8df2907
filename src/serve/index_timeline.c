// Walks the timeline and the activities into rows.
#include "serve/indexer.h"
#include "store/activities.h"

#include <math.h>

static uint32_t make_span_look(struct hd_indexer *indexer, const struct hd_context *context,
                               unsigned marks)
{
    const struct hd_run *run = indexer->run;
    const struct hd_function *function = hd_leaf_function(run, context->span);
    const struct hd_frames frames = hd_run_frames(run, run->paths.at[context->span].location);
    marks |= hd_run_path_flags(run, context->span) & HD_PATH_GUESSED ? HD_IS_GUESSED : 0;
    marks |= hd_run_path_flags(run, context->span) & HD_PATH_BOUNDED ? HD_IS_BOUNDED : 0;
    return hd_look_of(indexer,
                      (struct hd_look_entry){function->name, .file = function->file,
                                             .line = frames.at[frames.count - 1].line,
                                             .labels = context->labels, .marks = marks},
                      hd_function_kind_name(function->kind));
}

static uint32_t look_of_span(struct hd_indexer *indexer, const struct hd_context *context,
                             enum hd_span_start start)
{
    if (context->labels || start != HD_SPAN_BEGINS || context->span >= indexer->span_looks.count)
        return make_span_look(indexer, context,
                              start == HD_SPAN_BEGAN_EARLIER ? HD_BEGAN_EARLIER
                              : start == HD_SPAN_GOES_ON     ? HD_GOES_ON
                                                             : 0);
    uint32_t *look = &indexer->span_looks.at[context->span];
    return *look ? *look : (*look = make_span_look(indexer, context, 0));
}

static bool is_busy(const struct hd_indexed_track *track)
{
    return track->spans.count ? track->spans.at[track->spans.count - 1].is_busy
                              : track->has_called_mpi;
}

static void note_change(struct hd_indexer *indexer, struct hd_indexed_track *track, bool was_busy,
                        int64_t time)
{
    if (HD_LIKELY(is_busy(track) == was_busy))
        return;
    if (was_busy) {
        hd_add_busy_time(indexer, track->worker, (struct hd_range){track->busy_since, time},
                         INT64_MAX);
        hd_settle_rows(indexer, false);
    }
    track->busy_since = time;
}

static bool makes_busy(struct hd_indexer *indexer, const struct hd_context *context)
{
    struct hd_indexed_track *track = &indexer->tracks[context->track];
    if (!track->worker)
        return false;
    if (indexer->evidence == HD_BY_SPANS ||
        indexer->run->tracks.at[track->worker].kind != HD_TRACK_THREAD)
        return true;
    if (indexer->evidence == HD_BY_SAMPLES)
        return false;
    const uint32_t kind = hd_leaf_function(indexer->run, context->span)->kind;
    if (kind != HD_FUNCTION_MPI && !hd_is_site_kind(kind))
        return is_busy(track);
    hd_add_busy_time(indexer, track->worker, (struct hd_range){0}, 0); // It counts, even if idle.
    return kind != HD_FUNCTION_MPI && kind != HD_FUNCTION_WAIT;
}

/** A rank works whenever it is outside MPI, and has done so since it began. */
static void note_first_mpi_call(struct hd_indexer *indexer, uint32_t id)
{
    struct hd_indexed_track *track = &indexer->tracks[id];
    if (track->has_called_mpi || !track->worker || is_busy(track))
        return;
    track->has_called_mpi = true;
    if (!track->busy_since)
        track->busy_since = HD_MAX(indexer->run->tracks.at[id].begin, indexer->range.start);
    HD_EACH(span, track->spans)
        span->is_busy = true;
}

static __attribute__((noinline)) void begin_any_span(struct hd_indexer *indexer, int64_t time,
                                                     const struct hd_context *context,
                                                     enum hd_span_start start)
{
    struct hd_indexed_track *track = &indexer->tracks[context->track];
    if (HD_UNLIKELY(!track->spans_row) &&
        !(track->spans_row = hd_row_of(indexer, context->track, HD_ROW_SPANS, 0)))
        return;
    if (indexer->evidence == HD_BY_WORK &&
        hd_leaf_function(indexer->run, context->span)->kind == HD_FUNCTION_MPI)
        note_first_mpi_call(indexer, context->track);
    const bool was_busy = is_busy(track);
    const struct hd_open_box span = {time, 0, look_of_span(indexer, context, start),
                                     makes_busy(indexer, context)};
    HD_PUSH(track->spans, span);
    note_change(indexer, track, was_busy, time);
}

static void on_begin(void *state, int64_t time, const struct hd_context *context,
                     enum hd_span_start start)
{
    struct hd_indexer *indexer = state;
    hd_open_boxes *spans = &indexer->tracks[context->track].spans;
    const uint32_t look =
        context->span < indexer->span_looks.count ? indexer->span_looks.at[context->span] : 0;
    // Nearly all are known, lie within another, and leave their thread as busy as it was.
    if (!look || context->labels || start != HD_SPAN_BEGINS || !spans->count ||
        spans->count == spans->capacity ||
        (indexer->evidence == HD_BY_WORK &&
         hd_leaf_function(indexer->run, context->span)->kind != HD_FUNCTION_CODE)) {
        begin_any_span(indexer, time, context, start);
        return;
    }
    struct hd_open_box *span = &spans->at[spans->count++];
    *span = (struct hd_open_box){time, 0, look, span[-1].is_busy};
}

static void on_end(void *state, int64_t time, uint32_t id)
{
    struct hd_indexer *indexer = state;
    struct hd_indexed_track *track = &indexer->tracks[id];
    if (!track->spans.count)
        return;
    const struct hd_open_box *span = &track->spans.at[--track->spans.count];
    hd_add_box(indexer, track->spans_row, track->spans.count,
               hd_one_box(span->start, time, time - span->start, span->look));
    if (HD_UNLIKELY(span->is_busy != is_busy(track)))
        note_change(indexer, track, span->is_busy, time);
}

static void on_run(void *state, struct hd_range stretch, uint32_t thread, uint32_t id)
{
    struct hd_indexer *indexer = state;
    const struct hd_track *fiber = &indexer->run->tracks.at[id];
    char name[32];
    snprintf(name, sizeof name, "fiber %lld", (long long)fiber->number);
    const uint32_t look = hd_look_of(
        indexer, (struct hd_look_entry){.name = fiber->name ?: hd_indexer_string(indexer, name)},
        "fiber");
    hd_add_stretch(indexer, thread, HD_ROW_FIBERS, stretch, look);
    // On the fiber's own track, the same stretch tells which thread it was on.
    snprintf(name, sizeof name, "thread %lld", (long long)indexer->run->tracks.at[thread].number);
    hd_add_stretch(indexer, id, HD_ROW_FIBERS, stretch,
                   hd_look_of(indexer,
                              (struct hd_look_entry){.name = hd_indexer_string(indexer, name)},
                              "thread"));
    if (indexer->evidence == HD_BY_SPANS)
        hd_add_busy_time(indexer, thread, stretch, INT64_MAX);
    hd_settle_rows(indexer, false);
}

static void on_wait(void *state, struct hd_range stretch, uint32_t track)
{
    const struct hd_look_entry look = {.name = hd_indexer_string(state, HD_OVERHEAD_NAME)};
    hd_add_stretch(state, track, HD_ROW_STATES, stretch, hd_look_of(state, look, "state"));
    hd_settle_rows(state, false);
}

static void on_off_cpu(void *state, struct hd_range stretch, const struct hd_context *context)
{
    struct hd_indexer *indexer = state;
    const struct hd_look_entry look = {indexer->run->metrics.at[context->metric].name,
                                       .labels = context->labels, .stack = context->stack};
    hd_add_stretch(indexer, context->track, HD_ROW_STATES, stretch,
                   hd_look_of(indexer, look, "state"));
    hd_settle_rows(indexer, false);
}

static void on_point(void *state, int64_t time, const struct hd_context *context,
                     struct hd_amount amount)
{
    struct hd_indexer *indexer = state;
    if (!hd_is_moment(context, amount) || !indexer->tracks[context->track].is_kept)
        return;
    if (context->stack && context->metric == indexer->sampled_metric)
        hd_index_sample(indexer, time, context, amount.value);
    else if (!context->stack && context->span &&
             hd_leaf_function(indexer->run, context->span)->kind == HD_FUNCTION_MARK)
        hd_add_stretch(indexer, context->track, HD_ROW_MARKS, (struct hd_range){time, time},
                       look_of_span(indexer, context, HD_SPAN_BEGINS));
    hd_settle_rows(indexer, false);
}

static void on_reading(void *state, int64_t time, const struct hd_context *context, double value)
{
    struct hd_indexer *indexer = state;
    if (isfinite(value) && !hd_is_gauge(indexer->run, context->metric, HD_HIGH_WATER_GAUGE))
        hd_add_loose_box(indexer,
                         hd_row_of(indexer, context->track, HD_ROW_COUNTER, context->metric),
                         (struct hd_loose_box){time, .reading = value});
    hd_settle_rows(indexer, false);
}

/** Those on processors have come as spans. */
static void on_activity(void *state, const struct hd_activity *activity)
{
    struct hd_indexer *indexer = state;
    const uint32_t track = activity->track, kind = indexer->run->tracks.at[track].kind;
    const struct hd_range stretch = {HD_MAX(activity->start, indexer->range.start),
                                     HD_MIN(activity->stop, indexer->range.end)};
    if (kind < HD_TRACK_MEMORY || stretch.start > stretch.end)
        return;
    hd_add_stretch(indexer, track, HD_ROW_ACTIVITIES, stretch,
                   hd_look_of(indexer,
                              (struct hd_look_entry){activity->name, .labels = activity->labels},
                              hd_activity_kind_name(activity->kind)));
    if (kind == HD_TRACK_CHANNEL)
        hd_add_busy_time(indexer, track, stretch, INT64_MAX);
}

void hd_index_timeline(struct hd_indexer *indexer)
{
    struct hd_run *run = indexer->run;
    // An imported profile has totals without times, and no timeline that was cut.
    hd_run_walk(run, &(struct hd_walk){indexer->range, indexer, on_begin, on_end, on_run, on_wait,
                                       on_point, on_reading, on_reading, on_off_cpu,
                                       hd_run_metadata(run, "format") ? NULL : hd_index_total});
    hd_end_totals(indexer);
    for (uint32_t id = 1; id < indexer->run->tracks.count; id++) {
        struct hd_indexed_track *track = &indexer->tracks[id];
        hd_end_samples(indexer, id);
        if (track->has_called_mpi)
            hd_add_busy_time(indexer, track->worker,
                             (struct hd_range){track->busy_since,
                                               hd_timeline_end_of(indexer, &run->tracks.at[id])},
                             INT64_MAX);
    }
    HD_EACH(snapshot, run->snapshots) {
        const struct hd_look_entry look = {.name = snapshot->reason};
        if (hd_range_holds(indexer->range, snapshot->time - 1))
            hd_add_stretch(indexer, snapshot->track, HD_ROW_MARKS,
                           (struct hd_range){snapshot->time, snapshot->time},
                           hd_look_of(indexer, look, "snapshot"));
    }
    hd_read_activities(run, on_activity, indexer); // In no order at all, so none is placed early.
    hd_settle_rows(indexer, true);
}
