// Quick ways for other probes to write their commonest events.
#include "probe/cpu.h"
#include "probe/state.h"
#include "wire/ticks.h"

enum { PREFETCHED_SLOTS = 32 };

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

void heddle_probe_post_slots(enum hd_event_kind kind, uint64_t word, const void *slots,
                             uint32_t size, const void *stack_pointer)
{
    const uint32_t more = size / sizeof(struct hd_slot);
    struct hd_ring *ring = hd_ring_with_room(1 + more);
    struct hd_reservation event;
    if (__builtin_expect(ring != NULL, 1)) {
        const uint64_t ticks = hd_cpu_ticks(), position = hd_advance_head(&ring->head, 1 + more);
        event = (struct hd_reservation){hd_begin_event(ring, position, 1 + more),
                                        hd_event_header(hd_lap_tag(position), kind, 0)};
        event.slot->ticks = ticks;
        event.slot->size = sizeof word + size;
        event.slot->split = 0;
    } else if (!(event = heddle_probe_reserve(kind, sizeof word + size)).slot) {
        return;
    }
    event.slot->data = word;
    // Word by word: a wider load would have to wait for the caller's stores.
    const volatile uint64_t *from = slots;
    for (uint64_t *to = (uint64_t *)(event.slot + 1), *end = to + size / sizeof *to; to < end;
         to += 4, from += 4) {
        to[0] = from[0];
        to[1] = from[1];
        to[2] = from[2];
        to[3] = from[3];
        __builtin_prefetch((struct hd_slot *)to + PREFETCHED_SLOTS, 1);
    }
    hd_commit(event, stack_pointer);
    __builtin_prefetch(event.slot + PREFETCHED_SLOTS, 1);
}
