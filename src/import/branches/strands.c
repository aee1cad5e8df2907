#include "import/branches/strands.h"

enum { MOST_PARKED = 4096 }; // Nothing tells when a stack dies, so the oldest are given up.

static int64_t now(const struct hd_replay *replay) { return (int64_t)replay->branch->time; }

static uint32_t thread_track(const struct hd_replay *replay)
{
    const struct hd_traced_thread *thread = &replay->branches->threads.at[replay->branch->thread];
    return hd_intake_thread(replay->branches->intake, thread->pid, thread->tid);
}

static void end_strand(struct hd_strand *strand, int64_t time)
{
    hd_lane_destroy(HD_MOVE(strand->lane), time);
    free(HD_MOVE(strand->frames.at));
    strand->frames.count = strand->frames.capacity = 0;
}

void hd_end_strands(struct hd_replay *replay)
{
    const struct hd_branches *branches = replay->branches;
    for (size_t thread = 1; thread < branches->threads.count; thread++)
        if (replay->running[thread])
            end_strand(&replay->strands.at[replay->running[thread]],
                       (int64_t)branches->threads.at[thread].latest);
    HD_EACH(strand, replay->strands)
        end_strand(strand, 0);
    memset(replay->running, 0, branches->threads.count * sizeof *replay->running);
    replay->strands.count = replay->parked.count = 0;
}

static void open_span(struct hd_lane *lane, int64_t time, uint32_t location, bool is_counted)
{
    if (lane)
        (is_counted ? hd_lane_enter : hd_lane_resume)(
            lane, time, (struct hd_span_key){location, HD_CALL_KEY}, location);
}

static void open_lane(struct hd_replay *replay, struct hd_strand *strand,
                      const struct hd_strand_facts *facts)
{
    struct hd_intake *intake = replay->branches->intake;
    const struct hd_traced_function *functions = replay->branches->functions.at;
    const bool is_fiber = facts->is_fiber;
    const uint32_t thread = thread_track(replay),
                   track = is_fiber ? hd_builder_add_track(intake->builder, HD_TRACK_FIBER,
                                                           hd_intake_process(intake, strand->pid),
                                                           ++replay->fibers, now(replay))
                                    : thread;
    strand->lane = hd_lane_create(intake->builder, track, now(replay));
    if (strand->lane && is_fiber)
        hd_lane_set_runner(strand->lane, now(replay), thread);
    const hd_id_vector *callers = &facts->callers;
    if (!strand->is_new &&
        !(callers->count && functions[callers->at[callers->count - 1]].roles & HD_IS_OUTERMOST))
        open_span(strand->lane, now(replay),
                  hd_builder_synthetic(intake->builder, HD_TRUNCATED_NAME), false);
    // The innermost is opened as it is found, since it may count as a call.
    for (size_t i = callers->count; i-- > 1;)
        open_span(strand->lane, now(replay), functions[callers->at[i]].location, false);
}

static void park(struct hd_replay *replay)
{
    const uint32_t id = replay->running[replay->branch->thread];
    if (!id)
        return;
    if (replay->parked.count == MOST_PARKED) {
        end_strand(&replay->strands.at[*replay->parked.at], 0);
        memmove(replay->parked.at, replay->parked.at + 1, --replay->parked.count * sizeof id);
    }
    HD_PUSH(replay->parked, id);
    if (replay->strands.at[id].lane)
        hd_lane_hide(replay->strands.at[id].lane, now(replay), HD_LANE_SUSPENDED, true);
}

bool hd_begin_strand(struct hd_replay *replay, bool is_new)
{
    const uint32_t thread = replay->branch->thread;
    const struct hd_strand strand = {.pid = replay->branches->threads.at[thread].pid,
                                     .owner = replay->running[thread] ? 0 : thread,
                                     .is_new = is_new};
    while (replay->facts.count < HD_MAX(replay->strands.count, 1) + 1)
        if (!HD_PUSH(replay->facts, (struct hd_strand_facts){0}))
            return false;
    if ((!replay->strands.count && !HD_PUSH(replay->strands, (struct hd_strand){0})) ||
        !HD_PUSH(replay->strands, strand))
        return false;
    park(replay);
    const uint32_t id = replay->running[thread] = replay->strands.count - 1;
    struct hd_strand_facts *facts = &replay->facts.at[id];
    facts->is_fiber = !strand.owner || facts->has_moved;
    if (replay->is_writing)
        open_lane(replay, hd_running(replay), facts);
    facts->callers.count = 0;
    facts->has_moved = false;
    return true;
}

void hd_resume_strand(struct hd_replay *replay, size_t place)
{
    const uint32_t id = replay->parked.at[place], thread = replay->branch->thread;
    memmove(replay->parked.at + place, replay->parked.at + place + 1,
            (--replay->parked.count - place) * sizeof id);
    park(replay);
    replay->running[thread] = id;
    struct hd_strand *strand = hd_running(replay);
    replay->facts.at[id].has_moved |= strand->owner != thread;
    if (strand->lane && replay->facts.at[id].is_fiber)
        hd_lane_set_runner(strand->lane, now(replay), thread_track(replay));
    if (strand->lane)
        hd_lane_hide(strand->lane, now(replay), HD_LANE_SUSPENDED, false);
}

void hd_push_frame(struct hd_replay *replay, struct hd_traced_frame frame, bool is_counted)
{
    struct hd_strand *strand = hd_running(replay);
    if (!HD_PUSH(strand->frames, frame))
        return;
    strand->open_floors += frame.kind >= HD_FRAME_KERNEL;
    if (!strand->lane)
        return;
    const uint32_t location =
        frame.kind < HD_FRAME_KERNEL
            ? replay->branches->functions.at[frame.function].location
            : hd_builder_synthetic(replay->branches->intake->builder, frame.kind == HD_FRAME_KERNEL
                                                                          ? HD_KERNEL_NAME
                                                                          : HD_UNKNOWN_NAME);
    open_span(strand->lane, now(replay), location, is_counted);
}

void hd_push_caller(struct hd_replay *replay, uint32_t function, bool is_counted)
{
    hd_id_vector *callers = &replay->facts.at[replay->running[replay->branch->thread]].callers;
    const struct hd_traced_frame frame = {.function = function};
    if (callers->count)
        HD_PUSH(hd_running(replay)->frames, frame); // Its span is open already.
    else
        hd_push_frame(replay, frame, is_counted);
    HD_PUSH(*callers, function);
}

void hd_pop_frames(struct hd_replay *replay, size_t depth)
{
    struct hd_strand *strand = hd_running(replay);
    for (; strand->frames.count > depth; strand->frames.count--) {
        strand->open_floors -= hd_top(strand)->kind >= HD_FRAME_KERNEL;
        if (strand->lane && hd_lane_depth(strand->lane))
            hd_lane_leave(strand->lane, now(replay));
    }
}

void hd_doubt(struct hd_replay *replay)
{
    struct hd_strand *strand = hd_running(replay);
    strand->is_unsure = true;
    replay->doubts++;
    if (strand->lane && hd_lane_depth(strand->lane))
        hd_lane_doubt(strand->lane);
}
