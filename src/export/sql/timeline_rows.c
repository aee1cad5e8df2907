// The rows of spans, samples, marks, counters and totals.
#include "export/sql/relations.h"
#include "store/walk.h"

struct open_span {
    int64_t id, start;
    struct hd_context context;
    bool is_continued;
};

struct timeline {
    struct hd_rows *rows;
    HD_VECTOR(struct open_span) *open; // By track.
    int64_t spans;
};

static struct hd_cell name_cell(const struct hd_run *run, uint32_t path)
{
    return hd_text_cell(path ? hd_run_text(run, hd_leaf_function(run, path)->name) : NULL);
}

static void on_begin(void *state, int64_t time, const struct hd_context *context,
                     enum hd_span_start start)
{
    struct timeline *timeline = state;
    const bool is_kept = hd_filter_keeps(&timeline->rows->filter, context);
    HD_PUSH(timeline->open[context->track],
            (struct open_span){is_kept ? ++timeline->spans : 0, time, *context,
                               start != HD_SPAN_BEGINS});
}

static void on_end(void *state, int64_t time, uint32_t track)
{
    struct timeline *timeline = state;
    struct hd_rows *rows = timeline->rows;
    if (!timeline->open[track].count)
        return;
    const size_t depth = --timeline->open[track].count;
    const struct open_span *span = &timeline->open[track].at[depth];
    const uint32_t path = span->context.span;
    if (span->id)
        HD_PUT_ROW(rows, HD_SQL_SPANS, hd_number_cell(span->id),
                   hd_id_cell(depth ? span[-1].id : 0), hd_number_cell(track),
                   name_cell(rows->run, path),
                   hd_text_cell(hd_function_kind_name(hd_leaf_function(rows->run, path)->kind)),
                   hd_number_cell(span->start), hd_number_cell(time - span->start),
                   hd_number_cell((int64_t)depth), hd_number_cell(span->is_continued),
                   hd_frame_cell(rows, path), hd_labels_cell(rows, span->context.labels));
}

/** The last columns of samples and of totals. */
#define PLACE_CELLS(timeline, run, context)                                     \
    name_cell(run, hd_context_path(context)),                                   \
        hd_frame_cell((timeline)->rows, hd_context_path(context)),              \
        name_cell(run, hd_innermost(run, (context)->span, HD_FUNCTION_REGION)), \
        name_cell(run, hd_innermost(run, (context)->span, HD_FUNCTION_TASK)),   \
        hd_frame_cell((timeline)->rows, (context)->span),                       \
        hd_labels_cell((timeline)->rows, (context)->labels)

static void on_point(void *state, int64_t time, const struct hd_context *context,
                     struct hd_amount amount)
{
    struct timeline *timeline = state;
    struct hd_rows *rows = timeline->rows;
    const struct hd_run *run = rows->run;
    if (!hd_is_moment(context, amount) || !hd_filter_keeps(&rows->filter, context))
        return;
    if (context->stack)
        HD_PUT_ROW(rows, HD_SQL_SAMPLES, hd_number_cell(context->track), hd_number_cell(time),
                   hd_string_cell(run, run->metrics.at[context->metric].name),
                   hd_number_cell(amount.value), PLACE_CELLS(timeline, run, context));
    else
        HD_PUT_ROW(rows, HD_SQL_MARKS, hd_number_cell(context->track), hd_number_cell(time),
                   name_cell(run, context->span), hd_frame_cell(rows, context->span),
                   hd_labels_cell(rows, context->labels));
}

static void on_reading(void *state, int64_t time, const struct hd_context *context, double value)
{
    struct timeline *timeline = state;
    struct hd_rows *rows = timeline->rows;
    if (hd_filter_keeps_context(&rows->filter, context))
        HD_PUT_ROW(rows, HD_SQL_COUNTERS, hd_number_cell(context->track), hd_number_cell(time),
                   hd_string_cell(rows->run, rows->run->metrics.at[context->metric].name),
                   hd_real_cell(value), hd_frame_cell(rows, context->span),
                   hd_labels_cell(rows, context->labels));
}

static void on_gauge(void *state, int64_t time, const struct hd_context *context, double value)
{
    struct hd_rows *rows = ((struct timeline *)state)->rows;
    if (!hd_is_gauge(rows->run, context->metric, HD_HIGH_WATER_GAUGE) &&
        hd_filter_keeps_context(&rows->filter, context))
        HD_PUT_ROW(rows, HD_SQL_USAGE, hd_number_cell(context->track), hd_number_cell(time),
                   hd_string_cell(rows->run, rows->run->metrics.at[context->metric].name),
                   hd_real_cell(value));
}

static void on_off_cpu(void *state, struct hd_range stretch, const struct hd_context *context)
{
    struct timeline *timeline = state;
    const struct hd_run *run = timeline->rows->run;
    if (hd_filter_keeps(&timeline->rows->filter, context))
        HD_PUT_ROW(timeline->rows, HD_SQL_OFF_CPU, hd_number_cell(context->track),
                   hd_number_cell(stretch.start), hd_number_cell(stretch.end - stretch.start),
                   hd_string_cell(run, run->metrics.at[context->metric].name),
                   PLACE_CELLS(timeline, run, context));
}

static void on_amount(void *state, const struct hd_context *context, struct hd_amount amount)
{
    struct timeline *timeline = state;
    const struct hd_run *run = timeline->rows->run;
    if (hd_filter_keeps(&timeline->rows->filter, context))
        HD_PUT_ROW(timeline->rows, HD_SQL_TOTALS, hd_number_cell(context->track),
                   hd_string_cell(run, run->metrics.at[context->metric].name),
                   hd_number_cell(amount.value), hd_number_cell(amount.count),
                   PLACE_CELLS(timeline, run, context));
}

void hd_put_timeline_rows(struct hd_rows *rows)
{
    struct hd_run *run = rows->run;
    const bool *wants = rows->is_wanted;
    const struct hd_range range = rows->filter.query->range;
    struct timeline timeline = {.rows = rows};
    timeline.open = hd_allocate(run->tracks.count, sizeof *timeline.open);
    if (!timeline.open)
        return;
    if (wants[HD_SQL_SPANS] || wants[HD_SQL_SAMPLES] || wants[HD_SQL_MARKS] ||
        wants[HD_SQL_COUNTERS] || wants[HD_SQL_OFF_CPU] || wants[HD_SQL_USAGE])
        hd_run_walk(run, &(struct hd_walk){.range = range,
                                           .state = &timeline,
                                           .begin = wants[HD_SQL_SPANS] ? on_begin : NULL,
                                           .end = wants[HD_SQL_SPANS] ? on_end : NULL,
                                           .point = on_point,
                                           .reading = on_reading,
                                           .gauge = on_gauge,
                                           .off_cpu = on_off_cpu});
    if (wants[HD_SQL_TOTALS])
        hd_run_scan(
            run, &(struct hd_scan){.range = range, .take_amount = on_amount, .state = &timeline});
    for (size_t track = 0; track < run->tracks.count; track++)
        free(timeline.open[track].at);
    free(timeline.open);
}
