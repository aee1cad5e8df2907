#include "store/lane_state.h"

enum {
    FIRST_BLOCK = 256, // Bytes for steps, and as many for their times. Most tracks are quiet.
    LARGEST_BLOCK = 64 << 10, // Packs in less time than a ring takes to fill.
    STEP_ROOM = 2 * HD_VARINT_MAX,
};

static void start_block(struct hd_lane *lane)
{
    lane->pen.steps = lane->steps.at;
    lane->pen.times = lane->times.at;
    lane->block_begin = lane->pen.time;
    lane->block_path = hd_lane_shown_path(lane);
    lane->block_labels = lane->labels;
    lane->block_runner = lane->runner;
}

bool hd_lane_begin_log(struct hd_lane *lane)
{
    if (!HD_RESERVE(lane->steps, FIRST_BLOCK) || !HD_RESERVE(lane->times, FIRST_BLOCK))
        return false;
    start_block(lane);
    return true;
}

static void measure_block(struct hd_lane *lane)
{
    lane->steps.count = lane->pen.steps - lane->steps.at;
    lane->times.count = lane->pen.times - lane->times.at;
}

static void end_block(struct hd_lane *lane, int64_t last_step)
{
    struct hd_builder *builder = lane->builder;
    measure_block(lane);
    builder->latest = HD_MAX(builder->latest, lane->pen.time);
    if (builder->keeps_timeline && (lane->times.count || lane->block_path)) {
        const uint64_t fields[] = {
            lane->track,      lane->block_begin,  lane->pen.time - lane->block_begin,
            lane->block_path, lane->block_labels, lane->block_runner,
            lane->steps.count};
        uint8_t head[HD_COUNT(fields) * HD_VARINT_MAX], *end = head;
        for (size_t i = 0; i < HD_COUNT(fields); i++)
            end = hd_put_varint(end, fields[i]);
        const struct hd_bytes parts[] = {{(char *)head, end - head},
                                         hd_buffer_bytes(&lane->steps),
                                         hd_buffer_bytes(&lane->times)};
        hd_builder_add_spans(builder, parts, lane->runner ? lane->runner : lane->track, last_step);
    }
    start_block(lane);
}

static size_t steps_that_fit(struct hd_lane *lane)
{
    measure_block(lane);
    return HD_MIN(lane->steps.capacity - lane->steps.count,
                  lane->times.capacity - lane->times.count) /
           STEP_ROOM;
}

/** A flight recorder drops whole blocks, which must be small beside what it keeps. */
static size_t largest_block(const struct hd_lane *lane)
{
    const size_t kept = lane->builder->keeper.limit;
    return kept ? HD_MIN(kept / 16, LARGEST_BLOCK) : LARGEST_BLOCK;
}

/** Returns how many steps fit, which is at least one. */
static size_t make_room(struct hd_lane *lane)
{
    // A nearly full block is not worth the short runs of the pen that it would allow.
    if (steps_that_fit(lane) * STEP_ROOM * 16 < lane->steps.capacity) {
        const size_t larger = lane->steps.capacity * 4;
        const bool grown = larger <= largest_block(lane) && HD_RESERVE(lane->times, larger) &&
                           HD_RESERVE(lane->steps, larger);
        lane->pen.steps = lane->steps.at + lane->steps.count;
        lane->pen.times = lane->times.at + lane->times.count;
        if (!grown)
            end_block(lane, lane->pen.time);
    }
    return steps_that_fit(lane);
}

size_t hd_lane_pen_room(struct hd_lane *lane)
{
    return lane->hidden || lane->returns.count ? 0 : make_room(lane);
}

size_t hd_lane_general_room(struct hd_lane *lane)
{
    enum { AT_ONCE = 1024 };
    hd_id_vector *returns = &lane->returns;
    if (returns->count + AT_ONCE > HD_MOST_OPEN_SPANS ||
        !HD_RESERVE(*returns, returns->count + AT_ONCE))
        return 0;
    const size_t room = make_room(lane);
    return HD_MIN(room, AT_ONCE);
}

static int64_t advance(struct hd_lane *lane, int64_t time)
{
    const int64_t elapsed = HD_MAX(time, lane->pen.time) - lane->pen.time;
    lane->pen.time += elapsed;
    if (!lane->hidden) {
        lane->pen.current->time += elapsed;
        hd_pen_list(&lane->pen, lane->pen.current);
    }
    return elapsed;
}

void hd_lane_log(struct hd_lane *lane, int64_t time, uint64_t step, uint32_t operand)
{
    struct hd_pen *pen = &lane->pen;
    if (HD_UNLIKELY(pen->steps + STEP_ROOM > lane->steps.at + lane->steps.capacity ||
                    pen->times + STEP_ROOM > lane->times.at + lane->times.capacity))
        make_room(lane);
    hd_pen_log(pen, advance(lane, time), step);
    if (step != HD_STEP_LEAVE && step < HD_STEP_ENTER)
        pen->steps = hd_put_varint(pen->steps, operand);
}

void hd_lane_hand_over(struct hd_lane *lane, bool more_may_come)
{
    struct hd_builder *builder = lane->builder;
    struct hd_context context = {.track = lane->track, .labels = lane->labels};
    struct hd_pen *pen = &lane->pen;
    while (pen->listed != HD_END_OF_LIST) {
        struct hd_span_node *node = &pen->nodes[pen->listed];
        pen->listed = node->next_listed;
        __builtin_prefetch((const void *)((uintptr_t)node - 16 * sizeof *node),
                           1); // They mostly run backwards.
        if (node->count || node->time) {
            if (!context.metric)
                context.metric = hd_builder_metric(builder, hd_bytes_of(HD_TIME_METRIC), "ns",
                                                   HD_METRIC_MEASURED);
            context.span = node->path;
            const struct hd_amount amount = {node->time, node->count};
            (more_may_come ? hd_builder_add_amount : hd_builder_add_row)(builder, context, amount);
        }
        node->count = node->time = node->next_listed = 0;
    }
    hd_pen_list(pen, pen->current);
}

void hd_lane_flush(struct hd_lane *lane, int64_t time)
{
    make_room(lane);
    const int64_t last_step = lane->hidden ? lane->pen.time : HD_MAX(time, lane->pen.time);
    advance(lane, time);
    // A fiber that stays suspended, or a thread outside any span, logs nothing.
    end_block(lane, last_step);
    hd_lane_hand_over(lane, false);
}
