#include "base/file.h"
#include "cli/output.h"
#include "cli/reading.h"
#include "export/formats.h"
#include "store/format.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct settings {
    struct hd_reading reading;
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

static void list_formats(const struct hd_terminal *terminal)
{
    hd_print_help_title(terminal, "Formats");
    for (const struct hd_export_format *format = hd_export_formats; format->name; format++)
        hd_print_help_entry(terminal, format->name, format->description);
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
    const bool made =
        settings->format->write(&settings->reading.run, &settings->reading.query, out, error);
    const bool arrived = fflush(out) == 0 && !ferror(out);
    if (fclose(out) == 0 && arrived && made && (in_place || rename(draft, path) == 0))
        return true;
    hd_fail(error, HD_SYSTEM, "cannot write '%s': %m", path);
    if (!in_place)
        unlink(draft);
    return false;
}

static int run_export(int argc, char **argv)
{
    HD_AUTO(hd_reading_deinit) struct settings settings = {.reading = {.query = HD_EMPTY_QUERY}};
    struct hd_reading *reading = &settings.reading;
    int status;
    char **inputs = hd_parse_options(&hd_export_command, argc, argv, &settings, &status);
    if (!inputs)
        return status;
    if (!settings.format || !settings.output)
        return hd_wrong_call(&hd_export_command, "export needs %s",
                             settings.format ? "-o FILE, or -o - for stdout" : "--to FORMAT");
    const bool to_stdout = strcmp(settings.output, "-") == 0;
    if (to_stdout && settings.format->is_binary && isatty(STDOUT_FILENO))
        return hd_wrong_call(&hd_export_command, "%s is binary, and stdout is a terminal",
                             settings.format->name);
    status = hd_open_inputs(reading, inputs, false);
    if (status)
        return status;
    struct hd_error error = {0};
    if (reading->run.sources.count &&
        !(to_stdout ? settings.format->write(&reading->run, &reading->query, stdout, &error)
                    : export_to_file(&settings, &error)))
        return hd_say_error(&error);
    return hd_end_reading(reading);
}

static const struct hd_option options[] = {
    {"to", 't', "FORMAT", "the format to write", take_to},
    {"output", 'o', "FILE", "where to write it; - is stdout", take_output},
    {0},
};

const struct hd_command hd_export_command = {
    .name = "export",
    .summary = "write a run in another tool's format",
    .usage = "--to FORMAT -o FILE [options] [RUN...]",
    .description = "Writes a run in another tool's format. Several runs are merged; with none, it "
                   "takes the newest in this folder.",
    .groups = {{"Options", options}, {"Choosing and splitting", hd_filter_options}},
    .list_choices = list_formats,
    .examples = "  heddle export --to pprof -o cpu.pb.gz app.heddle\n"
                "  heddle export --to folded --metric time -o regions.folded\n"
                "  heddle export --to perfetto --start 2s --end 2.1s -o app.pftrace\n",
    .run = run_export,
};
