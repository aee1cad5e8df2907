#include "analyze/filter.h"

#include "base/units.h"

enum { FOCUSED = 1, IGNORED = 2, VISIBLE = 4, SHOWN_FROM = 8, PRUNED_FROM = 16 };

void hd_filter_deinit(struct hd_filter *filter)
{
    free(filter->functions.at);
    free(filter->paths.at);
    free(filter->tracks.at);
    free(filter->label_sets.at);
}

/** Judges all ids up to `id` in order, so that a verdict may build on that of a parent. */
static uint8_t verdict(struct hd_filter *filter, hd_verdicts *verdicts, uint32_t id,
                       uint8_t (*judge)(struct hd_filter *, uint32_t))
{
    while (verdicts->count <= id) {
        const uint8_t next = judge(filter, verdicts->count);
        if (!HD_PUSH(*verdicts, next))
            return 0;
    }
    return verdicts->at[id];
}

/** As in pprof, a pattern is tried on the name, the source file and the binary. */
static bool matches(const struct hd_run *run, const struct hd_pattern *pattern,
                    const struct hd_function *function)
{
    const uint32_t module = run->modules.at[function->module].path;
    return hd_pattern_matches(pattern, hd_run_text(run, function->name)) ||
           (function->file && hd_pattern_matches(pattern, hd_run_text(run, function->file))) ||
           (module && hd_pattern_matches(pattern, hd_run_text(run, module)));
}

static uint8_t judge_function(struct hd_filter *filter, uint32_t id)
{
    const struct hd_run *run = filter->run;
    const struct hd_function *function = &run->functions.at[id];
    const struct hd_query *query = filter->query;
    const char *name = hd_run_text(run, function->name);
    HD_AUTO_FREE char *bare =
        query->prune_from.set ? hd_copy_text(name, hd_length_without_arguments(name)) : NULL;
    const bool is_visible = !matches(run, &query->hide, function) &&
                            (!query->show.set || matches(run, &query->show, function));
    return (matches(run, &query->focus, function) ? FOCUSED : 0) |
           (matches(run, &query->ignore, function) ? IGNORED : 0) | (is_visible ? VISIBLE : 0) |
           (is_visible && matches(run, &query->show_from, function) ? SHOWN_FROM : 0) |
           (is_visible && bare &&
                    (hd_pattern_matches(&query->prune_from, bare) ||
                     strcmp(query->prune_from.text, name) == 0)
                ? PRUNED_FROM
                : 0);
}

static uint8_t judge_path(struct hd_filter *filter, uint32_t id)
{
    if (!id)
        return 0;
    const struct hd_path path = filter->run->paths.at[id];
    const struct hd_frames frames = hd_run_frames(filter->run, path.location);
    uint8_t found = filter->paths.at[path.parent];
    for (size_t i = 0; i < frames.count; i++)
        found |= verdict(filter, &filter->functions, frames.at[i].function, judge_function);
    return found;
}

bool hd_filter_keeps_path(struct hd_filter *filter, uint32_t path)
{
    const struct hd_query *query = filter->query;
    if (!query->focus.set && !query->ignore.set && !query->hide.set && !query->show.set)
        return path != 0;
    const uint8_t found = verdict(filter, &filter->paths, path, judge_path);
    return found & VISIBLE && !(found & IGNORED) && (found & FOCUSED || !query->focus.set);
}

bool hd_filter_hides(struct hd_filter *filter, uint32_t function)
{
    return (filter->query->hide.set || filter->query->show.set) &&
           !(verdict(filter, &filter->functions, function, judge_function) & VISIBLE);
}

bool hd_filter_shows_from(struct hd_filter *filter, uint32_t function)
{
    return verdict(filter, &filter->functions, function, judge_function) & SHOWN_FROM;
}

bool hd_filter_prunes_from(struct hd_filter *filter, uint32_t function)
{
    return verdict(filter, &filter->functions, function, judge_function) & PRUNED_FROM;
}

