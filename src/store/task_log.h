// task_log.h: encodes the steps of tasks, on their way into the builder. docs/format.md has the
// bytes. It is inline, since a task takes several steps, and a constant kind leaves little of it.
#pragma once
#include "base/buffer.h"
#include "store/task_steps.h"

struct hd_task_pen {
    uint8_t *steps, *times; // Where the next ones go.
    int64_t time;
    uint64_t task, created; // What the next ids are told relative to.
};

struct hd_task_log {
    struct hd_task_pen pen;
    size_t room;    // How many more steps are sure to fit.
    uint32_t track; // Of the last step; 0 before the first.
    int64_t latest; // Of the times before the pen's last turn back.
    struct hd_builder *builder;
    struct hd_buffer steps, times;
};

enum { HD_TASK_STEPS_AT_ONCE = 512 };

/** Renews `room`. False when memory runs out. */
bool hd_task_log_make_room(struct hd_task_log *log);

/** The step must be of the log's track, must fit, and must be no earlier than the pen. */
static inline __attribute__((always_inline)) void hd_task_pen_put(struct hd_task_pen *pen,
                                                                  struct hd_task_step step)
{
    const bool creates = hd_step_creates(step.kind);
    const uint64_t distance =
        hd_zigzag((int64_t)(step.task - (creates ? pen->created : pen->task)));
    uint8_t *out = hd_put_varint(pen->steps, distance * HD_TASK_STEP_KINDS + step.kind);
    if (hd_step_has_other(step.kind))
        out = hd_put_varint(out, hd_zigzag((int64_t)(step.other - step.task)));
    if (hd_step_is_timed(step.kind) || step.kind == HD_TASK_DEPEND)
        out = hd_put_varint(out, step.site);
    if (step.kind == HD_TASK_DEPEND)
        *out++ = step.dependence;
    pen->steps = out;
    pen->task = step.task;
    pen->created = creates ? step.task : pen->created;
    if (hd_step_is_timed(step.kind)) {
        pen->times = hd_put_varint(pen->times, step.time - pen->time);
        pen->time = step.time;
    }
}

/** There must be room for a step, which this does not use up. */
static inline void hd_task_log_turn(struct hd_task_log *log, uint32_t track, int64_t time)
{
    struct hd_task_pen *pen = &log->pen;
    *pen->steps++ = HD_TASK_TRACK;
    pen->steps = hd_put_varint(hd_put_varint(pen->steps, track), hd_zigzag(time - pen->time));
    log->latest = HD_MAX(log->latest, pen->time);
    log->track = track;
    pen->time = time;
}

static inline __attribute__((always_inline)) void hd_log_task_step(struct hd_task_log *log,
                                                                   struct hd_task_step step)
{
    if (HD_UNLIKELY(!log->room) && !hd_task_log_make_room(log))
        return;
    log->room--;
    step.time = HD_MAX(step.time, 0);
    if (HD_UNLIKELY(step.track != log->track ||
                    (hd_step_is_timed(step.kind) && step.time < log->pen.time)))
        hd_task_log_turn(log, step.track, step.time);
    hd_task_pen_put(&log->pen, step);
}

static inline int64_t hd_task_log_latest(const struct hd_task_log *log)
{
    return HD_MAX(log->latest, log->pen.time);
}
