// timeline.h: the events of a trace viewer's format, in any order, on their way into lanes.
//
// Nothing can be nested before all has been read, since a slice's children may come before it or
// after it. So events are sorted in batches and kept packed, at about seven bytes each.
#pragma once
#include "import/intake.h"

enum {
    HD_KNOWN_CHILDREN = 1 << 15,
    HD_DEEPEST_CROSSING = 64, // Slices further within one that ends are ended with it.
};

enum hd_slice_kind {
    HD_SLICE_BEGIN,
    HD_SLICE_END,
    HD_SLICE_WHOLE,
    HD_SLICE_INSTANT,
    HD_SLICE_READING,
    HD_SLICE_SAMPLE
};

struct hd_slice {
    int64_t time;
    int64_t value;    // A duration, a weight, or the bits of a reading.
    uint32_t subject; // A location. For an end, its name or 0; for a reading, its metric; for a
                      // sample, its stack.
    uint32_t labels;
    uint8_t kind;
    bool goes_on; // It is no new visit.
};

/** Some of a strand's slices, in order of time. */
struct hd_slice_batch {
    struct hd_buffer bytes;
    uint32_t strand, serial;
};

/** A track has two: one for whole slices, and one for all else, whose order among equal times
 * matters. */
struct hd_strand {
    HD_VECTOR(struct hd_slice) pending;
    size_t moves;
    bool is_unsorted;
};

struct hd_timeline {
    struct hd_intake *intake;
    HD_VECTOR(struct hd_strand) strands;
    HD_VECTOR(struct hd_slice_batch) batches;
    hd_id_vector busy_strands;
    size_t pending;
    int64_t earliest, latest;
    hd_id_vector names; // By location.
    struct hd_buffer arguments;
    struct hd_interner plain_arguments; // Some that have been seen, and were only labels.
    hd_id_vector plain_labels;          // For each of those.
    struct hd_async_tracks *async;
    int64_t ignored, bad_times;
    bool has_labelled_ends;
    uint32_t *children; // Guesses at a lane's nodes, by a hash of parent and location.
};

#define HD_AUTO_TIMELINE HD_AUTO(hd_timeline_deinit)

/** Needs deinit even if it fails. */
bool hd_timeline_init(struct hd_timeline *timeline, struct hd_intake *intake);
void hd_timeline_deinit(struct hd_timeline *timeline);
void hd_add_slice(struct hd_timeline *timeline, uint32_t track, const struct hd_slice *slice);
/** Nests all that has been added, and writes it. */
void hd_finish_timeline(struct hd_timeline *timeline);

/** Takes a track's slices in order of time. Among equal times the whole ones come first. */
typedef void hd_slice_fn(void *state, const struct hd_slice *slice);
void hd_merge_batches(const struct hd_slice_batch *batches, size_t count, hd_slice_fn *take,
                      void *state);
/** For each beginning on a track, in order, its labels together with those of its end. */
hd_id_vector hd_labels_of_beginnings(struct hd_timeline *timeline,
                                     const struct hd_slice_batch *batches, size_t count);
/** Whether an end may be that of the slice which began with this location. */
static inline bool hd_may_end(const struct hd_timeline *timeline, const struct hd_slice *end,
                              uint32_t location)
{
    return !end->subject || timeline->names.at[location] == end->subject;
}
/** Of one track. */
void hd_nest_batches(struct hd_timeline *timeline, const struct hd_slice_batch *batches,
                     size_t count);

/** For the next event. It is copied. */
void hd_add_argument(struct hd_timeline *timeline, struct hd_bytes key, struct hd_bytes value);
/** Takes the first of those off `rest`, which starts as their bytes. */
bool hd_next_argument(struct hd_bytes *rest, struct hd_bytes *key, struct hd_bytes *value);
/** Adds a beginning, an end, a whole slice or an instant, whose `name` is a string. It uses the
 * arguments up. */
void hd_add_event(struct hd_timeline *timeline, uint32_t track, enum hd_slice_kind kind,
                  int64_t time, int64_t duration, uint32_t name);
/** A reading for each argument that is a number. It uses them up. */
void hd_add_readings(struct hd_timeline *timeline, uint32_t track, int64_t time, uint32_t name,
                     const char *id);

/** The track for an event of something that belongs to no thread, and is known by `id`. */
uint32_t hd_async_track(struct hd_timeline *timeline, int64_t pid, uint64_t id,
                        enum hd_slice_kind kind, int64_t time);
void hd_async_tracks_destroy(struct hd_async_tracks *async);
