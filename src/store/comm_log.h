// comm_log.h: communication, on its way into the builder. docs/format.md has the bytes.
//
// Steps are part of the timeline. Traffic and states are written each epoch whatever its budget.
#pragma once
#include "base/buffer.h"
#include "base/dict.h"
#include "store/comm_steps.h"
#include "store/model.h"

struct hd_pending_traffic {
    struct hd_traffic_key key;
    uint32_t end_of_key;
    struct hd_amount amount;
};

enum { HD_RECENT_TRAFFIC = 64 };

struct hd_comm_log {
    struct hd_builder *builder;
    struct hd_buffer steps, times;
    uint32_t track, groups;
    int64_t time;
    uint64_t tickets;
    HD_DICT(struct hd_pending_traffic) traffic;
    uint32_t recent_traffic[HD_RECENT_TRAFFIC];
    struct hd_buffer states;
};

/** NULL when memory runs out. */
struct hd_comm_log *hd_builder_comm_log(struct hd_builder *builder);

/** `key` is the same on all its members, and on no other communicator of the job. */
uint32_t hd_log_group(struct hd_comm_log *log, uint64_t key, uint32_t size);
/** `site` is a path that ends in the function. */
void hd_log_call(struct hd_comm_log *log, enum hd_comm_step_kind kind, uint32_t track,
                 uint32_t site, int64_t begin, int64_t end);
/** Returns its ticket if it is pending. */
uint64_t hd_log_comm_step(struct hd_comm_log *log, uint32_t track, const struct hd_comm_step *step);
void hd_count_traffic(struct hd_comm_log *log, struct hd_traffic_key key, struct hd_amount amount);

// Each of these replaces the one before for the same thing.
void hd_log_member(struct hd_comm_log *log, const struct hd_member *member);
void hd_log_comm_state(struct hd_comm_log *log, const struct hd_comm_state *state);
/** How many collectives a process has begun on a communicator. */
void hd_log_progress(struct hd_comm_log *log, uint32_t process, uint64_t group_key, uint64_t count);
