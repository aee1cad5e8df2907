#include "base/bytes.h"
#include "base/units.h"
#include "cli/mpi_crew.h"
#include "cli/output.h"
#include "cli/reading.h"
#include "export/flame_graph.h"
#include "render/render.h"

enum { DEFAULT_LIMIT = -1, SCREENFUL = 25, FLAME_GRAPH = HD_FORMAT_CSV + 1 };

struct settings {
    struct hd_reading reading; // Of the second input.
    bool by_path, normalizes, draws, has_threshold;
    double threshold;
    int64_t limit;
};

static bool take_view(void *settings, const char *value, struct hd_error *error)
{
    static const char *const names[] = {"flat", "tree", NULL};
    const int choice = hd_find_choice("view", value, names, sizeof *names, error);
    ((struct settings *)settings)->by_path = choice == 1;
    return choice >= 0;
}

static bool take_format(void *state, const char *value, struct hd_error *error)
{
    static const char *const names[] = {[HD_FORMAT_TEXT] = "text",
                                        [HD_FORMAT_JSON] = "json",
                                        [HD_FORMAT_CSV] = "csv",
                                        [FLAME_GRAPH] = "flamegraph",
                                        NULL};
    struct settings *settings = state;
    const int choice = hd_find_choice("format", value, names, sizeof *names, error);
    settings->draws = choice == FLAME_GRAPH;
    settings->reading.format = choice < 0 || settings->draws ? HD_FORMAT_TEXT : choice;
    return choice >= 0;
}

static bool take_limit(void *settings, const char *value, struct hd_error *error)
{
    return hd_parse_limit(value, &((struct settings *)settings)->limit, error);
}

static bool take_normalize(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct settings *)settings)->normalizes = true;
}

static bool take_threshold(void *state, const char *value, struct hd_error *error)
{
    struct settings *settings = state;
    struct hd_bytes rest = hd_bytes_of(value);
    int64_t millionths;
    settings->has_threshold = hd_take_decimal(&rest, 6, &millionths) && millionths >= 0 &&
                              (!rest.size || hd_is(rest, "%"));
    settings->threshold = settings->has_threshold ? (double)millionths / 1e6 : 0;
    return settings->has_threshold ||
           hd_fail(error, HD_WRONG_CALL,
                   "--fail-above takes a percentage, such as 5 or 2.5, not '%s'", value);
}

static void print(const struct settings *settings, const struct hd_comparison *comparison,
                  char **inputs)
{
    HD_AUTO_TABLE struct hd_table table = {.view = "diff"};
    const char *title =
        hd_table_format(&table, "%s against %s", inputs[HD_AFTER], inputs[HD_BEFORE]);
    if (settings->draws) {
        hd_write_differential_flame_graph(comparison, title, stdout);
        return;
    }
    hd_fill_comparison(comparison, &table);
    const bool is_text = settings->reading.format == HD_FORMAT_TEXT;
    if (settings->limit > 0 || (settings->limit == DEFAULT_LIMIT && is_text))
        hd_table_cut(&table, 1, settings->limit > 0 ? settings->limit : SCREENFUL);
    const struct hd_terminal terminal = hd_terminal_for(stdout);
    if (is_text) {
        hd_set_style(&terminal, HD_BOLD);
        hd_put_wrapped(&terminal, title, 0, 0);
        hd_set_style(&terminal, HD_PLAIN);
        fputs("\n\n", stdout);
        hd_render_text(&terminal, &table);
    } else if (settings->reading.format == HD_FORMAT_JSON) {
        hd_render_json(stdout, &settings->reading.run, &table, true);
    } else {
        hd_render_csv(stdout, &table);
    }
}

static bool has_grown(const struct settings *settings, const struct hd_comparison *comparison)
{
    const int64_t *totals = comparison->totals;
    if (!settings->has_threshold ||
        hd_judge(comparison, totals, HD_DEVIATIONS_OF_TOTAL) != HD_GREW ||
        100 * (double)hd_change(totals) <= settings->threshold * (double)totals[HD_BEFORE])
        return false;
    const struct hd_selection *after = &comparison->trees[HD_AFTER].selection;
    hd_say("%s has grown from %s to %s, which is more than %g%%", after->metric_name,
           hd_quantity_text(totals[HD_BEFORE], after->unit).text,
           hd_quantity_text(totals[HD_AFTER], after->unit).text, settings->threshold);
    return true;
}

