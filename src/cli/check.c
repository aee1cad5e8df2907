#include "analyze/selection.h"
#include "base/launcher.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/reading.h"
#include "import/import.h"
#include "render/render.h"
#include "store/activities.h"
#include "store/comm_graph.h"
#include "store/task_graph.h"
#include "store/traffic.h"

static void pass_over(void *state, const struct hd_activity *activity)
{
    (void)state;
    (void)activity;
}

static void read_all(struct hd_run *run)
{
    hd_run_scan(run, &(struct hd_scan){.range = HD_WHOLE_RUN, .replays_all = true});
    hd_check_task_steps(run);
    hd_check_comm_steps(run);
    hd_read_activities(run, pass_over, NULL);
    HD_AUTO_TRAFFIC struct hd_traffic traffic;
    hd_traffic_init(&traffic, run, &(struct hd_error){0});
}

static int64_t count_problems(const struct hd_run *run, enum hd_severity severity)
{
    int64_t count = 0;
    for (size_t id = 1; id < run->problems.count; id++)
        count += run->problems.at[id].severity == severity;
    return count;
}

static bool is_whole(const struct hd_run *run)
{
    return run->sources.count && !hd_run_has_errors(run);
}

static void print_verdict(const struct hd_run *run)
{
    const struct hd_terminal terminal = hd_terminal_for(stdout);
    const int64_t errors = count_problems(run, HD_ERROR), notes = count_problems(run, HD_NOTE);
    if (run->sources.count)
        hd_render_heading(&terminal, run, NULL);
    hd_render_problems(&terminal, run, "", NULL);
    hd_set_style(&terminal, is_whole(run) ? HD_GREEN : HD_RED);
    if (!run->sources.count)
        printf("Nothing could be read");
    else if (errors)
        printf("The run is not whole: %s", hd_plural(errors, "error", "errors").text);
    else
        printf("The run is whole");
    if (notes)
        printf(", with %s", hd_plural(notes, "note", "notes").text);
    hd_set_style(&terminal, HD_PLAIN);
    puts(".");
}

static int check_run(struct hd_reading *reading)
{
    struct hd_run *run = &reading->run;
    read_all(run);
    struct hd_error error = {0};
    HD_AUTO_SELECTION struct hd_selection selection;
    struct hd_table table = {.view = "check"};
    if (hd_select(&selection, run, &reading->query, HD_SELECT_TRACKS, &error))
        hd_selection_describe(&selection, &table);
    if (hd_memory_failed())
        return hd_say_error(&(struct hd_error){HD_NO_MEMORY, .cause = "out of memory"});
    hd_clear_progress();
    if (reading->format == HD_FORMAT_JSON)
        hd_render_json(stdout, run, &table, false);
    else
        print_verdict(run);
    return hd_finish_output() || !is_whole(run) ? HD_EXIT_FAILURE : HD_EXIT_OK;
}

/** Adds a row for it, and its problems to those of the reading's own run, which stays empty. */
static bool judge(struct hd_reading *reading, const struct hd_found_run *found,
                  struct hd_table *table)
{
    HD_AUTO_RUN struct hd_run run;
    if (!hd_run_init(&run))
        return false;
    run.progress = hd_show_progress;
    run.verifies_all = true;
    hd_open_run(&run, (const char *const *)found->paths.at, found->paths.count,
                (struct hd_import_options){.threads = reading->jobs});
    read_all(&run);
    hd_clear_progress();
    hd_run_copy_problems(&reading->run, &run);
    const char *verdict = is_whole(&run)      ? "whole"
                          : run.sources.count ? "incomplete"
                                              : "unreadable";
    HD_ADD_CELLS(table, hd_text_cell(found->name), hd_text_cell(verdict),
                 hd_number_cell(count_problems(&run, HD_ERROR)),
                 hd_number_cell(count_problems(&run, HD_NOTE)));
    if (reading->format == HD_FORMAT_JSON)
        return is_whole(&run);
    const struct hd_terminal terminal = hd_terminal_for(stdout);
    hd_set_style(&terminal, is_whole(&run) ? HD_GREEN : HD_RED);
    printf("%-12s", verdict);
    hd_set_style(&terminal, HD_PLAIN);
    hd_put_text(&terminal, found->name);
    putchar('\n');
    if (!is_whole(&run))
        hd_render_problems(&terminal, &run, "    ", (const char *[]){NULL});
    fflush(stdout);
    return is_whole(&run);
}

