// The reader of the kernel's rings, against a writer that uses all the room that it is given.
#include "collect/perf.h"
#include "testing.h"

#include <stdlib.h>
#include <unistd.h>

enum { RING_WORDS = 512, MOST_WORDS = 60 };

static uint64_t words_of(uint64_t number) { return 3 + number * 7 % (MOST_WORDS - 3); }

/** Each word of a record but its header is its number. Returns the next number. */
static uint64_t fill(struct perf_event_mmap_page *page, uint64_t number)
{
    uint64_t *data = (uint64_t *)((char *)page + getpagesize());
    for (; (page->data_head - page->data_tail) / 8 + words_of(number) <= RING_WORDS; number++) {
        const uint64_t start = page->data_head / 8;
        *(struct perf_event_header *)&data[start % RING_WORDS] = (struct perf_event_header){
            number % 3 ? PERF_RECORD_SAMPLE : PERF_RECORD_EXIT, 0, 8 * words_of(number)};
        for (uint64_t i = 1; i < words_of(number); i++)
            data[(start + i) % RING_WORDS] = number;
        page->data_head += 8 * words_of(number);
    }
    return number;
}

TEST(rescued_records_are_read_whole_and_in_order)
{
    uint64_t wrapped[MOST_WORDS], written = 0, most_ahead = 0;
    uint64_t seed = 1;
    struct hd_perf_ring ring = {.page = calloc(1, getpagesize() + 8 * RING_WORDS),
                                .size = 8 * RING_WORDS};
    struct hd_perf perf = {.rings = {&ring, 1, 1}, .wrapped = wrapped};
    for (uint64_t number = 0; number < 20000 || number < written; number++) {
        written = number < 20000 ? fill(ring.page, written) : written;
        hd_perf_refresh(&perf);
        assert_int_equal(ring.next_time, number);
        const uint64_t *record = (const uint64_t *)hd_perf_peek(&perf, &ring);
        for (int step = 0; step < 2; step++) { // While the record is in use, and after that.
            if (number < 20000 && !random_below(&seed, 40)) {
                perf.next_rescue = 0;
                hd_perf_rescue(&perf);
                written = fill(ring.page, written);
            }
            for (uint64_t i = 1; !step && i < words_of(number); i++)
                assert_int_equal(record[i], number);
            if (!step)
                hd_perf_consume(&perf, &ring);
        }
        most_ahead = HD_MAX(most_ahead, ring.page->data_head - ring.tail);
    }
    assert_true(most_ahead > 2 * ring.size);
    assert_int_equal(perf.rescued_size, 0);
    free(ring.page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rescued_records_are_read_whole_and_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
