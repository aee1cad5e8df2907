#include "cli/record_summary.h"

#include "analyze/views.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/shell.h"
#include "base/units.h"
#include "cli/output.h"
#include "render/render.h"
#include "store/folder.h"

#include <fcntl.h>

/** A job is not kept waiting long for its summary. */
enum { SHOWN_FINDINGS = 3, MOST_SUMMARISED_RANKS = 64 };
#define LONGEST_WAIT_FOR_RANKS HD_SECOND

static bool is_at_work(const char *path)
{
    HD_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd >= 0 && hd_writer_state_of(fd) == HD_WRITER_AT_WORK;
}

/** Whether the programs of the ranks that write here have all ended. */
static bool await_other_ranks(const char *folder)
{
    const int64_t deadline = hd_now() + LONGEST_WAIT_FOR_RANKS;
    HD_AUTO(hd_path_list_deinit) hd_path_list paths = {0};
    hd_list_folder(folder, &paths);
    HD_EACH(path, paths)
        while (is_at_work(*path))
            if (hd_now() > deadline ||
                nanosleep(&(struct timespec){.tv_nsec = 5 * HD_MILLISECOND}, NULL))
                return false;
    return true;
}

static bool ranks_are_elsewhere(const struct hd_run *run)
{
    return run->sources.count < (size_t)run->expected_ranks &&
           hd_run_measure(run).ranks < run->expected_ranks;
}

/** False if it has nothing true to say of the job. */
static bool print_summary(const char *folder, const char *quoted_folder, bool has_peers)
{
    HD_AUTO_RUN struct hd_run run;
    if (!hd_run_init(&run))
        return false;
    run.progress = hd_show_progress;
    hd_run_add_input(&run, folder);
    const struct hd_query query = HD_EMPTY_QUERY;
    HD_AUTO_TABLE struct hd_table table = {0};
    struct hd_error error = {0};
    if (!run.sources.count ||
        (has_peers && (ranks_are_elsewhere(&run) || hd_run_find_problem(&run, "truncated"))) ||
        !hd_view_summary(&run, &query, &table, &error))
        return false;
    hd_clear_progress();
    const struct hd_terminal terminal = hd_terminal_for(stderr);
    hd_say("recorded %s; for more: heddle report %s", hd_time_text(run.duration).text,
           quoted_folder);

    // Findings without a time are warnings, and always worth their line.
    for (size_t row = 0; row < hd_table_rows(&table); row++) {
        const char *kind = hd_table_cell(&table, row, "kind").text;
        if (strcmp(kind, "other_metrics") != 0 &&
            (row < SHOWN_FINDINGS || strcmp(kind, "unfinished") == 0 ||
             !hd_table_cell(&table, row, "total").number))
            hd_render_sentence(&terminal, hd_table_cell(&table, row, "finding").text);
    }
    // Of the notes, only those that may surprise: what was not recorded.
    static const char *const notable[] = {"never_started",   "still_running",  "timeline_full",
                                          "no_calls",        "no_trigger",     "snapshots_spent",
                                          "runtime_swapped", "no_tasks",       "partial_graph",
                                          "unknown_mpi",     "no_mpi",         "unknown_peer",
                                          "no_counter",      "unwatched",      "unreadable_stack",
                                          "unpatched",       "unpatched_file", "muted",
                                          "still_patched",   "unseen_handler", NULL};
    hd_render_problems(&terminal, &run, "heddle: ", notable);
    return true;
}

void hd_print_record_summary(const char *folder, struct hd_placement placement, bool has_succeeded)
{
    if (placement.rank)
        return;
    HD_AUTO_BUFFER struct hd_buffer quoted = {0};
    hd_append_shell_word(&quoted, folder);
    const bool has_peers = hd_has_peers(placement);
    const bool may_be_whole =
        !has_peers ||
        (has_succeeded && placement.ranks <= MOST_SUMMARISED_RANKS && await_other_ranks(folder));
    if (!(may_be_whole && print_summary(folder, hd_buffer_text(&quoted), has_peers)) && has_peers)
        hd_say("rank 0 is recorded; once all have ended: heddle report %s",
               hd_buffer_text(&quoted));
}
