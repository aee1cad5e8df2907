// Reads the kernel's rings in place, oldest record first.
#include "collect/perf.h"

#include <string.h>
#include <unistd.h>

static const char *data_of(const struct hd_perf_ring *ring)
{
    return (const char *)ring->page + getpagesize();
}

/** Records are made of whole words, so no word is split by the ring's end. */
static const void *word_at(const struct hd_perf_ring *ring, uint64_t position)
{
    return data_of(ring) + (position & (ring->size - 1));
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
    HD_EACH(ring, perf->rings) {
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        if (perf->period && hd_perf_holds_samples(perf, ring) &&
            ring->size - (ring->head - ring->tail) <=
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
    const size_t before_end = ring->size - (ring->tail & (ring->size - 1));
    if (header->size <= before_end)
        return header;
    memcpy(perf->wrapped, header, before_end);
    memcpy((char *)perf->wrapped + before_end, data_of(ring), header->size - before_end);
    return (const struct perf_event_header *)perf->wrapped;
}

void hd_perf_consume(struct hd_perf_ring *ring)
{
    ring->tail += ((const struct perf_event_header *)word_at(ring, ring->tail))->size;
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
    find_next_time(ring);
}
