// Gathers the findings of all metrics, and the start of the views that back them.
#include "analyze/findings.h"
#include "base/buffer.h"
#include "base/units.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum { SECTION_ROWS = 8, MOST_PATHS_IN_TREE = 1 << 21 };

struct hd_finding_place *hd_add_finding(struct hd_findings *findings, const char *kind,
                                        int64_t total, const char *format, ...)
{
    struct hd_finding_place *place = &findings->nowhere;
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) >= 0) {
        const struct hd_finding finding = {kind,
                                           hd_table_format(findings->table, "%s", text),
                                           total,
                                           findings->all.count,
                                           {.metric = findings->metric, .rank = HD_NO_RANK}};
        if (HD_PUSH(findings->all, finding))
            place = &findings->all.at[finding.order].place;
        free(text);
    }
    va_end(arguments);
    return place;
}

static void add_section(struct hd_table *table, const struct hd_call_tree *tree, const char *title,
                        void (*fill)(const struct hd_call_tree *, struct hd_table *))
{
    HD_AUTO_TABLE struct hd_table section = {.title = title};
    fill(tree, &section);
    // Functions that only call others would fill a short list without saying anything.
    const int weight = hd_table_find_role(&section, HD_WEIGHT);
    size_t rows = 0;
    while (rows < HD_MIN(hd_table_rows(&section), SECTION_ROWS) &&
           (fill == hd_fill_tree || hd_table_row(&section, rows)[weight].number))
        rows++;
    hd_table_cut(&section, 1, rows);
    if (hd_table_rows(&section) && HD_PUSH(table->sections, section))
        section = (struct hd_table){0};
}

static bool summarise_metric(struct hd_findings *findings, struct hd_run *run,
                             struct hd_query query, const char *metric, struct hd_error *error)
{
    const bool is_main = strcmp(query.metric, metric) == 0;
    if (!is_main && !hd_run_find_metric(run, metric))
        return true;
    query.metric = findings->metric = metric;
    HD_AUTO_CALL_TREE struct hd_call_tree tree;
    if (!hd_call_tree_open(&tree, run, &query,
                           strcmp(metric, HD_TIME_METRIC) == 0 ? HD_SELECT_PATHS_OF_RANKS
                                                               : HD_SELECT_PATHS,
                           error))
        return false;
    // Findings of a huge profile do without the names of callers.
    if ((strcmp(metric, HD_TIME_METRIC) == 0 || run->paths.count < MOST_PATHS_IN_TREE) &&
        !hd_call_tree_grow(&tree, error))
        return false;
    if (is_main)
        hd_selection_describe(&tree.selection, findings->table);
    if (strcmp(metric, HD_TIME_METRIC) == 0) {
        hd_find_slow_regions(findings, &tree);
        const char *things = hd_timed_things(&tree);
        add_section(
            findings->table, &tree,
            hd_table_format(findings->table, "%c%s, by wall time", toupper(*things), things + 1),
            hd_fill_tree);
    } else if (strcmp(metric, HD_CPU_METRIC) == 0) {
        hd_find_hot_code(findings, &tree);
        add_section(findings->table, &tree, "Functions, by CPU time", hd_fill_flat);
        if (run->sources.count > 1 ||
            hd_run_metadata(run, "format")) // Idle time is judged for one recorded file alone.
            return true;
        HD_AUTO_SELECTION struct hd_selection tracks;
        if (!hd_select(&tracks, run, &query, HD_SELECT_TRACKS, error))
            return false;
        hd_find_idle_time(findings, &tracks);
    } else {
        hd_find_costly_code(findings, &tree);
        add_section(findings->table, &tree,
                    hd_table_format(findings->table, "%s, by %s",
                                    strcmp(metric, HD_MARKS_METRIC) == 0 ? "Marks" : "Functions",
                                    metric),
                    hd_fill_flat);
    }
    return true;
}

