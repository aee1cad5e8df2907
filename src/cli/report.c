#include "analyze/views.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/reading.h"
#include "render/render.h"
#include "store/activities.h"
#include "store/task_graph.h"

enum {
    DEFAULT_LIMIT = -1,
    SHOWN_GROUPS = 12,
    ROWS_OF_SEVERAL_GROUPS = 48,
    LEAST_ROWS_OF_A_GROUP = 5,
    MOST_REPLAYED_THREADS = 1000000,
};

struct settings {
    struct hd_reading reading;
    const struct hd_view *view;
    int64_t limit;
};

static bool take_view(void *settings, const char *value, struct hd_error *error)
{
    const int index = hd_find_choice("view", value, hd_views, sizeof *hd_views, error);
    ((struct settings *)settings)->view = index < 0 ? NULL : &hd_views[index];
    return index >= 0;
}

static bool take_limit(void *settings, const char *value, struct hd_error *error)
{
    return hd_parse_limit(value, &((struct settings *)settings)->limit, error);
}

static bool take_runtime(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    return ((struct settings *)settings)->reading.query.shows_runtime = true;
}

static bool take_threads(void *settings, const char *value, struct hd_error *error)
{
    int64_t count;
    if (!hd_parse_integer(value, 1, MOST_REPLAYED_THREADS, &count))
        return hd_fail(error, HD_WRONG_CALL, "--threads takes a number from 1 to %d, not '%s'",
                       MOST_REPLAYED_THREADS, value);
    return HD_PUSH(((struct settings *)settings)->reading.query.replayed_threads, count) ||
           hd_check_memory(error);
}

static bool take_function(void *settings, const char *value, struct hd_error *error)
{
    return hd_take_pattern(&((struct settings *)settings)->reading.query.listed, value, error);
}

static const char *view_name(size_t index, struct hd_buffer *description)
{
    if (hd_views[index].name)
        hd_buffer_print(description, "%s", hd_views[index].description);
    return hd_views[index].name;
}

static void cut(const struct settings *settings, struct hd_table *table)
{
    if (settings->view->compute == hd_view_disassembly)
        return;
    if (settings->limit > 0) {
        hd_table_cut(table, SIZE_MAX, settings->limit);
    } else if (settings->limit == DEFAULT_LIMIT && settings->reading.format == HD_FORMAT_TEXT) {
        const size_t groups = HD_MIN(table->groups.count, SHOWN_GROUPS);
        const size_t rows =
            groups > 1 ? ROWS_OF_SEVERAL_GROUPS / groups : settings->view->screenful;
        hd_table_cut(table, SHOWN_GROUPS, HD_MAX(rows, LEAST_ROWS_OF_A_GROUP));
    }
}

static void print_for_people(const struct settings *settings, const struct hd_table *table)
{
    const struct hd_terminal terminal = hd_terminal_for(stdout);
    hd_render_heading(&terminal, &settings->reading.run, table);
    putchar('\n');
    hd_render_text(&terminal, table);
    if (settings->view->compute != hd_view_summary || !table->sections.count)
        return;
    const bool has_tasks = hd_has_task_steps(&settings->reading.run);
    putchar('\n');
    hd_set_style(&terminal, HD_FAINT);
    hd_put_wrapped(
        &terminal,
        hd_has_activities(&settings->reading.run)
            ? "More: heddle report --view critical-path|tasks|durations|latencies|memory|channels, "
              "or --help"
        : settings->reading.run.members.count > 1
            ? "More: heddle report --view waits|messages|critical-path|efficiency|tree, or --help"
        : has_tasks
            ? "More: heddle report --view flat|tasks|critical-path|waits|efficiency, or --help"
            : "More: heddle report --view flat|tree|callers|source|threads, or --help",
        0, 2);
    hd_set_style(&terminal, HD_PLAIN);
    putchar('\n');
}

