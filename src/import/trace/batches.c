// Sorts slices in batches, packs them, and merges those of a track again.
#include "base/radix.h"
#include "import/trace/timeline.h"

enum {
    MOST_PENDING = 1 << 17,
    GOES_ON = 8,
    HAS_VALUE = 16,
    HAS_LABELS = 32,
    LARGEST_SLICE = 1 + 4 * HD_VARINT_MAX
};

/** Times are kept above this, so that they sort as unsigned numbers do. */
#define EARLIEST_TIME (-HD_LATEST_TIME)

bool hd_timeline_init(struct hd_timeline *timeline, struct hd_intake *intake)
{
    *timeline = (struct hd_timeline){intake, .earliest = HD_LATEST_TIME, .latest = EARLIEST_TIME};
    timeline->children = hd_allocate(HD_KNOWN_CHILDREN, sizeof *timeline->children);
    return timeline->children && hd_intake_begin(intake, 0);
}

void hd_timeline_deinit(struct hd_timeline *timeline)
{
    HD_EACH(strand, timeline->strands)
        free(strand->pending.at);
    HD_EACH(batch, timeline->batches)
        hd_buffer_deinit(&batch->bytes);
    free(timeline->strands.at);
    free(timeline->batches.at);
    free(timeline->busy_strands.at);
    free(timeline->names.at);
    free(timeline->children);
    hd_buffer_deinit(&timeline->arguments);
    hd_interner_deinit(&timeline->plain_arguments);
    free(timeline->plain_labels.at);
    hd_async_tracks_destroy(timeline->async);
}

static void pack_strand(struct hd_timeline *timeline, uint32_t id)
{
    enum { WORTH_KEEPING = 1024 };
    struct hd_strand *strand = &timeline->strands.at[id];
    struct hd_slice_batch batch = {.strand = id, .serial = timeline->batches.count};
    struct hd_buffer *scratch = &timeline->intake->scratch;
    if ((!strand->is_unsorted || HD_RADIX_SORT(strand->pending)) &&
        HD_RESERVE(*scratch, strand->pending.count * LARGEST_SLICE)) {
        uint8_t *out = scratch->at;
        int64_t before = 0;
        HD_EACH(slice, strand->pending) {
            *out++ = slice->kind | slice->goes_on * GOES_ON | (slice->value ? HAS_VALUE : 0) |
                     (slice->labels ? HAS_LABELS : 0);
            out = hd_put_varint(hd_put_varint(out, slice->time - before), slice->subject);
            out = slice->value ? hd_put_varint(out, slice->value) : out;
            out = slice->labels ? hd_put_varint(out, slice->labels) : out;
            before = slice->time;
        }
        hd_buffer_append(&batch.bytes, scratch->at, out - scratch->at);
        if (!HD_PUSH(timeline->batches, batch))
            hd_buffer_deinit(&batch.bytes);
    }
    // A few busy ones keep their room for the next batch.
    if (strand->pending.count < WORTH_KEEPING ||
        timeline->strands.count > MOST_PENDING / WORTH_KEEPING) {
        free(strand->pending.at);
        *strand = (struct hd_strand){0};
    }
    strand->pending.count = strand->moves = strand->is_unsorted = 0;
}

static void pack_all(struct hd_timeline *timeline)
{
    HD_EACH(id, timeline->busy_strands)
        pack_strand(timeline, *id);
    timeline->pending = timeline->busy_strands.count = 0;
}

/** Most traces are nearly in order, with a parent just after its children. Past a budget of moves,
 * the rest is left to a sort. */
static void insert(struct hd_strand *strand, struct hd_slice slice)
{
    enum { MOVES_FOR_EACH = 16, MOVES_AT_FIRST = 1024 };
    if (!HD_RESERVE(strand->pending, strand->pending.count + 1))
        return;
    struct hd_slice *place = strand->pending.at + strand->pending.count++;
    const struct hd_slice *const last = place;
    for (; !strand->is_unsorted && place > strand->pending.at && place[-1].time > slice.time;
         place--)
        *place = place[-1];
    *place = slice;
    strand->moves += last - place;
    strand->is_unsorted |= strand->moves > MOVES_AT_FIRST + MOVES_FOR_EACH * strand->pending.count;
}

