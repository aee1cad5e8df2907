#include "cli/tracing_options.h"

#include "base/units.h"

#include <string.h>

static bool add_pattern(hd_pattern_list *patterns, const char *text, struct hd_error *error)
{
    if (!*text)
        return hd_fail(error, HD_WRONG_CALL, "a pattern cannot be empty");
    return HD_RESERVE(*patterns, patterns->count + 1)
               ? hd_pattern_init(&patterns->at[patterns->count], text, error) && ++patterns->count
               : hd_check_memory(error);
}

static bool take_calls(void *settings, const char *value, struct hd_error *error)
{
    struct hd_record_options *options = settings;
    options->traces_calls = true;
    return !value || add_pattern(&options->traced, value, error);
}

static bool take_skip_calls(void *settings, const char *value, struct hd_error *error)
{
    struct hd_record_options *options = settings;
    options->traces_calls = true;
    return add_pattern(&options->skipped, value, error);
}

static bool take_calls_in(void *settings, const char *value, struct hd_error *error)
{
    struct hd_record_options *options = settings;
    options->traces_calls = true;
    return add_pattern(&options->traced_files, value, error);
}

static bool take_no_patch(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct hd_record_options *)settings)->skips_patches = true;
}

static bool take_mute_hot(void *settings, const char *value, struct hd_error *error)
{
    struct hd_record_options *options = settings;
    options->traces_calls = true;
    options->muted_below = HD_DEFAULT_MUTED_BELOW;
    return !value || (hd_parse_time(value, &options->muted_below) && options->muted_below) ||
           hd_fail(error, HD_WRONG_CALL,
                   "--mute-hot takes a time with its unit, such as 2us, not '%s'", value);
}

static bool take_keep_last(void *settings, const char *value, struct hd_error *error)
{
    int64_t *size = &((struct hd_record_options *)settings)->keep_last;
    return (hd_parse_size(value, size) && *size >= HD_LEAST_KEPT && *size <= INT64_C(1) << 40) ||
           hd_fail(error, HD_WRONG_CALL,
                   "--keep-last takes a size from 4K to 1T, such as 16M, not '%s'", value);
}

static bool add_trigger(struct hd_record_options *options, const char *name, size_t size,
                        int64_t longest, struct hd_error *error)
{
    if (!size)
        return hd_fail(error, HD_WRONG_CALL, "a trigger needs a name");
    if (options->triggers.count == HD_MOST_TRIGGERS)
        return hd_fail(error, HD_WRONG_CALL, "there can be %d triggers at most", HD_MOST_TRIGGERS);
    options->keep_last = options->keep_last ? options->keep_last : HD_DEFAULT_KEPT;
    HD_PUSH(options->triggers, (struct hd_trigger){hd_copy_text(name, size), longest});
    return hd_check_memory(error);
}

static bool take_trigger(void *settings, const char *value, struct hd_error *error)
{
    return add_trigger(settings, value, strlen(value), 0, error);
}

static bool take_trigger_slow(void *settings, const char *value, struct hd_error *error)
{
    const char *sign = strrchr(value, '=');
    int64_t longest;
    if (!sign || !hd_parse_time(sign + 1, &longest) || !longest)
        return hd_fail(error, HD_WRONG_CALL,
                       "--trigger-slow takes a name and a time, such as solve=20ms, not '%s'",
                       value);
    return add_trigger(settings, value, sign - value, longest, error);
}

static bool take_snapshots(void *settings, const char *value, struct hd_error *error)
{
    struct hd_record_options *options = settings;
    options->keep_last = options->keep_last ? options->keep_last : HD_DEFAULT_KEPT;
    return hd_parse_integer(value, 1, INT32_MAX, &options->most_snapshots) ||
           hd_fail(error, HD_WRONG_CALL, "--snapshots takes a whole number from 1 up, not '%s'",
                   value);
}

void hd_tracing_options_deinit(struct hd_record_options *options)
{
    HD_EACH(pattern, options->traced)
        hd_pattern_deinit(pattern);
    HD_EACH(pattern, options->skipped)
        hd_pattern_deinit(pattern);
    HD_EACH(pattern, options->traced_files)
        hd_pattern_deinit(pattern);
    free(options->traced_files.at);
    HD_EACH(trigger, options->triggers)
        free(trigger->name);
    free(options->traced.at);
    free(options->skipped.at);
    free(options->triggers.at);
}

const struct hd_option hd_call_options[] = {
    {"calls", 0, "[=PATTERN]",
     "trace every call of the program's own functions, or of those in any library whose names "
     "match; may be repeated. Code that was not built with `heddle flags` is patched in memory",
     take_calls},
    {"calls-in", 0, "PATTERN",
     "trace calls in the programs and libraries whose file names match; may be repeated",
     take_calls_in},
    {"skip-calls", 0, "PATTERN",
     "trace calls, but not those of functions whose names match; may be repeated", take_skip_calls},
    {"mute-hot", 0, "[=TIME]",
     "stop tracing a patched function once it is called very often, and takes less than this on "
     "average (default 500ns)",
     take_mute_hot},
    {"no-patch", 0, NULL, "change no code: trace only what was built with hooks", take_no_patch},
    {0},
};

const struct hd_option hd_snapshot_options[] = {
    {"keep-last", 0, "SIZE",
     "keep only the latest events of each thread, about 4 bytes a call, and save them as a "
     "snapshot at a trigger, at heddle_snapshot(), when heddle gets SIGUSR2, and at the end "
     "(default with a trigger: 4M)",
     take_keep_last},
    {"trigger", 0, "FUNCTION", "save a snapshot when any thread enters it; needs no special build",
     take_trigger},
    {"trigger-slow", 0, "NAME=TIME", "save one when a region or a traced function takes longer",
     take_trigger_slow},
    {"snapshots", 0, "N",
     "the most that triggers and heddle_snapshot() may save (default 20); implies --keep-last",
     take_snapshots},
    {0},
};
