// Events of two words, which other probes write most.
#include "probe/cpu.h"
#include "probe/state.h"

static __attribute__((noinline)) void post_slowly(enum hd_event_kind kind, uint64_t first,
                                                  uint64_t second, const void *stack_pointer)
{
    const struct hd_reservation reservation = heddle_probe_reserve(kind, 0);
    if (!reservation.slot)
        return;
    reservation.slot->name[0] = first;
    reservation.slot->name[1] = second;
    hd_commit(reservation, stack_pointer);
}

void heddle_probe_post(enum hd_event_kind kind, uint64_t first, uint64_t second)
{
    struct hd_ring *ring = hd_ring_with_room(1);
    if (__builtin_expect(!ring, 0)) {
        post_slowly(kind, first, second, __builtin_dwarf_cfa());
        return;
    }
    const hd_raw_ticks ticks = hd_read_raw_ticks();
    hd_write_short_event(ring, hd_advance_head(&ring->head, 1), kind, ticks,
                         hd_two_words(first, second), __builtin_dwarf_cfa());
}
