// The importer of Legion Prof's logs: it reads them, joins those of each run, and writes their
// images.
#include "base/file.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/units.h"
#include "import/legion/job.h"

#include <stdio.h>

static bool claims(const struct hd_foreign_file *file)
{
    const size_t magic = strlen(HD_LEGION_MAGIC);
    if (file->start.size >= magic)
        return memcmp(file->start.data, HD_LEGION_MAGIC, magic) == 0 ||
               hd_is_ascii_legion_log(file->start);
    // Of an empty one there is only the name to go by.
    const char *name = hd_base_name(file->path);
    return memcmp(file->start.data, HD_LEGION_MAGIC, file->start.size) == 0 &&
           hd_node_in_name(name) >= 0 &&
           (hd_starts_with(name, "prof") || hd_ends_with(name, ".gz") ||
            hd_ends_with(name, ".prof"));
}

static char *run_name(const char *path) { return hd_with_node(path, "*"); }

static void put_metadata(struct hd_builder *builder, const char *key, const char *value)
{
    if (value)
        hd_builder_metadata(builder, hd_bytes_of(key), hd_bytes_of(value));
}

static void describe_run(const struct hd_legion_writer *writer)
{
    const struct hd_legion_log *log = writer->log;
    HD_AUTO_FREE char *name = writer->job->logs.count > 1 ? run_name(log->path) : NULL,
                      *title = hd_format("Legion Prof: %s", name ? name : log->path);
    char number[24];
    snprintf(number, sizeof number, "%lld", (long long)log->version);
    put_metadata(writer->builder, "command", title);
    put_metadata(writer->builder, "format", "legion");
    put_metadata(writer->builder, "legion_format", log->version < 0 ? NULL : number);
    put_metadata(writer->builder, "legion_release", log->release);
}

struct conversion {
    struct hd_legion_job *job;
    struct hd_draft *drafts;
    bool writes_graph;
};

static void write_image(void *state, size_t number, size_t worker)
{
    const struct conversion *conversion = state;
    struct hd_legion_job *job = conversion->job;
    struct hd_legion_log *log = job->logs.at[number];
    const struct hd_legion_log *first = job->logs.at[0];
    struct hd_draft *draft = &conversion->drafts[number];
    *draft = hd_begin_draft(
        job->import, worker,
        (struct hd_file_header){
            .rank = log->node,
            .ranks = job->nodes,
            .job = XXH3_64bits_withSeed(first->path, strlen(first->path), first->dialect),
            .start_realtime = HD_MAX(first->zero_time - first->offset, 1) + log->offset});
    struct hd_legion_writer writer = {job, log, draft->builder, .text = {0}};
    if (writer.builder && HD_DICT_INIT(writer.labels, set)) {
        hd_builder_set_clock(writer.builder, log->drift);
        if (!number)
            describe_run(&writer);
        hd_write_legion_timeline(&writer);
        hd_write_legion_activities(&writer);
        if (!number && conversion->writes_graph)
            hd_write_legion_graph(&writer);
    }
    hd_end_draft(draft, log->last_time);
    hd_dict_deinit(&writer.labels.dict);
    hd_buffer_deinit(&writer.text);
}

static void report_flaws(struct hd_import *import, const struct hd_legion_log *log)
{
    static const struct {
        const char *kind, *message;
    } flaws[HD_FLAW_COUNT] = {
        [HD_FLAW_ORDER] = {"bad_time", "a record's times contradict each other; they were put in "
                                       "order, or if they make no sense, it was left out"},
        [HD_FLAW_WAIT_OUTSIDE] =
            {"bad_time", "a wait reaches out of its task or into another wait, and was cut"},
        [HD_FLAW_CROSSED_CALL] =
            {"crossed_end", "a call crosses another, a wait or the end of its task, and was cut"},
        [HD_FLAW_TOO_DEEP] = {"folded", "calls nest deeper than 256; the deepest were ended early"},
        [HD_FLAW_TOO_MANY_AT_ONCE] =
            {"folded",
             "more than 1,024 tasks ran at once on one processor, so its times are too short"},
        [HD_FLAW_BEFORE_CREATOR] =
            {"bad_time",
             "something was created before its creator had started, and is taken to have none"},
        [HD_FLAW_ZERO_ID] = {"zero_id",
                             "a record has 0 in place of an event, and is not linked by it"},
        [HD_FLAW_REPEATED_ID] = {"repeated_id",
                                 "two records end in the same event, which counts for the first"},
        [HD_FLAW_NO_OWNER] =
            {"dangling",
             "a wait, a call or a route belongs to a task or a copy that is not in the log"},
        [HD_FLAW_NO_INSTANCE] = {"dangling",
                                 "a copy or a fill names an instance that is not in the logs"},
        [HD_FLAW_NO_OPERATION] =
            {"dangling", "a task's operation is not in the logs, so its parent is not known"},
        [HD_FLAW_NO_CREATOR] = {"dangling", "something has a creator that is not in the logs"},
        [HD_FLAW_NO_NAME] = {"dangling", "the name of a kind of task or call is not in the logs"},
        [HD_FLAW_OTHER_NODE] =
            {"wrong_node",
             "a processor's id is of another node than its log, as when Realm's ids are laid out "
             "anew; it stays with its log, and senders of messages may be wrong"},
    };
    struct hd_run *notes = &import->notes;
    for (size_t i = 0; i < HD_FLAW_COUNT; i++)
        if (log->flaws[i])
            hd_run_count_problem(
                notes, (struct hd_problem){
                           hd_intern(&notes->strings, hd_bytes_of(flaws[i].kind)),
                           hd_intern(&notes->strings, hd_bytes_of(flaws[i].message)),
                           hd_intern(&notes->strings, hd_bytes_of(log->path)), HD_NOTE,
                           HD_NO_OFFSET, HD_NO_TIME, i == HD_FLAW_NO_NAME ? 1 : log->flaws[i]});
}

