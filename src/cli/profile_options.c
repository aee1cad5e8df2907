// The options that users of pprof know, and those for imported profiles.
#include "cli/reading.h"

#include <unistd.h>

static bool take_show(void *reading, const char *value, struct hd_error *error)
{
    return hd_take_pattern(&hd_query_of(reading)->show, value, error);
}
static bool take_show_from(void *reading, const char *value, struct hd_error *error)
{
    return hd_take_pattern(&hd_query_of(reading)->show_from, value, error);
}
static bool take_prune_from(void *reading, const char *value, struct hd_error *error)
{
    return hd_take_pattern(&hd_query_of(reading)->prune_from, value, error);
}
static bool take_tag_focus(void *reading, const char *value, struct hd_error *error)
{
    return hd_tag_filter_init(&hd_query_of(reading)->tag_focus, value, error);
}
static bool take_tag_ignore(void *reading, const char *value, struct hd_error *error)
{
    return hd_tag_filter_init(&hd_query_of(reading)->tag_ignore, value, error);
}

static bool take_granularity(void *reading, const char *value, struct hd_error *error)
{
    static const char *const names[] = {[HD_BY_FUNCTION] = "function",
                                        [HD_BY_FILE] = "file",
                                        [HD_BY_LINE] = "line",
                                        [HD_BY_ADDRESS] = "address",
                                        NULL};
    const int choice = hd_find_choice("granularity", value, names, sizeof *names, error);
    hd_query_of(reading)->granularity = HD_MAX(choice, 0);
    return choice >= 0;
}

static bool take_no_inlines(void *reading, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return hd_query_of(reading)->skips_inlined = true;
}

static bool take_demangle(void *reading, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct hd_reading *)reading)->demangles = true;
}

/** For a file or a folder, which must be there. */
static bool take_place(hd_places *places, const char *value, struct hd_error *error)
{
    if (access(value, R_OK) != 0)
        return hd_fail(error, HD_WRONG_CALL, "cannot read '%s': %m", value);
    return HD_PUSH(*places, value) || hd_check_memory(error);
}

bool hd_take_source_path(void *reading, const char *value, struct hd_error *error)
{
    return take_place(&hd_query_of(reading)->source_folders, value, error);
}

static bool take_binary(void *reading, const char *value, struct hd_error *error)
{
    return take_place(&hd_query_of(reading)->binaries, value, error);
}

bool hd_take_sort(void *reading, const char *value, struct hd_error *error)
{
    static const char *const names[] = {"self", "total", NULL};
    const int choice = hd_find_choice("order", value, names, sizeof *names, error);
    hd_query_of(reading)->sorts_by_total = choice == 1;
    return choice >= 0;
}

bool hd_uses_profile_options(const struct hd_reading *reading)
{
    return hd_query_reshapes(&reading->query) || reading->query.granularity;
}

// clang-format off
#define NAMING_OPTIONS                                                                     \
    {"binary", 0, "FILE|FOLDER",                                                           \
     "where to find the binaries that name bare addresses; may be repeated", take_binary}, \
    {"demangle", 0, NULL, "demangle imported names, which otherwise stay as they are",     \
     take_demangle}
// clang-format on

const struct hd_option hd_naming_options[] = {NAMING_OPTIONS, {0}};

const struct hd_option hd_profile_options[] = {
    {"show", 0, "REGEX", "take out all frames but those that match", take_show},
    {"show-from", 0, "REGEX",
     "begin each stack at its outermost frame that matches, and drop those without one",
     take_show_from},
    {"prune-from", 0, "REGEX", "end each stack at its innermost frame that matches",
     take_prune_from},
    {"tagfocus", 0, "[LABEL=]VALUES",
     "keep what has a label that fits: patterns, as in phase=read,write, or a range, as in "
     "bytes=1kb:4kb",
     take_tag_focus},
    {"tagignore", 0, "[LABEL=]VALUES", "drop that", take_tag_ignore},
    {"granularity", 'g', "UNIT function|file|line|address",
     "add up by function (the default), file, line or address", take_granularity},
    {"no-inlines", 0, NULL, "count inlined functions for those that they were inlined in",
     take_no_inlines},
    NAMING_OPTIONS,
    {0},
};