static void find_circumstances(struct hd_findings *findings, const struct hd_run *run)
{
    const char *signal = hd_run_metadata(run, "exit_signal"),
               *start = hd_run_metadata(run, "recorded_from");
    if (hd_run_has_errors(run))
        hd_add_finding(findings, "incomplete", 0,
                       "The run is not whole, so these figures may be too low; its problems say "
                       "what is missing.");
    if (hd_run_find_problem(run, "gpu_not_recorded"))
        hd_add_finding(findings, "gpu", 0,
                       "A GPU runtime was loaded, and device time was not recorded: waiting for "
                       "the GPU shows as idle time, or as CPU time in its driver.");
    if (signal)
        hd_add_finding(findings, "signal", 0, "The program was ended by a signal (%s).%s", signal,
                       hd_run_find_problem(run, "runtime_swapped")
                           ? " If that happens only under heddle, the swap of its OpenMP runtime "
                             "may be the cause: try --no-openmp."
                           : "");
    if (run->snapshots.count)
        hd_add_finding(findings, "snapshots", 0,
                       "A flight recording: these figures cover only the latest events before %s%s "
                       "saved for this reason: %s.",
                       run->snapshots.count > 1
                           ? hd_plural((int64_t)run->snapshots.count, "snapshot", "snapshots").text
                           : "one snapshot",
                       run->snapshots.count > 1 ? " (see --view snapshots), the first" : "",
                       hd_run_text(run, run->snapshots.at[0].reason));
    if (start)
        hd_add_finding(findings, "late_start", 0, "Recording began %s into the run.", start);
}

static int compare_largest_first(const void *a, const void *b)
{
    const struct hd_finding *one = a, *other = b;
    return one->total != other->total ? HD_COMPARE(other->total, one->total)
                                      : HD_COMPARE(one->order, other->order);
}

bool hd_view_summary(struct hd_run *run, const struct hd_query *asked, struct hd_table *table,
                     struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"finding", HD_COLUMN_TEXT, HD_SENTENCE}, {"total", HD_COLUMN_TIME, HD_DATA_ONLY},
        {"kind", HD_COLUMN_TEXT, HD_DATA_ONLY},   {"name", HD_COLUMN_TEXT, HD_DATA_ONLY},
        {"metric", HD_COLUMN_TEXT, HD_DATA_ONLY}, {"rank", HD_COLUMN_ID, HD_DATA_ONLY},
        {"start", HD_COLUMN_TIME, HD_DATA_ONLY},  {"end", HD_COLUMN_TIME, HD_DATA_ONLY}};
    if (asked->split_count)
        return hd_fail(error, HD_WRONG_CALL,
                       "the summary cannot be split; use --by with another view, such as flat");
    struct hd_query query = *asked;
    query.metric = query.metric ? query.metric : hd_default_metric(run);
    struct hd_findings findings = {.table = table};
    const bool is_usual =
        strcmp(query.metric, HD_CPU_METRIC) == 0 || strcmp(query.metric, HD_TIME_METRIC) == 0;
    const bool summarised =
        hd_find_unfinished(&findings, run, error) &&
        hd_find_slow_ranks(&findings, run, &query, error) &&
        hd_find_task_limits(&findings, run, &query, error) &&
        hd_find_runtime_limits(&findings, run, &query, error) &&
        hd_find_resource_limits(&findings, run, &query, error) &&
        (is_usual || summarise_metric(&findings, run, query, query.metric, error)) &&
        summarise_metric(&findings, run, query, HD_CPU_METRIC, error) &&
        summarise_metric(&findings, run, query, HD_TIME_METRIC, error);
    findings.metric = NULL;
    hd_list_other_metrics(&findings, run, query.metric);
    find_circumstances(&findings, run);

    HD_SORT(findings.all, compare_largest_first);
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, table->total);
    HD_EACH(finding, findings.all) {
        const struct hd_finding_place place = finding->place;
        HD_ADD_CELLS(table, hd_text_cell(finding->text), hd_number_cell(finding->total),
                     hd_text_cell(finding->kind), hd_text_cell(place.name),
                     hd_text_cell(place.metric), hd_rank_cell(place.rank),
                     place.range.end ? hd_number_cell(place.range.start) : HD_NULL_CELL,
                     hd_id_cell(place.range.end));
    }
    free(findings.all.at);
    return summarised && hd_check_memory(error);
}
