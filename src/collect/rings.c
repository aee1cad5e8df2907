#include "collect/rings.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "wire/futex.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/shm.h>

static int64_t owner = -1;

void hd_give_segments_to(int64_t user) { owner = user; }

void *hd_create_segment(size_t size, int *id)
{
    *id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
    if (*id < 0)
        return NULL;
    void *memory = shmat(*id, NULL, 0);
    const int cause = errno;
    struct shmid_ds status;
    if (owner >= 0 && shmctl(*id, IPC_STAT, &status) == 0) {
        status.shm_perm.uid = owner;
        shmctl(*id, IPC_SET, &status);
    }
    shmctl(*id, IPC_RMID, NULL);
    errno = cause;
    return (intptr_t)memory == -1 ? NULL : memory;
}

static bool add_pool(struct hd_rings *rings)
{
    const size_t number = rings->pools.count;
    if (number == HD_MOST_POOLS || !HD_RESERVE(rings->pools, number + 1))
        return false;
    int segment;
    struct hd_used_ring *pool = hd_allocate(HD_POOL_RINGS, sizeof *pool);
    struct hd_ring *memory =
        pool ? hd_create_segment(HD_POOL_RINGS * sizeof *memory, &segment) : NULL;
    if (!memory) {
        free(pool);
        return false;
    }
    for (uint32_t i = 0; i < HD_POOL_RINGS; i++)
        pool[i] = (struct hd_used_ring){.reader = {.ring = &memory[i]},
                                        .index = number * HD_POOL_RINGS + i};
    rings->pools.at[rings->pools.count++] = pool;
    rings->control->pool_segments[number] = segment;
    HD_STORE(rings->control->pool_count, number + 1);
    return true;
}

static uint64_t make_cookie(void)
{
    uint64_t cookie;
    HD_AUTO_CLOSE int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, &cookie, sizeof cookie) == sizeof cookie
               ? cookie
               : (uint64_t)hd_now() * getpid();
}

static uint32_t withheld_slots(void)
{
    const char *text = getenv("HEDDLE_RING_SIZE");
    int64_t size;
    if (!text || !hd_parse_size(text, &size))
        return 0;
    // Room comes back a window at a time, and the largest event must fit besides.
    const int64_t slots =
        HD_MAX(size / (int64_t)sizeof(struct hd_slot), HD_RING_WINDOW + HD_RING_SPILL);
    return HD_RING_SLOTS - HD_MIN(slots, HD_RING_SLOTS);
}

bool hd_rings_init(struct hd_rings *rings, struct hd_error *error)
{
    *rings = (struct hd_rings){.cookie = make_cookie()};
    rings->control = hd_create_segment(sizeof *rings->control, &rings->segment);
    if (!rings->control || !add_pool(rings))
        return hd_fail(
            error, HD_SYSTEM,
            "cannot create System V shared memory: %s (see kernel.shmmni and kernel.shmmax)",
            strerror(errno));
    rings->control->cookie = rings->cookie;
    rings->control->version = HD_WIRE_VERSION;
    rings->control->withheld_slots = withheld_slots();
    hd_rings_replenish(rings);
    return true;
}

void hd_rings_deinit(struct hd_rings *rings)
{
    HD_EACH(pool, rings->pools) {
        shmdt((*pool)->reader.ring);
        free(*pool);
    }
    if (rings->control)
        shmdt(rings->control);
    free(rings->pools.at);
    free(rings->used.at);
    *rings = (struct hd_rings){0};
}

void hd_rings_find_new(struct hd_rings *rings)
{
    const uint32_t claims = HD_LOAD(rings->control->claims);
    if (claims == rings->claims_seen)
        return;
    rings->claims_seen = claims;
    for (uint32_t index = 0; index < rings->pools.count * HD_POOL_RINGS; index++) {
        struct hd_used_ring *used = &rings->pools.at[index / HD_POOL_RINGS][index % HD_POOL_RINGS];
        if (used->is_used || HD_LOAD(rings->control->ring_states[index]) != HD_RING_IN_USE ||
            !HD_PUSH(rings->used, used))
            continue;
        const struct hd_ring *ring = used->reader.ring;
        used->is_used = true;
        used->owner = (struct hd_ring_owner){.image = ring->image,
                                             .fork_ticks = ring->fork_ticks,
                                             .stack_top = ring->stack_top,
                                             .pid = ring->pid,
                                             .tid = ring->tid,
                                             .has_lifeline = ring->has_lifeline};
        memcpy(used->owner.name, ring->name, sizeof used->owner.name - 1);
    }
}

bool hd_ring_owner_is_dead(const struct hd_used_ring *used)
{
    if (used->was_replaced)
        return true;
    // The mutex starts with its futex word. Locking it would mean trusting the rest.
    if (used->owner.has_lifeline)
        return __atomic_load_n((uint32_t *)&used->reader.ring->lifeline, __ATOMIC_ACQUIRE) &
               FUTEX_OWNER_DIED;
    return syscall(SYS_tgkill, used->owner.pid, used->owner.tid, 0) != 0 && errno != EPERM;
}

void hd_rings_recycle(struct hd_rings *rings, struct hd_used_ring *used)
{
    hd_ring_reset(&used->reader);
    *used = (struct hd_used_ring){.reader = used->reader, .index = used->index};
    HD_STORE(rings->control->ring_states[used->index], HD_RING_FREE);
}

void hd_rings_replenish(struct hd_rings *rings)
{
    size_t living = 0;
    HD_EACH(used, rings->used)
        living += !(*used)->seen_dead;
    const size_t spare = HD_POOL_RINGS + 1 + living / 4, wanted = rings->used.count + spare;
    bool added = true;
    while (added && rings->pools.count * HD_POOL_RINGS < wanted)
        added = !rings->exhausted && add_pool(rings);
    rings->exhausted |= !added;
    // Threads wait for a ring only while some dead thread's may still come back.
    HD_STORE(rings->control->pools_exhausted, rings->exhausted && living == rings->used.count);
}

void hd_rings_beat(struct hd_rings *rings)
{
    HD_INCREASE(rings->control->heartbeat, 1);
    if (HD_LOAD(rings->control->waiters))
        hd_futex_wake(&rings->control->heartbeat);
}
