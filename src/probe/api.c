// The functions of heddle.h.
//
// Each reads the clock before it reserves. If a signal handler comes between, the one interrupted
// event is out of order. The other way round, all the handler's would be, and lose their time.
#include "probe/cpu.h"
#include "probe/state.h"
#include "probe/text.h"
#include "wire/ticks.h"

#define HEDDLE_LIBRARY_ // The functions themselves, not their guards.
#include <heddle.h>

/** The caller's stack pointer, which tells the stack, and the calls that are still open on it. */
#define CALLER_STACK __builtin_dwarf_cfa()

enum { PREFETCHED_SLOTS = 32 };

static void post_pieces(enum hd_event_kind kind, const void *stack_pointer, struct hd_piece first,
                        struct hd_piece second)
{
    hd_start_if_asked();
    const struct hd_reservation reservation = heddle_probe_reserve(kind, first.size + second.size);
    if (!reservation.slot)
        return;
    char *data = hd_slot_data(reservation.slot);
    reservation.slot->split = first.size;
    hd_copy_piece(data, first);
    hd_copy_piece(data + first.size, second);
    hd_commit(reservation, stack_pointer);
}

static __attribute__((noinline)) void post_text(const char *text, enum hd_event_kind kind,
                                                const void *stack_pointer)
{
    if (!HEDDLE_RECORDING_)
        return;
    const struct hd_piece piece = hd_text_piece(text);
    const uint32_t slots = hd_slots_for(piece.size);
    struct hd_ring *ring = hd_ring_with_room(slots);
    if (!ring) {
        post_pieces(kind, stack_pointer, piece, (struct hd_piece){0});
        return;
    }
    const uint64_t ticks = hd_cpu_ticks(), position = hd_advance_head(&ring->head, slots);
    struct hd_slot *slot = hd_begin_event(ring, position, slots);
    slot->ticks = ticks;
    slot->size = slot->split = piece.size;
    hd_copy_piece(hd_slot_data(slot), piece);
    HD_STORE(slot->header, hd_event_header(hd_lap_tag(position), kind, (uintptr_t)stack_pointer));
    for (uint32_t ahead = 0; ahead < slots && ahead < PREFETCHED_SLOTS; ahead += 2)
        __builtin_prefetch(slot + PREFETCHED_SLOTS + ahead, 1);
}

/** False if the event needs more thought. */
static inline __attribute__((always_inline)) bool
post_short_name(const char *name, enum hd_event_kind kind, const void *stack_pointer)
{
    struct hd_ring *ring = hd_ring_with_room(1);
    hd_short_name bytes;
    if (__builtin_expect(!ring || !hd_load_short_name(name, &bytes), 0))
        return false;
    const hd_raw_ticks ticks = hd_read_raw_ticks();
    const uint64_t position = hd_advance_head(&ring->head, 1);
    hd_write_short_event(ring, position, kind, ticks, bytes, stack_pointer);
    return true;
}

static inline __attribute__((always_inline)) bool
post_wide_name(const char *name, enum hd_event_kind kind, const void *stack_pointer)
{
    struct hd_ring *ring = hd_ring_with_room(1);
    hd_short_name parts[3];
    if (!ring || !hd_load_wide_name(name, parts))
        return false;
    const hd_raw_ticks ticks = hd_read_raw_ticks();
    const uint64_t position = hd_advance_head(&ring->head, 2);
    hd_short_name *rest = (hd_short_name *)(hd_begin_event(ring, position, 2) + 1);
    rest[0] = parts[1];
    rest[1] = parts[2];
    hd_write_short_event(ring, position, kind, ticks, parts[0], stack_pointer);
    return true;
}

__attribute__((aligned(64))) void heddle_begin(const char *name)
{
    if (!post_short_name(name, HD_EVENT_BEGIN, CALLER_STACK) &&
        !post_wide_name(name, HD_EVENT_WIDE_BEGIN, CALLER_STACK))
        post_text(name, HD_EVENT_LONG_BEGIN, CALLER_STACK);
}

__attribute__((aligned(64))) void heddle_end(const char *name)
{
    if (!post_short_name(name, HD_EVENT_END, CALLER_STACK) &&
        !post_wide_name(name, HD_EVENT_WIDE_END, CALLER_STACK))
        post_text(name, HD_EVENT_LONG_END, CALLER_STACK);
}

void heddle_mark(const char *name) { post_text(name, HD_EVENT_MARK, CALLER_STACK); }

void heddle_counter(const char *name, double value)
{
    post_pieces(HD_EVENT_COUNTER, CALLER_STACK, (struct hd_piece){&value, sizeof value},
                hd_text_piece(name));
}

void heddle_metadata(const char *key, const char *value)
{
    post_pieces(HD_EVENT_METADATA, CALLER_STACK, hd_text_piece(key),
                hd_text_piece(value ? value : ""));
}

void heddle_label(const char *key, const char *value)
{
    if (value)
        post_pieces(HD_EVENT_LABEL, CALLER_STACK, hd_text_piece(key), hd_text_piece(value));
    else
        post_text(key, HD_EVENT_UNLABEL, CALLER_STACK);
}

void heddle_pause(void)
{
    hd_start_if_asked();
    hd_post(HD_EVENT_PAUSE, NULL, 0);
}

void heddle_resume(void) { hd_post(HD_EVENT_RESUME, NULL, 0); }

void heddle_snapshot(const char *reason)
{
    HD_KEEP_ERRNO;
    struct hd_control *control = heddle_probe_control();
    if (!control || !control->keeps_last)
        return;
    post_pieces(HD_EVENT_SNAPSHOT, CALLER_STACK, hd_text_piece(reason ? reason : ""),
                (struct hd_piece){0});
    hd_ring_doorbell(control);
}
