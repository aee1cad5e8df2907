#include "collect/ring_reader.h"

#include "base/clock.h"
#include "wire/futex.h"

#include <string.h>
#include <sys/mman.h>

/** A thread that takes longer to fill a window is not worth a resident ring. */
#define SLOW_WINDOW (20 * HD_MILLISECOND)
/** An interrupted event is finished when its handler returns, which rarely takes this long. */
#define LONGEST_INTERRUPTION (250 * HD_MILLISECOND)

static bool is_finished(const struct hd_ring_reader *reader, uint64_t position, uint64_t *header)
{
    *header = HD_LOAD(hd_ring_slot(reader->ring, position)->header);
    return hd_header_tag(*header) == hd_lap_tag(position);
}

bool hd_ring_peek(const struct hd_ring_reader *reader, struct hd_event *event)
{
    uint64_t header;
    if (!is_finished(reader, reader->position, &header))
        return false;
    struct hd_slot *slot = hd_ring_slot(reader->ring, reader->position);
    *event = (struct hd_event){.kind = hd_header_kind(header),
                               .ticks = slot->ticks,
                               .stack_pointer = hd_header_stack_pointer(header),
                               .slots = 1};
    if (event->kind >= HD_EVENT_BEGIN && event->kind <= HD_EVENT_WIDE_END) {
        event->slots = event->kind < HD_EVENT_WIDE_BEGIN ? 1 : 2;
        event->data = hd_slot_name(slot);
        event->size = strnlen(event->data, (event->slots == 1 ? HD_SHORT_NAME : HD_WIDE_NAME) - 1);
        return true;
    }
    if ((event->kind >= HD_EVENT_ENTER && event->kind <= HD_EVENT_RETURN) ||
        hd_is_task_words(event->kind) || event->kind == HD_EVENT_END_INNERMOST ||
        (event->kind >= HD_EVENT_MPI_POLL && event->kind <= HD_EVENT_RELEASE)) {
        event->data = hd_slot_name(slot);
        event->size = sizeof slot->name;
        return true;
    }
    event->data = hd_slot_data(slot);
    event->size = HD_LOAD(slot->size);
    event->split = HD_LOAD(slot->split);
    if (event->kind >= HD_EVENT_KIND_LIMIT || event->size > HD_LARGEST_EVENT_DATA ||
        event->split > event->size)
        event->kind = 0;
    if (event->kind)
        event->slots = hd_slots_for(event->size);
    return true;
}

void hd_ring_consume(struct hd_ring_reader *reader, const struct hd_event *event)
{
    hd_ring_disarm(reader->ring, reader->position, event->slots);
    reader->position += event->slots;
}

void hd_ring_publish(struct hd_ring_reader *reader, int64_t now)
{
    struct hd_ring *ring = reader->ring;
    if (reader->position - reader->published >= HD_RING_WINDOW) {
        const bool slow = !reader->stays_resident && now - reader->published_at > SLOW_WINDOW;
        if (slow) // Safe only now: the thread cannot come back to this window until the tail moves.
            madvise(hd_ring_slot(ring, reader->published), HD_RING_WINDOW * sizeof(struct hd_slot),
                    MADV_REMOVE);
        reader->published = reader->position - reader->position % HD_RING_WINDOW;
        reader->published_at = now;
    }
    if (HD_LOAD(ring->tail) == reader->published)
        return;
    __atomic_store_n(&ring->tail, reader->published, __ATOMIC_SEQ_CST);
    HD_INCREASE(ring->tail_moves, 1);
    // A thread that is woken for one window would soon sleep again, and waking it costs both sides.
    const bool half_empty = HD_LOAD(ring->head) - reader->published <= HD_RING_SLOTS / 2;
    if (half_empty && __atomic_exchange_n(&ring->thread_waits, 0, __ATOMIC_SEQ_CST))
        hd_futex_wake(&ring->tail_moves);
}

/** How many of the next `reserved` slots come before a finished event. */
static uint32_t unfinished_slots(const struct hd_ring_reader *reader, uint64_t reserved)
{
    uint64_t header;
    uint32_t slots = 0;
    while (slots < reserved && !is_finished(reader, reader->position + slots, &header)) {
        const uint16_t begun = header >> 16;
        slots += begun && header == hd_begun_header(reader->position + slots, begun) ? begun : 1;
    }
    return slots < reserved ? slots : reserved;
}

/** Even the first of them may still hold data of an earlier lap. */
static void skip(struct hd_ring_reader *reader, uint32_t slots)
{
    for (; slots; slots--)
        hd_ring_disarm_slot(reader->ring, reader->position++);
}

bool hd_ring_skip_jumped_over(struct hd_ring_reader *reader)
{
    const uint64_t before_jump = HD_LOAD(reader->ring->head_at_jump) - reader->position;
    const uint32_t slots = before_jump <= HD_RING_SLOTS ? unfinished_slots(reader, before_jump) : 0;
    skip(reader, slots);
    return slots > 0;
}

bool hd_ring_skip_abandoned(struct hd_ring_reader *reader, int64_t now, bool thread_is_dead)
{
    uint64_t header;
    const uint64_t reserved = HD_LOAD(reader->ring->head) - reader->position;
    if (!reserved || reserved > HD_RING_SLOTS || is_finished(reader, reader->position, &header)) {
        reader->stuck_since = 0;
        return false;
    }
    if (!reader->stuck_since || reader->stuck_position != reader->position) {
        reader->stuck_since = now;
        reader->stuck_position = reader->position;
    }
    // A thread that waits for room cannot go back to finish it.
    const bool is_hopeless =
        thread_is_dead || (HD_LOAD(reader->ring->thread_waits) && reserved > HD_RING_WINDOW / 2);
    if (!is_hopeless && now - reader->stuck_since < LONGEST_INTERRUPTION)
        return false;

    const uint32_t slots = unfinished_slots(reader, reserved);
    // With nothing finished after it, its thread may just be stopped: unless it waits for room.
    if (slots == reserved && !is_hopeless)
        return false;
    if (!slots || is_finished(reader, reader->position, &header))
        return false;
    skip(reader, slots);
    return true;
}

void hd_ring_release(const struct hd_ring_reader *reader)
{
    madvise(reader->ring->slots, sizeof reader->ring->slots, MADV_REMOVE);
}

void hd_ring_reset(struct hd_ring_reader *reader)
{
    enum { FEW_SLOTS = 256 }; // Cheaper to clear than to give back and fault in again.
    struct hd_ring *ring = reader->ring;
    if (reader->position <= FEW_SLOTS && HD_LOAD(ring->head) == reader->position) {
        memset(ring->slots, 0, reader->position * sizeof *ring->slots);
    } else {
        ring->slots->ticks = 1; // An emulator may say that it has cleared them, and not do it.
        hd_ring_release(reader);
        if (ring->slots->ticks)
            memset(ring->slots, 0, sizeof ring->slots);
    }
    memset(ring, 0, offsetof(struct hd_ring, padding));
    *reader = (struct hd_ring_reader){.ring = ring};
}
