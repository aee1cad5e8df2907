#include "cli/reading.h"

#include "base/units.h"
#include "cli/mpi_crew.h"
#include "cli/output.h"
#include "import/import.h"
#include "render/render.h"
#include "store/folder.h"

static struct hd_query *query_of(void *reading) { return &((struct hd_reading *)reading)->query; }

static bool take_metric(void *reading, const char *value, struct hd_error *error)
{
    (void)error;
    query_of(reading)->metric = value;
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
    return hd_take_pattern(&query_of(reading)->focus, value, error);
}
static bool take_ignore(void *reading, const char *value, struct hd_error *error)
{
    return hd_take_pattern(&query_of(reading)->ignore, value, error);
}
static bool take_hide(void *reading, const char *value, struct hd_error *error)
{
    return hd_take_pattern(&query_of(reading)->hide, value, error);
}
static bool take_rank(void *reading, const char *value, struct hd_error *error)
{
    return hd_query_add_ranks(query_of(reading), value, error);
}
static bool take_where(void *reading, const char *value, struct hd_error *error)
{
    return hd_query_add_where(query_of(reading), value, error);
}
static bool take_by(void *reading, const char *value, struct hd_error *error)
{
    return hd_query_add_split(query_of(reading), value, error);
}

static bool take_thread(void *reading, const char *value, struct hd_error *error)
{
    return HD_PUSH(query_of(reading)->threads, value) || hd_check_memory(error);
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
    return take_time(&query_of(reading)->range, &query_of(reading)->range.start, value, error);
}

static bool take_end(void *reading, const char *value, struct hd_error *error)
{
    return take_time(&query_of(reading)->range, &query_of(reading)->range.end, value, error);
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
#define TRACK_AND_TIME_OPTIONS                                                                     \
    {"metric", 'm', "METRIC cpu|time|marks|blocked|alloc_bytes|peak_bytes|leaked_bytes|io_bytes",\
     "cpu (sampled; the default), time (wall time in regions, calls and tasks), marks, blocked, "  \
     "alloc_bytes, peak_bytes, leaked_bytes, io_bytes, a counter, or another that the summary "    \
     "lists", take_metric},                                                                        \
    {"rank", 0, "LIST", "keep these ranks, as in 0,2-5", take_rank},                               \
    {"thread", 0, "TID|NAME", "keep this thread; may be repeated", take_thread},                   \
    {"start", 0, "TIME", "keep what came from this time on, such as 1.5s", take_start},            \
    {"end", 0, "TIME", "keep what came before this time", take_end},                               \
    {"snapshot", 0, "N", "keep this snapshot of a flight recording", take_snapshot},               \
    {"raw-clocks", 0, NULL, "take each rank's times as they are, and correct no skew",             \
     take_raw_clocks}
// clang-format on

const struct hd_option hd_track_and_time_options[] = {TRACK_AND_TIME_OPTIONS, HD_JOBS_OPTION, {0}};

const struct hd_option hd_filter_options[] = {
    TRACK_AND_TIME_OPTIONS,
    {"focus", 0, "REGEX", "keep only stacks with a frame that matches", take_focus},
    {"ignore", 0, "REGEX", "drop stacks with a frame that matches", take_ignore},
    {"hide", 0, "REGEX", "take matching frames out; their callers get their time", take_hide},
    {"where", 0, "LABEL=VALUE",
     "keep what had this label, or with region=NAME or task=NAME, what was within that",
     take_where},
    {"by", 0, "WHAT rank|process|thread|region|region-path|task",
     "split by rank, process, thread, region, region-path, task or label:NAME; may be repeated",
     take_by},
    {"strict", 0, NULL, "exit with 1 if the input has errors", take_strict},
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

void hd_close_inputs(struct hd_reading *reading)
{
    hd_run_deinit(&reading->run);
    if (reading->crew)
        reading->crew->dismiss(reading->crew);
    reading->run = (struct hd_run){0};
    reading->crew = NULL;
}

void hd_reading_deinit(void *settings)
{
    struct hd_reading *reading = settings;
    hd_query_deinit(&reading->query);
    hd_close_inputs(reading);
}

static struct hd_crew *gather_crew(const struct hd_reading *reading)
{
    const struct hd_placement placement = hd_find_placement();
    if (!hd_reads_with_peers(placement))
        return hd_crew_of_threads(reading->jobs);
    struct hd_error error = {0};
    struct hd_crew *crew = hd_crew_of_ranks(placement, &error);
    if (crew)
        return crew;
    if (placement.rank)
        exit(HD_EXIT_OK);
    hd_say("%s", error.cause);
    return hd_crew_of_threads(reading->jobs);
}

static void choose_snapshot(struct hd_reading *reading, struct hd_error *error)
{
    const size_t count = reading->run.snapshots.count;
    if ((size_t)reading->snapshot > count) {
        hd_fail(error, HD_WRONG_CALL, "the run has %s",
                hd_plural((int64_t)count, "snapshot", "snapshots").text);
        return;
    }
    const struct hd_snapshot *snapshot = &reading->run.snapshots.at[reading->snapshot - 1];
    struct hd_range *range = &reading->query.range;
    range->start = HD_MAX(range->start, snapshot->start);
    range->end = HD_MAX(range->start, HD_MIN(range->end, snapshot->time));
}

int hd_open_inputs(struct hd_reading *reading, char **inputs, bool verify_all)
{
    struct hd_run *run = &reading->run;
    struct hd_error error = {0};
    if (hd_run_init(run)) {
        run->progress = reading->progress ?: hd_show_progress;
        run->verifies_all = verify_all;
        run->keeps_raw_clocks = reading->keeps_raw_clocks;
        HD_AUTO_FREE char *newest = *inputs ? NULL : hd_find_newest_run(".");
        size_t count = 0;
        while (inputs[count])
            count++;
        run->crew = reading->crew = gather_crew(reading);
        const struct hd_import_options options = {reading->jobs, reading->skips_graph,
                                                  reading->demangles, reading->query.binaries};
        if (newest)
            hd_run_add_input(run, newest);
        else if (count && reading->crew && reading->crew->must_be_asked && hd_find_placement().rank)
            hd_run_add_inputs(run, (const char *const *)inputs,
                              count); // Importing is the leader's.
        else if (count)
            hd_open_run(run, (const char *const *)inputs, count, options);
        else if (hd_check_memory(&error))
            hd_fail(&error, HD_SYSTEM,
                    "there is no run in this folder; name one, or make one with: heddle record -- "
                    "PROGRAM");
        if (reading->snapshot && run->sources.count)
            choose_snapshot(reading, &error);
    }
    hd_check_memory(&error);
    return error.kind == HD_OK ? HD_EXIT_OK : hd_say_error(&error);
}

int hd_end_reading(const struct hd_reading *reading)
{
    hd_clear_progress();
    const int status = hd_finish_output();
    const struct hd_terminal terminal = hd_terminal_for(stderr);
    hd_render_problems(&terminal, &reading->run, "heddle: ", NULL);
    const bool failed =
        !reading->run.sources.count || (reading->strict && hd_run_has_errors(&reading->run));
    return failed ? HD_EXIT_FAILURE : status;
}
