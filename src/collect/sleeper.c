// Sleeps on the kernel's rings, the socket and the probes' doorbell at once.
#include "base/clock.h"
#include "collect/collector_process.h"
#include "wire/futex.h"

#include <errno.h>
#include <sys/eventfd.h>

enum { SOCKET, DOORBELL, FIRST_RING };

static int doorbell_fd;

/** Probes have no descriptor, and poll cannot watch a futex, so a thread relays the one to the
 * other. */
static void *relay_doorbell(void *control)
{
    uint32_t *doorbell = &((struct hd_control *)control)->doorbell;
    for (uint32_t seen = 0;;) {
        hd_futex_wait(doorbell, seen, NULL);
        seen = HD_LOAD(*doorbell);
        eventfd_write(doorbell_fd, 1);
    }
    return NULL;
}

/**
 * The kernel calls each time that half a ring has been written, even if all of it has been read.
 * That would stop a rank between the beats at which all are stopped together.
 */
static bool can_await_beat(const struct hd_collector *collector, const struct hd_perf_ring *ring)
{
    const struct hd_perf *perf = &collector->perf;
    return hd_has_peers(collector->options->placement) && perf->period && !perf->tells_switches &&
           !collector->wants_breakpoints && ring < perf->rings.at + perf->cpus &&
           (size_t)(HD_IDLE_SLEEP / perf->period + 1) * perf->stack_size < ring->size / 2;
}

bool hd_sleeper_init(struct hd_sleeper *sleeper, struct hd_collector *collector, int socket,
                     struct hd_error *error)
{
    *sleeper = (struct hd_sleeper){.control = collector->rings.control};
    doorbell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    HD_PUSH(sleeper->watched, (struct pollfd){.fd = socket, .events = POLLIN});
    HD_PUSH(sleeper->watched, (struct pollfd){.fd = doorbell_fd, .events = POLLIN});
    HD_EACH(ring, collector->perf.rings)
        if (!can_await_beat(collector, ring))
            HD_PUSH(sleeper->watched, (struct pollfd){.fd = ring->fd, .events = POLLIN});
    pthread_t thread;
    const int failure =
        doorbell_fd < 0 ? errno : pthread_create(&thread, NULL, relay_doorbell, sleeper->control);
    return failure ? hd_fail(error, HD_SYSTEM, "the collector cannot start: %s", strerror(failure))
                   : hd_check_memory(error);
}

bool hd_sleep(struct hd_sleeper *sleeper, int64_t time, bool wakeable)
{
    enum { BRIEFLY = 50000 };
    struct hd_control *control = sleeper->control;
    __atomic_store_n(&control->collector_sleeps, wakeable, __ATOMIC_SEQ_CST);
    // A thread that began to wait before the flag was set has not rung.
    const struct timespec timeout = hd_timespec(
        __atomic_load_n(&control->waiters, __ATOMIC_SEQ_CST) ? HD_MIN(time, BRIEFLY) : time);
    struct pollfd *watched = sleeper->watched.at;
    const int ready = ppoll(watched, sleeper->watched.count, &timeout, NULL);
    HD_STORE(control->collector_sleeps, 0);
    if (ready <= 0)
        return false;
    eventfd_t rung;
    if (watched[DOORBELL].revents)
        eventfd_read(doorbell_fd, &rung);
    for (size_t i = FIRST_RING; i < sleeper->watched.count; i++)
        if (watched[i].revents & (POLLHUP | POLLERR))
            watched[i].fd = -1;
    return watched[SOCKET].revents != 0;
}

void hd_sleeper_forget_socket(struct hd_sleeper *sleeper) { sleeper->watched.at[SOCKET].fd = -1; }
