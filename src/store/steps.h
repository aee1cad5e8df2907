// steps.h: reads a record of spans, step by step.
#pragma once
#include "store/scan_state.h"

struct hd_steps {
    struct hd_cursor *times, steps;
    uint32_t track;
    int64_t time, end;
    // As they are after the last step that was read.
    uint32_t path, labels, runner;
};

/** False if the record is damaged. */
static inline bool hd_steps_open(struct hd_steps *steps, struct hd_scanner *scanner,
                                 struct hd_cursor *fields)
{
    steps->times = fields;
    steps->track = hd_scanner_read_id(scanner, fields, HD_RECORD_TRACK);
    steps->time = (int64_t)hd_cursor_bounded(fields, HD_LATEST_TIME, "a time");
    steps->end = steps->time + (int64_t)hd_cursor_bounded(fields, HD_LATEST_TIME, "a duration");
    steps->path = hd_scanner_read_id(scanner, fields, HD_RECORD_PATH);
    steps->labels = hd_scanner_read_id(scanner, fields, HD_RECORD_LABELS);
    steps->runner = hd_scanner_read_id(scanner, fields, HD_RECORD_TRACK);
    steps->steps = hd_cursor_over(hd_cursor_sized(fields, "a list of steps"), fields->error);
    return hd_cursor_ok(fields);
}

/** Takes the next step, and tells its kind. False at the record's end, or at damage. */
static inline __attribute__((always_inline)) bool
hd_steps_next(struct hd_steps *steps, struct hd_scanner *scanner, enum hd_span_step *kind)
{
    struct hd_cursor *times = steps->times;
    if (times->pos >= times->size)
        return false;
    const uint64_t entry = hd_cursor_varint(times, "a step's time"), elapsed = entry / 2;
    const uint64_t step = entry % 2 ? hd_cursor_varint(&steps->steps, "a step") : HD_STEP_LEAVE;
    if (HD_UNLIKELY(elapsed > (uint64_t)(steps->end - steps->time)))
        hd_cursor_fail(times, HD_CORRUPT, "a step's time", "is past the end of its record");
    if (HD_UNLIKELY(!hd_cursor_ok(times)))
        return false;
    steps->time += (int64_t)elapsed;
    *kind = HD_MIN(step, HD_STEP_ENTER);
    if (step >= HD_STEP_ENTER)
        steps->path = hd_scanner_id(scanner, HD_RECORD_PATH, step - HD_STEP_ENTER);
    else if (step == HD_STEP_LEAVE)
        steps->path = scanner->reader.run->paths.at[steps->path].parent;
    else if (step == HD_STEP_SWITCH)
        steps->path = hd_scanner_read_id(scanner, &steps->steps, HD_RECORD_PATH);
    else if (step == HD_STEP_LABELS)
        steps->labels = hd_scanner_read_id(scanner, &steps->steps, HD_RECORD_LABELS);
    else
        steps->runner = hd_scanner_read_id(scanner, &steps->steps, HD_RECORD_TRACK);
    return true;
}
