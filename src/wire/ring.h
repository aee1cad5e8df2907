// ring.h: one thread's ring of events, in memory that it shares with the collector.
//
// Positions count slots from the ring's start and never wrap. An event is contiguous: one that
// begins near the end runs on into the spill. Fields that both sides touch are accessed atomically.
#pragma once
#include "wire/calls.h"
#include "wire/event.h"

#include <pthread.h>

enum {
    HD_RING_ORDER = 17,
    HD_RING_SLOTS = 1 << HD_RING_ORDER,
    HD_RING_WINDOW = HD_RING_SLOTS / 16, // Room comes back a window at a time.
    HD_RING_SPILL = 4096,
    // Testing for room and reserving are two steps. A signal handler between them may take the
    // room, so enough is held back for the interrupted events.
    HD_RING_SLACK = 1024,
    HD_LARGEST_PAGE = 64 << 10,
};

struct hd_ring {
    // Written by the thread.
    uint64_t head; // The next position to reserve.
    uint64_t call_trail;
    uint64_t head_at_jump; // At its last longjmp.
    uint64_t lost_events, lost_samples;
    uint64_t lost_at_last_gap;
    uint64_t stall_began, stall_ended; // The last wait for room, in ticks. It may still go on.

    // Written by the collector.
    _Alignas(128) uint64_t tail; // All before it has been read.
    uint32_t tail_moves;         // A futex.
    uint32_t thread_waits;       // Set by the thread, to ask for a wake-up.

    // Written once, before the ring is marked as in use.
    _Alignas(128) uint64_t image; // Changes at each fork and exec.
    uint64_t claim_ticks;
    uint64_t fork_ticks; // In a forked child: the time of the parent's HD_EVENT_FORK.
    uint64_t stack_top;  // Of the thread's own stack, roughly.
    int32_t pid, tid;
    char name[HD_THREAD_NAME];
    // A robust mutex that the thread holds for life. The kernel marks it at exit, exec or kill,
    // so the ring comes back with no exit handler.
    uint32_t has_lifeline;
    pthread_mutex_t lifeline;

    // Questions lie outside the slots, since a signal handler may ask behind an unfinished event.
    uint64_t asked, answered; // Counts.
    struct hd_question question;
    uint64_t answer[HD_CODE_PAGE_WORDS];

    // Slots start on a page, so that the collector can give their memory back.
    _Alignas(1024) char padding[HD_LARGEST_PAGE - 1024];
    struct hd_slot slots[HD_RING_SLOTS + HD_RING_SPILL];
};

_Static_assert(offsetof(struct hd_ring, slots) == HD_LARGEST_PAGE, "the padding is wrong");
_Static_assert(HD_LARGEST_EVENT_DATA < (HD_RING_SPILL - 1) * sizeof(struct hd_slot),
               "the spill is too small");

/** Set in every tag, and in no byte of ASCII or of a fresh slot. */
enum { HD_TAG_BIT = 0x80 };

static inline uint8_t hd_lap_tag(uint64_t position)
{
    return position >> HD_RING_ORDER | HD_TAG_BIT;
}

static inline struct hd_slot *hd_ring_slot(struct hd_ring *ring, uint64_t position)
{
    return &ring->slots[position % HD_RING_SLOTS];
}

/** Stands in the place of an event's header until it is finished. It has no tag. */
static inline uint64_t hd_begun_header(uint64_t position, uint16_t slots)
{
    return ~position << 32 | (uint64_t)slots << 16;
}

/**
 * The first of several reserved slots, marked with their number. If the event is never finished,
 * the collector can then step over its data, which may look like a header.
 */
static inline struct hd_slot *hd_begin_event(struct hd_ring *ring, uint64_t position,
                                             uint32_t slots)
{
    struct hd_slot *slot = hd_ring_slot(ring, position);
    __atomic_store_n(&slot->header, hd_begun_header(position, slots), __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return slot;
}
