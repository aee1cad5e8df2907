#include "store/clock_links.h"

#include "base/clock.h"
#include "base/heap.h"
#include "store/clock_fit.h"

#include <math.h>

enum { FEW_BOUNDS = 1024 };
#define GREATEST_DOUBT HD_SECOND

struct link {
    uint32_t clocks[2]; // The lower first.
    hd_bounds upper, lower;
    struct hd_clock_fit fit;
    uint32_t next[2]; // Among the links of each.
};

struct fitter {
    struct link *links;
    struct hd_clock *clocks;
};

void hd_note_order(struct hd_clock_links *links, uint32_t from, int64_t left, uint32_t to,
                   int64_t arrived)
{
    if (!links->links.entries &&
        !hd_dict_init(&links->links, sizeof(struct link), offsetof(struct link, upper)))
        return;
    struct link *link =
        hd_dict_entry(&links->links, (uint32_t[]){HD_MIN(from, to), HD_MAX(from, to)});
    if (link == links->links.entries)
        return;
    hd_bounds *bounds = from < to ? &link->lower : &link->upper;
    if (bounds->count >= FEW_BOUNDS && bounds->count == bounds->capacity) {
        hd_prune_bounds(bounds, from > to);
        (void)HD_RESERVE(*bounds, 2 * bounds->count); // So that it is not pruned again at once.
    }
    HD_PUSH(*bounds, from < to ? (struct hd_bound){arrived, left - arrived}
                               : (struct hd_bound){left, arrived - left});
}

struct place {
    uint32_t first_link, via;
    int64_t doubt; // Along its best chain of links so far, plus one.
    bool is_fixed;
};

static void fix_clock(struct fitter *fitter, uint32_t id, const struct link *via)
{
    const int side = via->clocks[1] == id;
    const struct hd_clock *known = &fitter->clocks[via->clocks[!side]];
    const double scale = side ? 1 + via->fit.drift : 1 / (1 + via->fit.drift),
                 shift = side ? via->fit.offset : -via->fit.offset * scale,
                 offset = (double)known->offset + (1 + known->drift) * shift;
    struct hd_clock *clock = &fitter->clocks[id];
    clock->drift = fmax(fmin((1 + known->drift) * scale - 1, HD_MOST_DRIFT), -HD_MOST_DRIFT);
    clock->offset = llround(fmax(fmin(offset, 1e18), -1e18));
}

/** From one clock outwards, each by the chain of links with the least doubt. */
static void fix_from(struct fitter *fitter, struct place *places, uint32_t start)
{
    HD_AUTO_VECTOR hd_heap queue = {0};
    hd_heap_push(&queue, places[start].doubt = 1, &places[start]);
    while (queue.count) {
        struct place *place = hd_heap_pop(&queue);
        const uint32_t id = place - places;
        if (place->is_fixed)
            continue;
        place->is_fixed = true;
        if (place->via)
            fix_clock(fitter, id, &fitter->links[place->via]);
        for (uint32_t at = place->first_link; at;) {
            const struct link *link = &fitter->links[at];
            struct place *other = &places[link->clocks[link->clocks[0] == id]];
            const int64_t doubt = place->doubt + (int64_t)fmin(link->fit.doubt, GREATEST_DOUBT);
            if (!other->is_fixed && (!other->doubt || doubt < other->doubt)) {
                other->via = at;
                hd_heap_push(&queue, other->doubt = doubt, other);
            }
            at = link->next[link->clocks[1] == id];
        }
    }
}

void hd_fit_clocks(struct hd_clock_links *links, struct hd_clock *clocks, size_t count)
{
    struct fitter fitter = {links->links.entries, clocks};
    HD_AUTO_FREE struct place *places = hd_allocate(count, sizeof *places);
    for (uint32_t id = 1; id < links->links.count; id++) {
        struct link *link = &fitter.links[id];
        link->fit = hd_fit_clock(&link->upper, &link->lower);
        for (int side = 0; places && side < 2; side++) {
            link->next[side] = places[link->clocks[side]].first_link;
            places[link->clocks[side]].first_link = id;
        }
    }
    for (uint32_t id = 0; places && fitter.links && id < count; id++)
        if (!places[id].is_fixed)
            fix_from(&fitter, places, id);
    hd_clock_links_deinit(links);
}

void hd_clock_links_deinit(struct hd_clock_links *links)
{
    struct link *all = links->links.entries;
    for (size_t id = 1; id < links->links.count; id++) {
        free(all[id].upper.at);
        free(all[id].lower.at);
    }
    hd_dict_deinit(&links->links);
}
