// The arguments of an end belong to its whole slice, so they are looked for before it is entered.
#include "import/trace/timeline.h"

struct beginning {
    size_t serial;
    uint32_t location;
};

struct finder {
    struct hd_timeline *timeline;
    HD_VECTOR(struct beginning) open;
    hd_id_vector labels;
};

static void take_end(struct finder *finder, const struct hd_slice *end)
{
    for (size_t inner = 0; inner < HD_MIN(finder->open.count, HD_DEEPEST_CROSSING); inner++) {
        struct beginning *open = &finder->open.at[finder->open.count - 1 - inner];
        if (!hd_may_end(finder->timeline, end, open->location))
            continue;
        uint32_t *labels = &finder->labels.at[open->serial];
        if (end->labels)
            *labels = *labels ? hd_builder_overlay_labels(finder->timeline->intake->builder,
                                                          *labels, end->labels)
                              : end->labels;
        memmove(open, open + 1, inner * sizeof *open);
        finder->open.count--;
        return;
    }
}

static void take(void *state, const struct hd_slice *slice)
{
    struct finder *finder = state;
    if (slice->kind == HD_SLICE_END)
        take_end(finder, slice);
    else if (slice->kind == HD_SLICE_BEGIN && HD_PUSH(finder->labels, slice->labels))
        HD_PUSH(finder->open, (struct beginning){finder->labels.count - 1, slice->subject});
}

hd_id_vector hd_labels_of_beginnings(struct hd_timeline *timeline,
                                     const struct hd_slice_batch *batches, size_t count)
{
    struct finder finder = {.timeline = timeline};
    hd_merge_batches(batches, count, take, &finder);
    free(finder.open.at);
    return finder.labels;
}