static uint8_t judge_labels(struct hd_filter *filter, uint32_t id)
{
    const struct hd_query *query = filter->query;
    return (!query->tag_focus.text || hd_tag_filter_holds(&query->tag_focus, filter->run, id)) &&
           !(query->tag_ignore.text && hd_tag_filter_holds(&query->tag_ignore, filter->run, id));
}

static uint8_t judge_track(struct hd_filter *filter, uint32_t id)
{
    const struct hd_run *run = filter->run;
    const struct hd_query *query = filter->query;
    const struct hd_track *track = &run->tracks.at[hd_worker_of(run, id)];
    const int64_t rank = hd_rank_of(run, id);
    bool right_rank = !query->ranks.count, right_thread = !query->threads.count;
    HD_EACH(range, query->ranks)
        right_rank |= rank >= range->first && rank <= range->last;
    HD_EACH(wanted, query->threads) {
        int64_t tid;
        right_thread |= track != run->tracks.at &&
                        (strcmp(*wanted, hd_run_text(run, track->name)) == 0 ||
                         hd_parse_integer(*wanted, track->number, track->number, &tid));
    }
    return right_rank && right_thread;
}

bool hd_filter_keeps_track(struct hd_filter *filter, uint32_t track)
{
    return verdict(filter, &filter->tracks, track, judge_track);
}

uint32_t hd_innermost(const struct hd_run *run, uint32_t path, enum hd_function_kind kind)
{
    while (path && hd_leaf_function(run, path)->kind != kind)
        path = run->paths.at[path].parent;
    return path;
}

static bool has_key_text(const struct hd_run *run, struct hd_label label, struct hd_bytes key)
{
    const struct hd_bytes own = hd_interned(&run->strings, label.key);
    return own.size == key.size && memcmp(own.data, key.data, key.size) == 0;
}

int64_t hd_label_value(const struct hd_run *run, uint32_t set, struct hd_bytes key)
{
    const struct hd_labels labels = hd_run_labels(run, set);
    for (size_t i = 0; i < labels.count; i++)
        if (has_key_text(run, labels.at[i], key))
            return labels.at[i].value;
    return -1;
}

static bool holds(const struct hd_run *run, const struct hd_context *context, const char *where)
{
    const struct hd_bytes key = {where, strcspn(where, "=")};
    const char *wanted = where + key.size + 1;
    const struct hd_labels labels = hd_run_labels(run, context->labels);
    bool has_key = false;
    for (size_t i = 0; i < labels.count; i++) {
        if (!has_key_text(run, labels.at[i], key))
            continue;
        if (strcmp(hd_run_text(run, labels.at[i].value), wanted) == 0)
            return true;
        has_key = true;
    }
    if (has_key)
        return false;
    // Unless the program has a label of that name, "region" and "task" stand for any open one.
    const bool is_task = strncmp(where, "task=", key.size + 1) == 0;
    if (!is_task && strncmp(where, "region=", key.size + 1) != 0)
        return false;
    const enum hd_function_kind kind = is_task ? HD_FUNCTION_TASK : HD_FUNCTION_REGION;
    for (uint32_t path = context->span; (path = hd_innermost(run, path, kind));
         path = run->paths.at[path].parent)
        if (strcmp(hd_run_text(run, hd_leaf_function(run, path)->name), wanted) == 0)
            return true;
    return false;
}

bool hd_filter_keeps_context(struct hd_filter *filter, const struct hd_context *context)
{
    HD_EACH(where, filter->query->wheres)
        if (!holds(filter->run, context, *where))
            return false;
    return verdict(filter, &filter->label_sets, context->labels, judge_labels) &&
           hd_filter_keeps_track(filter, context->track);
}

bool hd_filter_keeps(struct hd_filter *filter, const struct hd_context *context)
{
    return hd_filter_keeps_context(filter, context) &&
           hd_filter_keeps_path(filter, hd_context_path(context));
}
