#include "caliper/reports.h"
#include "testing.h"
#include "wire/hosting.h"

#define PARSED(name, text, defaults)              \
    HD_AUTO_CONFIGS struct hd_configs name = {0}; \
    assert_true(hd_parse_configs(&name, text, defaults, &(struct hd_error){0}))

TEST(the_nearest_option_wins)
{
#define END HD_CALIPER_SEPARATOR
    PARSED(configs,
           " runtime-report ( output = own ) ,\r\n spot, output=shared, region.count" END "spot" END
           "mpi-report",
           END "output" END "any" END "spot" END "output" END "its" END);
    static const char *const outputs[] = {"own", "shared", "its", "any"};
    assert_int_equal(configs.all.count, HD_COUNT(outputs));
    for (size_t i = 0; i < HD_COUNT(outputs); i++) {
        assert_string_equal(configs.all.at[i].values[HD_OPTION_OUTPUT], outputs[i]);
        assert_int_equal(hd_config_flag(&configs.all.at[i], HD_OPTION_REGION_COUNT, false), i < 2);
    }
}

TEST(any_value_can_be_given_with_escapes_or_quotes)
{
    static const char letters[] = "a ,=()\"\\\t\xc3\xa9%";
    for (uint64_t seed = 1, round = 0; round < 5000; round++) {
        char value[12] = "";
        HD_AUTO_BUFFER struct hd_buffer text = {0};
        hd_buffer_print(&text, "spot(output=");
        for (int i = 0, size = 1 + (int)random_below(&seed, 10); i < size; i++) {
            value[i] = letters[random_below(&seed, sizeof letters - 1)];
            const bool is_quoted = random_below(&seed, 2) && !strchr("\"\\", value[i]);
            hd_buffer_print(&text, is_quoted ? "\"%c\"" : "\\%c", value[i]);
        }
        hd_buffer_print(&text, "),loop-report");
        PARSED(configs, hd_buffer_text(&text), "");
        assert_int_equal(configs.all.count, 2);
        assert_string_equal(configs.all.at[0].values[HD_OPTION_OUTPUT], value);
    }
}

TEST(a_fault_leaves_no_config)
{
    static const char *const wrong[] = {"spot(",
                                        "spot)",
                                        "spot spot",
                                        "spot,outdir(a",
                                        "spot,x=1",
                                        "spot,level=up",
                                        "runtime-profile,output.format=xml"};
    for (size_t i = 0; i < HD_COUNT(wrong); i++) {
        HD_AUTO_CONFIGS struct hd_configs configs = {0};
        assert_false(hd_parse_configs(&configs, wrong[i], "", &(struct hd_error){0}));
        assert_int_equal(configs.all.count, 0);
    }
}

TEST(filters_of_names)
{
    const char *filter = "dot, startswith(ma,MPI_), regex(s.*p), match(\"a,b\")";
    static const char *const kept[] = {"dot", "main", "MPI_Send", "setup", "a,b"}, *const left[] = {
                                                                                       "dots", "a",
                                                                                       "setups",
                                                                                       ""};
    for (size_t i = 0; i < HD_COUNT(kept); i++)
        assert_true(hd_cali_matches(filter, kept[i]));
    for (size_t i = 0; i < HD_COUNT(left); i++)
        assert_false(hd_cali_matches(filter, left[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nearest_option_wins),
        cmocka_unit_test(any_value_can_be_given_with_escapes_or_quotes),
        cmocka_unit_test(a_fault_leaves_no_config),
        cmocka_unit_test(filters_of_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
