#include "base/file.h"
#include "base/process.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/page_options.h"
#include "export/formats.h"
#include "store/format.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct settings {
    struct hd_page_reading page;
    const struct hd_export_format *format;
    const char *output;
};

static bool take_to(void *settings, const char *value, struct hd_error *error)
{
    const int index =
        hd_find_choice("format", value, hd_export_formats, sizeof *hd_export_formats, error);
    ((struct settings *)settings)->format = index < 0 ? NULL : &hd_export_formats[index];
    return index >= 0;
}

static bool take_output(void *settings, const char *value, struct hd_error *error)
{
    ((struct settings *)settings)->output = value;
    return *value || hd_fail(error, HD_WRONG_CALL, "-o needs a file name");
}

static bool take_task(void *settings, const char *value, struct hd_error *error)
{
    int64_t number = 0;
    const bool is_valid = hd_parse_integer(value, 1, INT32_MAX, &number);
    hd_query_of(settings)->subtree = number;
    return is_valid || hd_fail(error, HD_WRONG_CALL,
                               "--task takes a number from --view task-graph, not '%s'", value);
}

static bool take_fold(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    hd_query_of(settings)->folding = HD_FOLD;
    return true;
}

static bool take_no_fold(void *settings, const char *value, struct hd_error *error)
{
    (void)value;
    (void)error;
    hd_query_of(settings)->folding = HD_DO_NOT_FOLD;
    return true;
}

static bool take_graph(void *settings, const char *value, struct hd_error *error)
{
    static const char *const names[] = {"tasks", "calls", NULL};
    const int choice = hd_find_choice("graph", value, names, sizeof *names, error);
    hd_query_of(settings)->graph = choice ? HD_CALL_GRAPH : HD_TASK_GRAPH;
    return choice >= 0;
}

static bool take_size(void *settings, const char *value, struct hd_error *error)
{
    return (hd_parse_size(value, &hd_query_of(settings)->largest_page) &&
            hd_query_of(settings)->largest_page) ||
           hd_fail(error, HD_WRONG_CALL, "--size takes a size, such as 10M, not '%s'", value);
}

static const char *format_name(size_t index, struct hd_buffer *description)
{
    if (hd_export_formats[index].name)
        hd_buffer_print(description, "%s", hd_export_formats[index].description);
    return hd_export_formats[index].name;
}

static bool is_run_file(const char *path)
{
    char start[sizeof HD_FILE_MAGIC - 1];
    HD_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return hd_read_at(fd, start, sizeof start, 0) == sizeof start &&
           memcmp(start, HD_FILE_MAGIC, sizeof start) == 0;
}

/** A plain file is replaced only by a whole new one. A pipe, a device or a link is written to. */
static bool export_to_file(struct settings *settings, struct hd_error *error)
{
    const char *path = settings->output;
    if (settings->format->write_folder)
        return settings->format->write_folder(&settings->page.reading.run,
                                              &settings->page.reading.query, path, error);
    struct stat status;
    const bool in_place = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && is_run_file(path))
        return hd_fail(error, HD_SYSTEM, "'%s' is a run's file, and is not written over", path);
    HD_AUTO_FREE char *draft =
        in_place
            ? hd_format("%s", path)
            : hd_format("%.*s.heddle-export-%d", (int)(hd_base_name(path) - path), path, getpid());
    FILE *out = draft ? fopen(draft, in_place ? "we" : "wxe") : NULL;
    if (!out)
        return hd_fail(error, HD_SYSTEM, "cannot write '%s': %m", path);
    const bool made = settings->format->write(&settings->page.reading.run,
                                              &settings->page.reading.query, out, error);
    const bool arrived = fflush(out) == 0 && !ferror(out);
    if (fclose(out) == 0 && arrived && made && (in_place || rename(draft, path) == 0))
        return true;
    hd_fail(error, HD_SYSTEM, "cannot write '%s': %m", path);
    if (!in_place)
        unlink(draft);
    return false;
}

/** Turns to the format dot, and to a file beside the one asked for. Returns its name, to be freed.
 */
static char *do_without_graphviz(struct settings *settings)
{
    static const struct hd_export_format dot = {.write = hd_export_dot};
    settings->format = &dot;
    const char *asked = settings->output;
    if (strcmp(asked, "-") == 0)
        return NULL;
    char *name =
        hd_format("%.*s.dot",
                  (int)(strlen(asked) - (hd_ends_with(asked, ".svg") ? strlen(".svg") : 0)), asked);
    if (name && access(name, F_OK) == 0) { // It may be the user's own.
        free(name);
        name = hd_format("%s.dot", asked);
    }
    settings->output = name ? name : asked;
    return name;
}

