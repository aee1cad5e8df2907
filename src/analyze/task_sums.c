#include "analyze/task_sums.h"

#include "base/clock.h"

void hd_add_to_task_sum(struct hd_task_sums *sums, uint32_t group, struct hd_task_site site,
                        struct hd_amount amount)
{
    site.location = 0;
    struct hd_task_sum *sum =
        hd_dict_entry(&sums->all.dict, &(struct hd_task_sum){.group = group, .site = site});
    sum->amount = (struct hd_amount){hd_add(sum->amount.value, amount.value),
                                     hd_add(sum->amount.count, amount.count)};
    struct hd_group *whole = &sums->selection.groups.all.at[group];
    whole->total = hd_add(whole->total, amount.value);
    sums->selection.total = hd_add(sums->selection.total, amount.value);
}

/** For each path, the part of it that ends with the task that runs there, or 0. */
static uint32_t *find_running_tasks(const struct hd_run *run)
{
    uint32_t *running = hd_allocate(run->paths.count, sizeof *running);
    for (uint32_t path = 1; running && path < run->paths.count; path++) {
        const uint32_t kind = hd_leaf_function(run, path)->kind;
        running[path] = kind == HD_FUNCTION_TASK   ? path
                        : kind == HD_FUNCTION_WAIT ? 0
                                                   : running[run->paths.at[path].parent];
    }
    return running;
}

bool hd_task_sums_init(struct hd_task_sums *sums, struct hd_run *run, const struct hd_query *query,
                       struct hd_error *error)
{
    *sums = (struct hd_task_sums){0};
    struct hd_selection *selection = &sums->selection;
    if (!hd_select(selection, run, query, HD_SELECT_SPANS, error))
        return false;
    HD_AUTO_FREE uint32_t *running = find_running_tasks(run);
    if (!running || !HD_DICT_INIT(sums->all, amount))
        return hd_check_memory(error);
    selection->total = 0;
    for (size_t id = 1; id < selection->groups.all.count; id++)
        selection->groups.all.at[id].total = 0;
    for (size_t id = 1; id < selection->rows.count; id++) {
        const struct hd_selected *row = &selection->rows.at[id];
        const uint32_t task = running[row->item];
        if (task)
            hd_add_to_task_sum(
                sums, row->group, hd_site_of_location(run, run->paths.at[task].location),
                (struct hd_amount){row->amount.value, task == row->item ? row->amount.count : 0});
    }
    return hd_check_memory(error);
}

void hd_task_sums_deinit(struct hd_task_sums *sums)
{
    hd_selection_deinit(&sums->selection);
    hd_dict_deinit(&sums->all.dict);
}
