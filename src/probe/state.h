// state.h: what the files of the core probe share.
#pragma once
#include "probe/probe.h"

/** Sets a variable that is still zero. False if another thread, or a signal handler, came first. */
#define HD_SET_ONCE(variable, value) __sync_bool_compare_and_swap(&(variable), 0, value)

/** Values of a thread's `image` that match no image. */
#define HD_NO_RING UINT64_MAX
#define HD_CLAIMING (UINT64_MAX - 1)

/** Private memory that fork wipes, so that a child never writes to its parent's rings. */
struct hd_wiped {
    uint64_t image; // The number of this process image; 0 until a ring is claimed.
    long pid;       // 0 after a fork that ran no handlers.
    uint64_t checkpoints[HD_MOST_RINGS];
};

struct hd_thread_probe {
    // Neither is ever NULL, so that one comparison guards the fast path: below the checkpoint the
    // ring is this thread's, has room for a short event, and takes the CPU's ticks.
    struct hd_ring *ring;
    uint64_t *checkpoint;
    uint64_t image; // The thread has had its turn to claim a ring only if this is the process's.
    uint64_t fork_ticks;
    uint64_t next_task_id; // 0 until it has a block of them.
};

extern HD_THREAD_LOCAL struct hd_thread_probe hd_thread;
/** The same, for probes whose events must cost least. */
extern HD_EXPORT HD_THREAD_LOCAL struct hd_thread_probe heddle_probe_thread;
/** NULL until the control segment is attached. */
extern struct hd_wiped *hd_wiped;
/** When the program's own code began to run, in ticks. Waits for the collector move it on. */
extern uint64_t hd_program_began;

static inline bool hd_thread_has_claimed(void)
{
    return hd_thread.image == HD_LOAD(hd_wiped->image);
}
bool hd_thread_has_ring(void);

/** The thread's ring, if it is below its checkpoint by this many slots; else NULL. */
static inline struct hd_ring *hd_ring_of(const struct hd_thread_probe *thread, uint32_t slots)
{
    // In this order: a signal handler may claim a ring in between, and its checkpoint is not for
    // the stand-in.
    const uint64_t *checkpoint = __atomic_load_n(&thread->checkpoint, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_ACQUIRE);
    struct hd_ring *ring = __atomic_load_n(&thread->ring, __ATOMIC_RELAXED);
    if (!ring)
        __builtin_unreachable();
    return __builtin_expect(ring->head + (slots - 1) < *checkpoint, 1) ? ring : NULL;
}

static inline struct hd_ring *hd_ring_with_room(uint32_t slots)
{
    return hd_ring_of(&hd_thread, slots);
}

/** `name` is as HD_SEGMENT_VARIABLE has it, or NULL. */
bool hd_attach(const char *name);
/** The same after a recording has ended. Other threads may run on meanwhile. */
bool hd_attach_anew(const char *name);
/** Makes the next use of each pool attach it again: at the same address, if `may_replace`. */
void hd_forget_pools(bool may_replace);
/** Even once it is closed. */
struct hd_control *hd_attached_control(void);
/** HD_RECORD_VARIABLE asks for a recording, which the first call of the API starts. */
extern bool hd_awaits_start;
void hd_start_if_asked(void);

/** For a child, where the kernel may be too old to have wiped. */
void hd_forget_parent_rings(void);

/** The thread's ring, claimed if need be, or NULL. */
struct hd_ring *hd_own_ring(struct hd_control *control);
/** Takes one of the counts in the thread's ring. */
void hd_count_lost(uint64_t *count);
void hd_register_fork_handlers(void);
/** Under Yama, only an ancestor or a process that is named may read our memory. */
void hd_admit_reader(const struct hd_control *control);
/** Returns once triggers are set in all code that has been mapped. */
void hd_await_triggers(void);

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
/** The same for any other of its symbols. `cache` starts as NULL. */
void *hd_find_shared(void **cache, const char *name);
