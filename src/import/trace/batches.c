// Sorts slices in batches, packs them, and merges those of a track again.
#include "base/cursor.h"
#include "base/radix.h"
#include "import/trace/timeline.h"

enum {
    MOST_PENDING = 1 << 19,
    GOES_ON = 8,
    HAS_VALUE = 16,
    HAS_LABELS = 32,
    LARGEST_SLICE = 1 + 3 * HD_VARINT_MAX
};

/** Times are kept above this, so that they sort as unsigned numbers do. */
#define EARLIEST_TIME (-HD_LATEST_TIME)

bool hd_timeline_init(struct hd_timeline *timeline, struct hd_intake *intake)
{
    *timeline = (struct hd_timeline){intake, .earliest = HD_LATEST_TIME, .latest = EARLIEST_TIME};
    return hd_intake_begin(intake, 0);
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
    hd_buffer_deinit(&timeline->arguments);
    hd_async_tracks_destroy(timeline->async);
}

static void pack_strand(struct hd_timeline *timeline, uint32_t id)
{
    struct hd_strand *strand = &timeline->strands.at[id];
    struct hd_slice_batch batch = {.strand = id, .serial = timeline->batches.count};
    if ((!strand->is_unsorted || HD_RADIX_SORT(strand->pending)) &&
        HD_RESERVE(batch.bytes, strand->pending.count * (LARGEST_SLICE + HD_VARINT_MAX))) {
        uint8_t *out = batch.bytes.at;
        int64_t before = 0;
        HD_EACH(slice, strand->pending) {
            *out++ = slice->kind | slice->goes_on * GOES_ON | (slice->value ? HAS_VALUE : 0) |
                     (slice->labels ? HAS_LABELS : 0);
            out = hd_put_varint(hd_put_varint(out, slice->time - before), slice->subject);
            out = slice->value ? hd_put_varint(out, slice->value) : out;
            out = slice->labels ? hd_put_varint(out, slice->labels) : out;
            before = slice->time;
        }
        const size_t size = out - batch.bytes.at;
        HD_AUTO_FREE uint8_t *roomy = batch.bytes.at; // A copy leaves no holes in the heap.
        batch.bytes = (struct hd_buffer){0};
        hd_buffer_append(&batch.bytes, roomy, size);
        if (!HD_PUSH(timeline->batches, batch))
            hd_buffer_deinit(&batch.bytes);
    }
    free(strand->pending.at);
    *strand = (struct hd_strand){0};
}

static void pack_all(struct hd_timeline *timeline)
{
    HD_EACH(id, timeline->busy_strands)
        pack_strand(timeline, *id);
    timeline->pending = timeline->busy_strands.count = 0;
}

void hd_add_slice(struct hd_timeline *timeline, uint32_t track, struct hd_slice slice)
{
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
    if (strand->pending.count)
        strand->is_unsorted |= slice.time < strand->pending.at[strand->pending.count - 1].time;
    else
        HD_PUSH(timeline->busy_strands, id);
    HD_PUSH(strand->pending, slice);
    timeline->intake->records++;
    if (++timeline->pending == MOST_PENDING)
        pack_all(timeline);
}

struct head {
    struct hd_slice slice;
    const struct hd_slice_batch *batch;
    struct hd_cursor rest;
};

static inline bool advance(struct head *head)
{
    if (!hd_cursor_left(&head->rest))
        return false;
    const unsigned code = head->rest.data[head->rest.pos++];
    head->slice.kind = code % GOES_ON;
    head->slice.goes_on = code & GOES_ON;
    head->slice.time += (int64_t)hd_cursor_varint(&head->rest, "");
    head->slice.subject = hd_cursor_varint(&head->rest, "");
    head->slice.value = code & HAS_VALUE ? (int64_t)hd_cursor_varint(&head->rest, "") : 0;
    head->slice.labels = code & HAS_LABELS ? hd_cursor_varint(&head->rest, "") : 0;
    return true;
}

static bool comes_before(const struct head *one, const struct head *other)
{
    return one->slice.time != other->slice.time ? one->slice.time < other->slice.time
                                                : one->batch < other->batch;
}

static void sift_down(struct head *heap, size_t count, size_t place)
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
    struct hd_error error = {0};
    HD_AUTO_FREE struct head *heap = hd_allocate(count, sizeof *heap);
    if (hd_memory_failed())
        return;
    for (size_t i = count; i-- > 0;) {
        heap[i] = (struct head){{.time = EARLIEST_TIME},
                                &batches[i],
                                hd_cursor_over(hd_buffer_bytes(&batches[i].bytes), &error)};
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
