// The options that choose what is read, which several commands share.
#include "base/units.h"
#include "cli/reading.h"

static bool take_metric(void *reading, const char *value, struct hd_error *error)
{
    (void)error;
    hd_query_of(reading)->metric = value;
    return true;
}

bool hd_take_pattern(struct hd_pattern *pattern, const char *value, struct hd_error *error)
{
    if (pattern->set)
        return hd_fail(error, HD_WRONG_CALL,
                       "a filter takes one pattern; join several with |, as in 'malloc|free'");
    return hd_pattern_init(pattern, value, error);
}

static bool take_focus(void *reading, const char *value, struct hd_error *error)
{
    return hd_take_pattern(&hd_query_of(reading)->focus, value, error);
}
static bool take_ignore(void *reading, const char *value, struct hd_error *error)
{
    return hd_take_pattern(&hd_query_of(reading)->ignore, value, error);
}
static bool take_hide(void *reading, const char *value, struct hd_error *error)
{
    return hd_take_pattern(&hd_query_of(reading)->hide, value, error);
}
static bool take_rank(void *reading, const char *value, struct hd_error *error)
{
    return hd_query_add_ranks(hd_query_of(reading), value, error);
}
static bool take_where(void *reading, const char *value, struct hd_error *error)
{
    return hd_query_add_where(hd_query_of(reading), value, error);
}
static bool take_by(void *reading, const char *value, struct hd_error *error)
{
    return hd_query_add_split(hd_query_of(reading), value, error);
}

static bool take_thread(void *reading, const char *value, struct hd_error *error)
{
    return HD_PUSH(hd_query_of(reading)->threads, value) || hd_check_memory(error);
}

static bool take_time(const struct hd_range *range, int64_t *time, const char *value,
                      struct hd_error *error)
{
    if (!hd_parse_time(value, time))
        return hd_fail(
            error, HD_WRONG_CALL,
            "--start and --end take a time with its unit, such as 1.5s or 200ms, not '%s'", value);
    return range->start < range->end ||
           hd_fail(error, HD_WRONG_CALL, "--end must be later than --start");
}

static bool take_start(void *reading, const char *value, struct hd_error *error)
{
    return take_time(&hd_query_of(reading)->range, &hd_query_of(reading)->range.start, value,
                     error);
}

static bool take_end(void *reading, const char *value, struct hd_error *error)
{
    return take_time(&hd_query_of(reading)->range, &hd_query_of(reading)->range.end, value, error);
}

static bool take_snapshot(void *reading, const char *value, struct hd_error *error)
{
    return hd_parse_integer(value, 1, INT32_MAX, &((struct hd_reading *)reading)->snapshot) ||
           hd_fail(error, HD_WRONG_CALL,
                   "--snapshot takes a number from --view snapshots, not '%s'", value);
}

static bool take_strict(void *reading, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct hd_reading *)reading)->strict = true;
}

static bool take_raw_clocks(void *reading, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct hd_reading *)reading)->keeps_raw_clocks = true;
}

bool hd_parse_limit(const char *value, int64_t *limit, struct hd_error *error)
{
    return hd_parse_integer(value, 0, INT64_MAX, limit) ||
           hd_fail(error, HD_WRONG_CALL, "--limit takes a number of rows, not '%s'", value);
}

bool hd_take_jobs(void *reading, const char *value, struct hd_error *error)
{
    enum { MOST_JOBS = 1024 };
    return hd_parse_integer(value, 1, MOST_JOBS, &((struct hd_reading *)reading)->jobs) ||
           hd_fail(error, HD_WRONG_CALL, "--jobs takes a number from 1 to %d, not '%s'", MOST_JOBS,
                   value);
}

// clang-format off
#define METRIC_OPTION                                                                              \
    {"metric", 'm', "METRIC cpu|time|marks|blocked|alloc_bytes|peak_bytes|leaked_bytes|io_bytes",  \
     "cpu (sampled; the default), time (wall time in regions, calls and tasks), marks, blocked, "  \
     "alloc_bytes, peak_bytes, leaked_bytes, io_bytes, a counter, or another that the summary "    \
     "lists", take_metric}
#define TRACK_AND_TIME_OPTIONS                                                                     \
    {"rank", 0, "LIST", "keep these ranks, as in 0,2-5", take_rank},                               \
    {"thread", 0, "TID|NAME", "keep this thread; may be repeated", take_thread},                   \
    {"start", 0, "TIME", "keep what came from this time on, such as 1.5s", take_start},            \
    {"end", 0, "TIME", "keep what came before this time", take_end},                               \
    {"snapshot", 0, "N", "keep this snapshot of a flight recording", take_snapshot},               \
    {"raw-clocks", 0, NULL, "take each rank's times as they are, and correct no skew",             \
     take_raw_clocks}
#define STACK_AND_LABEL_OPTIONS                                                                    \
    {"focus", 0, "REGEX", "keep only stacks with a frame that matches", take_focus},               \
    {"ignore", 0, "REGEX", "drop stacks with a frame that matches", take_ignore},                  \
    {"where", 0, "LABEL=VALUE",                                                                    \
     "keep what had this label, or with region=NAME or task=NAME, what was within that",           \
     take_where}
#define STRICT_OPTION {"strict", 0, NULL, "exit with 1 if the input has errors", take_strict}
// clang-format on

const struct hd_option hd_track_and_time_options[] = {
    METRIC_OPTION, TRACK_AND_TIME_OPTIONS, HD_JOBS_OPTION, {0}};

const struct hd_option hd_row_options[] = {
    TRACK_AND_TIME_OPTIONS, STACK_AND_LABEL_OPTIONS, STRICT_OPTION, HD_JOBS_OPTION, {0}};

const struct hd_option hd_filter_options[] = {
    METRIC_OPTION,
    TRACK_AND_TIME_OPTIONS,
    STACK_AND_LABEL_OPTIONS,
    {"hide", 0, "REGEX", "take matching frames out; their callers get their time", take_hide},
    {"by", 0, "WHAT rank|process|thread|region|region-path|task",
     "split by rank, process, thread, region, region-path, task or label:NAME; may be repeated",
     take_by},
    STRICT_OPTION,
    HD_JOBS_OPTION,
    {0},
};

bool hd_take_format(void *reading, const char *value, struct hd_error *error)
{
    static const char *const names[] = {
        [HD_FORMAT_TEXT] = "text", [HD_FORMAT_JSON] = "json", [HD_FORMAT_CSV] = "csv", NULL};
    const int format = hd_find_choice("format", value, names, sizeof *names, error);
    ((struct hd_reading *)reading)->format = HD_MAX(format, 0);
    return format >= 0;
}
