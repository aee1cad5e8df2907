// Writes and reads activities. docs/format.md has the bytes.
#include "store/activities.h"

#include "base/file.h"
#include "store/builder_state.h"
#include "store/scan_state.h"
#include "store/shares.h"

/** Those that may be missing, in the order of their bits. The first four are times. */
static const size_t optional_fields[] = {
    offsetof(struct hd_activity, created),  offsetof(struct hd_activity, ready),
    offsetof(struct hd_activity, sent),     offsetof(struct hd_activity, released),
    offsetof(struct hd_activity, sender),   offsetof(struct hd_activity, bytes),
    offsetof(struct hd_activity, operation)};
enum { OPTIONAL_TIMES = 4, MOST_FIELDS = 18 };

const char *hd_activity_kind_name(enum hd_activity_kind kind)
{
    static const char *const names[HD_ACTIVITY_KIND_COUNT] = {
        "task", "kernel", "runtime task", "handler",   "region",  "mapper call", "runtime call",
        "call", "copy",   "fill",         "partition", "message", "instance"};
    return names[kind];
}

void hd_builder_activity(struct hd_builder *builder, const struct hd_activity *activity)
{
    struct hd_point_list *list = &builder->activities;
    if (!HD_RESERVE(list->bytes, list->bytes.count + (size_t)MOST_FIELDS * HD_VARINT_MAX))
        return;
    const uint64_t fields[] = {2 * activity->kind + activity->is_repeated,
                               activity->track,
                               activity->labels,
                               activity->name,
                               activity->cause,
                               hd_zigzag(activity->start - list->last_time),
                               activity->stop - activity->start,
                               activity->waited,
                               activity->in_calls};
    uint8_t *out = list->bytes.at + list->bytes.count;
    for (size_t i = 0; i < HD_COUNT(fields); i++)
        out = hd_put_varint(out, fields[i]);
    uint8_t *present = out++;
    *present = 0;
    for (size_t i = 0; i < HD_COUNT(optional_fields); i++) {
        const int64_t value = *(const int64_t *)((const char *)activity + optional_fields[i]);
        if (value < 0)
            continue;
        *present |= 1 << i;
        out = hd_put_varint(out, i < OPTIONAL_TIMES ? hd_zigzag(activity->start - value)
                                                    : (uint64_t)value);
    }
    list->bytes.count = out - list->bytes.at;
    list->last_time = activity->start;
    builder->latest = HD_MAX(builder->latest, activity->stop);
    hd_builder_flush_list(builder, HD_RECORD_ACTIVITIES, HD_CHUNK_TARGET);
}

bool hd_has_activities(const struct hd_run *run)
{
    HD_EACH(source, run->sources)
        if ((*source)->has_activities)
            return true;
    return false;
}

struct reader {
    struct hd_scanner scanner;
    hd_activity_fn *take;
    void *state;
};

static int64_t within_limits(int64_t time) { return HD_MIN(HD_MAX(time, 0), HD_LATEST_TIME); }

static void read_optional_fields(struct hd_cursor *fields, struct hd_activity *activity)
{
    const uint64_t present =
        hd_cursor_bounded(fields, (1 << HD_COUNT(optional_fields)) - 1, "a list of fields");
    for (size_t i = 0; i < HD_COUNT(optional_fields); i++) {
        if (!(present >> i & 1))
            continue;
        *(int64_t *)((char *)activity + optional_fields[i]) =
            i < OPTIONAL_TIMES ? within_limits(activity->start -
                                               hd_cursor_signed(fields, "a time") % HD_LATEST_TIME)
                               : (int64_t)hd_cursor_bounded(fields, INT64_MAX, "a number");
    }
}

static void read_list(void *state, uint64_t type, struct hd_cursor *fields)
{
    struct reader *reader = state;
    struct hd_scanner *scanner = &reader->scanner;
    for (int64_t time = 0; type == HD_RECORD_ACTIVITIES && hd_cursor_more(fields);) {
        const uint64_t code =
            hd_cursor_bounded(fields, 2 * HD_ACTIVITY_KIND_COUNT - 1, "a kind of activity");
        struct hd_activity activity = {.kind = code / 2, .is_repeated = code % 2, HD_BARE_ACTIVITY};
        activity.track = hd_scanner_read_id(scanner, fields, HD_RECORD_TRACK);
        activity.labels = hd_scanner_read_id(scanner, fields, HD_RECORD_LABELS);
        activity.name = hd_scanner_read_id(scanner, fields, HD_RECORD_STRING);
        activity.cause = hd_scanner_read_id(scanner, fields, HD_RECORD_STRING);
        time = within_limits(hd_add(time, hd_cursor_signed(fields, "a start")));
        activity.start = hd_run_time(scanner->reader.run, scanner->reader.source, time);
        const int64_t length = (int64_t)hd_cursor_bounded(fields, HD_LATEST_TIME, "a length");
        activity.stop = activity.start + length;
        activity.waited = (int64_t)hd_cursor_bounded(fields, length, "a time of waiting");
        activity.in_calls =
            (int64_t)hd_cursor_bounded(fields, length - activity.waited, "a time in calls");
        read_optional_fields(fields, &activity);
        if (hd_cursor_ok(fields))
            reader->take(reader->state, &activity);
    }
}

void hd_read_activities(struct hd_run *run, hd_activity_fn *take, void *state)
{
    if (!hd_has_activities(run))
        return;
    hd_run_align_clocks(run);
    hd_fetch_sources(run);
    struct reader reader = {{.reader = {.run = run}}, take, state};
    HD_EACH(source, run->sources) {
        HD_AUTO_CLOSE int fd =
            (*source)->has_activities ? hd_scanner_open(&reader.scanner, *source) : -1;
        HD_EACH(chunk, (*source)->chunks)
            if (fd >= 0 && chunk->header.kind == HD_CHUNK_ACTIVITIES)
                hd_chunk_read(&reader.scanner.reader, chunk, read_list, &reader);
    }
    hd_scanner_deinit(&reader.scanner);
}