static int run_diff(int argc, char **argv)
{
    HD_AUTO(hd_reading_deinit)
    struct settings settings = {.reading = {.query = HD_EMPTY_QUERY, .skips_graph = true},
                                .limit = DEFAULT_LIMIT};
    struct hd_reading *after = &settings.reading;
    int status;
    char **inputs = hd_parse_options(&hd_diff_command, argc, argv, &settings, &status);
    if (!inputs)
        return status;
    if (!inputs[0] || !inputs[1] || inputs[2])
        return hd_wrong_call(&hd_diff_command,
                             "diff takes two inputs: one from before, and one from after");
    if (after->query.split_count || after->snapshot)
        return hd_wrong_call(
            &hd_diff_command,
            "diff takes neither --by nor --snapshot; choose a part with the filters");
    if (hd_reads_with_peers(hd_find_placement()))
        return hd_wrong_call(&hd_diff_command,
                             "diff is not shared among ranks; run it without a launcher");
    HD_AUTO(hd_close_inputs) struct hd_reading before = *after; // It borrows the query.
    if ((status = hd_open_inputs(&before, (char *[]){inputs[HD_BEFORE], NULL}, false)) ||
        (status = hd_open_inputs(after, (char *[]){inputs[HD_AFTER], NULL}, false)))
        return status;
    const bool has_both = before.run.sources.count && after->run.sources.count;
    HD_AUTO_COMPARISON struct hd_comparison comparison = {0};
    struct hd_error error = {0};
    if (has_both &&
        !hd_compare_runs(&comparison, (struct hd_run *[]){&before.run, &after->run}, &after->query,
                         settings.by_path || settings.draws, settings.normalizes, &error))
        return hd_say_error(&error);
    hd_run_copy_problems(&after->run, &before.run);
    hd_clear_progress();
    if (has_both)
        print(&settings, &comparison, inputs);
    if (!hd_check_memory(&error))
        return hd_say_error(&error);
    after->strict |= settings.has_threshold; // A gate must not pass on what it has not seen.
    status = hd_end_reading(after);
    if (has_both && settings.has_threshold && !comparison.totals[HD_AFTER]) {
        hd_say("nothing of the second input passes the filters, so --fail-above cannot judge it");
        return HD_EXIT_FAILURE;
    }
    return status || !has_both                 ? HD_EXIT_FAILURE
           : has_grown(&settings, &comparison) ? HD_EXIT_HAS_GROWN
                                               : HD_EXIT_OK;
}

static const struct hd_option options[] = {
    {"view", 'v', "flat|tree", "compare by function (the default), or by path", take_view},
    {"format", 'f', "FORMAT text|csv|json|flamegraph",
     "text (the default), csv, json, or flamegraph, which is SVG", take_format},
    {"limit", 'n', "N", "show N rows; 0 shows all. By default only text is cut", take_limit},
    {"sort", 0, "self|total", "order and judge functions by this; by default by self",
     hd_take_sort},
    {"normalize", 0, NULL, "scale the first to the total of the second, and so compare shares",
     take_normalize},
    {"fail-above", 0, "PERCENT",
     "exit with 3 if what passes the filters has grown by more than this, and by more than the "
     "noise",
     take_threshold},
    {0},
};

const struct hd_command hd_diff_command = {
    .name = "diff",
    .summary = "show what got slower and faster between two runs",
    .usage = "[options] BEFORE AFTER",
    .description = "Compares two runs, profiles or traces of any kind, by the names of their "
                   "functions. A change that sampling alone can explain is marked as noise. Of the "
                   "options for choosing, --by and --snapshot do not apply.",
    .groups = {{"Options", options},
               {"Choosing", hd_filter_options},
               {"For profiles", hd_profile_options}},
    .examples = "  heddle diff before.heddle after.heddle\n"
                "  heddle diff --format flamegraph old.pb.gz new.pb.gz > change.svg\n"
                "  heddle diff --focus solve --fail-above 5 main.heddle branch.heddle\n",
    .run = run_diff,
};
