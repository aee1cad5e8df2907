#include "analyze/views.h"
#include "base/shell.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/tracing_options.h"
#include "collect/libomp.h"
#include "render/render.h"

#include <signal.h>

enum { SHOWN_FINDINGS = 3 };

struct settings {
    struct hd_record_options record; // First, for the options of tracing.
    bool quiet, has_timeline_size;
};

static void settings_deinit(struct settings *settings)
{
    hd_tracing_options_deinit(&settings->record);
}

static struct hd_record_options *options_of(void *settings)
{
    return &((struct settings *)settings)->record;
}

static bool take_output(void *settings, const char *value, struct hd_error *error)
{
    options_of(settings)->output = value;
    return *value || hd_fail(error, HD_WRONG_CALL, "-o needs a name");
}

static bool take_force(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return options_of(settings)->force = true;
}

static bool take_quiet(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct settings *)settings)->quiet = true;
}

static bool take_hz(void *settings, const char *value, struct hd_error *error)
{
    int64_t hz;
    if (!hd_parse_integer(value, 0, HD_HIGHEST_HZ, &hz))
        return hd_fail(error, HD_WRONG_CALL, "--hz takes a whole number from 0 to %d, not '%s'",
                       HD_HIGHEST_HZ, value);
    options_of(settings)->hz = (int)hz;
    return true;
}

static bool take_sampler(void *settings, const char *value, struct hd_error *error)
{
    static const char *const names[] = {
        [HD_SAMPLER_AUTO] = "auto", [HD_SAMPLER_PERF] = "perf", [HD_SAMPLER_TIMER] = "timer", NULL};
    const int sampler = hd_find_choice("sampler", value, names, sizeof *names, error);
    options_of(settings)->sampler = HD_MAX(sampler, 0);
    return sampler >= 0;
}

static bool take_timeline_size(void *settings, const char *value, struct hd_error *error)
{
    ((struct settings *)settings)->has_timeline_size = true;
    return hd_parse_size(value, &options_of(settings)->timeline_size) ||
           hd_fail(error, HD_WRONG_CALL,
                   "--timeline-size takes a size, such as 200M or 2G, not '%s'", value);
}

static bool take_delay(void *settings, const char *value, struct hd_error *error)
{
    return hd_parse_time(value, &options_of(settings)->delay) ||
           hd_fail(error, HD_WRONG_CALL,
                   "--delay takes a time with its unit, such as 30s or 5m, not '%s'", value);
}

static bool take_start_at(void *settings, const char *value, struct hd_error *error)
{
    options_of(settings)->start_at = value;
    return *value || hd_fail(error, HD_WRONG_CALL, "--start-at needs a region's name");
}

static bool take_no_openmp(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return options_of(settings)->skips_openmp = true;
}

static void notify(const char *message) { hd_say("%s", message); }

static void print_summary(const char *folder)
{
    HD_AUTO_RUN struct hd_run run;
    if (!hd_run_init(&run))
        return;
    run.progress = hd_show_progress;
    hd_run_add_input(&run, folder);
    const struct hd_query query = HD_EMPTY_QUERY;
    HD_AUTO_TABLE struct hd_table table = {0};
    struct hd_error error = {0};
    if (!run.sources.count || !hd_view_summary(&run, &query, &table, &error))
        return;
    hd_clear_progress();
    const struct hd_terminal terminal = hd_terminal_for(stderr);
    HD_AUTO_BUFFER struct hd_buffer command = {0};
    hd_append_shell_word(&command, folder);
    hd_say("recorded %s; for more: heddle report %s", hd_time_text(run.duration).text,
           hd_buffer_text(&command));

    // Findings without a time are warnings, and always worth their line.
    const int text = hd_table_find_role(&table, HD_SENTENCE);
    for (size_t row = 0; row < hd_table_rows(&table); row++)
        if (row < SHOWN_FINDINGS || !hd_table_row(&table, row)[text + 1].number)
            hd_render_sentence(&terminal, hd_table_row(&table, row)[text].text);
    // Of the notes, only those that may surprise: what was not recorded.
    static const char *const notable[] = {
        "never_started",   "still_running",   "timeline_full", "no_calls",      "no_trigger",
        "snapshots_spent", "runtime_swapped", "no_tasks",      "partial_graph", NULL};
    hd_render_problems(&terminal, &run, "heddle: ", notable);
}

