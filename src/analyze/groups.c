#include "analyze/groups.h"

#include "analyze/filter.h"
#include "base/buffer.h"

bool hd_groups_init(struct hd_groups *groups, const struct hd_run *run,
                    const struct hd_query *query)
{
    *groups = (struct hd_groups){.run = run, .query = query};
    return HD_DICT_INIT(groups->all, total);
}

void hd_groups_deinit(struct hd_groups *groups) { hd_dict_deinit(&groups->all.dict); }

static int64_t innermost_name(const struct hd_run *run, uint32_t path, enum hd_function_kind kind)
{
    path = hd_innermost(run, path, kind);
    return path ? hd_leaf_function(run, path)->name + INT64_C(1) : 0;
}

static int64_t key_for(const struct hd_run *run, const struct hd_split *split,
                       const struct hd_context *context)
{
    switch (split->kind) {
    case HD_BY_RANK: return hd_rank_of(run, context->track);
    case HD_BY_PROCESS: return hd_run_track_of_kind(run, context->track, HD_TRACK_PROCESS);
    case HD_BY_THREAD:
        return run->tracks.at[context->track].kind == HD_TRACK_PROCESS ? 0 : context->track;
    case HD_BY_REGION: return innermost_name(run, context->span, HD_FUNCTION_REGION);
    case HD_BY_REGION_PATH: return hd_innermost(run, context->span, HD_FUNCTION_REGION);
    case HD_BY_TASK: return innermost_name(run, context->span, HD_FUNCTION_TASK);
    case HD_BY_LABEL: return hd_label_value(run, context->labels, hd_bytes_of(split->label)) + 1;
    case HD_BY_ALL_LABELS: return context->labels;
    }
    return 0;
}

uint32_t hd_group_of(struct hd_groups *groups, const struct hd_context *context)
{
    if (!groups->query->split_count && groups->all.count > 1)
        return 1;
    struct hd_group group = {0};
    for (size_t i = 0; i < groups->query->split_count; i++)
        group.key[i] = key_for(groups->run, &groups->query->splits[i], context);
    return hd_dict_put(&groups->all.dict, group.key);
}

static int compare_largest_first(const void *a, const void *b, void *all)
{
    const uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
    const struct hd_group *groups = all;
    return groups[one].total != groups[other].total
               ? HD_COMPARE(groups[other].total, groups[one].total)
               : HD_COMPARE(one, other);
}

void hd_groups_rank(struct hd_groups *groups)
{
    const size_t count = groups->all.count - 1;
    HD_AUTO_FREE uint32_t *order = hd_allocate(count, sizeof *order);
    if (!order)
        return;
    for (size_t i = 0; i < count; i++)
        order[i] = i + 1;
    qsort_r(order, count, sizeof *order, compare_largest_first, groups->all.at);
    for (size_t i = 0; i < count; i++)
        groups->all.at[order[i]].place = i;
}

void hd_groups_add_columns(const struct hd_groups *groups, struct hd_table *table,
                           const struct hd_column *columns, size_t count)
{
    for (size_t i = 0; i < groups->query->split_count; i++) {
        const struct hd_split *split = &groups->query->splits[i];
        const bool is_track = split->kind == HD_BY_PROCESS || split->kind == HD_BY_THREAD;
        HD_PUSH(table->columns,
                (struct hd_column){
                    split->name,
                    is_track || split->kind == HD_BY_RANK ? HD_COLUMN_ID : HD_COLUMN_TEXT, HD_BY});
        if (is_track)
            HD_PUSH(table->columns, (struct hd_column){split->kind == HD_BY_PROCESS ? "process_name"
                                                                                    : "thread_name",
                                                       HD_COLUMN_TEXT, HD_BY | HD_SECONDARY});
    }
    hd_table_add_columns(table, columns, count);
}

static const char *region_path_text(const struct hd_run *run, struct hd_table *table, uint32_t path)
{
    HD_AUTO_VECTOR hd_id_vector names = {0};
    for (; (path = hd_innermost(run, path, HD_FUNCTION_REGION)); path = run->paths.at[path].parent)
        HD_PUSH(names, hd_leaf_function(run, path)->name);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (size_t i = names.count; i-- > 0;)
        hd_buffer_print(&text, "%s%s", hd_run_text(run, names.at[i]), i ? "/" : "");
    return names.count ? hd_table_format(table, "%s", hd_buffer_text(&text)) : NULL;
}

static void add_track_cells(const struct hd_run *run, uint32_t id, struct hd_group_cells *out)
{
    const struct hd_track *track = &run->tracks.at[id];
    out->cells[out->count++] = id ? hd_number_cell(track->number) : HD_NULL_CELL;
    out->cells[out->count++] = hd_text_cell(!id           ? NULL
                                            : track->name ? hd_run_text(run, track->name)
                                                          : hd_track_kind_name(track->kind));
}

void hd_groups_begin_row(const struct hd_groups *groups, struct hd_table *table,
                         struct hd_group_cells *current, uint32_t group)
{
    if (current->group != group) {
        *current = (struct hd_group_cells){.group = group};
        hd_table_begin_group(table, groups->all.at[group].total);
        for (size_t i = 0; i < groups->query->split_count; i++) {
            const enum hd_split_kind kind = groups->query->splits[i].kind;
            const int64_t key = groups->all.at[group].key[i];
            if (kind == HD_BY_PROCESS || kind == HD_BY_THREAD)
                add_track_cells(groups->run, key, current);
            else if (kind == HD_BY_RANK)
                current->cells[current->count++] = hd_rank_cell(key);
            else if (kind == HD_BY_REGION_PATH)
                current->cells[current->count++] =
                    hd_text_cell(region_path_text(groups->run, table, key));
            else
                current->cells[current->count++] =
                    hd_text_cell(key ? hd_run_text(groups->run, key - 1) : NULL);
        }
    }
    hd_table_add_cells(table, current->cells, current->count);
}

size_t hd_group_titles(const struct hd_groups *groups, uint32_t group, struct hd_table *texts,
                       const char *titles[HD_MOST_SPLITS])
{
    struct hd_group_cells by = {0};
    size_t count = 0;
    hd_groups_add_columns(groups, texts, NULL, 0);
    hd_groups_begin_row(groups, texts, &by, group);
    for (size_t i = 0; i < texts->columns.count; i++) {
        const struct hd_column *column = &texts->columns.at[i];
        const char *value = by.cells[i].is_null ? "(none)"
                            : column->type == HD_COLUMN_TEXT
                                ? by.cells[i].text
                                : hd_table_format(texts, "%lld", (long long)by.cells[i].number);
        if (!(column->roles & HD_SECONDARY))
            titles[count++] = hd_table_format(texts, "[%s %s]", column->name, value);
    }
    return count;
}
