#include "analyze/reshape.h"

#include "store/builder.h"

/** The parent with the frames of a path's location from `first` up to `end`. */
static uint32_t extended(struct hd_run *run, struct hd_filter *filter, uint32_t parent,
                         uint32_t path, size_t first, size_t end)
{
    uint32_t location = run->paths.at[path].location;
    const struct hd_frames all = hd_run_frames(run, location);
    if (filter->query->skips_inlined) {
        while (first + 1 < end && hd_filter_hides(filter, all.at[first].function))
            first++;
        end = first + 1;
    }
    if (end - first < all.count) {
        struct hd_frame frames[HD_MOST_FRAMES];
        memcpy(frames, all.at + first, (end - first) * sizeof *frames);
        location = hd_put_framed_location(run, run->locations.at[location].module,
                                          run->locations.at[location].address,
                                          (struct hd_frames){frames, end - first});
    }
    const uint32_t made =
        location ? hd_dict_put(&run->paths.dict, &(struct hd_path){parent, location}) : 0;
    if (made && hd_run_path_flags(run, path))
        hd_run_flag_path(run, made, hd_run_path_flags(run, path));
    return made;
}

static struct hd_reshaped reshape_one(struct hd_run *run, struct hd_filter *filter,
                                      struct hd_reshaped parent, uint32_t path)
{
    const struct hd_frames frames = hd_run_frames(run, run->paths.at[path].location);
    size_t first = 0, end = frames.count;
    while (filter->query->show_from.set && !parent.shown && first < end &&
           !hd_filter_shows_from(filter, frames.at[first].function))
        first++;
    if (first == end)
        return parent;
    while (end > first && !hd_filter_prunes_from(filter, frames.at[end - 1].function))
        end--;
    const uint32_t shown = extended(run, filter, parent.shown, path, first, frames.count);
    return (struct hd_reshaped){
        shown, end > first ? extended(run, filter, parent.shown, path, first, end) : parent.pruned};
}

struct hd_reshaped hd_reshape(hd_reshaped_paths *known, struct hd_run *run,
                              struct hd_filter *filter, uint32_t path)
{
    while (known->count <= path) {
        const uint32_t id = known->count;
        const struct hd_reshaped next =
            id ? reshape_one(run, filter, known->at[run->paths.at[id].parent], id)
               : (struct hd_reshaped){0};
        if (!HD_PUSH(*known, next))
            return (struct hd_reshaped){0};
    }
    return known->at[path];
}
