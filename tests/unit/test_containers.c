// Containers and codecs, against plain arrays.
#include "base/cursor.h"
#include "base/dict.h"
#include "base/map.h"
#include "stacks/address_space.h"
#include "stacks/fiber_stacks.h"
#include "testing.h"

#include <stdio.h>

enum { KEYS = 3000 };

TEST(dicts_and_interners_number_keys_in_order_of_arrival)
{
    static uint32_t ids[KEYS];
    HD_AUTO_DICT HD_DICT(uint64_t) dict;
    struct hd_interner interner = {0};
    assert_true(HD_SET_INIT(dict));
    uint32_t count = 0;
    for (uint64_t seed = 1, round = 0; round < 20000; round++) {
        const uint64_t key = random_below(&seed, KEYS);
        char text[200];
        snprintf(text, sizeof text, "%*d", (int)key % 150, (int)key);
        assert_int_equal(hd_dict_find(&dict.dict, &key), ids[key]);
        assert_int_equal(hd_interner_find(&interner, hd_bytes_of(text)), ids[key]);
        ids[key] = ids[key] ? ids[key] : ++count;
        assert_int_equal(hd_dict_put(&dict.dict, &key), ids[key]);
        assert_int_equal(hd_intern(&interner, hd_bytes_of(text)), ids[key]);
        assert_int_equal(dict.at[ids[key]], key);
        assert_string_equal(hd_interned(&interner, ids[key]).data, text);
    }
    hd_interner_deinit(&interner);
}

TEST(maps_survive_removals)
{
    static char *values[KEYS], targets[KEYS];
    struct hd_map map = {0};
    for (uint64_t seed = 2, round = 0; round < 200000; round++) {
        const uint32_t key = random_below(&seed, KEYS);
        assert_ptr_equal(hd_map_get(&map, key), values[key]);
        values[key] = random_below(&seed, 2) ? &targets[key] : NULL;
        if (values[key])
            assert_true(hd_map_set(&map, key, values[key]));
        else
            hd_map_remove(&map, key);
    }
    hd_map_deinit(&map);
}

TEST(varints_come_back_and_their_prefixes_are_cut_short)
{
    for (uint64_t seed = 3, round = 0; round < 5000; round++) {
        const int64_t value = (int64_t)next_random(&seed) >> random_below(&seed, 64);
        uint8_t bytes[HD_VARINT_MAX + 2];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = next_random(&seed);
        const size_t size = hd_put_varint(bytes, hd_zigzag(value)) - bytes;
        for (size_t given = 0; given <= sizeof bytes; given++) {
            struct hd_error error = {0};
            struct hd_cursor cursor =
                hd_cursor_over((struct hd_bytes){(char *)bytes, given}, &error);
            assert_int_equal(hd_cursor_signed(&cursor, "a number"), given >= size ? value : 0);
            assert_int_equal(error.kind, given >= size ? HD_OK : HD_TRUNCATED);
            assert_int_equal(cursor.pos, HD_MIN(given, size));
        }
    }
}

TEST(a_varint_of_65_bits_is_corrupt)
{
    struct hd_error error = {0};
    struct hd_cursor cursor =
        hd_cursor_over(hd_bytes_of("\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"), &error);
    hd_cursor_varint(&cursor, "the first");
    hd_cursor_varint(&cursor, "the second");
    assert_int_equal(error.kind, HD_CORRUPT);
    assert_int_equal(error.offset, 1);
    assert_string_equal(error.cause, "the second has more than 64 bits");
}

TEST(a_later_mapping_replaces_what_it_overlaps)
{
    enum { PAGES = 64 };
    static struct hd_binary binaries[5], *owners[PAGES];
    uint64_t offsets[PAGES] = {0};
    struct hd_address_space space = {0};
    for (uint64_t seed = 4, round = 0; round < 2000; round++) {
        const uint64_t start = random_below(&seed, PAGES),
                       end = start + 1 + random_below(&seed, HD_MIN(PAGES - start, 9));
        struct hd_binary *binary = &binaries[round % HD_COUNT(binaries)];
        hd_space_map(&space, binary, start, end, round);
        for (uint64_t page = 0; page < PAGES; page++) {
            if (page >= start && page < end) {
                owners[page] = binary;
                offsets[page] = round + page - start;
            }
            const struct hd_mapping *found = hd_space_find(&space, page);
            assert_ptr_equal(found ? found->binary : NULL, owners[page]);
            assert_true(!found || page - found->shift == offsets[page]);
        }
    }
    hd_space_clear(&space);
    for (size_t i = 0; i < HD_COUNT(binaries); i++)
        assert_int_equal(binaries[i].users, 0);
}

TEST(between_fibers_the_free_stretch_is_found)
{
    struct hd_fiber_stacks stacks = {0};
    for (uint64_t i = 0; i < 50; i++)
        hd_fiber_add(&stacks, 100 + i * 7 % 50 * 100, 160 + i * 7 % 50 * 100);
    for (uint64_t address = 160; address < 5000; address += 10) {
        uint64_t low = address, high = address + 1;
        const struct hd_fiber *fiber = hd_fiber_find(&stacks, &low, &high);
        assert_int_equal(fiber ? fiber->low : low,
                         address / 100 * 100 + (address % 100 < 60 ? 0 : 60));
        assert_int_equal(fiber ? fiber->high : high,
                         address / 100 * 100 + (address % 100 < 60 ? 60 : 100));
    }
    for (struct hd_fiber *fiber;
         (fiber = hd_fiber_find(&stacks, &(uint64_t){0}, &(uint64_t){UINT64_MAX}));)
        hd_fiber_remove(&stacks, fiber);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dicts_and_interners_number_keys_in_order_of_arrival),
        cmocka_unit_test(maps_survive_removals),
        cmocka_unit_test(varints_come_back_and_their_prefixes_are_cut_short),
        cmocka_unit_test(a_varint_of_65_bits_is_corrupt),
        cmocka_unit_test(a_later_mapping_replaces_what_it_overlaps),
        cmocka_unit_test(between_fibers_the_free_stretch_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
