#include "analyze/tag_filter.h"

#include "base/units.h"

/** An empty one leaves it as it is. */
static bool parse_bound(const char *text, size_t size, int64_t *bound)
{
    HD_AUTO_FREE char *copy = hd_copy_text(text, size);
    return copy && (!size || hd_parse_integer(copy, INT64_MIN, INT64_MAX, bound) ||
                    hd_parse_size(copy, bound) || hd_parse_time(copy, bound));
}

static bool parse_range(struct hd_tag_filter *filter, const char *text)
{
    const size_t first = strcspn(text, ":");
    const char *second = text[first] ? text + first + 1 : text;
    filter->least = INT64_MIN;
    filter->most = INT64_MAX;
    return (first || *second) && parse_bound(text, first, &filter->least) &&
           parse_bound(second, strlen(second), &filter->most);
}

bool hd_tag_filter_init(struct hd_tag_filter *filter, const char *text, struct hd_error *error)
{
    if (filter->text)
        return hd_fail(error, HD_WRONG_CALL,
                       "a filter of labels can be given once; --where may be repeated");
    char *values = filter->text = hd_format("%s", text);
    if (!values)
        return hd_check_memory(error);
    if (strchr(values, '='))
        filter->key = strsep(&values, "=");
    if ((filter->is_range = parse_range(filter, values)))
        return true;
    for (const char *pattern; (pattern = strsep(&values, ","));)
        if (!HD_PUSH(filter->patterns, (struct hd_pattern){0}) ||
            !hd_pattern_init(&filter->patterns.at[filter->patterns.count - 1], pattern, error))
            return hd_fail(error, HD_NO_MEMORY, "out of memory");
    return true;
}

void hd_tag_filter_deinit(struct hd_tag_filter *filter)
{
    HD_EACH(pattern, filter->patterns)
        hd_pattern_deinit(pattern);
    free(filter->patterns.at);
    free(filter->text);
}

/** `pattern` is NULL for a range. */
static bool any_label_fits(const struct hd_tag_filter *filter, const struct hd_pattern *pattern,
                           const struct hd_run *run, struct hd_labels labels)
{
    for (size_t i = 0; i < labels.count; i++) {
        const char *key = hd_run_text(run, labels.at[i].key),
                   *value = hd_run_text(run, labels.at[i].value);
        HD_AUTO_FREE char *both = pattern && !filter->key ? hd_format("%s:%s", key, value) : NULL;
        if (hd_label_form(labels, i) != HD_JOINED_VALUES &&
            (!filter->key || strcmp(filter->key, key) == 0) &&
            (pattern ? hd_pattern_matches(pattern, both ? both : value)
                     : hd_parse_integer(value, filter->least, filter->most, &(int64_t){0})))
            return true;
    }
    return false;
}

bool hd_tag_filter_holds(const struct hd_tag_filter *filter, const struct hd_run *run,
                         uint32_t labels)
{
    if (filter->is_range)
        return any_label_fits(filter, NULL, run, hd_run_labels(run, labels));
    size_t fitting = 0;
    HD_EACH(pattern, filter->patterns)
        fitting += any_label_fits(filter, pattern, run, hd_run_labels(run, labels));
    return filter->key ? fitting > 0 : fitting == filter->patterns.count;
}
