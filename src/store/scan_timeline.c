// Replays the timeline's records into the amounts that fall within a range.
#include "base/clock.h"
#include "store/steps.h"

static __attribute__((noinline)) struct hd_replayed *list_path(struct hd_scanner *scanner,
                                                               uint32_t path)
{
    static _Thread_local struct hd_replayed nowhere;
    nowhere = (struct hd_replayed){0};
    while (scanner->by_path.count <= path)
        if (!HD_PUSH(scanner->by_path, (struct hd_replayed){0}))
            return &nowhere;
    if (!HD_PUSH(scanner->touched, path))
        return &nowhere;
    scanner->by_path.at[path].is_touched = true;
    return &scanner->by_path.at[path];
}

/** Valid until the next call. */
static inline struct hd_amount *amount_of(struct hd_scanner *scanner, uint32_t path)
{
    return HD_LIKELY(path < scanner->by_path.count && scanner->by_path.at[path].is_touched)
               ? &scanner->by_path.at[path].amount
               : &list_path(scanner, path)->amount;
}

static void hand_over(struct hd_scanner *scanner, struct hd_context context)
{
    const struct hd_scan *scan = scanner->scan;
    HD_EACH(path, scanner->touched) {
        context.span = *path;
        const struct hd_amount amount = scanner->by_path.at[*path].amount;
        if (scan->take_amount && *path && (amount.value | amount.count))
            scan->take_amount(scan->state, &context, amount);
        scanner->by_path.at[*path] = (struct hd_replayed){0};
    }
    scanner->touched.count = 0;
}

/** If the track was lost from sight before this record, flags what it comes back into view in. */
static void flag_earlier_spans(struct hd_scanner *scanner, struct hd_steps steps)
{
    const bool follows_on = scanner->known_until[steps.track] == steps.time;
    scanner->known_until[steps.track] = steps.end;
    if (follows_on)
        return;

    enum hd_span_step kind = HD_STEP_SWITCH;
    while (!steps.path && hd_steps_next(&steps, scanner, &kind))
        continue;
    struct hd_run *run = scanner->reader.run;
    for (uint32_t path = kind == HD_STEP_SWITCH ? steps.path : 0;
         path && !(hd_run_path_flags(run, path) & HD_PATH_BEGAN_EARLIER);
         path = run->paths.at[path].parent)
        hd_run_flag_path(run, path, HD_PATH_BEGAN_EARLIER);
}

static void replay_spans(struct hd_scanner *scanner, struct hd_cursor *fields)
{
    const struct hd_range range = scanner->scan->range;
    if (!scanner->time_metric)
        scanner->time_metric = hd_run_find_metric(scanner->reader.run, HD_TIME_METRIC);
    struct hd_steps steps;
    if (!hd_steps_open(&steps, scanner, fields) || steps.end < range.start ||
        steps.time >= range.end)
        return;
    if (scanner->known_until && steps.end > range.start)
        flag_earlier_spans(scanner, steps);

    struct hd_context context = {
        .metric = scanner->time_metric, .track = steps.track, .labels = steps.labels};
    int64_t time = steps.time;
    struct hd_amount *amount = amount_of(scanner, steps.path);
    for (enum hd_span_step kind; time < range.end && hd_steps_next(&steps, scanner, &kind);) {
        amount->value += hd_overlap(range, time, steps.time);
        time = steps.time;
        if (HD_UNLIKELY(kind == HD_STEP_LABELS)) {
            hand_over(scanner, context);
            context.labels = steps.labels;
        }
        amount = amount_of(scanner, steps.path);
        amount->count += kind == HD_STEP_ENTER && hd_range_holds(range, time);
    }
    if (hd_cursor_ok(fields))
        amount->value += hd_overlap(range, time, steps.end);
    hand_over(scanner, context);
}

bool hd_next_point(struct hd_scanner *scanner, uint64_t type, struct hd_cursor *entries,
                   struct hd_point *point)
{
    if ((type != HD_RECORD_POINTS && type != HD_RECORD_READING_POINTS) || !hd_cursor_more(entries))
        return false;
    point->time = hd_add(point->time, hd_cursor_signed(entries, "a point's time"));
    point->context = hd_scanner_read_context(scanner, entries);
    if (type == HD_RECORD_READING_POINTS) {
        point->reading = hd_cursor_double(entries, "a reading");
    } else {
        point->amount.value = hd_cursor_signed(entries, "an amount");
        point->amount.count = (int64_t)hd_cursor_bounded(entries, INT64_MAX, "a count");
    }
    return hd_cursor_ok(entries);
}

void hd_scan_timeline(void *state, uint64_t type, struct hd_cursor *fields)
{
    struct hd_scanner *scanner = state;
    const struct hd_scan *scan = scanner->scan;
    if (type == HD_RECORD_SPANS)
        replay_spans(scanner, fields);
    for (struct hd_point point = {0}; hd_next_point(scanner, type, fields, &point);) {
        const int64_t start = hd_point_start(scanner->reader.run, &point);
        if (start < point.time ? !(point.amount.value = hd_overlap(scan->range, start, point.time))
                               : !hd_range_holds(scan->range, point.time))
            continue;
        const struct hd_readings reading = hd_one_reading(point.time, point.reading);
        if (type == HD_RECORD_POINTS && scan->take_amount)
            scan->take_amount(scan->state, &point.context, point.amount);
        else if (type == HD_RECORD_READING_POINTS && scan->take_readings)
            scan->take_readings(scan->state, &point.context, &reading);
    }
}
