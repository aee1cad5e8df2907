// ring_reader.h: the collector's side of one ring. It trusts nothing that the ring holds.
#pragma once
#include "wire/control.h"

#include <stdbool.h>

/** A ring's identity, copied once. */
struct hd_ring_owner {
    uint64_t image, fork_ticks, stack_top;
    int32_t pid, tid;
    char name[HD_THREAD_NAME];
    bool has_lifeline;
};

struct hd_ring_reader {
    struct hd_ring *ring;
    uint64_t position;
    uint64_t published;   // The tail as the thread knows it.
    int64_t published_at; // When it last moved.
    bool stays_resident;  // Even if its thread is slow.
    uint64_t stuck_position;
    int64_t stuck_since; // When an unfinished event was first seen there, or 0.
};

/** An event whose size has been checked. Its data is still in the ring, and may be anything. */
struct hd_event {
    enum hd_event_kind kind; // 0 if the slot makes no sense.
    uint64_t ticks, stack_pointer;
    const char *data;
    uint32_t size, split;
    uint32_t slots;
};

/** Writing takes the cache line from the thread, so it is done only for the next lap's tag. */
static inline void hd_ring_disarm_slot(struct hd_ring *ring, uint64_t position)
{
    struct hd_slot *slot = hd_ring_slot(ring, position);
    if (__builtin_expect(hd_header_tag(slot->header) == hd_lap_tag(position + HD_RING_SLOTS), 0))
        slot->header = 0;
}

/** An event's data lies where headers may lie in the next lap, and must not pass for one. */
static inline void hd_ring_disarm(struct hd_ring *ring, uint64_t position, uint32_t slots)
{
    for (uint32_t i = 1; i < slots; i++)
        hd_ring_disarm_slot(ring, position + i);
}

/** False if the next event has not been finished. */
bool hd_ring_peek(const struct hd_ring_reader *reader, struct hd_event *event);
void hd_ring_consume(struct hd_ring_reader *reader, const struct hd_event *event);

/** Gives the thread the room that has been read, once there is a window of it. */
void hd_ring_publish(struct hd_ring_reader *reader, int64_t now);

/**
 * Steps over an event that was reserved and will never be finished: its thread has died, or a
 * signal handler has jumped away from it. True if there was one.
 */
bool hd_ring_skip_abandoned(struct hd_ring_reader *reader, int64_t now, bool thread_is_dead);

/** The same at once, if the thread is known to have called longjmp since. */
bool hd_ring_skip_jumped_over(struct hd_ring_reader *reader);

/** Makes the ring as new, and gives back its memory. Its thread must be dead. */
void hd_ring_reset(struct hd_ring_reader *reader);
/** Gives back the memory of its slots, when nobody will read them again. */
void hd_ring_release(const struct hd_ring_reader *reader);
