// comm_log.h: communication, on its way into the builder. docs/format.md has the bytes.
//
// Steps are part of the timeline. Traffic and states are written each epoch whatever its budget.
// What each call needs is inline.
#pragma once
#include "base/buffer.h"
#include "base/clock.h"
#include "base/dict.h"
#include "store/comm_steps.h"
#include "store/model.h"

struct hd_pending_traffic {
    struct hd_traffic_key key;
    uint32_t end_of_key;
    struct hd_amount amount;
};

enum { HD_RECENT_TRAFFIC = 64, HD_COMM_STEPS_AT_ONCE = 256 };

struct hd_comm_log {
    uint8_t *next_step, *next_time;
    size_t room; // How many more steps are sure to fit.
    uint32_t track, groups;
    int64_t time, latest;
    uint64_t tickets;
    struct hd_builder *builder;
    struct hd_buffer steps, times;
    HD_DICT(struct hd_pending_traffic) traffic;
    uint32_t recent_traffic[HD_RECENT_TRAFFIC];
    struct hd_buffer states;
};

/** NULL when memory runs out. */
struct hd_comm_log *hd_builder_comm_log(struct hd_builder *builder);

/** `key` is the same on all its members, and on no other communicator of the job. */
uint32_t hd_log_group(struct hd_comm_log *log, uint64_t key, uint32_t size);

// Each of these replaces the one before for the same thing.
void hd_log_member(struct hd_comm_log *log, const struct hd_member *member);
void hd_log_comm_state(struct hd_comm_log *log, const struct hd_comm_state *state);
/** How many collectives a process has begun on a communicator. */
void hd_log_progress(struct hd_comm_log *log, uint32_t process, uint64_t group_key, uint64_t count);

/** Renews `room`. False when memory runs out. */
bool hd_comm_log_make_room(struct hd_comm_log *log);

/** Where the step goes, or NULL. Times will count from no later than `time`. */
static inline __attribute__((always_inline)) uint8_t *
hd_begin_comm_step(struct hd_comm_log *log, uint32_t track, int64_t time)
{
    if (HD_UNLIKELY(!log->room) && !hd_comm_log_make_room(log))
        return NULL;
    log->room--;
    if (HD_LIKELY(track == log->track && time >= log->time))
        return log->next_step;
    const int64_t since = time == INT64_MAX ? 0 : time - log->time;
    log->track = track;
    log->time += since;
    return hd_put_varint(
        hd_put_varint(log->next_step, (uint64_t)track * HD_COMM_STEP_KINDS + HD_COMM_TRACK),
        hd_zigzag(since));
}

/** `site` is a path that ends in the function. The call must not end before it begins. */
static inline __attribute__((always_inline)) void hd_log_call(struct hd_comm_log *log,
                                                              enum hd_comm_step_kind kind,
                                                              uint32_t track, uint32_t site,
                                                              int64_t begin, int64_t end)
{
    const bool is_seen = kind != HD_COMM_UNSEEN;
    uint8_t *out = hd_begin_comm_step(log, track, is_seen ? begin : INT64_MAX),
            *times = log->next_time;
    const int64_t gap = begin - log->time;
    if (!out)
        return;
    log->next_step = hd_put_varint(out, (is_seen ? (uint64_t)site * HD_COMM_STEP_KINDS : 0) + kind);
    if (!is_seen)
        return;
    log->next_time = hd_put_varint(hd_put_varint(times, gap), end - begin);
    log->time = end;
    log->latest = HD_MAX(log->latest, end);
}

/** Returns its ticket if it is pending. */
static inline __attribute__((always_inline)) uint64_t
hd_log_comm_step(struct hd_comm_log *log, uint32_t track, struct hd_comm_step step)
{
    uint8_t *out = hd_begin_comm_step(log, track, INT64_MAX);
    if (!out)
        return 0;
    const bool begins = step.kind <= HD_COMM_COLLECTIVE;
    const uint64_t detail = begins                     ? (uint64_t)step.group * 2 + step.is_pending
                            : step.kind == HD_COMM_GAP ? 0
                                                       : log->tickets - step.ticket;
    out = hd_put_varint(out, detail * HD_COMM_STEP_KINDS + step.kind);
    if (begins || step.kind == HD_COMM_DONE_FROM)
        out = hd_put_varint(hd_put_varint(out, (uint32_t)step.peer + 1), (uint32_t)step.tag + 1);
    if (step.kind == HD_COMM_SEND || step.kind == HD_COMM_COLLECTIVE)
        out = hd_put_varint(out, step.bytes);
    log->next_step = out;
    return begins && step.is_pending ? ++log->tickets : 0;
}

static inline __attribute__((always_inline)) void
hd_count_traffic(struct hd_comm_log *log, struct hd_traffic_key key, struct hd_amount amount)
{
    uint32_t *recent =
        &log->recent_traffic[(key.other * HD_TRAFFIC_KIND_COUNT + key.kind + key.track * 29) %
                             HD_RECENT_TRAFFIC];
    struct hd_pending_traffic *pending = &log->traffic.at[*recent];
    if (HD_UNLIKELY(!*recent || pending->key.track != key.track || pending->key.kind != key.kind ||
                    pending->key.other != key.other)) {
        *recent = hd_dict_put(&log->traffic.dict,
                              &(struct hd_traffic_key){key.track, key.kind, key.other});
        pending = &log->traffic.at[*recent];
    }
    pending->amount.value = hd_add(pending->amount.value, amount.value);
    pending->amount.count += amount.count;
}
