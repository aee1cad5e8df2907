// Which logs are of one run, and which nodes that lacks.
#include "base/clock.h"
#include "base/file.h"
#include "base/launcher.h"
#include "base/units.h"
#include "import/legion/job.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_CLAUSES = 12, MOST_DIGITS = 7 };
/** Nodes take their zero between two barriers. Hosts may differ on the time of day. */
#define APART_ON_A_HOST HD_SECOND
#define APART_ON_HOSTS (60 * HD_SECOND)

static struct hd_bytes last_number_in(const char *path)
{
    const char *name = hd_base_name(path), *end = name + strlen(name);
    while (end > name && !isdigit((uint8_t)end[-1]))
        end--;
    const char *start = end;
    while (start > name && isdigit((uint8_t)start[-1]))
        start--;
    return (struct hd_bytes){start, end - start};
}

int64_t hd_node_in_name(const char *path)
{
    const struct hd_bytes digits = last_number_in(path);
    return digits.size && digits.size <= MOST_DIGITS ? strtol(digits.data, NULL, 10) : -1;
}

char *hd_with_node(const char *path, const char *text)
{
    const struct hd_bytes digits = last_number_in(path);
    return hd_format("%.*s%s%s", (int)(digits.data - path), path, digits.size ? text : "",
                     digits.data + digits.size);
}

/** Logs before 23.03 tell it only by their ids. */
static void find_node(struct hd_legion_log *log)
{
    for (size_t id = 1; id < log->places.count; id++) {
        const struct hd_legion_place *place = &log->places.at[id];
        if (place->kind != HD_LEGION_PROCESSOR || !place->has_explicit_work)
            continue;
        log->node = log->node < 0 ? hd_node_of_place(place->id) : log->node;
        log->flaws[HD_FLAW_OTHER_NODE] += log->node != hd_node_of_place(place->id);
    }
    log->node = log->node < 0 ? hd_node_in_name(log->path) : log->node;
}

static bool has_content(const struct hd_legion_log *log) { return log->records > 0; }

/** Why two logs cannot be of one run, or NULL. */
static const char *difference_of(const struct hd_legion_log *log, const struct hd_legion_log *other)
{
    if (log->dialect != other->dialect)
        return "it is from another version of Legion";
    if (log->nodes != other->nodes && log->nodes > 0 && other->nodes > 0)
        return "it is from a run on another number of nodes";
    const bool have_times = log->zero_time >= 0 && other->zero_time >= 0;
    return have_times && llabs(log->zero_time - other->zero_time) >
                             (log->host == other->host && log->host >= 0 ? APART_ON_A_HOST
                                                                         : APART_ON_HOSTS)
               ? "it is from a run at another time"
               : NULL;
}

static int compare_nodes(const void *a, const void *b)
{
    const struct hd_legion_log *one = *(struct hd_legion_log *const *)a,
                               *other = *(struct hd_legion_log *const *)b;
    return one->node != other->node ? HD_COMPARE(one->node, other->node) : HD_COMPARE(one, other);
}

/** The logs must come by node. */
static void place_log(struct hd_import *import, hd_legion_jobs *jobs, struct hd_legion_log *log)
{
    HD_EACH(job, *jobs) {
        struct hd_legion_log **last = &job->logs.at[job->logs.count - 1];
        if (difference_of(log, job->logs.at[0]))
            continue;
        if ((*last)->node != log->node) {
            HD_PUSH(job->logs, log);
            return;
        }
        if ((*last)->zero_time != log->zero_time || (*last)->process != log->process)
            continue;
        const struct hd_legion_log *spare = log->records > (*last)->records ? *last : log;
        *last = spare == log ? *last : log;
        hd_run_problem(&import->notes, "repeated", HD_NOTE, spare->path, HD_NO_OFFSET,
                       "node %lld: its log was given twice, and is counted once",
                       (long long)log->node);
        return;
    }
    struct hd_legion_job job = {.import = import};
    if (HD_PUSH(job.logs, log) && !HD_PUSH(*jobs, job))
        free(job.logs.at);
}

static void report_fault(struct hd_import *import, const struct hd_legion_log *log, bool names_node)
{
    char node[32] = "";
    if (names_node && log->node >= 0)
        snprintf(node, sizeof node, "node %lld: ", (long long)log->node);
    if (log->fault_kind)
        hd_run_problem(&import->notes, log->fault_kind, HD_ERROR, log->path,
                       log->has_offset ? (int64_t)log->fault.offset : HD_NO_OFFSET, "%s%s", node,
                       log->fault.cause);
}

enum fate { NO_FILE, NOT_GIVEN, EMPTY, UNREADABLE, STRANGER, CUT, WHOLE };

static const char *const fate_texts[] = {[NO_FILE] = "log is missing",
                                         [NOT_GIVEN] = "log was not read",
                                         [EMPTY] = "log is empty",
                                         [UNREADABLE] = "log cannot be read",
                                         [STRANGER] = "log is of another run",
                                         [CUT] = "log is not whole"};

static enum fate fate_of_absent(const struct hd_legion_log *log)
{
    return has_content(log)                                           ? STRANGER
           : log->fault_kind && strcmp(log->fault_kind, "empty") == 0 ? EMPTY
                                                                      : UNREADABLE;
}

