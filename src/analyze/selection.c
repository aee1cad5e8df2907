#include "analyze/selection.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "store/source.h"

#define NO_WAITS "The run has no such time off the CPU. `heddle record --blocked` records it."
#define NO_BLOCKS "The run has no such blocks. `heddle record --heap` records them."

/** What a recording may lack without the user having made a mistake in asking for it. */
static const struct optional_metric {
    const char *name, *unit, *why_absent;
} optional_metrics[] = {
    {HD_CPU_METRIC, "ns", "The run has no CPU samples."},
    {HD_TIME_METRIC, "ns",
     "The run has no regions or calls. heddle_begin() and heddle_end() in the program make "
     "regions, and `heddle record --calls` traces calls."},
    {HD_MARKS_METRIC, "count", "The run has no marks. heddle_mark() in the program makes them."},
    {HD_BLOCKED_METRIC, "ns", NO_WAITS},
    {HD_BLOCKED_COUNT_METRIC, "count", NO_WAITS " Waits are counted only with perf_event."},
    {HD_PREEMPTED_METRIC, "ns", NO_WAITS},
    {HD_ALLOC_BYTES_METRIC, "bytes", NO_BLOCKS},
    {HD_ALLOC_COUNT_METRIC, "count", NO_BLOCKS},
    {HD_PEAK_BYTES_METRIC, "bytes", NO_BLOCKS},
    {HD_PEAK_COUNT_METRIC, "count", NO_BLOCKS},
    {HD_LEAKED_BYTES_METRIC, "bytes", NO_BLOCKS},
    {HD_LEAKED_COUNT_METRIC, "count", NO_BLOCKS},
    {HD_IO_BYTES_METRIC, "bytes", HD_NO_IO},
    {HD_IO_CALLS_METRIC, "count", HD_NO_IO},
    {HD_IO_TIME_METRIC, "ns", HD_NO_IO},
};

static const struct optional_metric *find_optional(const char *name)
{
    for (size_t i = 0; i < HD_COUNT(optional_metrics); i++)
        if (strcmp(optional_metrics[i].name, name) == 0)
            return &optional_metrics[i];
    return NULL;
}

static bool has_amounts_of(const struct hd_run *run, const char *name)
{
    const uint32_t metric = hd_run_find_metric(run, name);
    return metric && !hd_has_readings(run->metrics.at[metric].kind);
}

static bool is_selected(const struct hd_selection *selection, uint32_t id)
{
    const struct hd_metric *metric = &selection->run->metrics.at[id],
                           *chosen = &selection->run->metrics.at[selection->metric];
    return metric->name == chosen->name && metric->unit == chosen->unit &&
           !hd_has_readings(metric->kind);
}

const char *hd_default_metric(const struct hd_run *run)
{
    // A program too short to be sampled still has its CPU time, all of it unsampled.
    bool has_code = false;
    for (size_t id = 1; id < run->functions.count && !has_code; id++)
        has_code = run->functions.at[id].kind == HD_FUNCTION_CODE;
    const bool has_time = has_amounts_of(run, HD_TIME_METRIC);
    const char *own = hd_run_metadata(run, HD_DEFAULT_METRIC_KEY);
    if (!has_time && own && has_amounts_of(run, own))
        return own;
    if (has_amounts_of(run, HD_CPU_METRIC) && (has_code || !has_time))
        return HD_CPU_METRIC;
    for (size_t id = 1; !has_time && id < run->metrics.count; id++)
        if (!hd_has_readings(run->metrics.at[id].kind))
            return hd_run_text(run, run->metrics.at[id].name);
    return HD_TIME_METRIC;
}

/** Profiles of different kinds can be merged, but what is shown may then lack some of them. */
static void check_sources(struct hd_selection *selection)
{
    struct hd_run *run = selection->run;
    HD_EACH(source, run->sources) {
        bool has_metric = !(*source)->spool_plus_one || !hd_run_metadata(run, "format");
        HD_EACH(id, (*source)->ids[HD_RECORD_METRIC])
            has_metric |= is_selected(selection, *id);
        if (!has_metric && selection->metric && !selection->has_counts &&
            !hd_run_find_problem(run, "other_metric"))
            hd_run_problem(run, "other_metric", HD_NOTE, (*source)->path, HD_NO_OFFSET,
                           "it has no metric '%.100s' in %.20s, and so adds nothing. Further such "
                           "inputs are not listed",
                           selection->metric_name, selection->unit);
    }
}

