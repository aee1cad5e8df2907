// lane_state.h: what the two files of a lane share. lane.c decides where a track is;
// lane_log.c keeps the account of its time and steps.
#pragma once
#include "store/builder_state.h"
#include "store/lane.h"

/** Ends the list of nodes that have something to hand over. */
#define HD_END_OF_LIST UINT32_MAX

/** Charges the time up to `time` to the current node, unless hidden, and logs a step. */
void hd_lane_log(struct hd_lane *lane, int64_t time, uint64_t step, uint32_t operand);
/** Starts the log at the lane's time and place. False when memory runs out. */
bool hd_lane_begin_log(struct hd_lane *lane);
/** Adds the nodes' times and visits to the builder's totals, under the current labels. */
void hd_lane_hand_over(struct hd_lane *lane, bool more_may_come);

static inline uint32_t hd_lane_shown_path(const struct hd_lane *lane)
{
    return lane->hidden ? 0 : lane->pen.current->path;
}