static void find_fates(const struct hd_legion_job *job, const struct hd_legion_log *logs,
                       size_t count, uint8_t *fates)
{
    enum { MOST_LOOKED_FOR = 100000 };
    for (const struct hd_legion_log *log = logs; log < logs + count; log++) {
        const int64_t node = has_content(log) ? hd_node_in_name(log->path) : log->node;
        if ((uint64_t)node < job->nodes)
            fates[node] = fate_of_absent(log);
    }
    HD_EACH(log, job->logs)
        fates[(*log)->node] = (*log)->fault_kind ? CUT : WHOLE;
    const struct hd_legion_log *first = job->logs.at[0];
    for (uint32_t node = 0;
         hd_node_in_name(first->path) == first->node && node < HD_MIN(job->nodes, MOST_LOOKED_FOR);
         node++) {
        char number[16];
        snprintf(number, sizeof number, "%u", node);
        HD_AUTO_FREE char *sibling =
            fates[node] == NO_FILE ? hd_with_node(first->path, number) : NULL;
        if (sibling && access(sibling, F_OK) == 0)
            fates[node] = NOT_GIVEN;
    }
}

static void name_siblings(struct hd_buffer *text, const char *path, const uint8_t *fates,
                          uint32_t nodes)
{
    const uint8_t *first = memchr(fates, NOT_GIVEN, nodes),
                  *last = memrchr(fates, NOT_GIVEN, nodes);
    if (!first)
        return;
    HD_AUTO_FREE char *all = hd_with_node(path, "*"),
                      *one = hd_with_node(hd_base_name(path), hd_count_text(first - fates).text),
                      *other = hd_with_node(hd_base_name(path), hd_count_text(last - fates).text);
    if (all && one && other)
        hd_buffer_print(
            text, ". Beside it %s %.100s%s%.100s, and this reads them all: heddle report %.300s",
            first == last ? "lies" : "lie", one, first == last ? "" : " to ",
            first == last ? "" : other, all);
}

static void report_missing_nodes(struct hd_legion_job *job, const struct hd_legion_log *logs,
                                 size_t count)
{
    HD_AUTO_FREE uint8_t *fates = hd_allocate(job->nodes, 1);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    if (!fates)
        return;
    find_fates(job, logs, count, fates);
    for (uint32_t first = 0, end = 0, clauses = 0; first < job->nodes && clauses <= MOST_CLAUSES;
         first = end) {
        while (end < job->nodes && fates[end] == fates[first])
            end++;
        if (fates[first] == WHOLE)
            continue;
        if (++clauses > MOST_CLAUSES)
            hd_buffer_print(&text, "; and more");
        else if (end - first == 1)
            hd_buffer_print(&text, "; node %u: %s", first, fate_texts[fates[first]]);
        else
            hd_buffer_print(&text, "; nodes %u-%u: %s", first, end - 1, fate_texts[fates[first]]);
    }
    job->is_whole = !text.count;
    name_siblings(&text, job->logs.at[0]->path, fates, job->nodes);
    if (job->logs.count < job->nodes)
        hd_run_problem(&job->import->notes, "missing_rank", HD_ERROR, NULL, HD_NO_OFFSET,
                       "%s of %s nodes%s", hd_count_text((int64_t)job->logs.count).text,
                       hd_count_text(job->nodes).text, hd_buffer_text(&text));
}

static uint32_t count_nodes(const struct hd_legion_job *job)
{
    int64_t nodes = 0;
    HD_EACH(log, job->logs)
        nodes = HD_MAX(HD_MAX(nodes, (*log)->nodes), (*log)->node + 1);
    return nodes;
}

static bool share_pattern(const struct hd_legion_log *log, const struct hd_legion_log *other)
{
    HD_AUTO_FREE char *one = hd_with_node(log->path, "*"), *two = hd_with_node(other->path, "*");
    return one && two && strcmp(one, two) == 0;
}

/** Beside the run with the most logs, only whole ones under other names are meant to be merged. */
static void drop_strangers(struct hd_import *import, hd_legion_jobs *jobs)
{
    const struct hd_legion_job *main = jobs->at;
    HD_EACH(job, *jobs) {
        job->nodes = count_nodes(job);
        if (job->logs.count != main->logs.count
                ? job->logs.count > main->logs.count
                : job->logs.at[0]->zero_time > main->logs.at[0]->zero_time)
            main = job;
    }
    const struct hd_legion_log *model = main ? main->logs.at[0] : NULL;
    size_t kept = 0;
    HD_EACH(job, *jobs) {
        if (job->logs.at[0] == model ||
            (job->logs.count == job->nodes && !share_pattern(job->logs.at[0], model))) {
            jobs->at[kept++] = *job;
            continue;
        }
        HD_EACH(log, job->logs)
            hd_run_problem(&import->notes, "other_job", HD_ERROR, (*log)->path, HD_NO_OFFSET,
                           "node %lld: the log does not match %.300s (%s), and was left out; name "
                           "it alone to read it",
                           (long long)(*log)->node, model->path,
                           difference_of(*log, model) ?: "it is from another run");
        free(job->logs.at);
    }
    jobs->count = kept;
}

hd_legion_jobs hd_group_legion_logs(struct hd_import *import, struct hd_legion_log *logs,
                                    size_t count)
{
    hd_legion_jobs jobs = {0};
    HD_AUTO_VECTOR HD_VECTOR(struct hd_legion_log *) by_node = {0};
    for (struct hd_legion_log *log = logs; log < logs + count; log++) {
        find_node(log);
        log->node = has_content(log) ? HD_MAX(log->node, 0) : log->node;
        if (has_content(log))
            HD_PUSH(by_node, log);
    }
    // Logs that all fail in the same way make one line.
    for (size_t i = 0; i < count; i++)
        report_fault(import, &logs[i], by_node.count || count == 1);
    HD_SORT(by_node, compare_nodes);
    HD_EACH(log, by_node)
        place_log(import, &jobs, *log);
    drop_strangers(import, &jobs);
    HD_EACH(job, jobs)
        report_missing_nodes(job, logs, jobs.count == 1 ? count : 0);
    return jobs;
}
