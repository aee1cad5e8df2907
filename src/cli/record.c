#include "base/units.h"
#include "cli/command.h"
#include "cli/hosting.h"
#include "cli/output.h"
#include "cli/record_pt.h"
#include "cli/record_summary.h"
#include "cli/resource_options.h"
#include "cli/tracing_options.h"
#include "collect/host.h"
#include "collect/libomp.h"
#include "wire/hosting.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

struct settings {
    struct hd_record_options record; // First, for the options of tracing.
    bool quiet, has_timeline_size, uses_pt, keeps_all_pt;
};

static void settings_deinit(struct settings *settings)
{
    hd_tracing_options_deinit(&settings->record);
    hd_resource_options_deinit(&settings->record);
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

static bool take_no_mpi(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return options_of(settings)->skips_mpi = true;
}

static bool take_pid(void *settings, const char *value, struct hd_error *error)
{
    int64_t pid;
    if (!hd_parse_integer(value, 1, INT32_MAX, &pid) || options_of(settings)->running_pid)
        return hd_fail(error, HD_WRONG_CALL, "--pid takes the number of one process, not '%s'",
                       value);
    struct hd_record_options *options = options_of(settings);
    options->running_pid = (int)pid;
    return options->attaches = options->skips_openmp = options->skips_mpi = true;
}

static bool take_duration(void *settings, const char *value, struct hd_error *error)
{
    int64_t *duration = &options_of(settings)->duration;
    HD_AUTO_FREE char *in_seconds = hd_format("%ss", value);
    const bool is_bare = *value && !value[strspn(value, "0123456789.")];
    return (in_seconds && hd_parse_time(is_bare ? in_seconds : value, duration) && *duration) ||
           hd_fail(error, HD_WRONG_CALL,
                   "--duration takes seconds, or a time such as 500ms or 2m, not '%s'", value);
}

static bool take_pt(void *settings, const char *value, struct hd_error *error)
{
    ((struct settings *)settings)->uses_pt = true;
    ((struct settings *)settings)->keeps_all_pt = value != NULL;
    return !value || strcmp(value, "all") == 0 ||
           hd_fail(error, HD_WRONG_CALL, "--pt takes 'all' or nothing, not '%s'", value);
}

static void on_attached(const struct hd_record_options *options)
{
    if (((const struct settings *)options)->quiet)
        return;
    if (options->duration)
        hd_say("attached to process %d for %s", options->running_pid,
               hd_time_text(options->duration).text);
    else
        hd_say("attached to process %d; Ctrl-C ends the recording, and the process runs on",
               options->running_pid);
}

static void notify(const char *message) { hd_say("%s", message); }

/** A rank that is missing would hang or end the job, which costs more than its part of the run. */
static void run_unrecorded(const struct hd_record_options *options)
{
    hd_say("rank %u runs on without being recorded", options->placement.rank);
    execvp(options->command[0], options->command);
}

static void die_of(int signal_number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); // Ours would overwrite the program's.
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/** NULL if the options go together. */
static const char *conflict_in(const struct settings *settings)
{
    const struct hd_record_options *options = &settings->record;
    const bool needs_start =
        options->watches_heap || options->watches_io || options->counters.count;
    if (options->attaches && *options->command)
        return "record takes a program or --pid, but not both";
    if (!options->attaches && !*options->command)
        return "record needs a program to run, as in: heddle record -- ./app";
    if (options->duration && !options->attaches)
        return "--duration goes with --pid; a program that heddle starts is recorded to its end";
    if (options->keep_last && settings->has_timeline_size)
        return "--timeline-size does not apply to a flight recording; --keep-last and --snapshots "
               "limit its size";
    if (options->keep_last && options->watches_heap)
        return "--heap does not go with a flight recording, since peaks and leaks need the whole "
               "run";
    if (settings->uses_pt && (needs_start || options->watches_blocked || options->traces_calls ||
                              options->triggers.count || options->delay || options->start_at ||
                              (options->running_pid && !options->attaches) ||
                              (settings->keeps_all_pt && options->keep_last)))
        return "--pt records branches and nothing else; it goes with --pid, --duration, and "
               "--keep-last unless it is --pt=all";
    if (options->attaches && (needs_start || options->sampler == HD_SAMPLER_TIMER))
        return "--heap, --io, --counters and --sampler timer need a program that heddle starts, "
               "and not --pid";
    if (options->running_pid && !options->attaches &&
        (needs_start || options->traces_calls || options->triggers.count))
        return "--heap, --io, --counters, --calls and triggers need `heddle record`, and "
               "not " HD_RECORD_VARIABLE;
    return NULL;
}

/** `has_started` is set if the program has run. `pid` is its own if it runs already, else 0. */
static int record(int argc, char **argv, int pid, bool *has_started)
{
    HD_AUTO(settings_deinit)
    struct settings settings = {.record = {.running_pid = pid,
                                           .skips_openmp = pid,
                                           .skips_mpi = pid,
                                           .hz = HD_DEFAULT_HZ,
                                           .most_snapshots = HD_DEFAULT_SNAPSHOTS,
                                           .timeline_size = INT64_C(1) << 30,
                                           .notify = notify,
                                           .on_attached = on_attached,
                                           .progress = hd_show_progress}};
    int status;
    settings.record.command = hd_parse_options(&hd_record_command, argc, argv, &settings, &status);
    if (!settings.record.command)
        return status;
    const char *conflict = conflict_in(&settings);
    if (conflict)
        return hd_wrong_call(&hd_record_command, "%s", conflict);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    HD_AUTO_FREE char **command =
        settings.record.attaches ? hd_command_of(settings.record.running_pid, &text) : NULL;
    if (settings.record.attaches && !(settings.record.command = command))
        return HD_EXIT_OWN_FAILURE;

    const struct hd_placement placement = settings.record.placement = hd_find_placement();
    struct hd_error error = {0};
    HD_AUTO_FREE char *libomp = settings.record.skips_openmp ? NULL : hd_find_libomp(&error);
    if (error.kind != HD_OK)
        hd_say("%s", error.cause);
    settings.record.libomp = libomp;
    struct hd_recording recording = settings.uses_pt
                                        ? hd_record_pt(&settings.record, settings.keeps_all_pt)
                                        : hd_record(&settings.record);
    if (recording.could_not_record && hd_has_peers(placement)) {
        hd_say("%s", recording.error.cause);
        run_unrecorded(&settings.record);
    }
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
        hd_print_record_summary(recording.run, placement, !recording.exit_status);
    *has_started = recording.run != NULL;
    free(recording.run);
    if (recording.signal)
        die_of(recording.signal);
    return recording.exit_status;
}

static int run_record(int argc, char **argv)
{
    bool has_started = false;
    const int status = record(argc, argv, 0, &has_started);
    if (status && !has_started)
        hd_abort_job(status);
    return status;
}

int hd_host_recording(int pid, char **arguments)
{
    (void)arguments;
    HD_AUTO_FREE char *wish = hd_format("%s", getenv(HD_RECORD_VARIABLE) ?: "");
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    HD_AUTO_FREE char **command = hd_command_of(pid, &text);
    HD_AUTO_VECTOR HD_VECTOR(char *) words = {0};
    if (!wish || !command || !HD_PUSH(words, "record"))
        return HD_EXIT_FAILURE;
    const bool has_options = strcmp(wish, "1") != 0;
    char *rest;
    for (char *word = strtok_r(wish, " \t\n", &rest); word && has_options;
         word = strtok_r(NULL, " \t\n", &rest))
        HD_PUSH(words, word);
    if (has_options && words.count > 1 && *words.at[1] != '-')
        return hd_wrong_call(&hd_record_command,
                             HD_RECORD_VARIABLE
                             " takes 1, or options of `heddle record`, and not '%s'",
                             words.at[1]);
    HD_PUSH(words, "--");
    for (char **word = command; *word; word++)
        HD_PUSH(words, *word);
    return HD_PUSH(words, NULL) ? record((int)words.count - 1, words.at, pid, &(bool){0})
                                : HD_EXIT_FAILURE;
}

static const struct hd_option options[] = {
    {"output", 'o', "RUN", "the run's folder; by default PROGRAM.heddle, numbered if that exists",
     take_output},
    {"force", 0, NULL, "replace the run that -o names, if it exists", take_force},
    {"quiet", 'q', NULL, "print no summary", take_quiet},
    {"pid", 'p', "PID",
     "attach to a process that runs already, until Ctrl-C; it runs on afterwards", take_pid},
    {"duration", 0, "SECONDS", "with --pid: leave after this time", take_duration},
    {"hz", 0, "N", "samples for each second of CPU time (default 1000); 0 takes none", take_hz},
    {"sampler", 0, "WHICH auto|perf|timer",
     "perf, timer, or auto (the default): perf where it is allowed", take_sampler},
    {"timeline-size", 0, "SIZE",
     "the most that the timeline may take, over all ranks (default 1G); totals go on after it, and "
     "0 keeps only "
     "those",
     take_timeline_size},
    {"delay", 0, "TIME", "record nothing until this much time has passed, such as 30s", take_delay},
    {"start-at", 0, "REGION", "record nothing until this region first begins", take_start_at},
    {"pt", 0, "[=all]",
     "have perf trace every call with Intel PT, and keep the last moments (see --keep-last), or "
     "all",
     take_pt},
    {"no-openmp", 0, NULL, "record no OpenMP tasks, and never swap libgomp for libomp",
     take_no_openmp},
    {"no-mpi", 0, NULL, "record no MPI calls; ranks still write one run", take_no_mpi},
    {0},
};

const struct hd_command hd_record_command = {
    .name = "record",
    .summary = "run a program, and record where its time goes",
    .usage = "[options] [--] PROGRAM [ARGUMENT...]  or  [options] --pid PID",
    .description = "Runs a program and records its CPU time by call stack, its OpenMP tasks, its "
                   "MPI calls, and "
                   "any regions that it marks. It follows threads "
                   "and child processes, and needs no special build. It exits with the program's "
                   "status: 128+N after signal N, "
                   "126 or 127 if the program cannot be started, 125 if heddle cannot, and 2 for a "
                   "wrong option.",
    .groups = {{"Options", options},
               {"Beyond CPU time", hd_resource_options},
               {"Tracing calls", hd_call_options},
               {"Flight recorder", hd_snapshot_options}},
    .choices = &hd_counter_choices,
    .examples = "  heddle record -- ./app input.dat\n"
                "  heddle record -o solve.heddle --start-at solve --hz 200 -- ./app\n"
                "  mpirun -np 64 heddle record -o run.heddle -- ./app\n"
                "  heddle record --blocked --heap --io --counters page-faults -- ./app\n"
                "  heddle record --calls='^Solver::' -- ./app\n"
                "  heddle record --pid 4242 --duration 10 --blocked\n"
                "  heddle record --keep-last 16M --trigger abort_step -- ./app\n",
    .ends_at_operand = true,
    .run = run_record,
};