static int check_runs(struct hd_reading *reading, const hd_found_runs *runs)
{
    static const struct hd_column columns[] = {{"path", HD_COLUMN_TEXT, 0},
                                               {"verdict", HD_COLUMN_TEXT, 0},
                                               {"errors", HD_COLUMN_COUNT, 0},
                                               {"notes", HD_COLUMN_COUNT, 0}};
    HD_AUTO_TABLE struct hd_table table = {.view = "check"};
    struct hd_error error = {0};
    int64_t whole = 0;
    hd_run_init(&reading->run);
    hd_table_add_columns(&table, columns, HD_COUNT(columns));
    hd_table_begin_group(&table, 0);
    for (size_t i = 0; i < runs->count && !hd_memory_failed(); i++)
        whole += judge(reading, &runs->at[i], &table);
    if (!hd_check_memory(&error))
        return hd_say_error(&error);
    if (reading->format == HD_FORMAT_JSON)
        hd_render_json(stdout, &reading->run, &table, true);
    else
        printf("%s of %s runs %s whole.\n", hd_count_text(whole).text,
               hd_count_text((int64_t)runs->count).text, whole == 1 ? "is" : "are");
    return hd_finish_output() || (size_t)whole < runs->count ? HD_EXIT_FAILURE : HD_EXIT_OK;
}

/** None unless every input is a folder with runs, and one of them is more than just a run. */
static hd_found_runs find_runs(char **inputs)
{
    hd_found_runs all = {0};
    bool has_several = false, has_other = false;
    for (; *inputs; inputs++) {
        HD_AUTO(hd_found_runs_deinit) hd_found_runs runs = hd_find_runs(*inputs);
        has_several |= runs.count > 1;
        has_other |= !runs.count;
        HD_EACH(run, runs)
            if (HD_PUSH(all, *run))
                *run = (struct hd_found_run){0};
    }
    if (has_several && !has_other)
        return all;
    hd_found_runs_deinit(&all);
    return (hd_found_runs){0};
}

static int run_check(int argc, char **argv)
{
    HD_AUTO(hd_reading_deinit) struct hd_reading reading = {.query = HD_EMPTY_QUERY};
    int status;
    char **inputs = hd_parse_options(&hd_check_command, argc, argv, &reading, &status);
    if (!inputs)
        return status;
    if (reading.format == HD_FORMAT_CSV)
        return hd_wrong_call(&hd_check_command, "check prints text or json, not csv");
    HD_AUTO(hd_found_runs_deinit) hd_found_runs runs = find_runs(inputs);
    if (runs.count)
        return hd_find_placement().rank ? HD_EXIT_OK : check_runs(&reading, &runs);
    status = hd_open_inputs(&reading, inputs, true);
    return status ? status : check_run(&reading);
}

static const struct hd_option options[] = {
    {"format", 'f', "FORMAT text|json", "text (the default) or json", hd_take_format},
    HD_JOBS_OPTION,
    {0},
};

const struct hd_command hd_check_command = {
    .name = "check",
    .summary = "tell whether a run is whole",
    .usage = "[options] [RUN...|FOLDER]",
    .description = "Reads every byte of a run and lists its problems. Exits with 0 if it is whole, "
                   "and with 1 if data is damaged, cut, lost or missing. Notes, such as a region "
                   "that was never ended, do not fail it. Given a folder with several runs in it "
                   "or beneath it, it gives each a verdict.",
    .groups = {{"Options", options}},
    .examples = "  heddle check app.heddle\n"
                "  heddle check sweep/\n",
    .run = run_check,
};