static int check_options(const struct settings *settings)
{
    const struct hd_reading *reading = &settings->page.reading;
    if (!settings->format || !settings->output)
        return hd_wrong_call(&hd_export_command, "export needs %s",
                             settings->format ? "-o FILE, or -o - for stdout" : "--to FORMAT");
    const bool to_stdout = strcmp(settings->output, "-") == 0;
    if (to_stdout && settings->format->write_folder)
        return hd_wrong_call(&hd_export_command, "%s is a folder, and cannot go to stdout",
                             settings->format->name);
    if (to_stdout && settings->format->is_binary && isatty(STDOUT_FILENO))
        return hd_wrong_call(&hd_export_command, "%s is binary, and stdout is a terminal",
                             settings->format->name);
    hd_export_fn *const write = settings->format->write;
    if ((reading->query.subtree || reading->query.folding || reading->query.graph) &&
        write != hd_export_svg && write != hd_export_dot)
        return hd_wrong_call(&hd_export_command,
                             "--graph, --task, --fold and --no-fold go with svg and dot");
    if (write == hd_export_html)
        return hd_check_page_options(&hd_export_command, &settings->page);
    if (settings->page.base_input || reading->query.largest_page ||
        reading->query.source_folders.count)
        return hd_wrong_call(&hd_export_command, "--base, --size and --source-path go with html");
    if (hd_uses_profile_options(reading) && !settings->format->is_profile)
        return hd_wrong_call(&hd_export_command, HD_PROFILE_OPTIONS_MESSAGE
                             "pprof, folded, flamegraph, and the call graph");
    return HD_EXIT_OK;
}

static int run_export(int argc, char **argv)
{
    HD_AUTO(hd_page_reading_deinit)
    struct settings settings = {.page = {.reading = {.query = HD_EMPTY_QUERY}}};
    struct hd_reading *reading = &settings.page.reading;
    int status;
    char **inputs = hd_parse_options(&hd_export_command, argc, argv, &settings, &status);
    if (!inputs)
        return status;
    if ((status = check_options(&settings)) ||
        (status = hd_open_page_inputs(&settings.page, inputs)))
        return status;
    const bool to_stdout = strcmp(settings.output, "-") == 0;
    const bool lacks_graphviz =
        settings.format->write == hd_export_svg && reading->run.sources.count && !hd_has_graphviz();
    HD_AUTO_FREE char *other_output = lacks_graphviz ? do_without_graphviz(&settings) : NULL;
    struct hd_error error = {0};
    if (reading->run.sources.count &&
        !(to_stdout ? settings.format->write(&reading->run, &reading->query, stdout, &error)
                    : export_to_file(&settings, &error)))
        return hd_say_error(&error);
    if (lacks_graphviz)
        hd_say("Graphviz is missing (Debian's package: graphviz), so the picture was written as "
               "DOT, to %s; "
               "`dot -Tsvg` draws it",
               other_output ? other_output : "stdout");
    return hd_end_reading(reading);
}

static const struct hd_option options[] = {
    {"to", 't', "FORMAT", "the format to write", take_to},
    {"output", 'o', "FILE", "where to write it; - is stdout", take_output},
    {"size", 0, "SIZE", "the most that html may take; by default 25 MB", take_size},
    {0},
};

static const struct hd_option picture_options[] = {
    {"graph", 0, "tasks|calls", "what to draw; by default the tasks, if there are any", take_graph},
    {"task", 0, "N", "draw only this task and its descendants", take_task},
    {"fold", 0, NULL, "draw a box for each site; the default above 200 tasks", take_fold},
    {"no-fold", 0, NULL, "draw a box for each task", take_no_fold},
    {0},
};

const struct hd_command hd_export_command = {
    .name = "export",
    .summary = "write a run in another tool's format",
    .usage = "--to FORMAT -o FILE [options] [INPUT...]",
    .description = "Writes a run in another tool's format. Several runs are merged; with none, it "
                   "takes the newest in this folder.",
    .groups = {{"Options", options},
               {"For svg and dot", picture_options},
               {"For html", hd_page_options},
               {"Choosing and splitting", hd_filter_options},
               {"For profiles", hd_profile_options}},
    .choices = &(const struct hd_choices){"Formats", "to", .name = format_name},
    .examples = "  heddle export --to pprof -o cpu.pb.gz app.heddle\n"
                "  heddle export --to folded --metric time -o regions.folded\n"
                "  heddle export --to flamegraph -o flame.svg perf.data\n"
                "  heddle export --to html -o run.html\n"
                "  heddle export --to svg -o tasks.svg\n"
                "  heddle export --to perfetto --start 2s --end 2.1s -o app.pftrace\n",
    .run = run_export,
};
