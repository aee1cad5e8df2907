// Reads the records of totals.
#include "store/scan_state.h"

/** Translates the five ids of a context, in the order of its members. */
static inline __attribute__((always_inline)) struct hd_context
context_of(struct hd_scanner *scanner, const uint64_t ids[5])
{
    struct hd_context context;
    context.metric = hd_scanner_id(scanner, HD_RECORD_METRIC, ids[0]);
    context.track = hd_scanner_id(scanner, HD_RECORD_TRACK, ids[1]);
    context.stack = hd_scanner_id(scanner, HD_RECORD_PATH, ids[2]);
    context.span = hd_scanner_id(scanner, HD_RECORD_PATH, ids[3]);
    context.labels = hd_scanner_id(scanner, HD_RECORD_LABELS, ids[4]);
    return context;
}

struct hd_context hd_scanner_read_context(struct hd_scanner *scanner, struct hd_cursor *fields)
{
    uint64_t ids[5];
    for (size_t i = 0; i < HD_COUNT(ids); i++)
        ids[i] = hd_cursor_varint(fields, "a context");
    return context_of(scanner, ids);
}

static void scan_amounts(struct hd_scanner *scanner, struct hd_cursor *contexts,
                         struct hd_cursor *rows)
{
    const struct hd_scan *scan = scanner->scan;
    uint64_t ids[5] = {0};
    while (hd_cursor_more(contexts)) {
        for (size_t i = 0; i < HD_COUNT(ids); i++)
            ids[i] += hd_cursor_signed(contexts, "a context");
        struct hd_amount amount;
        amount.value = hd_cursor_signed(rows, "an amount");
        amount.count = (int64_t)hd_cursor_bounded(rows, INT64_MAX, "a count");
        if (!hd_cursor_ok(rows))
            return;
        const struct hd_context context = context_of(scanner, ids);
        if (scan->take_amount)
            scan->take_amount(scan->state, &context, amount);
    }
}

static void scan_readings(struct hd_scanner *scanner, struct hd_cursor *contexts,
                          struct hd_cursor *rows)
{
    const struct hd_scan *scan = scanner->scan;
    while (hd_cursor_more(contexts)) {
        const struct hd_context context = hd_scanner_read_context(scanner, contexts);
        struct hd_readings readings;
        readings.count = (int64_t)hd_cursor_bounded(rows, INT64_MAX, "a count");
        readings.last_time = (int64_t)hd_cursor_bounded(rows, HD_LATEST_TIME, "a time");
        readings.sum = hd_cursor_double(rows, "a sum");
        readings.least = hd_cursor_double(rows, "a minimum");
        readings.most = hd_cursor_double(rows, "a maximum");
        readings.last = hd_cursor_double(rows, "a reading");
        if (hd_cursor_ok(rows) && scan->take_readings)
            scan->take_readings(scan->state, &context, &readings);
    }
}

void hd_scan_totals(void *scanner, uint64_t type, struct hd_cursor *fields)
{
    if (type != HD_RECORD_AMOUNTS && type != HD_RECORD_READINGS)
        return;
    struct hd_cursor contexts =
        hd_cursor_over(hd_cursor_sized(fields, "a list of contexts"), fields->error);
    (type == HD_RECORD_AMOUNTS ? scan_amounts : scan_readings)(scanner, &contexts, fields);
}
