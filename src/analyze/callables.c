// Decides which frames of a selection are taken for one thing.
#include "analyze/call_tree.h"

#include <inttypes.h>

static uint32_t title_of(struct hd_run *run, const struct hd_callable *callable,
                         enum hd_granularity granularity)
{
    if (granularity < HD_BY_LINE || (!callable->file && !callable->address))
        return callable->name;
    HD_AUTO_BUFFER struct hd_buffer title = {0};
    if (callable->address)
        hd_buffer_print(&title, "0x%" PRIx64 " ", callable->address);
    hd_buffer_print(&title, "%s%s%s", hd_run_text(run, callable->name), callable->file ? " " : "",
                    hd_run_text(run, callable->file));
    if (callable->file && callable->line)
        hd_buffer_print(&title, ":%u", callable->line);
    return hd_intern(&run->strings, hd_buffer_bytes(&title));
}

static uint32_t callable_of(struct hd_call_tree *tree, const struct hd_location *location,
                            struct hd_frame frame)
{
    struct hd_run *run = tree->selection.run;
    const enum hd_granularity granularity = tree->selection.filter.query->granularity;
    const struct hd_function *function = &run->functions.at[frame.function];
    struct hd_callable key = {function->name, run->modules.at[function->module].path,
                              .kind = function->kind};
    if (granularity == HD_BY_FILE && function->file)
        key = (struct hd_callable){function->file, .file = function->file};
    if (granularity >= HD_BY_LINE) {
        key.file = function->file;
        key.line = frame.line;
    }
    if (granularity == HD_BY_ADDRESS) {
        key.module = location->module;
        key.address = location->address;
    }
    const uint32_t id = hd_dict_put(&tree->callables.dict, &key);
    if (id && !tree->callables.at[id].title)
        tree->callables.at[id].title = title_of(run, &key, granularity);
    return id;
}

static void find_callables(struct hd_call_tree *tree)
{
    const struct hd_run *run = tree->selection.run;
    HD_AUTO_FREE bool *path_is_used = hd_allocate(run->paths.count, sizeof(bool));
    HD_AUTO_FREE bool *location_is_used = hd_allocate(run->locations.count, sizeof(bool));
    tree->callable_of_frame = hd_allocate(run->frames.count, sizeof *tree->callable_of_frame);
    if (hd_memory_failed())
        return;
    for (size_t row = 1; row < tree->selection.rows.count; row++)
        path_is_used[tree->selection.rows.at[row].item] = true;
    for (size_t path = run->paths.count; --path > 0;)
        if (path_is_used[path])
            path_is_used[run->paths.at[path].parent] =
                location_is_used[run->paths.at[path].location] = true;
    for (size_t id = 1; id < run->locations.count; id++) {
        const struct hd_location *location = &run->locations.at[id];
        for (size_t i = location->first_frame;
             location_is_used[id] && i < location->first_frame + location->frame_count; i++)
            if (!hd_filter_hides(&tree->selection.filter, run->frames.at[i].function))
                tree->callable_of_frame[i] = callable_of(tree, location, run->frames.at[i]);
    }
}

bool hd_call_tree_open(struct hd_call_tree *tree, struct hd_run *run, const struct hd_query *query,
                       enum hd_selection_items paths, struct hd_error *error)
{
    *tree = (struct hd_call_tree){0};
    if (!hd_select(&tree->selection, run, query, paths, error))
        return false;
    if (HD_DICT_INIT(tree->callables, title) && HD_DICT_INIT(tree->nodes, self))
        find_callables(tree);
    return hd_check_memory(error);
}
