// indexer.h: what the files that build an index share.
#pragma once
#include "analyze/filter.h"
#include "serve/index.h"
#include "store/walk.h"

/** A track has a row for each kind of thing that it holds, and a row has strips. */
enum hd_row_kind {
    HD_ROW_BUSY,
    HD_ROW_SPANS,
    HD_ROW_SAMPLES, // The innermost function, and then the stack from its root.
    HD_ROW_WAITS,
    HD_ROW_STATES,
    HD_ROW_FIBERS,
    HD_ROW_MARKS,
    HD_ROW_ACTIVITIES,
    HD_ROW_COUNTER,
    HD_ROW_TOTALS, // The largest parts of each epoch, largest first.
};

enum { HD_MOST_STRIPS_OF_ROW = 256 };

/** A box that has yet to be put in order. */
struct hd_loose_box {
    int64_t start, end;
    union {
        int64_t busy;
        double reading;
    };
    uint32_t look;
};

struct hd_row {
    uint32_t track, kind, metric;
    HD_VECTOR(struct hd_strip_writer) strips;
    HD_VECTOR(struct hd_loose_box) loose;
    struct hd_loose_box held; // The last in order, while what follows may still change it.
    bool is_holding;
    uint64_t left_out; // Boxes that it has no strip for.
    // Once it has ended.
    uint32_t first_strip, strip_count;
    uint32_t usual_strips; // Those that are not nearly empty.
    struct hd_box all;     // Of its first strip.
};

/** Not what only repeats other strips, or has no names. */
static inline bool hd_is_searched(const struct hd_row *row, size_t strip)
{
    return row->kind != HD_ROW_BUSY && row->kind != HD_ROW_COUNTER &&
           (row->kind != HD_ROW_SAMPLES || strip);
}

struct hd_row_entry {
    uint32_t track, kind, metric, end_of_key;
    struct hd_row *row;
};

/** Texts are the run's strings. */
struct hd_look_entry {
    uint32_t name, kind, file, line;
    uint32_t labels, stack, marks, end_of_key;
    uint32_t name_bit;
    uint64_t count;
};

enum hd_look_mark { HD_IS_GUESSED = 1, HD_BEGAN_EARLIER = 2, HD_GOES_ON = 4, HD_IS_BOUNDED = 8 };

struct hd_open_box {
    int64_t start, busy;
    uint32_t look;
    bool is_busy; // Whether its thread is, while this is the innermost.
};

typedef HD_VECTOR(struct hd_open_box) hd_open_boxes;

struct hd_indexed_track {
    bool is_kept, has_called_mpi;
    uint32_t worker;
    struct hd_row *spans_row, *samples_row, *busy_row;
    hd_open_boxes spans;
    int64_t busy_since;
    int64_t busy_known_until; // From the task graph, so that spans count only later.
    hd_open_boxes frames;     // Of its latest sample, by strip.
    int64_t sampled_until;
};

/** What tells that a thread is busy, as in analyze/busy_time.h. */
enum hd_evidence { HD_BY_SPANS, HD_BY_SAMPLES, HD_BY_WORK };

struct hd_indexer {
    struct hd_run *run;
    struct hd_range range;
    struct hd_strip_file file;
    struct hd_indexed_track *tracks;
    HD_DICT(struct hd_row_entry) rows;
    HD_DICT(struct hd_look_entry) looks;
    HD_VECTOR(struct hd_link) links; // Their texts are still the run's strings.
    size_t loose_count;
    enum hd_evidence evidence;
    uint32_t sampled_metric, busy_look;
    hd_id_vector span_looks, frame_looks; // By path and by function; 0 until they are needed.
    hd_id_vector stack;                   // Scratch.
    struct hd_epoch_totals *totals;
    int64_t linked_until;
};

static inline uint32_t hd_indexer_string(struct hd_indexer *indexer, const char *text)
{
    return hd_intern(&indexer->run->strings, hd_bytes_of(text));
}

/** The track's end, or that of its timeline or of the range if that comes sooner. */
int64_t hd_timeline_end_of(const struct hd_indexer *indexer, const struct hd_track *track);

// index_rows.c
/** NULL if the track is not kept. */
struct hd_row *hd_row_of(struct hd_indexer *indexer, uint32_t track, enum hd_row_kind kind,
                         uint32_t metric);
uint32_t hd_look_of(struct hd_indexer *indexer, struct hd_look_entry look, const char *kind);
/** Up to that one. False, with a box counted as left out, if the row may not have so many. */
bool hd_add_strips(struct hd_row *row, size_t strip);

/** For boxes that come in order. `row` may be NULL, here and below. */
static inline __attribute__((always_inline)) void
hd_add_box(struct hd_indexer *indexer, struct hd_row *row, size_t strip, struct hd_box box)
{
    enum { BUSY_LEAF_BOXES = 8 }; // A load reads the strips of thousands of threads.
    if (!row || (HD_UNLIKELY(strip >= row->strips.count) && !hd_add_strips(row, strip)))
        return;
    struct hd_strip_writer *writer = &row->strips.at[strip];
    box.start = HD_MAX(box.start, writer->reached);
    box.end = HD_MAX(box.end, box.start);
    struct hd_look_entry *look = &indexer->looks.at[box.look];
    look->count += hd_is_searched(row, strip);
    hd_strip_add(writer, &indexer->file, &box, UINT64_C(1) << look->name_bit,
                 row->kind == HD_ROW_BUSY ? BUSY_LEAF_BOXES : HD_LEAF_BOXES);
}

/** For those that come roughly in order, and may overlap. */
void hd_add_loose_box(struct hd_indexer *indexer, struct hd_row *row, struct hd_loose_box box);
void hd_add_stretch(struct hd_indexer *indexer, uint32_t track, enum hd_row_kind kind,
                    struct hd_range stretch, uint32_t look);
void hd_add_busy_time(struct hd_indexer *indexer, uint32_t track, struct hd_range stretch,
                      int64_t busy);
/** Places the earlier loose boxes if they are many, or at the end all of them. */
void hd_settle_rows(struct hd_indexer *indexer, bool is_end);

void hd_index_timeline(struct hd_indexer *indexer); // index_timeline.c

// index_samples.c
void hd_index_sample(struct hd_indexer *indexer, int64_t time, const struct hd_context *context,
                     int64_t weight);
void hd_end_samples(struct hd_indexer *indexer, uint32_t track);

// index_totals.c
void hd_index_total(void *indexer, struct hd_range epoch, const struct hd_context *context,
                    struct hd_amount amount);
void hd_end_totals(struct hd_indexer *indexer);

void hd_index_links(struct hd_indexer *indexer); // index_links.c
/** As far as the links reach. */
void hd_index_work(struct hd_indexer *indexer, uint64_t most_call_bytes); // index_work.c
/** `rows` are in the order of their strips. */
void hd_describe_rows(struct hd_indexer *indexer, const struct hd_row_entry *rows, size_t count,
                      FILE *out); // index_description.c