void hd_add_slice(struct hd_timeline *timeline, uint32_t track, const struct hd_slice *given)
{
    // Field by field, as it has just been written: a wider load would wait for those stores.
    struct hd_slice slice = {given->time,   given->value, given->subject,
                             given->labels, given->kind,  given->goes_on};
    const bool is_whole = slice.kind == HD_SLICE_WHOLE;
    if (slice.time < EARLIEST_TIME || slice.time > HD_LATEST_TIME ||
        (is_whole && (slice.value < 0 || slice.value > HD_LATEST_TIME - HD_MAX(slice.time, 0)))) {
        timeline->bad_times++;
        return;
    }
    const uint32_t id = 2 * track + !is_whole;
    while (timeline->strands.count <= id)
        if (!HD_PUSH(timeline->strands, (struct hd_strand){0}))
            return;
    timeline->earliest = HD_MIN(timeline->earliest, slice.time);
    timeline->latest = HD_MAX(timeline->latest, slice.time + (is_whole ? slice.value : 0));
    slice.time -= EARLIEST_TIME;
    struct hd_strand *strand = &timeline->strands.at[id];
    if (!strand->pending.count)
        HD_PUSH(timeline->busy_strands, id);
    insert(strand, slice);
    timeline->intake->records++;
    if (++timeline->pending == MOST_PENDING)
        pack_all(timeline);
}

struct head {
    struct hd_slice slice;
    const struct hd_slice_batch *batch;
    const uint8_t *next;
};

/** Of our own making, so it needs no check. */
static inline uint64_t take_varint(const uint8_t **next)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        const uint8_t byte = *(*next)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static inline bool advance(struct head *head)
{
    const uint8_t *next = head->next;
    if (next == head->batch->bytes.at + head->batch->bytes.count)
        return false;
    const unsigned code = *next++;
    head->slice.kind = code % GOES_ON;
    head->slice.goes_on = code & GOES_ON;
    head->slice.time += (int64_t)take_varint(&next);
    head->slice.subject = take_varint(&next);
    head->slice.value = code & HAS_VALUE ? (int64_t)take_varint(&next) : 0;
    head->slice.labels = code & HAS_LABELS ? take_varint(&next) : 0;
    head->next = next;
    return true;
}

static bool comes_before(const struct head *one, const struct head *other)
{
    return one->slice.time != other->slice.time ? one->slice.time < other->slice.time
                                                : one->batch < other->batch;
}

static inline void sift_down(struct head *heap, size_t count, size_t place)
{
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (comes_before(&heap[place], &heap[child]))
            return;
        const struct head parent = heap[place];
        heap[place] = heap[child];
        heap[child] = parent;
    }
}

void hd_merge_batches(const struct hd_slice_batch *batches, size_t count, hd_slice_fn *take,
                      void *state)
{
    HD_AUTO_FREE struct head *heap = hd_allocate(count, sizeof *heap);
    if (hd_memory_failed())
        return;
    for (size_t i = count; i-- > 0;) {
        heap[i] = (struct head){{.time = EARLIEST_TIME}, &batches[i], batches[i].bytes.at};
        advance(&heap[i]);
        sift_down(heap, count, i);
    }
    while (count) {
        take(state, &heap->slice);
        if (!advance(heap))
            *heap = heap[--count];
        sift_down(heap, count, 0);
    }
}

static int compare_batches(const void *a, const void *b)
{
    const struct hd_slice_batch *one = a, *other = b;
    return one->strand != other->strand ? HD_COMPARE(one->strand, other->strand)
                                        : HD_COMPARE(one->serial, other->serial);
}

void hd_finish_timeline(struct hd_timeline *timeline)
{
    struct hd_intake *intake = timeline->intake;
    pack_all(timeline);
    HD_SORT(timeline->batches, compare_batches);
    if (timeline->batches.count)
        intake->end = HD_MIN(timeline->latest - timeline->earliest, HD_LATEST_TIME);
    struct hd_slice_batch *batches = timeline->batches.at;
    for (size_t first = 0, end = 0; first < timeline->batches.count;) {
        while (end < timeline->batches.count &&
               batches[end].strand / 2 == batches[first].strand / 2)
            end++;
        hd_nest_batches(timeline, batches + first, end - first);
        for (; first < end; first++)
            hd_buffer_deinit(&batches[first].bytes);
    }
    hd_count_flaws(intake, "bad_record", HD_ERROR, timeline->bad_times,
                   "an event's time or duration cannot be, and it is skipped");
    hd_count_flaws(intake, "ignored", HD_NOTE, timeline->ignored,
                   "an event is of a kind that heddle does not show, such as a flow or an object");
}
