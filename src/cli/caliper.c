// The commands that the stand-in for Caliper runs; see wire/hosting.h.
#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "caliper/reports.h"
#include "cli/hosting.h"
#include "cli/output.h"
#include "collect/host.h"
#include "render/terminal.h"
#include "wire/hosting.h"

#include <unistd.h>

static void notify(const char *message) { hd_say("%s", message); }

static void show_no_progress(const char *activity, double fraction)
{
    (void)activity;
    (void)fraction;
}

static void tell_declined(const struct hd_configs *configs)
{
    for (size_t i = 0; i < configs->declined.count && !hd_find_placement().rank; i++)
        hd_say("Caliper's option %s is accepted, but not acted on", configs->declined.at[i]);
}

int hd_check_caliper_configs(int pid, char **arguments)
{
    (void)pid;
    HD_AUTO_CONFIGS struct hd_configs configs = {0};
    struct hd_error error = {0};
    if (!hd_parse_configs(&configs, arguments[0], "", &error))
        dprintf(HD_REPLY_DESCRIPTOR, "%s", error.cause);
    tell_declined(&configs);
    return 0;
}

/** What makes the figures incomplete, or tells of a mistake of the program's. */
static void tell_problems(const struct hd_run *run, bool has_ended)
{
    HD_EACH(problem, run->problems) {
        const char *kind = hd_run_text(run, problem->kind);
        const bool matters =
            problem->severity == HD_ERROR
                ? !hd_cali_matches(has_ended ? "missing_rank" : "missing_rank,recording,truncated",
                                   kind)
                : hd_cali_matches(
                      "crossed_end,surplus_end,missing_end,folded,unwatched,unknown_mpi", kind) ||
                      (strstr(hd_run_metadata(run, "recorded") ?: "", "timeline") &&
                       strcmp(kind, "timeline_full") == 0);
        if (matters && problem->count > 1)
            hd_say("%s (%lld times)", hd_run_text(run, problem->message),
                   (long long)problem->count);
        else if (matters)
            hd_say("%s", hd_run_text(run, problem->message));
    }
}

static bool deliver(const struct hd_delivery *delivery, const char *folder, bool has_ended)
{
    HD_AUTO_RUN struct hd_run run;
    if (!hd_run_init(&run))
        return false;
    run.keeps_raw_clocks = true;
    hd_run_add_input(&run, folder);
    const bool is_whole = hd_deliver(delivery, &run);
    tell_problems(&run, has_ended);
    return is_whole;
}

/** The run's folder has a link to where the program was as it began. */
static char *start_link(const char *run) { return hd_format("%s/.start", run); }

int hd_flush_caliper_configs(int pid, char **arguments)
{
    (void)pid;
    HD_AUTO_VECTOR HD_VECTOR(struct hd_range) ranges = {0};
    struct hd_bytes times = hd_bytes_of(arguments[4]);
    for (uint64_t start, end;
         hd_take_number(&times, 10, &start) && hd_take_number(&times, 10, &end);)
        HD_PUSH(ranges, (struct hd_range){(int64_t)start, (int64_t)end});
    HD_AUTO_FREE char *link = start_link(arguments[2]);
    const struct hd_placement placement = hd_find_placement();
    const struct hd_delivery delivery = {arguments[0], arguments[1], arguments[3], ranges.at,
                                         ranges.count, placement,    link,         notify};
    return !link || !deliver(&delivery, arguments[2], false);
}

static struct hd_config_needs needs_of(const char *own, const char *managed, const char *defaults,
                                       bool *has_any)
{
    HD_AUTO_CONFIGS struct hd_configs configs = {0};
    HD_AUTO_CONFIGS struct hd_configs others = {0};
    struct hd_error error = {0};
    if (!hd_parse_configs(&configs, own, "", &error)) {
        const struct hd_terminal terminal = hd_terminal_for(stderr);
        fputs("== CALIPER: CALI_CONFIG: error: ", stderr);
        hd_put_text(&terminal, error.cause);
        fputc('\n', stderr);
    }
    tell_declined(&configs);
    hd_parse_configs(&others, managed, defaults, &(struct hd_error){0});
    struct hd_config_needs needs = {0};
    HD_EACH(config, configs.all)
        hd_add_needs(&needs, config);
    HD_EACH(config, others.all)
        hd_add_needs(&needs, config);
    *has_any = configs.all.count || others.all.count;
    return needs;
}

static bool record(int pid, struct hd_config_needs needs, const char *folder,
                   struct hd_placement placement)
{
    HD_AUTO_BUFFER struct hd_buffer words = {0};
    HD_AUTO_FREE char **command = hd_command_of(pid, &words);
    struct hd_record_options options = {
        .command = command,
        .running_pid = pid,
        .output = folder,
        .placement = placement,
        .hz = needs.hz,
        .sampler = needs.hz ? HD_SAMPLER_AUTO : HD_SAMPLER_TIMER,
        .timeline_size = needs.timeline ? (int64_t)HD_MAX(placement.ranks, 1) << 30 : 0,
        .skips_openmp = true,
        .skips_mpi = !needs.mpi,
        .watches_heap = needs.heap,
        .watches_io = needs.io,
        .notify = notify,
        .progress = show_no_progress};
    const struct hd_recording recording = command ? hd_record(&options) : (struct hd_recording){0};
    if (recording.error.kind != HD_OK)
        hd_say("%s", recording.error.cause);
    free(recording.run);
    return recording.run != NULL;
}

int hd_host_caliper_configs(int pid, char **arguments)
{
    bool has_any;
    const struct hd_config_needs needs =
        needs_of(arguments[0], arguments[1], arguments[2], &has_any);
    if (!has_any)
        return 0;
    const char *temporary = getenv("TMPDIR");
    HD_AUTO_FREE char *folder =
        hd_format("%s/heddle-run-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
    if (!folder || !mkdtemp(folder)) {
        hd_say("nothing is recorded, because no folder can be made in TMPDIR: %m");
        return 1;
    }
    HD_AUTO_FREE char *link = start_link(folder);
    HD_AUTO_FREE char *start = getcwd(NULL, 0);
    const struct hd_placement placement = hd_find_placement();
    const int64_t began = hd_now();
    const bool meets = link && start && hd_has_peers(placement) && symlink(start, link) == 0;
    if (meets)
        hd_join_meeting(link, placement);
    bool is_whole = true;
    if (record(pid, needs, folder, placement) && link) {
        HD_AUTO_FREE char *present = hd_format("/proc/%d/cwd", pid);
        const bool has_moved =
            present && chdir(present) == 0; // After a crash, we stay where it began.
        (void)has_moved;
        is_whole = deliver(&(struct hd_delivery){arguments[0], "", "end", &HD_WHOLE_RUN, 1,
                                                 placement, link, notify},
                           folder, true);
    }
    if (meets) {
        hd_leave_meeting(link, placement, began, notify);
        unlink(link);
    }
    if (is_whole)
        hd_remove_folder(folder);
    else
        hd_say("nothing is lost; to see it: heddle report %s", folder);
    return !is_whole;
}