static bool unknown_metric(const struct hd_run *run, const char *name, struct hd_error *error)
{
    HD_AUTO_BUFFER struct hd_buffer names = {0};
    for (size_t id = 1; id < run->metrics.count && names.count < 300; id++)
        if (run->metrics.at[id].kind != HD_METRIC_GAUGE)
            hd_buffer_print(&names, "%s%.100s%s", names.count ? ", " : "",
                            hd_run_text(run, run->metrics.at[id].name),
                            run->metrics.at[id].kind == HD_METRIC_COUNTER ? " (for --view counters)"
                                                                          : "");
    return hd_fail(error, HD_WRONG_CALL, "the run has no metric '%.100s'; it has %s", name,
                   names.count ? hd_buffer_text(&names) : "none at all");
}

/** The path itself, or its outer part with its innermost frame. */
static uint32_t shortened(struct hd_selection *selection, uint32_t path)
{
    struct hd_run *run = selection->run;
    while (selection->outer_parts.count <= path) {
        const uint32_t id = selection->outer_parts.count;
        struct hd_outer_part part =
            id ? selection->outer_parts.at[run->paths.at[id].parent] : (struct hd_outer_part){0};
        if (id && ++part.depth < HD_LONGEST_SPELLED_PATH)
            part.path = id;
        if (!HD_PUSH(selection->outer_parts, part))
            return path;
    }
    const struct hd_outer_part part = selection->outer_parts.at[path];
    if (part.depth <= HD_LONGEST_SPELLED_PATH)
        return path;
    if (!selection->has_shortened)
        hd_run_problem(run, "folded", HD_NOTE, NULL, HD_NO_OFFSET,
                       "paths of more than %d calls are cut to their outer part and their "
                       "innermost call, with counts and times kept",
                       HD_LONGEST_SPELLED_PATH);
    selection->has_shortened = true;
    return hd_dict_put(&run->paths.dict,
                       &(struct hd_path){part.path, run->paths.at[path].location});
}

/** Epochs and ranks tend to list the same paths in the same order. */
static struct hd_selected *row_for(struct hd_selection *selection, uint32_t group, uint32_t item)
{
    const uint32_t guess = ++selection->recent_row;
    if (guess >= selection->rows.count || selection->rows.at[guess].item != item ||
        selection->rows.at[guess].group != group)
        selection->recent_row = hd_dict_put(&selection->rows.dict, (uint32_t[]){group, item});
    return &selection->rows.at[selection->recent_row];
}

static void take_amount(void *state, const struct hd_context *context, struct hd_amount amount)
{
    struct hd_selection *selection = state;
    if (!is_selected(selection, context->metric))
        return;
    selection->unfiltered_total = hd_add(selection->unfiltered_total, amount.value);
    selection->unfiltered_count = hd_add(selection->unfiltered_count, amount.count);
    if (!hd_filter_keeps(&selection->filter, context))
        return;
    uint32_t path = hd_context_path(context);
    if (hd_query_reshapes(selection->filter.query)) {
        const struct hd_reshaped shape =
            hd_reshape(&selection->reshaped, selection->run, &selection->filter, path);
        if (!(path = shape.pruned ? shape.pruned : shape.shown))
            return;
        amount.count *= path == shape.shown ||
                        !selection->has_counts; // A callee's visits are not its caller's.
    }
    const uint32_t item = selection->items == HD_SELECT_TRACKS  ? context->track
                          : selection->items == HD_SELECT_SPANS ? context->span
                          : selection->items == HD_SELECT_SHORT_PATHS && selection->has_counts
                              ? shortened(selection, path)
                              : path;
    const uint32_t group = hd_group_of(&selection->groups, context);
    struct hd_selected *row = row_for(selection, group, item);
    row->amount = (struct hd_amount){hd_add(row->amount.value, amount.value),
                                     hd_add(row->amount.count, amount.count)};
    selection->groups.all.at[group].total =
        hd_add(selection->groups.all.at[group].total, amount.value);
    selection->total = hd_add(selection->total, amount.value);
    const uint32_t rank = selection->by_rank ? selection->ranks.by_track.at[context->track] : 0;
    if (rank) {
        hd_buffer_varint(&selection->by_rank[rank - 1], row - selection->rows.at);
        hd_buffer_varint(&selection->by_rank[rank - 1], hd_zigzag(amount.value));
    }
}

