// scan_state.h: what the readers of totals and of the timeline share.
#pragma once
#include "store/scan.h"
#include "store/source.h"

struct hd_scanner {
    struct hd_chunk_reader reader;
    struct hd_scan *scan;
    uint32_t time_metric;
    // While spans are replayed: the amount of each of the source's paths, and which have one.
    HD_VECTOR(struct hd_amount) by_path;
    hd_id_vector touched;
};

static inline uint32_t hd_scanner_id(struct hd_scanner *scanner, enum hd_record_type table,
                                     uint64_t id)
{
    return hd_source_id(scanner->reader.run, scanner->reader.source, table, id);
}

/** Translates the five ids of a context, in the order of its members. */
struct hd_context hd_scanner_context(struct hd_scanner *scanner, const uint64_t ids[5]);
struct hd_context hd_scanner_read_context(struct hd_scanner *scanner, struct hd_cursor *fields);

/** Two hd_record_fn, whose state is the scanner. */
void hd_scan_totals(void *scanner, uint64_t type, struct hd_cursor *fields);
void hd_scan_timeline(void *scanner, uint64_t type, struct hd_cursor *fields);
