#include "analyze/replay.h"

#include "base/clock.h"
#include "base/heap.h"

/** Calls `visit` with each pair of pieces of which the second follows the first. */
static inline void each_link(struct hd_replay *replay,
                             void (*visit)(struct hd_replay *, uint32_t, uint32_t))
{
    const struct hd_task_graph *graph = replay->graph;
    for (uint32_t piece = 1; piece < graph->pieces.count; piece++) {
        if (graph->pieces.at[piece].previous)
            visit(replay, graph->pieces.at[piece].previous, piece);
        HD_EACH_EDGE(edge, graph, piece)
            if (edge->source && !edge->closes_cycle)
                visit(replay, edge->source, piece);
    }
}

static void count_follower(struct hd_replay *replay, uint32_t source, uint32_t target)
{
    (void)target;
    replay->first_follower[source + 2]++;
}

static void place_follower(struct hd_replay *replay, uint32_t source, uint32_t target)
{
    replay->followers[replay->first_follower[source + 1]++] = target;
}

bool hd_replay_init(struct hd_replay *replay, const struct hd_task_graph *graph,
                    struct hd_error *error)
{
    const size_t pieces = graph->pieces.count;
    *replay = (struct hd_replay){graph, hd_allocate(pieces + 2, sizeof(uint32_t)),
                                 hd_allocate(pieces + graph->edges.count, sizeof(uint32_t)),
                                 hd_allocate(pieces, sizeof(uint32_t)),
                                 hd_allocate(pieces, sizeof(uint32_t))};
    if (!hd_check_memory(error))
        return false;
    each_link(replay, count_follower);
    for (size_t piece = 0; piece <= pieces; piece++)
        replay->first_follower[piece + 1] += replay->first_follower[piece];
    each_link(replay, place_follower);
    return true;
}

void hd_replay_deinit(struct hd_replay *replay)
{
    free(replay->first_follower);
    free(replay->followers);
    free(replay->missing);
    free(replay->ready);
}

struct schedule {
    struct hd_replay *replay;
    hd_heap running;    // By their ends.
    hd_id_vector ended; // Their followers have yet to learn of it.
    size_t first_ready, ready_end;
    int64_t now;
};

static void start(struct schedule *schedule, uint32_t id)
{
    struct hd_piece *piece = &schedule->replay->graph->pieces.at[id];
    hd_heap_push(&schedule->running, hd_add(schedule->now, piece->length), piece);
}

/** A piece of no length needs no thread. */
static void make_ready(struct schedule *schedule, uint32_t piece)
{
    if (schedule->replay->graph->pieces.at[piece].length)
        schedule->replay->ready[schedule->ready_end++] = piece;
    else
        HD_PUSH(schedule->ended, piece);
}

/** `task` is the one whose thread is free now, or 0. */
static void release_followers(struct schedule *schedule, uint32_t task)
{
    struct hd_replay *replay = schedule->replay;
    while (schedule->ended.count) {
        const uint32_t ended = schedule->ended.at[--schedule->ended.count];
        for (uint32_t i = replay->first_follower[ended]; i < replay->first_follower[ended + 1];
             i++) {
            const uint32_t id = replay->followers[i];
            const struct hd_piece *piece = &replay->graph->pieces.at[id];
            if (--replay->missing[id])
                continue;
            if (task && piece->task == task && piece->length)
                start(schedule, id);
            else
                make_ready(schedule, id);
        }
    }
}

int64_t hd_replay_on(struct hd_replay *replay, uint32_t threads)
{
    const struct hd_task_graph *graph = replay->graph;
    struct schedule schedule = {.replay = replay};
    memset(replay->missing, 0, graph->pieces.count * sizeof *replay->missing);
    for (uint32_t i = 0; i < replay->first_follower[graph->pieces.count]; i++)
        replay->missing[replay->followers[i]]++;
    for (uint32_t piece = 1; piece < graph->pieces.count; piece++)
        if (!replay->missing[piece])
            make_ready(&schedule, piece);
    for (uint32_t task = 0; !hd_memory_failed();) {
        release_followers(&schedule, task);
        while (schedule.running.count < threads && schedule.first_ready < schedule.ready_end)
            start(&schedule, replay->ready[schedule.first_ready++]);
        if (!schedule.running.count)
            break;
        schedule.now = schedule.running.at[0].time;
        const struct hd_piece *piece = hd_heap_pop(&schedule.running);
        HD_PUSH(schedule.ended, piece - graph->pieces.at);
        task = piece->task;
    }
    free(schedule.running.at);
    free(schedule.ended.at);
    return schedule.now;
}
