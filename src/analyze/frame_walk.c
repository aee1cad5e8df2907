// Walks the selected paths in time and memory that are linear in their number, with no table to
// look them up in.
#include "analyze/call_tree.h"

#define LAST UINT32_MAX

struct link {
    uint32_t first_child, next_sibling, row; // A path without a next sibling is not linked.
};

struct walker {
    const struct hd_call_tree *tree;
    const struct hd_frame_visitor *visitor;
    void *state;
    struct link *links;
    uint32_t group;
};

static void link_row(struct walker *walker, uint32_t row)
{
    const struct hd_path *paths = walker->tree->selection.run->paths.at;
    struct link *links = walker->links;
    uint32_t path = walker->tree->selection.rows.at[row].item;
    for (links[path].row = row; path && !links[path].next_sibling; path = paths[path].parent) {
        uint32_t *first = &links[paths[path].parent].first_child;
        links[path].next_sibling = *first ? *first : LAST;
        *first = path;
    }
}

static void enter(struct walker *walker, uint32_t path)
{
    const struct hd_run *run = walker->tree->selection.run;
    const struct hd_location *location = &run->locations.at[run->paths.at[path].location];
    const uint32_t *callables = walker->tree->callable_of_frame + location->first_frame;
    for (uint32_t i = 0; i < location->frame_count; i++)
        if (callables[i])
            walker->visitor->enter(walker->state, walker->group, callables[i], i > 0,
                                   hd_run_path_flags(run, path));
    if (walker->links[path].row)
        walker->visitor->take(walker->state,
                              &walker->tree->selection.rows.at[walker->links[path].row],
                              !location->frame_count || !callables[location->frame_count - 1]);
}

static void leave(struct walker *walker, uint32_t path)
{
    const struct hd_run *run = walker->tree->selection.run;
    const struct hd_location *location = &run->locations.at[run->paths.at[path].location];
    for (uint32_t i = 0; i < location->frame_count; i++)
        if (walker->tree->callable_of_frame[location->first_frame + i])
            walker->visitor->leave(walker->state);
}

/** It unlinks what it has left, for the next group. */
static void walk_links(struct walker *walker)
{
    struct link *links = walker->links;
    for (uint32_t path = 0; path || links[0].first_child;) {
        const uint32_t child = links[path].first_child;
        if (child) {
            links[path].first_child =
                links[child].next_sibling == LAST ? 0 : links[child].next_sibling;
            enter(walker, path = child);
        } else {
            leave(walker, path);
            links[path] = (struct link){0};
            path = walker->tree->selection.run->paths.at[path].parent;
        }
    }
}

void hd_walk_frames(const struct hd_call_tree *tree, const struct hd_frame_visitor *visitor,
                    void *state)
{
    const struct hd_selection *selection = &tree->selection;
    HD_AUTO_FREE struct link *links = hd_allocate(selection->run->paths.count, sizeof *links);
    HD_AUTO_FREE uint32_t *first_rows =
        hd_allocate(selection->groups.all.count, sizeof *first_rows);
    HD_AUTO_FREE uint32_t *next_rows = hd_allocate(selection->rows.count, sizeof *next_rows);
    if (hd_memory_failed())
        return;
    for (uint32_t row = 1; row < selection->rows.count; row++) {
        next_rows[row] = first_rows[selection->rows.at[row].group];
        first_rows[selection->rows.at[row].group] = row;
    }
    struct walker walker = {tree, visitor, state, links, 1};
    for (; walker.group < selection->groups.all.count; walker.group++) {
        for (uint32_t row = first_rows[walker.group]; row; row = next_rows[row])
            link_row(&walker, row);
        walk_links(&walker);
    }
}
