// A strip of any height, mapped or read in pieces, against a plain list of its boxes.
#include "../memory_file.h"
#include "serve/strip.h"
#include "testing.h"

#include <sys/mman.h>

enum { LOOKS = 200 };

struct made {
    HD_VECTOR(struct hd_box) boxes;
    struct hd_strip strip;
    struct hd_mapped_file file;
};

/** Often 0, and of any size otherwise. */
static int64_t random_length(uint64_t *seed)
{
    return random_below(seed, 4) ? (int64_t)(next_random(seed) >> (24 + random_below(seed, 40)))
                                 : 0;
}

static struct made make(uint64_t *seed, size_t count, bool has_readings, bool has_ties)
{
    struct made made = {0};
    struct hd_strip_file file = {.fd = memory_file_of("", 0).fd};
    struct hd_strip_writer writer = {0}, neighbour = {0};
    const uint64_t leaf_boxes = 1 + random_below(seed, HD_LEAF_BOXES);
    while (made.boxes.count < count) {
        const int64_t earliest =
            made.boxes.count ? made.boxes.at[made.boxes.count - 1].start + !has_ties : 0;
        const int64_t start = HD_MAX(writer.reached, earliest) + random_length(seed),
                      length = random_length(seed);
        const double reading = (double)random_length(seed) - 1e6;
        const struct hd_box box =
            has_readings ? (struct hd_box){start, start + length, .least = reading, .most = reading,
                                           .count = 1}
                         : hd_one_box(start, start + length, length >> random_below(seed, 2),
                                      1 + random_below(seed, LOOKS - 1));
        HD_PUSH(made.boxes, box);
        hd_strip_add(&writer, &file, &box, UINT64_C(1) << box.look % 64, leaf_boxes);
        hd_strip_add(&neighbour, &file, &box, 0, HD_LEAF_BOXES);
    }
    made.strip = hd_end_strip(&writer, &file);
    hd_end_strip(&neighbour, &file);
    hd_strip_file_end(&file);
    assert_int_equal(file.failure, 0);
    made.file = (struct hd_mapped_file){.fd = file.fd, .size = file.size};
    if (count && random_below(seed, 2))
        made.file.map = mmap(NULL, file.size, PROT_READ, MAP_SHARED, file.fd, 0);
    return made;
}

static void made_deinit(struct made *made)
{
    if (made->file.map)
        munmap((void *)made->file.map, made->file.size);
    close(made->file.fd);
    free(made->boxes.at);
}

static struct hd_range random_range(uint64_t *seed, const struct made *made)
{
    if (!made->boxes.count)
        return HD_WHOLE_RUN;
    const int64_t one = made->boxes.at[random_below(seed, made->boxes.count)].start +
                        random_below(seed, 2),
                  other = made->boxes.at[random_below(seed, made->boxes.count)].end;
    return (struct hd_range){HD_MIN(one, other), HD_MAX(one, other) + 1};
}

struct follower {
    const struct made *made;
    struct hd_range range;
    int64_t grain;
    size_t next, touching;
};

static bool touches(const struct hd_box *box, struct hd_range range)
{
    return box->start < range.end && box->end >= range.start;
}

/** Each box must be the sum of the next ones of the list, and survive its code. */
static void follow(void *state, const struct hd_box *box)
{
    struct follower *follower = state;
    const struct hd_box *list = follower->made->boxes.at;
    while (list[follower->next].start < box->start)
        follower->next++;
    struct hd_box sum = {0};
    while (sum.count < box->count) {
        follower->touching += touches(&list[follower->next], follower->range);
        hd_box_add(&sum, &list[follower->next++]);
    }
    assert_memory_equal(&sum, box, offsetof(struct hd_box, look) + sizeof box->look);
    assert_true(box->count == 1 || box->end - box->start < follower->grain);

    HD_AUTO_BUFFER struct hd_buffer code = {0};
    hd_put_box(&code, box, box->start / 2);
    const uint8_t *in = code.at;
    struct hd_box again = hd_take_box(&in, box->start / 2);
    again.longest = box->look ? box->longest : again.longest; // The code does not keep it.
    assert_ptr_equal(in, code.at + code.count);
    assert_memory_equal(&again, box, offsetof(struct hd_box, look) + sizeof box->look);
}

static size_t random_count(uint64_t *seed, uint64_t round)
{
    return round < 40 ? round : random_below(seed, 1 << random_below(seed, 16));
}

TEST(every_box_in_a_range_comes_once_at_any_grain)
{
    for (uint64_t round = 0, seed = 1; round < 150; round++) {
        HD_AUTO(made_deinit)
        struct made made = make(&seed, random_count(&seed, round), round % 3 == 0, false);
        assert_int_equal(made.strip.root.box.count, made.boxes.count);
        for (int i = 0; i < 6; i++) {
            struct follower follower = {&made, random_range(&seed, &made),
                                        .grain = random_length(&seed) << 8};
            hd_each_box(&made.file, &made.strip, follower.range, follower.grain, follow, &follower);
            size_t touching = 0;
            HD_EACH(box, made.boxes)
                touching += touches(box, follower.range);
            assert_int_equal(follower.touching, touching);
        }
    }
}

TEST(a_search_finds_the_first_or_the_last)
{
    for (uint64_t round = 0, seed = 2; round < 150; round++) {
        HD_AUTO(made_deinit)
        struct made made = make(&seed, random_count(&seed, round), false, true);
        for (int i = 0; i < 10; i++) {
            bool is_wanted[LOOKS] = {0};
            const uint32_t look = 1 + random_below(&seed, LOOKS - 1);
            is_wanted[look] = true;
            const struct hd_box_search search = {random_range(&seed, &made), i % 2,
                                                 UINT64_C(1) << look % 64, is_wanted};
            const struct hd_box *expected = NULL;
            HD_EACH(box, made.boxes)
                if (box->look == look && hd_range_holds(search.starts, box->start) &&
                    (!expected || search.goes_back))
                    expected = box;
            struct hd_box found;
            assert_int_equal(hd_find_box(&made.file, &made.strip, &search, &found),
                             expected != NULL);
            if (expected)
                assert_memory_equal(&found, expected, offsetof(struct hd_box, count));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_box_in_a_range_comes_once_at_any_grain),
        cmocka_unit_test(a_search_finds_the_first_or_the_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
