#include "analyze/selection.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/reading.h"
#include "render/render.h"
#include "store/comm_graph.h"
#include "store/task_graph.h"
#include "store/traffic.h"

static void print_verdict(const struct hd_run *run)
{
    const struct hd_terminal terminal = hd_terminal_for(stdout);
    if (run->sources.count)
        hd_render_heading(&terminal, run, NULL);
    hd_render_problems(&terminal, run, "", NULL);
    int64_t counts[2] = {0};
    for (size_t id = 1; id < run->problems.count; id++)
        counts[run->problems.at[id].severity == HD_ERROR]++;
    hd_set_style(&terminal, counts[HD_ERROR] || !run->sources.count ? HD_RED : HD_GREEN);
    if (!run->sources.count)
        printf("Nothing could be read");
    else if (counts[HD_ERROR])
        printf("The run is not whole: %s", hd_plural(counts[HD_ERROR], "error", "errors").text);
    else
        printf("The run is whole");
    if (counts[HD_NOTE])
        printf(", with %s", hd_plural(counts[HD_NOTE], "note", "notes").text);
    hd_set_style(&terminal, HD_PLAIN);
    puts(".");
}

static int run_check(int argc, char **argv)
{
    HD_AUTO(hd_reading_deinit) struct hd_reading reading = {.query = HD_EMPTY_QUERY};
    int status;
    char **inputs = hd_parse_options(&hd_check_command, argc, argv, &reading, &status);
    if (inputs && reading.format == HD_FORMAT_CSV)
        return hd_wrong_call(&hd_check_command, "check prints text or json, not csv");
    if (!inputs || (status = hd_open_inputs(&reading, inputs, true)))
        return status;

    struct hd_run *run = &reading.run;
    hd_run_scan(run, &(struct hd_scan){.range = HD_WHOLE_RUN, .replays_all = true});
    struct hd_error error = {0};
    hd_check_task_steps(run);
    hd_check_comm_steps(run);
    HD_AUTO_TRAFFIC struct hd_traffic traffic;
    hd_traffic_init(&traffic, run, &error);
    HD_AUTO_SELECTION struct hd_selection selection;
    struct hd_table table = {.view = "check"};
    if (hd_select(&selection, run, &reading.query, HD_SELECT_TRACKS, &error))
        hd_selection_describe(&selection, &table);
    if (error.kind == HD_NO_MEMORY)
        return hd_say_error(&error);
    hd_clear_progress();
    if (reading.format == HD_FORMAT_JSON)
        hd_render_json(stdout, run, &table, false);
    else
        print_verdict(run);
    return hd_finish_output() || hd_run_has_errors(run) || !run->sources.count ? HD_EXIT_FAILURE
                                                                               : HD_EXIT_OK;
}

static const struct hd_option options[] = {
    {"format", 'f', "FORMAT", "text (the default) or json", hd_take_format},
    HD_JOBS_OPTION,
    {0},
};

const struct hd_command hd_check_command = {
    .name = "check",
    .summary = "tell whether a run is whole",
    .usage = "[options] [RUN...]",
    .description = "Reads every byte of a run and lists its problems. Exits with 0 if it is whole, "
                   "and with 1 if data is "
                   "damaged, cut, lost or missing. Notes, such as a region that was never ended, "
                   "do not fail it.",
    .groups = {{"Options", options}},
    .examples = "  heddle check app.heddle\n",
    .run = run_check,
};
