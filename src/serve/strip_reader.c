#include "serve/strip.h"

#include "base/file.h"

union children {
    struct hd_node nodes[HD_NODE_CHILDREN];
    uint8_t boxes[HD_LEAF_BOXES * HD_LONGEST_BOX_CODE];
};

/** NULL if they cannot be read. */
static const void *children_of(const struct hd_mapped_file *file, const struct hd_node *node,
                               union children *room)
{
    if (file->map)
        return file->map + node->offset;
    return hd_read_at(file->fd, room, node->size, node->offset) == node->size ? room : NULL;
}

struct visit {
    const struct hd_mapped_file *file;
    struct hd_range range;
    int64_t grain;
    hd_box_fn *take;
    void *state;
};

/** One of no length touches the moment that it is at. */
static bool is_before(const struct hd_box *box, int64_t time) { return box->end < time; }

static void visit_node(const struct visit *visit, const struct hd_node *node, uint64_t height)
{
    if (node->box.end - node->box.start < visit->grain) {
        visit->take(visit->state, &node->box);
        return;
    }
    union children room;
    const void *children = children_of(visit->file, node, &room);
    if (children && height) {
        const struct hd_node *child = children, *end = child + node->size / sizeof *child;
        for (; child < end && child->box.start < visit->range.end; child++)
            if (!is_before(&child->box, visit->range.start))
                visit_node(visit, child, height - 1);
    } else if (children) {
        struct hd_box box = {.end = node->box.start};
        for (const uint8_t *in = children, *end = in + node->size; in < end;) {
            box = hd_take_box(&in, box.end);
            if (box.start >= visit->range.end)
                break;
            if (!is_before(&box, visit->range.start))
                visit->take(visit->state, &box);
        }
    }
}

void hd_each_box(const struct hd_mapped_file *file, const struct hd_strip *strip,
                 struct hd_range range, int64_t grain, hd_box_fn *take, void *state)
{
    const struct hd_box *all = &strip->root.box;
    if (all->count && all->start < range.end && !is_before(all, range.start))
        visit_node(&(struct visit){file, range, grain, take, state}, &strip->root, strip->height);
}

static bool search_node(const struct hd_mapped_file *file, const struct hd_node *node,
                        uint64_t height, const struct hd_box_search *search, struct hd_box *found)
{
    if (!(node->names & search->names) || node->box.start >= search->starts.end ||
        is_before(&node->box, search->starts.start))
        return false;
    union children room;
    const void *children = children_of(file, node, &room);
    if (!children)
        return false;
    if (height) {
        const struct hd_node *nodes = children;
        const size_t count = node->size / sizeof *nodes;
        for (size_t i = 0; i < count; i++)
            if (search_node(file, &nodes[search->goes_back ? count - 1 - i : i], height - 1, search,
                            found))
                return true;
        return false;
    }
    bool has_found = false;
    struct hd_box box = {.end = node->box.start};
    for (const uint8_t *in = children, *end = in + node->size;
         in < end && (!has_found || search->goes_back);) {
        box = hd_take_box(&in, box.end);
        if (search->is_wanted[box.look] && hd_range_holds(search->starts, box.start)) {
            *found = box;
            has_found = true;
        }
    }
    return has_found;
}

bool hd_find_box(const struct hd_mapped_file *file, const struct hd_strip *strip,
                 const struct hd_box_search *search, struct hd_box *found)
{
    return search_node(file, &strip->root, strip->height, search, found);
}
