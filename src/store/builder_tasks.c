// Encodes the steps of tasks. docs/format.md has the bytes.
#include "store/builder_state.h"

enum { STEP_ROOM = 6 * HD_VARINT_MAX };

void hd_builder_flush_tasks(struct hd_builder *builder)
{
    struct hd_task_log *log = &builder->task_log;
    const struct hd_bytes parts[3] = {hd_buffer_bytes(&log->steps), hd_buffer_bytes(&log->times)};
    builder->latest = HD_MAX(builder->latest, log->latest);
    // A flight recorder keeps them apart from any thread's events, so it drops only the oldest.
    if (log->steps.count && builder->keeper.limit)
        hd_keep(&builder->keeper, 0, log->latest, HD_RECORD_TASK_STEPS, parts);
    else if (log->steps.count)
        hd_builder_write_tasks(builder, parts[0], parts[1]);
    log->steps.count = log->times.count = 0;
    log->track = 0;
    log->time = 0;
    log->task = log->created = 0;
}

static __attribute__((noinline)) bool make_room(struct hd_builder *builder)
{
    struct hd_task_log *log = &builder->task_log;
    const size_t kept = builder->keeper.limit;
    if (log->steps.count >= (kept ? HD_MIN(kept / 16, HD_CHUNK_TARGET) : HD_CHUNK_TARGET) / 2)
        hd_builder_flush_tasks(builder);
    return HD_RESERVE(log->steps, log->steps.count + STEP_ROOM) &&
           HD_RESERVE(log->times, log->times.count + STEP_ROOM);
}

void hd_builder_task_step(struct hd_builder *builder, const struct hd_task_step *step)
{
    struct hd_task_log *log = &builder->task_log;
    if (!builder->keeps_timeline ||
        (HD_UNLIKELY(log->steps.count + STEP_ROOM > log->steps.capacity ||
                     log->times.count + STEP_ROOM > log->times.capacity) &&
         !make_room(builder)))
        return;
    uint8_t *out = log->steps.at + log->steps.count;
    const int64_t time = HD_MAX(step->time, 0);
    const bool is_timed = hd_step_is_timed(step->kind);
    if (HD_UNLIKELY(step->track != log->track || (is_timed && time < log->time))) {
        *out++ = HD_TASK_TRACK;
        out = hd_put_varint(hd_put_varint(out, step->track), hd_zigzag(time - log->time));
        log->track = step->track;
        log->time = time;
    }
    const bool creates = hd_step_creates(step->kind);
    const uint64_t task = step->task & HD_LARGEST_TASK_ID;
    const uint64_t distance = hd_zigzag((int64_t)(task - (creates ? log->created : log->task)));
    out = hd_put_varint(out, distance * HD_TASK_STEP_KINDS + step->kind);
    log->task = task;
    log->created = creates ? task : log->created;
    if (hd_step_has_other(step->kind))
        out = hd_put_varint(out, hd_zigzag((int64_t)((step->other & HD_LARGEST_TASK_ID) - task)));
    if (is_timed || step->kind == HD_TASK_DEPEND)
        out = hd_put_varint(out, step->site);
    if (step->kind == HD_TASK_DEPEND)
        *out++ = step->dependence;
    log->steps.count = out - log->steps.at;
    if (is_timed) {
        log->times.count =
            hd_put_varint(log->times.at + log->times.count, time - log->time) - log->times.at;
        log->time = time;
    }
    log->latest = HD_MAX(log->latest, log->time);
}
