// The small parsers of text: quantities, UTF-8, patterns, symbols and lines of /proc.
#include "base/pattern.h"
#include "base/units.h"
#include "base/utf8.h"
#include "collect/collector.h"
#include "symbols/demangle.h"
#include "testing.h"

#include <locale.h>
#include <wchar.h>

TEST(quantities_are_read_with_their_units)
{
    int64_t value;
    assert_true(hd_parse_time("1.5s", &value) && value == 1500000000);
    assert_true(hd_parse_time("2m", &value) && value == 120000000000);
    assert_true(hd_parse_time("0", &value) && value == 0);
    assert_true(hd_parse_size("1.5K", &value) && value == 1536);
    assert_true(hd_parse_size("2gb", &value) && value == INT64_C(2) << 30);
    static const char *const refused[] = {
        "", "5", "s", "-1s", "1,5s", "nan", "1e3s", "1.2.3s", "99999999999999h", "1sx"};
    for (size_t i = 0; i < HD_COUNT(refused); i++)
        assert_false(hd_parse_time(refused[i], &value));
}

TEST(quantities_are_shown_to_three_digits)
{
    assert_string_equal(hd_time_text(999600).text, "1.00 ms");
    assert_string_equal(hd_time_text(-41000000).text, "-41.0 ms");
    assert_string_equal(hd_count_text(-123456).text, "-123,456");
    for (uint64_t seed = 1, round = 0; round < 5000; round++) {
        const int64_t value = (int64_t)(next_random(&seed) >> (3 + random_below(&seed, 61)));
        int64_t time, size;
        assert_true(hd_parse_time(hd_time_text(value).text, &time) &&
                    llabs(time - value) <= value / 190);
        assert_true(hd_parse_size(hd_size_text(value).text, &size) &&
                    llabs(size - value) <= value / 190);
    }
}

TEST(utf8_agrees_with_libc)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (uint64_t seed = 2, round = 0; round < 200000; round++) {
        char text[5] = {(char)(1 + random_below(&seed, 255))};
        for (int i = 1; i < 4; i++)
            text[i] = (char)(0x78 + random_below(&seed, 0x50));
        wchar_t expected;
        const size_t size = mbrtowc(&expected, text, sizeof text, &(mbstate_t){0});
        const bool valid = size <= 4 && expected <= 0x10ffff;
        const char *rest = text;
        assert_int_equal(hd_utf8_next(&rest), valid ? (int32_t)expected : HD_INVALID_CHARACTER);
        assert_int_equal(rest - text, valid ? size : 1);
    }
}

TEST(patterns_read_as_in_pprof)
{
    static const struct {
        const char *pattern, *match, *other;
    } cases[] = {
        {"solve", "LU::solve(int)", "Solve"},
        {"f(int)", "f(int)", "f(long)"},
        {"(?i)^solve$", "SOLVE", "solver"},
        {"step_\\d+$", "step_12", "step_d"},
        {"(?:a|b)c", "bc", "cc"},
        {"\\Aab\\z", "ab", "abab"},
        {"^[\\w:]+\\(", "a::b_1(", "a b("},
        {"^\\[\\D+\\]$", "[kernel]", "[1]"},
        {"^[^\\]\\-]+$", "a\\b", "a-b"},
        {"vector\\<int\\>", "vector<int>", "vector int"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        struct hd_pattern pattern;
        assert_true(hd_pattern_init(&pattern, cases[i].pattern, &(struct hd_error){0}));
        assert_true(hd_pattern_matches(&pattern, cases[i].match));
        assert_false(hd_pattern_matches(&pattern, cases[i].other));
        hd_pattern_deinit(&pattern);
    }
    assert_false(hd_pattern_init(&(struct hd_pattern){0}, "\\pL+", &(struct hd_error){0}));
}

TEST(symbols_get_the_names_of_the_source)
{
    static const char *const cases[][2] = {
        {"solve.cold", "solve"},
        {"solve.constprop.0.isra.0", "solve"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_ZN2LU5solveEi.part.0", "LU::solve(int)"},
        {"_Z4workv._omp_fn.3.cold", "work()._omp_fn.3"},
        {".omp_outlined..7", ".omp_outlined..7"},
        {"__physics_MOD_diffuse", "physics::diffuse"},
        {"runtime.main.func1", "runtime.main.func1"},
        {"_Znot_mangled", "_Znot_mangled"},
        {"", ""},
        // These two need libiberty.
        {"_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.42", "core::ptr::drop_in_place"},
        {"_RNvNtCs1234_5orbit3sky7advance", "orbit::sky::advance"},
    };
    for (size_t i = 0; i < HD_COUNT(cases) - (hd_has_rust_demangler ? 0 : 2); i++) {
        HD_AUTO_FREE char *name = hd_display_name(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(lines_of_maps_give_the_mappings_of_code)
{
    struct hd_mapping_report report = {0};
    assert_true(hd_parse_mapping(
        (char[]){"7f00-8f00 r-xp 00026000 fe:01 1234     /opt/my libs/ø.so (deleted)"}, &report));
    assert_true(report.start == 0x7f00 && report.end == 0x8f00 && report.offset == 0x26000 &&
                report.inode == 1234);
    assert_string_equal(report.path, "/opt/my libs/ø.so (deleted)");
    assert_true(hd_parse_mapping((char[]){"1000-2000 rwxp 00000000 00:00 0 "}, &report) &&
                !*report.path);
    assert_false(hd_parse_mapping((char[]){"1000-2000 rw-p 00000000 00:00 0 [heap]"}, &report));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_read_with_their_units),
        cmocka_unit_test(quantities_are_shown_to_three_digits),
        cmocka_unit_test(utf8_agrees_with_libc),
        cmocka_unit_test(patterns_read_as_in_pprof),
        cmocka_unit_test(symbols_get_the_names_of_the_source),
        cmocka_unit_test(lines_of_maps_give_the_mappings_of_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
