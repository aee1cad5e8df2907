// replay.h: how long a task graph would take on another number of threads.
//
// No thread stays idle while a piece is ready. A task goes on where it can, and otherwise the piece
// that has been ready longest is next. Pieces keep their lengths, and scheduling is free.
#pragma once
#include "store/task_graph.h"

struct hd_replay {
    const struct hd_task_graph *graph;
    uint32_t *first_follower, *followers; // The graph's edges by source, with those within tasks.
    uint32_t *missing;                    // How many each piece still waits for.
    uint32_t *ready;                      // A queue.
};

#define HD_AUTO_REPLAY HD_AUTO(hd_replay_deinit)

/** Needs deinit even if it fails. */
bool hd_replay_init(struct hd_replay *replay, const struct hd_task_graph *graph,
                    struct hd_error *error);
void hd_replay_deinit(struct hd_replay *replay);
int64_t hd_replay_on(struct hd_replay *replay, uint32_t threads);
