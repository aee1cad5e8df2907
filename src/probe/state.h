// state.h: what the files of the core probe share.
#pragma once
#include "probe/probe.h"

/** Values of `image` below that match no image, and so lead to the slow path. */
#define HD_NO_RING UINT64_MAX
#define HD_CLAIMING (UINT64_MAX - 1)
/** Added to `image` where even a thread with a ring must take the slow path. */
#define HD_SLOW_ONLY (UINT64_C(1) << 62)

struct hd_thread_probe {
    struct hd_ring *ring; // NULL with a valid image: no ring can be had.
    uint64_t image;       // The ring is this thread's only while this equals *hd_image.
    uint64_t fork_ticks;
};

extern HD_THREAD_LOCAL struct hd_thread_probe hd_thread;
/** The number of this process image, on a page that fork wipes. 0 until a ring is claimed. */
extern uint64_t *hd_image;

static inline bool hd_thread_has_claimed(void)
{
    return (hd_thread.image & ~HD_SLOW_ONLY) == HD_LOAD(*hd_image);
}

/** The thread's ring, claimed if need be, or NULL. */
struct hd_ring *hd_own_ring(struct hd_control *control);
void hd_register_fork_handlers(void);

/** A wait for the collector, which is given up after a second without its heartbeat. */
struct hd_patience {
    uint32_t heartbeat;
    int64_t silent_for;
};

void hd_ring_doorbell(struct hd_control *control);
bool hd_collector_seems_dead(struct hd_control *control);
/** Sleeps briefly, or until `*word` is no longer `value`. False when it is time to give up. */
bool hd_wait_for_collector(struct hd_control *control, struct hd_patience *patience, uint32_t *word,
                           uint32_t value);
/** The same, until the collector's next pass after the one that `heartbeat` belongs to. */
bool hd_wait_for_pass(struct hd_control *control, struct hd_patience *patience, uint32_t heartbeat);

/** In a static copy of the probe: the shared library's reserve function, if that is loaded too. */
typedef struct hd_reservation hd_reserve_fn(enum hd_event_kind kind, uint32_t size);
hd_reserve_fn *hd_find_shared_probe(void);
