// Makes records of the steps of tasks.
#include "store/builder_state.h"

enum { STEP_ROOM = 7 * HD_VARINT_MAX }; // With a turn to another track.

static void measure(struct hd_task_log *log)
{
    log->steps.count = log->pen.steps ? log->pen.steps - log->steps.at : 0;
    log->times.count = log->pen.times ? log->pen.times - log->times.at : 0;
}

void hd_builder_flush_tasks(struct hd_builder *builder)
{
    struct hd_task_log *log = &builder->task_log;
    measure(log);
    const struct hd_bytes parts[3] = {hd_buffer_bytes(&log->steps), hd_buffer_bytes(&log->times)};
    log->latest = hd_task_log_latest(log);
    builder->latest = HD_MAX(builder->latest, log->latest);
    // A flight recorder keeps them apart from any thread's events, so it drops only the oldest.
    if (log->steps.count && builder->keeper.limit)
        hd_keep(&builder->keeper, 0, log->latest, HD_RECORD_TASK_STEPS, parts);
    else if (log->steps.count && builder->keeps_timeline)
        hd_builder_write_steps(builder, HD_RECORD_TASK_STEPS, parts[0], parts[1]);
    log->steps.count = log->times.count = 0;
    log->track = 0;
    log->pen = (struct hd_task_pen){.steps = log->steps.at, .times = log->times.at};
}

struct hd_task_log *hd_builder_task_log(struct hd_builder *builder)
{
    builder->task_log.builder = builder;
    return &builder->task_log;
}

bool hd_task_log_make_room(struct hd_task_log *log)
{
    const size_t kept = log->builder->keeper.limit,
                 needed = HD_TASK_STEPS_AT_ONCE * (size_t)STEP_ROOM;
    measure(log);
    if (log->steps.count >= (kept ? HD_MIN(kept / 16, HD_CHUNK_TARGET) : HD_CHUNK_TARGET) / 2)
        hd_builder_flush_tasks(log->builder);
    const bool fits = HD_RESERVE(log->steps, log->steps.count + needed) &&
                      HD_RESERVE(log->times, log->times.count + needed);
    log->pen.steps = log->steps.at ? log->steps.at + log->steps.count : NULL;
    log->pen.times = log->times.at ? log->times.at + log->times.count : NULL;
    log->room = fits ? HD_TASK_STEPS_AT_ONCE : 0;
    return fits;
}
