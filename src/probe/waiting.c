// Waiting for the collector, but never for a dead one.
#include "probe/state.h"
#include "wire/futex.h"
#include "wire/ticks.h"

enum { NAP_NS = 50000000, PATIENCE_NS = 1000000000 };

/** From the kernel itself: a wrapper of clock_gettime may use registers that hooks do not save. */
static uint64_t now_ns(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

void hd_ring_doorbell(struct hd_control *control)
{
    HD_STORE(control->collector_sleeps, 0); // Once is enough.
    HD_INCREASE(control->doorbell, 1);
    hd_futex_wake(&control->doorbell);
}

bool hd_collector_seems_dead(struct hd_control *control)
{
    return HD_LOAD(control->closed) ||
           HD_LOAD(control->gave_up_at) == HD_LOAD(control->heartbeat) + UINT64_C(1);
}

bool hd_wait_for_collector(struct hd_control *control, struct hd_patience *patience, uint32_t *word,
                           uint32_t value)
{
    if (hd_collector_seems_dead(control))
        return false;
    if (HD_LOAD(control->collector_sleeps))
        hd_ring_doorbell(control);
    const uint64_t before = now_ns();
    hd_futex_wait(word, value, &(struct timespec){.tv_nsec = NAP_NS});
    const uint64_t slept = now_ns() - before;

    const uint32_t heartbeat = HD_LOAD(control->heartbeat);
    if (heartbeat != patience->heartbeat)
        *patience = (struct hd_patience){.heartbeat = heartbeat};
    // A nap that took far longer means that the whole job was stopped, the collector with it.
    patience->silent_for += slept < 2 * (uint64_t)NAP_NS ? (int64_t)slept : NAP_NS;
    if (patience->silent_for < PATIENCE_NS)
        return true;
    HD_STORE(control->gave_up_at, heartbeat + UINT64_C(1));
    return false;
}

bool hd_wait_for_pass(struct hd_control *control, struct hd_patience *patience, uint32_t heartbeat)
{
    HD_INCREASE(control->waiters, 1);
    const bool alive = hd_wait_for_collector(control, patience, &control->heartbeat, heartbeat);
    HD_INCREASE(control->waiters, -1);
    return alive;
}

void heddle_probe_drain(void)
{
    HD_KEEP_ERRNO;
    struct hd_control *control = heddle_probe_control();
    if (!control)
        return;
    const uint64_t now = hd_ticks(control->uses_cpu_ticks);
    // Two whole passes have seen everything too, even if our clock is not the collector's.
    struct hd_patience patience = {0};
    const uint32_t first_pass = HD_LOAD(control->passes);
    for (;;) {
        const uint32_t heartbeat = HD_LOAD(control->heartbeat);
        if (HD_LOAD(control->drained_until) > now || HD_LOAD(control->passes) - first_pass > 2 ||
            !hd_wait_for_pass(control, &patience, heartbeat))
            break;
    }
    HD_INCREASE(hd_program_began, hd_ticks(control->uses_cpu_ticks) - now);
}

void hd_await_triggers(void)
{
    const struct hd_control *control = heddle_probe_control();
    if (control && HD_LOAD(control->awaits_triggers))
        heddle_probe_drain();
}
