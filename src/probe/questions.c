// Questions to the collector, which alone knows names and unwind tables. The thread waits.
#include "probe/calls.h"
#include "probe/stack_copy.h"

bool hd_post_words(enum hd_event_kind kind, const void *words, uint32_t size)
{
    const struct hd_reservation reservation = heddle_probe_reserve(kind, size);
    if (reservation.slot) {
        hd_copy_plainly(hd_slot_data(reservation.slot), (uintptr_t)words, size);
        hd_commit(reservation, __builtin_frame_address(0));
    }
    return reservation.slot != NULL;
}

bool hd_ask(struct hd_control *control, struct hd_ring *ring, enum hd_event_kind kind,
            const uint64_t question[3])
{
    HD_STORE(ring->answered, 0);
    if (hd_collector_seems_dead(control) || !hd_post_words(kind, question, 3 * sizeof *question))
        return false;
    struct hd_patience patience = {0};
    for (;;) {
        const uint32_t heartbeat = HD_LOAD(control->heartbeat);
        if (HD_LOAD(ring->answered) == question[0])
            return true;
        if (!hd_wait_for_pass(control, &patience, heartbeat))
            return false;
    }
}
