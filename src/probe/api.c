// The functions of heddle.h.
#include "probe/cpu.h"
#include "probe/state.h"
#include "wire/ticks.h"

#include <heddle.h>

/** The caller's stack pointer, near enough to tell which stack it is on. */
#define CALLER_STACK __builtin_dwarf_cfa()

struct piece {
    const void *bytes;
    uint32_t size;
};

static struct piece text_piece(const char *text)
{
    text = text ? text : "(null)";
    size_t size = strnlen(text, HD_LONGEST_NAME + 1);
    if (size > HD_LONGEST_NAME) {
        struct hd_control *control = heddle_probe_control();
        if (control)
            HD_INCREASE(control->cut_names, 1);
        // Not in the middle of a character.
        for (size = HD_LONGEST_NAME; size > HD_LONGEST_NAME - 3 && (text[size] & 0xc0) == 0x80;)
            size--;
    }
    return (struct piece){text, size};
}

static void post_pieces(enum hd_event_kind kind, const void *stack_pointer, struct piece first,
                        struct piece second)
{
    const struct hd_reservation reservation = heddle_probe_reserve(kind, first.size + second.size);
    if (!reservation.slot)
        return;
    char *data = hd_slot_data(reservation.slot);
    reservation.slot->split = first.size;
    memcpy(data, first.bytes, first.size);
    if (second.size)
        memcpy(data + first.size, second.bytes, second.size);
    hd_commit(reservation, stack_pointer);
}

/** The thread's ring if it can take `slots` more without any further thought, else NULL. */
static inline struct hd_ring *ready_ring(uint32_t slots)
{
    if (__builtin_expect(hd_thread.image != __atomic_load_n(hd_image, __ATOMIC_RELAXED), 0))
        return NULL;
    struct hd_ring *ring = hd_thread.ring;
    if (!ring)
        __builtin_unreachable();
    return __builtin_expect(ring->head + slots <= ring->checkpoint, 1) ? ring : NULL;
}

static __attribute__((noinline)) void post_text(const char *text, enum hd_event_kind kind,
                                                const void *stack_pointer)
{
    if (!HEDDLE_RECORDING_)
        return;
    const struct piece piece = text_piece(text);
    const uint32_t slots = hd_slots_for(piece.size);
    struct hd_ring *ring = ready_ring(slots);
    if (!ring) {
        post_pieces(kind, stack_pointer, piece, (struct piece){0});
        return;
    }
    const uint64_t position = hd_advance_head(&ring->head, slots);
    struct hd_slot *slot = hd_ring_slot(ring, position);
    slot->ticks = hd_cpu_ticks();
    slot->size = slot->split = piece.size;
    memcpy(hd_slot_data(slot), piece.bytes, piece.size);
    HD_STORE(slot->header, hd_event_header(hd_lap_tag(position), kind, (uintptr_t)stack_pointer));
}

static inline __attribute__((always_inline)) void post_region(const char *name,
                                                              enum hd_event_kind kind,
                                                              enum hd_event_kind long_kind,
                                                              const void *stack_pointer)
{
    struct hd_ring *ring = ready_ring(1);
    hd_short_name padded;
    if (__builtin_expect(!ring || !name || !hd_load_short_name(name, &padded), 0)) {
        post_text(name, long_kind, stack_pointer);
        return;
    }
    const uint64_t position = hd_advance_head(&ring->head, 1);
    struct hd_slot *slot = hd_ring_slot(ring, position);
    memcpy(slot->name, &padded, sizeof padded);
    slot->ticks = hd_cpu_ticks();
    HD_STORE(slot->header, hd_event_header(hd_lap_tag(position), kind, (uintptr_t)stack_pointer));
}

// The parentheses keep the header's macros from expanding.
void(heddle_begin)(const char *name)
{
    post_region(name, HD_EVENT_BEGIN, HD_EVENT_LONG_BEGIN, CALLER_STACK);
}
void(heddle_end)(const char *name)
{
    post_region(name, HD_EVENT_END, HD_EVENT_LONG_END, CALLER_STACK);
}
void(heddle_mark)(const char *name) { post_text(name, HD_EVENT_MARK, CALLER_STACK); }

void(heddle_counter)(const char *name, double value)
{
    post_pieces(HD_EVENT_COUNTER, CALLER_STACK, (struct piece){&value, sizeof value},
                text_piece(name));
}

void(heddle_metadata)(const char *key, const char *value)
{
    post_pieces(HD_EVENT_METADATA, CALLER_STACK, text_piece(key), text_piece(value ? value : ""));
}

void(heddle_label)(const char *key, const char *value)
{
    if (value)
        post_pieces(HD_EVENT_LABEL, CALLER_STACK, text_piece(key), text_piece(value));
    else
        post_text(key, HD_EVENT_UNLABEL, CALLER_STACK);
}

void(heddle_pause)(void) { hd_post(HD_EVENT_PAUSE, NULL, 0); }
void(heddle_resume)(void) { hd_post(HD_EVENT_RESUME, NULL, 0); }
