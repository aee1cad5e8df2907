#include "cli/reading.h"

#include "base/units.h"
#include "cli/mpi_crew.h"
#include "cli/output.h"
#include "import/import.h"
#include "render/render.h"
#include "store/folder.h"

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

static void list_problems(const struct hd_run *run)
{
    const struct hd_terminal terminal = hd_terminal_for(stderr);
    hd_render_problems(&terminal, run, "heddle: ", NULL);
}

void hd_begin_printing(struct hd_reading *reading)
{
    hd_clear_progress();
    // Open MPI 5.0's launcher garbles a long output that something on stderr follows.
    reading->has_listed_problems = reading->crew && reading->crew->must_be_asked;
    if (reading->has_listed_problems)
        list_problems(&reading->run);
}

int hd_end_reading(const struct hd_reading *reading)
{
    hd_clear_progress();
    const int status = hd_finish_output();
    if (!reading->has_listed_problems)
        list_problems(&reading->run);
    const bool failed =
        !reading->run.sources.count || (reading->strict && hd_run_has_errors(&reading->run));
    return failed ? HD_EXIT_FAILURE : status;
}
