// steps.h: reads a record of spans, step by step.
#pragma once
#include "store/scan_state.h"

struct hd_steps {
    struct hd_cursor times, steps;
    uint32_t track;
    int64_t time, end;
    // As they are after the last step that was read.
    uint32_t path, labels, runner;
};

/** False if the record is damaged. */
static inline __attribute__((always_inline)) bool
hd_steps_open(struct hd_steps *steps, struct hd_scanner *scanner, struct hd_cursor *fields)
{
    steps->track = hd_scanner_read_id(scanner, fields, HD_RECORD_TRACK);
    steps->time = (int64_t)hd_cursor_bounded(fields, HD_LATEST_TIME, "a time");
    steps->end = steps->time + (int64_t)hd_cursor_bounded(fields, HD_LATEST_TIME, "a duration");
    steps->path = hd_scanner_read_id(scanner, fields, HD_RECORD_PATH);
    steps->labels = hd_scanner_read_id(scanner, fields, HD_RECORD_LABELS);
    steps->runner = hd_scanner_read_id(scanner, fields, HD_RECORD_TRACK);
    steps->steps = hd_cursor_over(hd_cursor_sized(fields, "a list of steps"), fields->error);
    steps->times = *fields;
    return hd_cursor_ok(fields);
}

/** Like hd_cursor_varint, but the cursor's address stays here, so that it can live in registers. */
static inline __attribute__((always_inline)) uint64_t hd_steps_varint(struct hd_cursor *cursor,
                                                                      const char *what)
{
    if (HD_LIKELY(cursor->pos < cursor->size && cursor->data[cursor->pos] < 0x80))
        return cursor->data[cursor->pos++];
    struct hd_cursor copy = *cursor;
    const uint64_t value = hd_cursor_long_varint(&copy, what);
    cursor->pos = copy.pos;
    return value;
}

/** Takes the next step, and tells its kind. False at the record's end, or at damage. */
static inline __attribute__((always_inline)) bool
hd_steps_next(struct hd_steps *steps, struct hd_scanner *scanner, enum hd_span_step *kind)
{
    struct hd_cursor *times = &steps->times;
    if (times->pos >= times->size)
        return false;
    const uint64_t entry = hd_steps_varint(times, "a step's time"), elapsed = entry / 2;
    const uint64_t step = entry % 2 ? hd_steps_varint(&steps->steps, "a step") : HD_STEP_LEAVE;
    if (HD_UNLIKELY(elapsed > (uint64_t)(steps->end - steps->time)))
        hd_cursor_fail(&(struct hd_cursor){times->data, times->size, times->pos, times->error},
                       HD_CORRUPT, "a step's time", "is past the end of its record");
    if (HD_UNLIKELY(!hd_cursor_ok(times)))
        return false;
    steps->time += (int64_t)elapsed;
    *kind = HD_MIN(step, HD_STEP_ENTER);
    if (step == HD_STEP_LEAVE) {
        steps->path = scanner->reader.run->paths.at[steps->path].parent;
        return true;
    }
    const uint64_t id = HD_LIKELY(step >= HD_STEP_ENTER) ? step - HD_STEP_ENTER
                                                         : hd_steps_varint(&steps->steps, "an id");
    if (step == HD_STEP_LABELS)
        steps->labels = hd_scanner_id(scanner, HD_RECORD_LABELS, id);
    else if (step == HD_STEP_RUNNER)
        steps->runner = hd_scanner_id(scanner, HD_RECORD_TRACK, id);
    else
        steps->path = hd_scanner_id(scanner, HD_RECORD_PATH, id);
    return true;
}
