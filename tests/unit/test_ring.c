// The collector's reader of rings, against a writer that the test can stop in mid-event.
#include "base/clock.h"
#include "base/memory.h"
#include "collect/ring_reader.h"
#include "testing.h"

#include <string.h>
#include <sys/mman.h>

static struct hd_ring_reader new_reader(void)
{
    void *ring = mmap(NULL, sizeof(struct hd_ring), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(ring != MAP_FAILED);
    return (struct hd_ring_reader){.ring = ring};
}

/** Its data looks like the next lap's headers. Returns its position. */
static uint64_t reserve(struct hd_ring *ring, uint32_t size)
{
    const uint64_t position = ring->head;
    ring->head += hd_slots_for(size);
    struct hd_slot *slot = hd_begin_event(ring, position, hd_slots_for(size));
    slot->ticks = position;
    slot->size = slot->split = size;
    memset(hd_slot_data(slot), hd_lap_tag(position + HD_RING_SLOTS), size);
    return position;
}

static void commit(struct hd_ring *ring, uint64_t position)
{
    hd_ring_slot(ring, position)->header = hd_event_header(hd_lap_tag(position), HD_EVENT_MARK, 0);
}

static void expect_event(struct hd_ring_reader *reader, uint64_t position, uint32_t size)
{
    struct hd_event event;
    assert_true(hd_ring_peek(reader, &event));
    assert_true(event.kind == HD_EVENT_MARK && event.ticks == position && event.size == size);
    hd_ring_consume(reader, &event);
}

TEST(old_data_never_passes_for_an_event)
{
    struct hd_ring_reader reader = new_reader();
    struct hd_event event;
    // More laps than there are tags, at a pace that gives memory back for some of them.
    for (uint64_t seed = 1; reader.position < UINT64_C(130) * HD_RING_SLOTS;) {
        assert_false(hd_ring_peek(&reader, &event));
        const uint32_t size =
            random_below(&seed, random_below(&seed, 8) ? 200 : HD_LARGEST_EVENT_DATA);
        const uint64_t position = reserve(reader.ring, size);
        assert_false(hd_ring_peek(&reader, &event));
        commit(reader.ring, position);
        expect_event(&reader, position, size);
        hd_ring_publish(&reader, (int64_t)(reader.position / HD_RING_SLOTS) * HD_SECOND);
        assert_true(reader.position - reader.ring->tail < HD_RING_WINDOW);
    }
    munmap(reader.ring, sizeof *reader.ring);
}

TEST(data_that_no_lap_writes_over_never_passes_for_an_event)
{
    struct hd_ring_reader reader = new_reader();
    struct hd_ring *ring = reader.ring;
    ring->slots[0].header = ring->slots[1].header = hd_lap_tag(UINT64_C(2) * HD_RING_SLOTS);
    for (int lap = 0; lap < 4; lap++) {
        assert_false(hd_ring_peek(&reader, &(struct hd_event){0}));
        ring->head_at_jump = ring->head += HD_RING_SLOTS; // Reserved, and never written.
        assert_true(hd_ring_skip_jumped_over(&reader));
        assert_true(reader.position == ring->head);
    }
    munmap(ring, sizeof *ring);
}

TEST(an_abandoned_event_is_skipped_but_a_slow_one_is_awaited)
{
    struct hd_ring_reader reader = new_reader();
    reserve(reader.ring, 100);
    assert_false(hd_ring_skip_abandoned(&reader, 1, false));
    assert_false(
        hd_ring_skip_abandoned(&reader, 100 * HD_SECOND, false)); // The thread may be stopped.
    const uint64_t in_handler = reserve(reader.ring, 5);
    commit(reader.ring, in_handler);
    assert_true(hd_ring_skip_abandoned(&reader, 101 * HD_SECOND, false));
    expect_event(&reader, in_handler, 5);

    reserve(reader.ring, 5);
    assert_true(hd_ring_skip_abandoned(&reader, 101 * HD_SECOND, true));
    assert_false(hd_ring_skip_abandoned(&reader, 101 * HD_SECOND, true));
    munmap(reader.ring, sizeof *reader.ring);
}

TEST(the_data_of_an_abandoned_event_never_passes_for_an_event)
{
    struct hd_ring_reader reader = new_reader();
    for (uint32_t size = 9; size < 1000; size += 37) {
        const uint64_t position = reserve(reader.ring, size);
        memset(hd_slot_data(hd_ring_slot(reader.ring, position)), hd_lap_tag(position), size);
        reader.ring->head_at_jump = reader.ring->head;
        const uint64_t next = reserve(reader.ring, 5);
        commit(reader.ring, next);
        assert_true(hd_ring_skip_jumped_over(&reader));
        expect_event(&reader, next, 5);
    }
    munmap(reader.ring, sizeof *reader.ring);
}

TEST(a_reset_ring_is_empty)
{
    struct hd_ring_reader reader = new_reader();
    for (uint32_t size = 1; size < HD_LARGEST_EVENT_DATA; size *= 100) {
        commit(reader.ring, reserve(reader.ring, size));
        expect_event(&reader, 0, size);
        hd_ring_reset(&reader);
        assert_false(hd_ring_peek(&reader, &(struct hd_event){0}));
    }
    munmap(reader.ring, sizeof *reader.ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(old_data_never_passes_for_an_event),
        cmocka_unit_test(data_that_no_lap_writes_over_never_passes_for_an_event),
        cmocka_unit_test(an_abandoned_event_is_skipped_but_a_slow_one_is_awaited),
        cmocka_unit_test(the_data_of_an_abandoned_event_never_passes_for_an_event),
        cmocka_unit_test(a_reset_ring_is_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