static int run_record(int argc, char **argv)
{
    HD_AUTO(settings_deinit)
    struct settings settings = {.record = {.hz = HD_DEFAULT_HZ,
                                           .most_snapshots = HD_DEFAULT_SNAPSHOTS,
                                           .timeline_size = INT64_C(1) << 30,
                                           .notify = notify,
                                           .progress = hd_show_progress}};
    int status;
    settings.record.command = hd_parse_options(&hd_record_command, argc, argv, &settings, &status);
    if (!settings.record.command)
        return status;
    if (!*settings.record.command)
        return hd_wrong_call(&hd_record_command,
                             "record needs a program to run, as in: heddle record -- ./app");

    if (settings.record.keep_last && settings.has_timeline_size)
        return hd_wrong_call(&hd_record_command,
                             "--timeline-size does not apply to a flight recording; --keep-last "
                             "and --snapshots limit its size");

    struct hd_error error = {0};
    HD_AUTO_FREE char *libomp = settings.record.skips_openmp ? NULL : hd_find_libomp(&error);
    if (error.kind != HD_OK)
        hd_say("%s", error.cause);
    settings.record.libomp = libomp;
    struct hd_recording recording = hd_record(&settings.record);
    // The program's exit status must get out even if nobody reads stderr, or its disk is full.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    hd_clear_progress();
    if (recording.error.kind != HD_OK)
        hd_say("%s", recording.error.cause);
    if (!recording.run && recording.exit_status == HD_EXIT_NOT_FOUND &&
        settings.record.traces_calls && !settings.record.traced.count)
        hd_say("if that was meant as a pattern, write --calls=%s", *settings.record.command);
    if (recording.run && !settings.quiet)
        print_summary(recording.run);
    free(recording.run);
    // A shell stops its loop or script at Ctrl-C only if the command died of it.
    if (recording.was_interrupted && signal(SIGINT, SIG_DFL) != SIG_ERR)
        raise(SIGINT);
    return recording.exit_status;
}

static const struct hd_option options[] = {
    {"output", 'o', "RUN", "the run's folder; by default PROGRAM.heddle, numbered if that exists",
     take_output},
    {"force", 0, NULL, "replace the run that -o names, if it exists", take_force},
    {"quiet", 'q', NULL, "print no summary", take_quiet},
    {"hz", 0, "N", "samples for each second of CPU time (default 1000); 0 takes none", take_hz},
    {"sampler", 0, "WHICH", "perf, timer, or auto (the default): perf where it is allowed",
     take_sampler},
    {"timeline-size", 0, "SIZE",
     "the most that the timeline may take (default 1G); totals go on after it, and 0 keeps only "
     "those",
     take_timeline_size},
    {"delay", 0, "TIME", "record nothing until this much time has passed, such as 30s", take_delay},
    {"start-at", 0, "REGION", "record nothing until this region first begins", take_start_at},
    {"no-openmp", 0, NULL, "record no OpenMP tasks, and never swap libgomp for libomp",
     take_no_openmp},
    {0},
};

const struct hd_command hd_record_command = {
    .name = "record",
    .summary = "run a program, and record where its time goes",
    .usage = "[options] [--] PROGRAM [ARGUMENT...]",
    .description = "Runs a program and records its CPU time by call stack, its OpenMP tasks, and "
                   "any regions that it marks. It follows threads "
                   "and child processes, and needs no special build. It exits with the program's "
                   "status: 128+N after signal N, "
                   "126 or 127 if the program cannot be started, 125 if heddle cannot, and 2 for a "
                   "wrong option.",
    .groups = {{"Options", options},
               {"Tracing calls", hd_call_options},
               {"Flight recorder", hd_snapshot_options}},
    .examples = "  heddle record -- ./app input.dat\n"
                "  heddle record -o solve.heddle --start-at solve --hz 200 -- ./app\n"
                "  heddle record --calls='^Solver::' -- ./app\n"
                "  heddle record --keep-last 16M --trigger abort_step -- ./app\n",
    .ends_at_operand = true,
    .run = run_record,
};
