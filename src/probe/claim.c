// Gives a thread a ring of its own.
#include "probe/state.h"
#include "wire/ticks.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/shm.h>

extern void *__libc_stack_end;

/** Stands in for both the head of a ring and its checkpoint, and is never written. */
static _Alignas(struct hd_ring) uint64_t zero;
#define NO_RING ((struct hd_ring *)&zero)

HD_THREAD_LOCAL struct hd_thread_probe hd_thread = {NO_RING, &zero, HD_NO_RING, 0, 0};
extern HD_THREAD_LOCAL struct hd_thread_probe heddle_probe_thread
    __attribute__((alias("hd_thread")));

static struct hd_ring *pools[HD_MOST_POOLS];
static struct hd_ring *former_pools[HD_MOST_POOLS]; // Of a collector that has left.

void hd_forget_pools(bool may_replace)
{
    for (size_t i = 0; i < HD_MOST_POOLS; i++) {
        struct hd_ring *pool = HD_LOAD(pools[i]);
        if (pool) {
            HD_STORE(former_pools[i], may_replace ? pool : NULL);
            HD_STORE(pools[i], NULL);
        }
    }
}

static struct hd_ring *ring_at(struct hd_control *control, uint32_t index)
{
    struct hd_ring **pool = &pools[index / HD_POOL_RINGS];
    if (!HD_LOAD(*pool)) {
        struct hd_ring *former = HD_LOAD(former_pools[index / HD_POOL_RINGS]);
        struct hd_ring *rings =
            (struct hd_ring *)syscall(SYS_shmat, control->pool_segments[index / HD_POOL_RINGS],
                                      former, former ? SHM_REMAP : 0);
        if ((intptr_t)rings == -1)
            return NULL;
        syscall(SYS_madvise, rings, HD_POOL_RINGS * sizeof *rings, MADV_DONTDUMP);
        if (!HD_SET_ONCE(*pool, rings) && !former)
            syscall(SYS_shmdt, rings);
    }
    return HD_LOAD(*pool) + index % HD_POOL_RINGS;
}

/** The lowest free ring, which is likely in a pool that is attached already; or -1. */
static int take_free_ring(struct hd_control *control)
{
    const uint32_t pool_count = HD_LOAD(control->pool_count);
    const uint32_t count = pool_count < HD_MOST_POOLS ? pool_count * HD_POOL_RINGS : HD_MOST_RINGS;
    for (uint32_t index = 0; index < count; index++) {
        if (HD_LOAD(control->ring_states[index]) != HD_RING_FREE ||
            !HD_SET_ONCE(control->ring_states[index], HD_RING_CLAIMED))
            continue;
        if (index + HD_POOL_RINGS == count) // Few are left.
            hd_ring_doorbell(control);
        return (int)index;
    }
    return -1;
}

static int wait_for_free_ring(struct hd_control *control)
{
    struct hd_patience patience = {0};
    for (;;) {
        const uint32_t heartbeat = HD_LOAD(control->heartbeat);
        const int index = take_free_ring(control);
        if (index >= 0 || HD_LOAD(control->pools_exhausted) ||
            !hd_wait_for_pass(control, &patience, heartbeat))
            return index;
    }
}

static bool hold_lifeline(pthread_mutex_t *lifeline)
{
    pthread_mutexattr_t attributes;
    return pthread_mutexattr_init(&attributes) == 0 &&
           pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) == 0 &&
           pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST) == 0 &&
           pthread_mutex_init(lifeline, &attributes) == 0 && pthread_mutex_trylock(lifeline) == 0;
}

static void claim(struct hd_control *control, uint64_t image)
{
    const int index = wait_for_free_ring(control);
    struct hd_ring *ring = index < 0 ? NULL : ring_at(control, index);
    if (!ring) {
        if (index >= 0)
            HD_STORE(control->ring_states[index], HD_RING_FREE);
        return;
    }
    ring->image = image;
    ring->fork_ticks = hd_thread.fork_ticks;
    ring->pid = (int32_t)syscall(SYS_getpid);
    ring->tid = (int32_t)syscall(SYS_gettid);
    // glibc keeps the descriptor of any thread but the first at the top of its stack.
    ring->stack_top =
        ring->tid == ring->pid ? (uintptr_t)__libc_stack_end : (uintptr_t)pthread_self();
    syscall(SYS_prctl, PR_GET_NAME, ring->name, 0, 0, 0);
    // A thread keeps a list through its robust mutexes, so their memory cannot be replaced.
    ring->has_lifeline = !control->is_visit && hold_lifeline(&ring->lifeline);
    ring->claim_ticks = hd_ticks(control->uses_cpu_ticks);
    HD_STORE(control->ring_states[index], HD_RING_IN_USE);
    HD_INCREASE(control->claims, 1);
    hd_thread.ring = ring;
    hd_thread.checkpoint = &hd_wiped->checkpoints[index];
    *hd_thread.checkpoint = 0;
}

bool hd_thread_has_ring(void) { return hd_thread.ring != NO_RING; }

void hd_forget_parent_rings(void)
{
    hd_thread.checkpoint = &zero;
    HD_STORE(hd_wiped->image, 0);
    hd_wiped->pid = syscall(SYS_getpid);
}

/** Tries again later if the collector stands still, but not if there are no rings to be had. */
static void take_turn(struct hd_control *control)
{
    hd_thread = (struct hd_thread_probe){NO_RING, &zero, HD_CLAIMING, hd_thread.fork_ticks, 0};
    if (!HD_LOAD(hd_wiped->image))
        HD_SET_ONCE(hd_wiped->image, HD_INCREASE(control->images, 1) % HD_CLAIMING);
    const uint64_t image = HD_LOAD(hd_wiped->image);
    claim(control, image);
    hd_thread.image =
        hd_thread.ring == NO_RING && hd_collector_seems_dead(control) ? HD_NO_RING : image;
}

/** Apart, so that the usual way needs none of its stack. */
static __attribute__((noinline)) void claim_unless_borrowed(struct hd_control *control)
{
    HD_KEEP_ERRNO;
    const uint64_t mask = hd_change_signal_mask(SIG_BLOCK, UINT64_MAX);
    // A child of vfork runs in its parent's thread, which must not be left with the child's ids.
    if (!hd_thread_has_claimed() && (!hd_wiped->pid || hd_wiped->pid == syscall(SYS_getpid)))
        take_turn(control);
    hd_change_signal_mask(SIG_SETMASK, mask);
}

struct hd_ring *hd_own_ring(struct hd_control *control)
{
    // HD_CLAIMING: a function that we called while claiming is hooked, and calls us.
    if (!hd_thread_has_claimed() && hd_thread.image != HD_CLAIMING &&
        !hd_collector_seems_dead(control))
        claim_unless_borrowed(control);
    return hd_thread_has_claimed() && hd_thread_has_ring() ? hd_thread.ring : NULL;
}