static int check_options(const struct settings *settings)
{
    const struct hd_reading *reading = &settings->reading;
    if (reading->query.shows_runtime && settings->view->compute != hd_view_tasks &&
        settings->view->compute != hd_view_durations &&
        settings->view->compute != hd_view_histogram)
        return hd_wrong_call(&hd_report_command,
                             "--runtime goes with --view tasks, durations and histogram");
    if (reading->query.replayed_threads.count && settings->view->compute != hd_view_efficiency)
        return hd_wrong_call(&hd_report_command,
                             "--threads goes with --view efficiency; --thread keeps one thread");
    const bool lists_functions = settings->view->traits == HD_LISTS_FUNCTIONS;
    if (hd_uses_profile_options(reading) && !(settings->view->traits & HD_IS_PROFILE))
        return hd_wrong_call(&hd_report_command, HD_PROFILE_OPTIONS_MESSAGE
                             "--view flat, tree, inverted, callers, source and disassembly");
    if ((reading->query.listed.set || reading->query.source_folders.count) && !lists_functions)
        return hd_wrong_call(&hd_report_command,
                             "--function and --source-path go with --view source and disassembly");
    if (reading->query.sorts_by_total && settings->view->compute != hd_view_flat)
        return hd_wrong_call(&hd_report_command, "--sort goes with --view flat");
    return HD_EXIT_OK;
}

static int run_report(int argc, char **argv)
{
    HD_AUTO(hd_reading_deinit)
    struct settings settings = {.reading = {.query = HD_EMPTY_QUERY}, .limit = DEFAULT_LIMIT};
    struct hd_reading *reading = &settings.reading;
    int status;
    char **inputs = hd_parse_options(&hd_report_command, argc, argv, &settings, &status);
    if (!inputs)
        return status;
    struct hd_error error = {0};
    if (!settings.view)
        settings.view =
            &hd_views[hd_find_choice("view",
                                     reading->query.split_count || reading->query.sorts_by_total ||
                                             hd_uses_profile_options(reading)
                                         ? "flat"
                                         : "summary",
                                     hd_views, sizeof *hd_views, &error)];

    if ((status = check_options(&settings)))
        return status;
    const bool is_cut_by_default = reading->format == HD_FORMAT_TEXT && !reading->query.listed.set;
    reading->query.most_listed = settings.limit != DEFAULT_LIMIT ? (size_t)settings.limit
                                 : is_cut_by_default             ? settings.view->screenful
                                                                 : 0;
    reading->skips_graph = !(settings.view->traits & HD_READS_GRAPH);
    if ((status = hd_open_inputs(reading, inputs, false)))
        return status;
    if (!reading->run.sources.count)
        return hd_end_reading(reading);

    HD_AUTO_TABLE struct hd_table table = {.view = settings.view->name};
    if (settings.view->compute(&reading->run, &reading->query, &table, &error))
        cut(&settings, &table);
    if (error.kind != HD_OK || !hd_check_memory(&error))
        return hd_say_error(&error);
    hd_begin_printing(reading);
    if (reading->format == HD_FORMAT_JSON)
        hd_render_json(stdout, &reading->run, &table, true);
    else if (reading->format == HD_FORMAT_CSV)
        hd_render_csv(stdout, &table);
    else
        print_for_people(&settings, &table);
    return hd_check_memory(&error) ? hd_end_reading(reading) : hd_say_error(&error);
}

static const struct hd_option options[] = {
    {"view", 'v', "VIEW", "what to show; by default the summary, or flat with --by", take_view},
    {"format", 'f', "FORMAT text|csv|json", "text (the default), csv or json", hd_take_format},
    {"limit", 'n', "N",
     "show N rows, of each group with --by; 0 shows all. By default only text is cut", take_limit},
    {"sort", 0, "self|total", "order the flat view by this; by default by self", hd_take_sort},
    {"function", 0, "REGEX", "in source and disassembly, list the functions that match",
     take_function},
    HD_SOURCE_PATH_OPTION,
    {"runtime", 0, NULL,
     "in tasks, durations and histogram, show the runtime's own tasks and calls too", take_runtime},
    {"threads", 0, "N", "in the efficiency view, replay on N threads; may be repeated",
     take_threads},
    {0},
};

const struct hd_command hd_report_command = {
    .name = "report",
    .summary = "show where the time went",
    .usage = "[options] [INPUT...]",
    .description =
        "Shows where the time went. An input is a run, or another tool's profile or trace; - is "
        "stdin. Several are merged; with none, it takes the newest run in this folder. "
        "What cannot be read is named on stderr, and the rest is shown.",
    .groups = {{"Options", options},
               {"Choosing and splitting", hd_filter_options},
               {"For profiles", hd_profile_options}},
    .choices = &(const struct hd_choices){"Views", "view", .name = view_name},
    .examples = "  heddle report\n"
                "  heddle report --view tree --focus solve app.heddle\n"
                "  heddle report --view critical-path\n"
                "  heddle report --view source --function solve cpu.pb.gz\n"
                "  perf script | heddle report -\n"
                "  heddle report --by region --start 2s --format json\n",
    .run = run_report,
};