static bool splits_tracks(const struct hd_query *query)
{
    for (size_t i = 0; i < query->split_count; i++)
        if (query->splits[i].kind <= HD_BY_THREAD)
            return true;
    return false;
}

bool hd_select(struct hd_selection *selection, struct hd_run *run, const struct hd_query *query,
               enum hd_selection_items items, struct hd_error *error)
{
    const char *name = query->metric ? query->metric : hd_default_metric(run);
    *selection = (struct hd_selection){.run = run,
                                       .items = items,
                                       .metric = hd_run_find_metric(run, name),
                                       .metric_name = name,
                                       .filter = {.run = run, .query = query}};
    const struct hd_metric metric = run->metrics.at[selection->metric];
    const struct optional_metric *optional = find_optional(name);
    if (metric.kind == HD_METRIC_COUNTER && !optional)
        return hd_fail(error, HD_WRONG_CALL,
                       "'%.100s' is a counter of the program's own; --view counters shows it",
                       name);
    if (hd_has_readings(metric.kind))
        selection->metric = 0;
    if (!selection->metric && !optional)
        return unknown_metric(run, name, error);
    selection->unit = selection->metric ? hd_run_text(run, metric.unit) : optional->unit;
    selection->has_counts = metric.kind == HD_METRIC_MEASURED;
    if (!hd_groups_init(&selection->groups, run, query) || !HD_DICT_INIT(selection->rows, amount))
        return hd_check_memory(error);

    if (items == HD_SELECT_PATHS_OF_RANKS && !splits_tracks(query))
        selection->ranks = hd_list_ranks(&selection->filter);
    if (selection->ranks.numbers.count > 1 && !hd_memory_failed())
        selection->by_rank =
            hd_allocate(selection->ranks.numbers.count, sizeof *selection->by_rank);

    struct hd_scan scan = {.range = query->range,
                           .only_metric = name,
                           .ignores_tracks = items != HD_SELECT_TRACKS && !selection->by_rank &&
                                             !splits_tracks(query) && !query->ranks.count &&
                                             !query->threads.count,
                           .take_amount = selection->metric ? take_amount : NULL,
                           .state = selection};
    hd_run_scan(run, &scan);
    check_sources(selection);
    selection->covered = scan.covered;
    hd_groups_rank(&selection->groups);
    return hd_check_memory(error);
}

void hd_selection_deinit(struct hd_selection *selection)
{
    hd_filter_deinit(&selection->filter);
    hd_groups_deinit(&selection->groups);
    hd_dict_deinit(&selection->rows.dict);
    free(selection->outer_parts.at);
    free(selection->reshaped.at);
    for (size_t i = 0; selection->by_rank && i < selection->ranks.numbers.count; i++)
        hd_buffer_deinit(&selection->by_rank[i]);
    free(selection->by_rank);
    hd_rank_list_deinit(&selection->ranks);
}

void hd_selection_describe(const struct hd_selection *selection, struct hd_table *table)
{
    const struct hd_query *query = selection->filter.query;
    table->metric = selection->metric_name;
    table->unit = selection->unit;
    table->total = selection->total;
    table->unfiltered_total = selection->unfiltered_total;
    table->has_range = hd_query_has_range(query);
    table->covered = selection->covered;
    if (!selection->unfiltered_total && hd_run_has_errors(selection->run))
        table->why_empty = "What could be read of the run has nothing of this.";
    else if (!selection->metric)
        table->why_empty = find_optional(selection->metric_name)->why_absent;
    else if (hd_query_has_filters(query))
        table->why_empty =
            "Nothing passes the filters. Patterns are regular expressions; --view threads lists "
            "the threads, and --by shows which regions and labels there are.";
}
