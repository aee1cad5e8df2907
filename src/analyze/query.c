#include "analyze/query.h"

#include "base/file.h"

void hd_query_deinit(struct hd_query *query)
{
    struct hd_pattern *patterns[] = {&query->focus, &query->ignore,    &query->hide,
                                     &query->show,  &query->show_from, &query->prune_from,
                                     &query->listed};
    for (size_t i = 0; i < HD_COUNT(patterns); i++)
        hd_pattern_deinit(patterns[i]);
    hd_tag_filter_deinit(&query->tag_focus);
    hd_tag_filter_deinit(&query->tag_ignore);
    free(query->source_folders.at);
    free(query->binaries.at);
    free(query->ranks.at);
    free(query->threads.at);
    free(query->wheres.at);
    free(query->replayed_threads.at);
}

static bool read_rank(const char **text, int64_t *rank)
{
    const size_t digits = strspn(*text, "0123456789");
    *rank = strtoll(*text, NULL, 10);
    *text += digits;
    return digits > 0 && digits < 18;
}

bool hd_query_add_ranks(struct hd_query *query, const char *text, struct hd_error *error)
{
    for (const char *next = text;; next++) {
        struct hd_number_range range;
        bool valid = read_rank(&next, &range.first);
        range.last = range.first;
        if (*next == '-') {
            next++;
            valid &= read_rank(&next, &range.last);
        }
        if (!valid || range.last < range.first || (*next && *next != ','))
            return hd_fail(error, HD_WRONG_CALL,
                           "--rank takes numbers and ranges, such as 0,2-5, not '%s'", text);
        if (!HD_PUSH(query->ranks, range) || !*next)
            return hd_check_memory(error);
    }
}

bool hd_query_add_where(struct hd_query *query, const char *text, struct hd_error *error)
{
    if (!strchr(text, '=') || *text == '=')
        return hd_fail(error, HD_WRONG_CALL, "--where takes LABEL=VALUE, not '%s'", text);
    return HD_PUSH(query->wheres, text) || hd_check_memory(error);
}

bool hd_query_add_split(struct hd_query *query, const char *text, struct hd_error *error)
{
    static const char *const names[] = {
        [HD_BY_RANK] = "rank",     [HD_BY_PROCESS] = "process",         [HD_BY_THREAD] = "thread",
        [HD_BY_REGION] = "region", [HD_BY_REGION_PATH] = "region-path", [HD_BY_TASK] = "task"};
    struct hd_split split = {.kind = HD_BY_LABEL, .name = text};
    for (size_t i = 0; i < HD_COUNT(names); i++)
        if (strcmp(text, names[i]) == 0)
            split.kind = i;
    if (split.kind == HD_BY_LABEL &&
        (!hd_starts_with(text, "label:") || !*(split.label = text + strlen("label:"))))
        return hd_fail(
            error, HD_WRONG_CALL,
            "--by takes rank, process, thread, region, region-path, task or label:NAME, not '%s'",
            text);
    for (size_t i = 0; i < query->split_count; i++)
        if (strcmp(query->splits[i].name, text) == 0)
            return true;
    if (query->split_count == HD_MOST_SPLITS)
        return hd_fail(error, HD_WRONG_CALL, "--by can be given %d times at most", HD_MOST_SPLITS);
    query->splits[query->split_count++] = split;
    return true;
}

bool hd_query_reshapes(const struct hd_query *query)
{
    return query->show_from.set || query->prune_from.set || query->skips_inlined;
}

bool hd_query_has_context_filters(const struct hd_query *query)
{
    return query->focus.set || query->ignore.set || query->hide.set || query->show.set ||
           query->show_from.set || query->wheres.count || query->tag_focus.text ||
           query->tag_ignore.text;
}

bool hd_query_has_filters(const struct hd_query *query)
{
    return hd_query_has_context_filters(query) || query->ranks.count || query->threads.count ||
           hd_query_has_range(query);
}
