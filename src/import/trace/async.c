// Tracks for slices that belong to no thread. One that is over hands its track on, so they stay
// few.
#include "base/map.h"
#include "import/trace/timeline.h"

struct slot {
    uint32_t track;
    int64_t depth, free_from;
    bool is_kept; // Its events came out of order, so there is no telling when it is over.
    struct slot *next_free;
};

struct hd_async_tracks {
    struct hd_map open, free_by_pid;
    HD_VECTOR(struct slot *) all;
};

void hd_async_tracks_destroy(struct hd_async_tracks *async)
{
    if (!async)
        return;
    HD_EACH(slot, async->all)
        free(*slot);
    free(async->all.at);
    hd_map_deinit(&async->open);
    hd_map_deinit(&async->free_by_pid);
    free(async);
}

static struct slot *take_free(struct hd_async_tracks *async, int64_t pid, int64_t time)
{
    enum { MOST_TRIED = 16 };
    struct slot *first = hd_map_get(&async->free_by_pid, pid), **link = &first;
    for (int tried = 0; *link && (*link)->free_from >= time && tried < MOST_TRIED; tried++)
        link = &(*link)->next_free;
    struct slot *slot = *link;
    if (!slot || slot->free_from >= time)
        return NULL;
    *link = slot->next_free;
    if (first)
        hd_map_set(&async->free_by_pid, pid, first);
    else
        hd_map_remove(&async->free_by_pid, pid);
    return slot;
}

static struct slot *add_slot(struct hd_timeline *timeline, int64_t pid)
{
    struct slot *slot = hd_allocate(1, sizeof *slot);
    if (!slot || !HD_PUSH(timeline->async->all, slot)) {
        free(slot);
        return NULL;
    }
    struct hd_intake *intake = timeline->intake;
    slot->track =
        hd_builder_add_track(intake->builder, HD_TRACK_FIBER, hd_intake_process(intake, pid),
                             (int64_t)timeline->async->all.count, 0);
    hd_builder_name_track(intake->builder, slot->track, "async");
    slot->free_from = INT64_MIN;
    return slot;
}

uint32_t hd_async_track(struct hd_timeline *timeline, int64_t pid, uint64_t id,
                        enum hd_slice_kind kind, int64_t time)
{
    if (!timeline->async && !(timeline->async = hd_allocate(1, sizeof *timeline->async)))
        return 0;
    struct hd_async_tracks *async = timeline->async;
    struct slot *slot = hd_map_get(&async->open, id);
    if (!slot && kind == HD_SLICE_INSTANT)
        return hd_intake_process(timeline->intake, pid);
    if (!slot) {
        slot = kind == HD_SLICE_BEGIN ? take_free(async, pid, time) : NULL;
        slot = slot ? slot : add_slot(timeline, pid);
        if (!slot || !hd_map_set(&async->open, id, slot))
            return 0;
        slot->is_kept = kind == HD_SLICE_END;
    }
    slot->free_from = HD_MAX(slot->free_from, time);
    slot->depth += (kind == HD_SLICE_BEGIN) - (kind == HD_SLICE_END);
    if (!slot->depth && !slot->is_kept) {
        hd_map_remove(&async->open, id);
        slot->next_free = hd_map_get(&async->free_by_pid, pid);
        hd_map_set(&async->free_by_pid, pid, slot);
    }
    return slot->track;
}
