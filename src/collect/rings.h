// rings.h: the shared segments, and the life of each ring in them.
#pragma once
#include "base/error.h"
#include "base/vector.h"
#include "collect/ring_reader.h"

/** A ring that a thread has claimed. */
struct hd_used_ring {
    struct hd_ring_reader reader;
    struct hd_ring_owner owner;
    uint32_t index;
    bool is_used;
    bool was_replaced;        // Its thread has called exec.
    bool is_waiting;          // For its turn, by time, to be tied to a thread.
    struct hd_thread *thread; // NULL before that, and after the thread has ended.
    int64_t claim_time;
    int64_t last_alive, seen_dead; // The second is 0 while the thread lives.
    uint64_t lost_at_last_gap;
    uint64_t lost_events, lost_samples; // As far as they have been reported.
};

struct hd_rings {
    struct hd_control *control;
    int segment;
    uint64_t cookie;
    HD_VECTOR(struct hd_used_ring *) pools; // Each is an array of HD_POOL_RINGS.
    HD_VECTOR(struct hd_used_ring *) used;
    uint32_t claims_seen;
    bool exhausted;
};

/** Marked for removal at once: Linux still lets others attach, and nothing is left behind. */
void *hd_create_segment(size_t size, int *id);
/** Those made from now on are that user's too, as when root attaches to a process. */
void hd_give_segments_to(int64_t user);

bool hd_rings_init(struct hd_rings *rings, struct hd_error *error);
void hd_rings_deinit(struct hd_rings *rings);

/** Appends the rings that were claimed since the last call to `used`. */
void hd_rings_find_new(struct hd_rings *rings);
bool hd_ring_owner_is_dead(const struct hd_used_ring *ring);
/** Frees a ring for another thread. The caller takes it out of `used`. */
void hd_rings_recycle(struct hd_rings *rings, struct hd_used_ring *ring);
/** Adds pools until threads that start now will find free rings. */
void hd_rings_replenish(struct hd_rings *rings);

/** Shows the probes that the collector lives, and wakes those that wait for it. */
void hd_rings_beat(struct hd_rings *rings);
