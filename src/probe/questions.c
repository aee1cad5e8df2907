// Questions to the collector, which alone knows names and unwind tables. The thread waits.
#include "probe/calls.h"
#include "probe/stack_copy.h"
#include "wire/ticks.h"

bool hd_post_words(enum hd_event_kind kind, const void *words, uint32_t size)
{
    const struct hd_reservation reservation = heddle_probe_reserve(kind, size);
    if (reservation.slot) {
        hd_copy_plainly(hd_slot_data(reservation.slot), (uintptr_t)words, size);
        hd_commit(reservation, __builtin_frame_address(0));
    }
    return reservation.slot != NULL;
}

bool hd_ask(struct hd_control *control, struct hd_ring *ring, struct hd_question question)
{
    if (hd_collector_seems_dead(control))
        return false;
    question.ticks = hd_ticks(control->uses_cpu_ticks);
    hd_copy_plainly((char *)&ring->question, (uintptr_t)&question, sizeof question);
    const uint64_t number = HD_INCREASE(ring->asked, 1);
    struct hd_patience patience = {0};
    for (;;) {
        const uint32_t heartbeat = HD_LOAD(control->heartbeat);
        if (HD_LOAD(ring->answered) == number)
            return true;
        if (!hd_wait_for_pass(control, &patience, heartbeat))
            return false;
    }
}