static void report_settings(struct hd_legion_job *job)
{
    uint32_t settings = 0;
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    HD_EACH(log, job->logs)
        settings |= (*log)->slow_settings;
    for (size_t i = 0; i < HD_COUNT(hd_legion_settings); i++)
        if (settings >> i & 1)
            hd_buffer_print(&text, "%s%s", text.count ? ", " : "", hd_legion_settings[i]);
    if (text.count)
        hd_run_problem(&job->import->notes, "slow_settings", HD_NOTE, NULL, HD_NO_OFFSET,
                       "Legion ran with settings that slow it down: %s", hd_buffer_text(&text));
    if (!job->has_graph && !job->import->options.skips_graph)
        hd_run_problem(&job->import->notes, "no_event_graph", HD_NOTE, NULL, HD_NO_OFFSET,
                       "the logs have no event graph, so what a task waited for is not known; %s",
                       job->logs.at[0]->has_events ? "-lg:prof_no_critical_paths leaves it out"
                                                   : "Legion writes one from 24.09 on");
}

static void nest_log(void *job, size_t number, size_t worker)
{
    (void)worker;
    hd_nest_legion_log(((struct hd_legion_job *)job)->logs.at[number]);
}

static void convert_job(struct hd_legion_job *job)
{
    const struct hd_import_options options = job->import->options;
    HD_AUTO_FREE struct hd_draft *drafts = hd_allocate(job->logs.count, sizeof *drafts);
    HD_EACH(log, job->logs)
        job->has_graph |= (*log)->events.count > 0;
    hd_join_legion_logs(job);
    if (!hd_memory_failed())
        hd_in_parallel(job->logs.count, options.threads, nest_log, job);
    if (!hd_memory_failed())
        hd_set_legion_clocks(job);
    if (job->has_graph && !hd_memory_failed())
        hd_resolve_legion_events(job);
    if (hd_memory_failed())
        return;
    hd_in_parallel(job->logs.count, options.threads, write_image,
                   &(struct conversion){job, drafts, !options.skips_graph});
    for (size_t i = 0; i < job->logs.count; i++) {
        hd_add_image(job->import, &drafts[i], job->logs.at[i]->path);
        report_flaws(job->import, job->logs.at[i]);
    }
    report_settings(job);
}

static void job_deinit(struct hd_legion_job *job)
{
    hd_dict_deinit(&job->facts.dict);
    void *blocks[] = {
        job->logs.at,        job->items.entries,  job->tasks.entries,  job->operations.entries,
        job->slices.entries, job->events.entries, job->resolutions.at, job->resolved.at};
    for (size_t i = 0; i < HD_COUNT(blocks); i++)
        free(blocks[i]);
}

struct reading {
    struct hd_legion_log *logs;
    size_t count;
    hd_progress_fn *progress;
};

static void read_log(void *state, size_t number, size_t worker)
{
    const struct reading *reading = state;
    if (reading->progress && !worker)
        reading->progress("Reading logs", (double)number / (double)reading->count);
    hd_read_legion_log(&reading->logs[number]);
}

static void convert(struct hd_import *import, const hd_path_list *paths)
{
    HD_AUTO_FREE struct hd_legion_log *logs = hd_allocate(paths->count, sizeof *logs);
    if (!logs)
        return;
    for (size_t i = 0; i < paths->count; i++)
        logs[i] = (struct hd_legion_log){.path = paths->at[i],
                                         .skips_events = import->options.skips_graph};
    hd_in_parallel(paths->count, import->options.threads, read_log,
                   &(struct reading){logs, paths->count, import->notes.progress});
    HD_AUTO_VECTOR hd_legion_jobs jobs =
        hd_memory_failed() ? (hd_legion_jobs){0} : hd_group_legion_logs(import, logs, paths->count);
    HD_EACH(job, jobs) {
        if (!hd_memory_failed())
            convert_job(job);
        job_deinit(job);
    }
    for (size_t i = 0; i < paths->count; i++)
        hd_legion_log_deinit(&logs[i]);
}

const struct hd_importer hd_legion_importer = {
    .claims = claims, .run_name = run_name, .convert = convert};
