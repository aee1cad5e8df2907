// reader.h: Caliper's records, from either of its formats, on their way into a builder.
#pragma once
#include "import/intake.h"
#include "store/lane.h"

enum {
    HD_CALI_IS_HIDDEN = 128,
    HD_CALI_IS_NESTED = 256,
    HD_CALI_IS_GLOBAL = 512,
    HD_CALI_IS_SUMMED = 2048
};
enum { HD_DEEPEST_CALI_NODE = 8192 };

struct hd_cali_key {
    uint32_t name; // A string.
    enum hd_cali_meaning {
        HD_MEANS_NOTHING,
        HD_MEANS_LABEL,
        HD_MEANS_REGION,
        HD_MEANS_CALLER,
        HD_MEANS_FUNCTION,
        HD_MEANS_RANK,
        HD_MEANS_THREAD,
        HD_MEANS_BEGIN,
        HD_MEANS_END,
        HD_MEANS_OFFSET,
        HD_MEANS_TIME,
        HD_MEANS_CALLS,
        HD_MEANS_COUNT,
        HD_MEANS_METRIC,
    } meaning;
    uint32_t preference; // Among the times of one record, the lowest is taken.
    int shift; // The power of ten from its unit to ours; negative while that is not known.
    const char *unit;
    bool is_inclusive;
};

struct hd_cali_entry {
    uint32_t key; // A place among the keys.
    struct hd_bytes value;
};

/** What one record says. */
struct hd_cali_record {
    struct hd_context context;
    uint32_t outer; // The path around its span.
    int64_t rank, thread;
    int64_t offset, time; // HD_NO_TIME if it has none.
    int64_t calls, count; // Negative if it has none.
    const struct hd_cali_key *time_key;
    bool begins;
    struct hd_bytes ended; // The attribute whose value ends, if one does.
};

struct hd_cali_strand {
    int64_t rank, thread; // The key.
    struct hd_lane *lane;
    int64_t time;
    uint32_t track;
    bool has_begun; // Its last record was a begin.
};

struct hd_cali_reader {
    struct hd_intake *intake;
    HD_VECTOR(struct hd_cali_key) keys;
    HD_VECTOR(struct hd_cali_entry) entries; // Of the next record, outermost first.
    hd_id_vector regions;                    // The locations of its path.
    HD_DICT(struct hd_cali_strand) strands, processes;
    HD_DICT(struct hd_metadata) announced; // Regions, and their attributes.
    HD_VECTOR(struct hd_cali_time {
        struct hd_context context;
        struct hd_amount amount;
    }) times;
    int64_t threads;
    bool has_calls;
};

#define HD_AUTO_CALI_READER HD_AUTO(hd_cali_reader_deinit)

/** Needs deinit even if it fails. */
bool hd_cali_reader_init(struct hd_cali_reader *reader, struct hd_intake *intake);
/** Also writes what it has held back. */
void hd_cali_reader_deinit(struct hd_cali_reader *reader);
/** Takes the entries as one record, or as facts about the run. */
void hd_cali_take_record(struct hd_cali_reader *reader);
void hd_cali_take_globals(struct hd_cali_reader *reader);

// keys.c
/** Returns its place. */
uint32_t hd_cali_add_key(struct hd_cali_reader *reader, struct hd_bytes name, uint64_t properties,
                         struct hd_bytes unit);
/** In our unit. */
bool hd_cali_amount(struct hd_cali_reader *reader, struct hd_cali_entry entry, int64_t *amount);

// strands.c
/** The track of a record's thread. With `is_new`, it is another than the last of that id. */
struct hd_cali_strand *hd_cali_strand(struct hd_cali_reader *reader,
                                      const struct hd_cali_record *record, bool is_new);
void hd_cali_take_event(struct hd_cali_reader *reader, const struct hd_cali_record *record);
void hd_cali_end_strands(struct hd_cali_reader *reader);
