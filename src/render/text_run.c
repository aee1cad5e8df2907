// What people are told about a run as a whole: what it was, and its problems.
#include "base/clock.h"
#include "base/units.h"
#include "render/render.h"

static void describe_amount(struct hd_buffer *text, const struct hd_table *table)
{
    hd_buffer_print(text, "%s%s %s", text->count ? "; " : "",
                    table->total_name ? table->total_name : table->metric,
                    hd_quantity_text(table->total, table->unit).text);
    if (table->total != table->unfiltered_total)
        hd_buffer_print(text, " of %s before filters",
                        hd_quantity_text(table->unfiltered_total, table->unit).text);
}

void hd_render_heading(const struct hd_terminal *terminal, const struct hd_run *run,
                       const struct hd_table *table)
{
    const char *command = hd_run_metadata(run, "command"),
               *status = hd_run_metadata(run, "exit_status");
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    if (!hd_is_one_job(run))
        hd_buffer_print(&text, "%s, merged",
                        hd_plural((int64_t)run->sources.count, "file", "files").text);
    else
        hd_buffer_print(&text, "%s", command ? command : "(the command is not known)");
    hd_set_style(terminal, HD_BOLD);
    hd_put_fitted(terminal, hd_buffer_text(&text), terminal->width ? terminal->width : 1000);
    hd_set_style(terminal, HD_PLAIN);
    fputc('\n', terminal->out);

    const struct hd_run_size size = hd_run_measure(run);
    text.count = 0;
    if (run->duration > 1 || !hd_run_metadata(run, "format")) // A profile may not say.
        hd_buffer_print(&text, "%s in all, ", hd_time_text(run->duration).text);
    if (size.ranks > 1)
        hd_buffer_print(&text, "%s, ", hd_plural(size.ranks, "rank", "ranks").text);
    if (size.processes > 1)
        hd_buffer_print(&text, "%s, ", hd_plural(size.processes, "process", "processes").text);
    if (!size.threads && hd_run_metadata(run, "format"))
        text.count -= HD_MIN(text.count, strlen(", "));
    else
        hd_buffer_print(&text, "%s",
                        size.processors && size.processors == size.threads
                            ? hd_plural(size.threads, "processor", "processors").text
                            : hd_plural(size.threads, "thread", "threads").text);
    if (status && strcmp(status, "0") != 0 && run->sources.count == 1)
        hd_buffer_print(&text, ", exit status %s", status);
    if (table && table->metric)
        describe_amount(&text, table);
    if (table && table->has_range)
        hd_buffer_print(&text, "; covers %s to %s", hd_time_text(table->covered.start).text,
                        hd_time_text(table->covered.end).text);
    hd_put_wrapped(terminal, hd_buffer_text(&text), 0, 0);
    fputc('\n', terminal->out);
}

static void put_problem(const struct hd_terminal *terminal, const struct hd_run *run,
                        const struct hd_problem *problem, int64_t other_files, const char *prefix)
{
    const bool is_error = problem->severity == HD_ERROR;
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    // What the collector noted is about the program, and the file adds nothing if there is only
    // one.
    if (problem->file && (is_error || problem->time == HD_NO_TIME || run->sources.count > 1))
        hd_buffer_print(&text, "%s%s%s: ", hd_run_text(run, problem->file),
                        other_files ? " and " : "",
                        other_files ? hd_plural(other_files, "more file", "more files").text : "");
    if (problem->offset != HD_NO_OFFSET && !other_files)
        hd_buffer_print(&text, "byte %lld: ", (long long)problem->offset);
    hd_buffer_print(&text, "%s", hd_run_text(run, problem->message));
    if (problem->count > 1)
        hd_buffer_print(&text, " (%s times)", hd_count_text(problem->count).text);

    int column = fprintf(terminal->out, "%s", prefix);
    hd_set_style(terminal, is_error ? HD_RED : HD_YELLOW);
    column += fprintf(terminal->out, "%s: ", is_error ? "error" : "note");
    hd_set_style(terminal, HD_PLAIN);
    hd_put_wrapped(terminal, hd_buffer_text(&text), column, 2);
    fputc('\n', terminal->out);
}

static bool is_listed(const char *kind, const char *const *kinds)
{
    while (kinds && *kinds && strcmp(*kinds, kind) != 0)
        kinds++;
    return !kinds || *kinds;
}

/** The same problem in several files. */
struct repeats {
    uint32_t kind, message;
    int64_t files, count;
};

void hd_render_problems(const struct hd_terminal *terminal, const struct hd_run *run,
                        const char *prefix, const char *const *note_kinds)
{
    enum { MOST_ERRORS_APART = 4, MOST_OF_A_KIND = 30 };
    HD_AUTO_DICT HD_DICT(struct repeats) repeats;
    if (!HD_DICT_INIT(repeats, files))
        return;
    for (size_t id = 1; id < run->problems.count; id++) {
        struct repeats *known = hd_dict_entry(&repeats.dict, &run->problems.at[id]);
        known->files++;
        known->count = hd_add(known->count, run->problems.at[id].count);
    }
    int64_t left_out = 0;
    for (int severity = HD_ERROR; severity >= HD_NOTE; severity--) {
        for (size_t id = 1; id < run->problems.count; id++) {
            struct hd_problem problem = run->problems.at[id];
            if (problem.severity != (uint32_t)severity ||
                (severity == HD_NOTE && !is_listed(hd_run_text(run, problem.kind), note_kinds)))
                continue;
            struct repeats *known = hd_dict_entry(&repeats.dict, &problem);
            const int64_t files = known->files;
            const bool stands_apart =
                files == 1 ||
                (severity == HD_ERROR && files && files <= MOST_ERRORS_APART && run->sources.count);
            if (!stands_apart) {
                problem.count = known->count > files ? known->count : 1;
                known->files = 0;
            }
            if (files && ++((struct repeats *)hd_dict_entry(&repeats.dict,
                                                            (uint32_t[]){problem.kind, UINT32_MAX}))
                                 ->count > MOST_OF_A_KIND)
                left_out += stands_apart ? 1 : files;
            else if (files)
                put_problem(terminal, run, &problem, stands_apart ? 0 : files - 1, prefix);
        }
    }
    if (left_out)
        fprintf(terminal->out, "%s... and %s; --format json has all\n", prefix,
                hd_plural(left_out, "more problem", "more problems").text);
}
