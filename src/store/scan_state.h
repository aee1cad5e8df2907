// scan_state.h: what the readers of totals and of the timeline share.
#pragma once
#include "store/scan.h"
#include "store/source.h"

struct hd_replayed {
    struct hd_amount amount;
    bool is_touched;
};

struct hd_scanner {
    struct hd_chunk_reader reader;
    struct hd_scan *scan;
    uint32_t time_metric;
    // While spans are replayed: the amount of each of the source's paths, and which have one.
    HD_VECTOR(struct hd_replayed) by_path;
    hd_id_vector touched;
    int64_t *known_until; // By track, in a run of snapshots: the end of its last record.
};

static inline uint32_t hd_scanner_id(struct hd_scanner *scanner, enum hd_record_type table,
                                     uint64_t id)
{
    return hd_source_id(scanner->reader.run, scanner->reader.source, table, id);
}

static inline uint32_t hd_scanner_read_id(struct hd_scanner *scanner, struct hd_cursor *fields,
                                          enum hd_record_type table)
{
    return hd_scanner_id(scanner, table, hd_cursor_varint(fields, "an id"));
}

/** Makes `source` the one that is read. Returns a descriptor to close, or -1 with a problem. */
int hd_scanner_open(struct hd_scanner *scanner, struct hd_source *source);

void hd_scanner_deinit(struct hd_scanner *scanner);
/** The scan's range is in the source's own time, and so is what it then has `covered` by totals. */
void hd_scan_source(struct hd_scanner *scanner, struct hd_source *source);
void hd_widen_covered(const struct hd_run *run, const struct hd_source *source,
                      struct hd_scan *scan, struct hd_range own);
/** Has the crew do a scan. */
void hd_scan_shares(struct hd_run *run, struct hd_scan *scan);

/** Zeroed before the first of a record. */
struct hd_point {
    int64_t time;
    struct hd_context context;
    struct hd_amount amount;
    double reading;
};
/** From when it lasts, if it is a stretch; else its time. */
static inline int64_t hd_point_start(const struct hd_run *run, const struct hd_point *point)
{
    const bool lasts = run->metrics.at[point->context.metric].kind == HD_METRIC_STRETCHES &&
                       point->amount.count && point->amount.value > 0 &&
                       point->amount.value <= point->time;
    return lasts ? point->time - point->amount.value : point->time;
}

/** False at the end, at damage, or if the record is of a type that holds no points. */
bool hd_next_point(struct hd_scanner *scanner, uint64_t type, struct hd_cursor *entries,
                   struct hd_point *point);

struct hd_context hd_scanner_read_context(struct hd_scanner *scanner, struct hd_cursor *fields);

/** Two hd_record_fn, whose state is the scanner. */
void hd_scan_totals(void *scanner, uint64_t type, struct hd_cursor *fields);
void hd_scan_timeline(void *scanner, uint64_t type, struct hd_cursor *fields);
