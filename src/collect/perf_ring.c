// Reads the kernel's rings in place, oldest record first.
#include "collect/perf.h"

#include "base/clock.h"

#include <string.h>
#include <unistd.h>

#define RESCUE_PERIOD (2 * HD_MILLISECOND)
enum { MOST_RESCUED = 32 << 20 };

static const char *data_of(const struct hd_perf_ring *ring)
{
    return (const char *)ring->page + getpagesize();
}

/** Records are made of whole words, so no word is split by the ring's end. */
static const void *word_at(const struct hd_perf_ring *ring, uint64_t position)
{
    if (position < ring->rescued_end)
        return (const char *)ring->rescued.at + ring->rescued.count -
               (ring->rescued_end - position);
    return data_of(ring) + (position & (ring->size - 1));
}

/** The kernel may write over what lies before this. */
static uint64_t released(const struct hd_perf_ring *ring)
{
    return HD_MAX(ring->tail, ring->rescued_end);
}

static void copy_out(void *target, const struct hd_perf_ring *ring, uint64_t position, size_t size)
{
    const size_t first = HD_MIN(size, ring->size - (position & (ring->size - 1)));
    memcpy(target, word_at(ring, position), first);
    memcpy((char *)target + first, data_of(ring), size - first);
}

static void find_next_time(struct hd_perf_ring *ring)
{
    const struct perf_event_header *header = word_at(ring, ring->tail);
    const size_t least_size = 3 * sizeof(uint64_t); // Header, ids and time.
    if (ring->tail != ring->head &&
        (header->size < least_size || header->size % 8 || header->size > ring->head - ring->tail))
        ring->tail = ring->head; // Nonsense; there is no telling where the next record starts.
    if (ring->tail == ring->head) {
        ring->next_time = INT64_MAX;
        return;
    }
    // A sample has its time after its ids. Every other record ends with it, or with an id after it.
    const size_t offset = (header->type == PERF_RECORD_SAMPLE
                               ? least_size
                               : header->size - ring->holds_counts * sizeof(uint64_t)) -
                          sizeof(uint64_t);
    ring->next_time = *(const int64_t *)word_at(ring, ring->tail + offset);
}

void hd_perf_refresh(struct hd_perf *perf)
{
    perf->next_rescue = hd_now() + RESCUE_PERIOD;
    HD_EACH(ring, perf->rings) {
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        if (perf->period && hd_perf_holds_samples(perf, ring) &&
            ring->size - (ring->head - released(ring)) <=
                (ring->size < perf->ring_size ? HD_SMALLEST_STACK : perf->stack_size))
            ring->full_at = ring->head;
        else if (ring->head != ring->full_at)
            ring->full_at = 0;
        find_next_time(ring);
    }
}

struct hd_perf_ring *hd_perf_oldest(struct hd_perf *perf)
{
    struct hd_perf_ring *oldest = NULL;
    HD_EACH(ring, perf->rings)
        if (ring->next_time < (oldest ? oldest->next_time : INT64_MAX))
            oldest = ring;
    return oldest;
}

const struct perf_event_header *hd_perf_peek(struct hd_perf *perf, const struct hd_perf_ring *ring)
{
    const struct perf_event_header *header = word_at(ring, ring->tail);
    if (ring->tail < ring->rescued_end ||
        (header->type == PERF_RECORD_SAMPLE &&
         header->size <= ring->size - (ring->tail & (ring->size - 1)))) {
        perf->in_use = ring;
        return header;
    }
    copy_out(perf->wrapped, ring, ring->tail, header->size);
    return (const struct perf_event_header *)perf->wrapped;
}

void hd_perf_consume(struct hd_perf *perf, struct hd_perf_ring *ring)
{
    perf->in_use = NULL;
    ring->tail += ((const struct perf_event_header *)word_at(ring, ring->tail))->size;
    __atomic_store_n(&ring->page->data_tail, released(ring), __ATOMIC_RELEASE);
    find_next_time(ring);
    if (ring->rescued.count && ring->tail >= ring->rescued_end) {
        perf->rescued_size -= ring->rescued.count;
        hd_buffer_deinit(&ring->rescued);
    }
}

void hd_perf_rescue(struct hd_perf *perf)
{
    const int64_t now = hd_now();
    if (now < perf->next_rescue)
        return;
    perf->next_rescue = now + RESCUE_PERIOD;
    HD_EACH(ring, perf->rings) {
        const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE),
                       size = head - released(ring);
        if (ring == perf->in_use || size < ring->size / 3 || size > ring->size ||
            perf->rescued_size + size > MOST_RESCUED ||
            !HD_RESERVE(ring->rescued, ring->rescued.count + size))
            continue;
        copy_out((char *)ring->rescued.at + ring->rescued.count, ring, released(ring), size);
        ring->rescued.count += size;
        perf->rescued_size += size;
        ring->rescued_end = head;
        __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
    }
}
