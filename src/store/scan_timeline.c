// Replays the timeline's records into the amounts that fall within a range.
#include "base/clock.h"
#include "store/scan_state.h"

static bool within(struct hd_range range, int64_t time)
{
    return time >= range.start && time < range.end;
}

static int64_t overlap(struct hd_range range, int64_t begin, int64_t end)
{
    const int64_t length = HD_MIN(end, range.end) - HD_MAX(begin, range.start);
    return HD_MAX(length, 0);
}

static void charge(struct hd_scanner *scanner, uint32_t path, int64_t time, int64_t count)
{
    if (!path || !(time | count))
        return;
    while (HD_UNLIKELY(scanner->by_path.count <= path))
        if (!HD_PUSH(scanner->by_path, (struct hd_amount){0}))
            return;
    struct hd_amount *amount = &scanner->by_path.at[path];
    if (HD_UNLIKELY(!(amount->value | amount->count)) && !HD_PUSH(scanner->touched, path))
        return;
    amount->value += time;
    amount->count += count;
}

static void hand_over(struct hd_scanner *scanner, struct hd_context context)
{
    const struct hd_scan *scan = scanner->scan;
    HD_EACH(path, scanner->touched) {
        context.span = *path;
        if (scan->take_amount)
            scan->take_amount(scan->state, &context, scanner->by_path.at[*path]);
        scanner->by_path.at[*path] = (struct hd_amount){0};
    }
    scanner->touched.count = 0;
}

static uint32_t read_id(struct hd_scanner *scanner, struct hd_cursor *fields,
                        enum hd_record_type table)
{
    return hd_scanner_id(scanner, table, hd_cursor_varint(fields, "an id"));
}

static void replay_spans(struct hd_scanner *scanner, struct hd_cursor *fields)
{
    struct hd_run *run = scanner->reader.run;
    const struct hd_range range = scanner->scan->range;
    if (!scanner->time_metric)
        scanner->time_metric = hd_run_find_metric(run, HD_TIME_METRIC);
    struct hd_context context = {.metric = scanner->time_metric,
                                 .track = read_id(scanner, fields, HD_RECORD_TRACK)};
    int64_t time = (int64_t)hd_cursor_bounded(fields, HD_LATEST_TIME, "a time");
    const int64_t end = time + (int64_t)hd_cursor_bounded(fields, HD_LATEST_TIME, "a duration");
    uint32_t path = read_id(scanner, fields, HD_RECORD_PATH);
    context.labels = read_id(scanner, fields, HD_RECORD_LABELS);
    struct hd_cursor steps =
        hd_cursor_over(hd_cursor_sized(fields, "a list of steps"), fields->error);
    if (!hd_cursor_ok(fields) || end < range.start)
        return;

    while (fields->pos < fields->size && time < range.end) {
        const uint64_t entry = hd_cursor_varint(fields, "a step's time"), elapsed = entry / 2;
        const uint64_t step = entry % 2 ? hd_cursor_varint(&steps, "a step") : HD_STEP_LEAVE;
        if (HD_UNLIKELY(elapsed > (uint64_t)(end - time)))
            hd_cursor_fail(fields, HD_CORRUPT, "a step's time", "is past the end of its record");
        if (HD_UNLIKELY(!hd_cursor_ok(fields)))
            break;
        charge(scanner, path, overlap(range, time, time + (int64_t)elapsed), 0);
        time += (int64_t)elapsed;
        if (step >= HD_STEP_ENTER) {
            path = hd_scanner_id(scanner, HD_RECORD_PATH, step - HD_STEP_ENTER);
            charge(scanner, path, 0, within(range, time));
        } else if (step == HD_STEP_LEAVE) {
            path = run->paths.at[path].parent;
        } else if (step == HD_STEP_SWITCH) {
            path = read_id(scanner, &steps, HD_RECORD_PATH);
        } else if (step == HD_STEP_LABELS) {
            hand_over(scanner, context);
            context.labels = read_id(scanner, &steps, HD_RECORD_LABELS);
        } else {
            hd_cursor_varint(&steps, "a step's operand"); // From a later release.
        }
    }
    if (hd_cursor_ok(fields))
        charge(scanner, path, overlap(range, time, end), 0);
    hand_over(scanner, context);
}

static void replay_points(struct hd_scanner *scanner, struct hd_cursor *entries, bool are_readings)
{
    const struct hd_scan *scan = scanner->scan;
    int64_t time = 0;
    while (hd_cursor_more(entries)) {
        time = hd_add(time, hd_cursor_signed(entries, "a point's time"));
        const struct hd_context context = hd_scanner_read_context(scanner, entries);
        if (are_readings) {
            const struct hd_readings reading =
                hd_one_reading(time, hd_cursor_double(entries, "a reading"));
            if (hd_cursor_ok(entries) && within(scan->range, time) && scan->take_readings)
                scan->take_readings(scan->state, &context, &reading);
        } else {
            struct hd_amount amount = {.value = hd_cursor_signed(entries, "an amount")};
            amount.count = (int64_t)hd_cursor_bounded(entries, INT64_MAX, "a count");
            if (hd_cursor_ok(entries) && within(scan->range, time) && scan->take_amount)
                scan->take_amount(scan->state, &context, amount);
        }
    }
}

void hd_scan_timeline(void *scanner, uint64_t type, struct hd_cursor *fields)
{
    if (type == HD_RECORD_SPANS)
        replay_spans(scanner, fields);
    else if (type == HD_RECORD_POINTS || type == HD_RECORD_READING_POINTS)
        replay_points(scanner, fields, type == HD_RECORD_READING_POINTS);
}
