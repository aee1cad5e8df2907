// Decimal numbers and JSON: random values are written, and read again.
#include "../memory_file.h"
#include "import/json/json.h"
#include "testing.h"

#include <inttypes.h>

enum { VALUES = 60000 }; // Enough to cross the end of the stream's window in many places.

/** Writes thousandths as a number of units, in one of several ways. */
static int64_t put_number(struct hd_buffer *text, uint64_t *seed)
{
    const int64_t size = (int64_t)(next_random(seed) >> (2 + random_below(seed, 62)));
    const char *sign = random_below(seed, 8) ? "" : "-";
    const uint32_t way = random_below(seed, 4), rest = random_below(seed, 100);
    if (way == 0)
        hd_buffer_print(text, "%s%" PRId64, sign, size / 1000);
    else if (way == 1)
        hd_buffer_print(text, "%s%" PRId64 "E-3", sign, size);
    else
        hd_buffer_print(text, "%s%" PRId64 ".%03" PRId64, sign, size / 1000, size % 1000);
    if (way == 3)
        hd_buffer_print(text, "%02u", rest);
    return (*sign ? -1 : 1) * (way == 0 ? size / 1000 * 1000 : size + (way == 3 && rest >= 50));
}

static void put_string(struct hd_buffer *text, struct hd_buffer *meaning, uint64_t *seed)
{
    static const char *const parts[][2] = {{"a", "a"},
                                           {"several words}],", "several words}],"},
                                           {"\\\"", "\""},
                                           {"\\\\", "\\"},
                                           {"\\/\\n", "/\n"},
                                           {"ø計", "ø計"},
                                           {"\\u00f8\\u8A08", "ø計"},
                                           {"\\ud83e\\uddf5", "🧵"},
                                           {"\\ud83e.", "\xef\xbf\xbd."}};
    hd_buffer_print(text, "\"");
    for (uint32_t count = random_below(seed, 6); count; count--) {
        const char *const *part = parts[random_below(seed, HD_COUNT(parts))];
        hd_buffer_print(text, "%s", part[0]);
        hd_buffer_print(meaning, "%s", part[1]);
    }
    hd_buffer_print(text, "\"");
}

TEST(decimals_are_exact)
{
    for (uint64_t seed = 1, round = 0; round < VALUES; round++) {
        HD_AUTO_BUFFER struct hd_buffer text = {0};
        const int64_t expected = put_number(&text, &seed);
        struct hd_bytes rest = hd_buffer_bytes(&text);
        int64_t number;
        assert_true(hd_take_decimal(&rest, 3, &number) && !rest.size);
        assert_int_equal(number, expected);
    }
    static const char *const refused[] = {"", "-", ".", "e5", "9223372036854775808", "1e19"};
    for (size_t i = 0; i < HD_COUNT(refused); i++) {
        struct hd_bytes rest = hd_bytes_of(refused[i]);
        assert_false(hd_take_decimal(&rest, 0, &(int64_t){0}));
    }
}

/** An object of texts and numbers. The first pass writes it, and the second compares. */
static void go_through_members(struct hd_buffer *text, struct hd_json *json, uint64_t seed)
{
    static const char *const spaces[] = {"", "", " ", "\r\n\t  "};
    for (int i = 0; i < VALUES; i++) {
        HD_AUTO_BUFFER struct hd_buffer meaning = {0};
        hd_buffer_print(text, "%s%s", i ? "," : "{", spaces[random_below(&seed, 4)]);
        put_string(text, &meaning, &seed);
        hd_buffer_print(text, "%s:", spaces[random_below(&seed, 4)]);
        const int64_t expected = put_number(text, &seed);
        struct hd_bytes key;
        int64_t number;
        if (!json)
            continue;
        assert_true(hd_json_member(json, &key) && hd_is(key, hd_buffer_text(&meaning)));
        assert_true(hd_json_number(json, 3, &number));
        assert_int_equal(number, expected);
    }
    hd_buffer_print(text, "}");
}

TEST(members_are_read_as_they_were_written)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        HD_AUTO_BUFFER struct hd_buffer text = {0};
        go_through_members(&text, NULL, seed);
        const struct memory_file file = memory_file_of(text.at, text.count);
        struct hd_intake intake = {0};
        hd_stream_open(&intake.stream, file.path);
        assert_true(hd_stream_want(&intake.stream, 1));
        HD_AUTO(hd_json_deinit) struct hd_json json;
        hd_json_init(&json, &intake);
        assert_true(hd_json_enter(&json, '{'));
        go_through_members(&text, &json, seed);
        assert_false(hd_json_member(&json, &(struct hd_bytes){0}));
        assert_int_equal(json.state, HD_JSON_FINE);
        hd_stream_close(&intake.stream);
        close(file.fd);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_are_exact),
        cmocka_unit_test(members_are_read_as_they_were_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
