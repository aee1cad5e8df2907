// Rows and looks, and how boxes find their strips.
#include "base/clock.h"
#include "base/hash.h"
#include "base/radix.h"
#include "serve/indexer.h"

enum { MOST_LOOKS = 1 << 20, MOST_LOOSE_BOXES = 2 << 20 };

struct hd_row *hd_row_of(struct hd_indexer *indexer, uint32_t track, enum hd_row_kind kind,
                         uint32_t metric)
{
    if (!indexer->tracks[track].is_kept)
        return NULL;
    const uint32_t id = hd_dict_put(&indexer->rows.dict, (uint32_t[]){track, kind, metric});
    struct hd_row_entry *entry = &indexer->rows.at[id];
    if (id && !entry->row && (entry->row = hd_allocate(1, sizeof *entry->row)))
        *entry->row = (struct hd_row){.track = track, .kind = kind, .metric = metric};
    return entry->row;
}

uint32_t hd_look_of(struct hd_indexer *indexer, struct hd_look_entry look, const char *kind)
{
    look.kind = hd_indexer_string(indexer, kind);
    if (indexer->looks.count >= MOST_LOOKS && (look.labels || look.stack) &&
        !hd_dict_find(&indexer->looks.dict, &look)) {
        look.labels = look.stack = 0;
        if (!hd_run_find_problem(indexer->run, "labels_folded"))
            hd_run_problem(indexer->run, "labels_folded", HD_NOTE, NULL, HD_NO_OFFSET,
                           "there are too many different labels and stacks, so the timeline's "
                           "details lack the later ones");
    }
    const uint32_t id = hd_dict_put(&indexer->looks.dict, &look);
    indexer->looks.at[id].name_bit = XXH3_64bits(&look.name, sizeof look.name) % 64;
    return id;
}

bool hd_add_strips(struct hd_row *row, size_t strip)
{
    if (strip >= HD_MOST_STRIPS_OF_ROW) {
        row->left_out++;
        return false;
    }
    while (row->strips.count <= strip)
        if (!HD_PUSH(row->strips, (struct hd_strip_writer){0}))
            return false;
    return true;
}

void hd_add_loose_box(struct hd_indexer *indexer, struct hd_row *row, struct hd_loose_box box)
{
    if (row && box.start >= 0 && HD_PUSH(row->loose, box))
        indexer->loose_count++;
}

void hd_add_stretch(struct hd_indexer *indexer, uint32_t track, enum hd_row_kind kind,
                    struct hd_range stretch, uint32_t look)
{
    hd_add_loose_box(
        indexer, hd_row_of(indexer, track, kind, 0),
        (struct hd_loose_box){stretch.start, stretch.end, {stretch.end - stretch.start}, look});
}

void hd_add_busy_time(struct hd_indexer *indexer, uint32_t id, struct hd_range stretch,
                      int64_t busy)
{
    struct hd_indexed_track *track = &indexer->tracks[id];
    if (!track->busy_row)
        track->busy_row = hd_row_of(indexer, id, HD_ROW_BUSY, 0);
    stretch.start = HD_MAX(stretch.start, track->busy_known_until);
    if (stretch.start < stretch.end)
        hd_add_loose_box(indexer, track->busy_row,
                         (struct hd_loose_box){stretch.start,
                                               stretch.end,
                                               {HD_MIN(busy, stretch.end - stretch.start)},
                                               indexer->busy_look});
}

static void place_in_free_strip(struct hd_indexer *indexer, struct hd_row *row,
                                struct hd_loose_box box)
{
    size_t strip = 0;
    while (strip < row->strips.count && row->strips.at[strip].reached > box.start)
        strip++;
    hd_add_box(indexer, row, strip, hd_one_box(box.start, box.end, box.busy, box.look));
}

static bool is_solid(struct hd_loose_box box) { return box.busy == box.end - box.start; }

/** Stretches that touch become one, so that none counts twice. */
static void place_busy_time(struct hd_indexer *indexer, struct hd_row *row, struct hd_loose_box box)
{
    struct hd_loose_box *held = &row->held;
    if (row->is_holding && box.start <= held->end && is_solid(box) && is_solid(*held)) {
        held->end = HD_MAX(held->end, box.end);
        held->busy = held->end - held->start;
        return;
    }
    if (row->is_holding)
        hd_add_box(indexer, row, 0, hd_one_box(held->start, held->end, held->busy, held->look));
    box.start = HD_MAX(box.start, held->end);
    box.end = HD_MAX(box.end, box.start);
    box.busy = HD_MIN(box.busy, box.end - box.start);
    *held = box;
    row->is_holding = true;
}

/** A reading lasts until the next, unless it tells of the time since the one before. */
static void place_reading(struct hd_indexer *indexer, struct hd_row *row, struct hd_loose_box box)
{
    const bool looks_back = hd_is_gauge(indexer->run, row->metric, HD_BUSY_GAUGE);

    const double value = looks_back ? box.reading : row->held.reading;
    if (row->is_holding || looks_back)
        hd_add_box(indexer, row, 0,
                   (struct hd_box){
                       row->is_holding
                           ? row->held.start
                           : HD_MAX(HD_MIN(indexer->run->tracks.at[row->track].begin, box.start),
                                    indexer->range.start),
                       box.start, .least = value, .most = value, .count = 1});
    row->held = box;
    row->is_holding = true;
}

static void place_held(struct hd_indexer *indexer, struct hd_row *row)
{
    const struct hd_loose_box held = row->held;
    const struct hd_track *track = &indexer->run->tracks.at[row->track];
    if (row->kind == HD_ROW_BUSY)
        hd_add_box(indexer, row, 0, hd_one_box(held.start, held.end, held.busy, held.look));
    else if (!hd_is_gauge(indexer->run, row->metric, HD_BUSY_GAUGE))
        place_reading(indexer, row,
                      (struct hd_loose_box){.start = hd_timeline_end_of(indexer, track)});
}

static void settle_row(struct hd_indexer *indexer, struct hd_row *row, bool is_end)
{
    bool is_sorted = true;
    for (size_t i = 1; is_sorted && i < row->loose.count; i++)
        is_sorted = row->loose.at[i - 1].start <= row->loose.at[i].start;
    if (!is_sorted)
        HD_RADIX_SORT(row->loose);
    const size_t placed = is_end ? row->loose.count : (row->loose.count + 1) / 2;
    for (size_t i = 0; i < placed; i++)
        (row->kind == HD_ROW_BUSY      ? place_busy_time
         : row->kind == HD_ROW_COUNTER ? place_reading
                                       : place_in_free_strip)(indexer, row, row->loose.at[i]);
    row->loose.count -= placed;
    indexer->loose_count -= placed;
    if (row->loose.count)
        memmove(row->loose.at, row->loose.at + placed, row->loose.count * sizeof *row->loose.at);
    HD_SHRINK(row->loose);
    if (is_end && row->is_holding)
        place_held(indexer, row);
}

void hd_settle_rows(struct hd_indexer *indexer, bool is_end)
{
    if (is_end || indexer->loose_count > MOST_LOOSE_BOXES)
        HD_EACH(entry, indexer->rows)
            if (entry->row)
                settle_row(indexer, entry->row, is_end);
}
