// index.h: a run's timeline, laid out so that drawing any part of it costs only its pixels.
//
// It is a temporary file without a name, and holds all that it refers to: the process that answers
// from it has no run.
#pragma once
#include "analyze/query.h"
#include "serve/strip.h"

#include <stdio.h>

/** What boxes are drawn and described as. The first four are places among the texts. */
struct hd_look {
    uint32_t name, kind, file;
    uint32_t notes; // A JSON object.
    uint32_t line, name_bit;
    uint64_t count; // Of its boxes that a search finds.
};

/** One end of an arrow. Each time lies within the box that it belongs to. */
struct hd_link {
    int64_t time, other_time;
    uint32_t track, other_track;
    uint32_t kind : 31, arrives : 1; // The first is a text.
    uint32_t about, other_name;      // Texts.
};

enum hd_index_part {
    HD_PART_STRIPS,
    HD_PART_IS_SEARCHED, // By strip.
    HD_PART_LOOKS,
    HD_PART_LINKS, // By time.
    HD_PART_TEXTS,
    HD_PART_ROWS, // JSON: the tracks, and which strips are theirs.
    HD_PART_COUNT
};

/** The file ends with its parts, and then this. */
struct hd_index_contents {
    struct {
        uint64_t offset, size;
    } parts[HD_PART_COUNT];
};

struct hd_index {
    struct hd_mapped_file file;
    void *mapping;
    size_t mapped;
    const struct hd_strip *strips;
    const bool *is_searched;
    const struct hd_look *looks;
    const struct hd_link *links;
    size_t strip_count, look_count, link_count;
    const char *texts;
    struct hd_bytes rows;
};

#define HD_AUTO_INDEX HD_AUTO(hd_index_deinit)

/** Of the query's ranks, threads and range. Returns the file's descriptor, or -1. */
int hd_build_index(struct hd_run *run, const struct hd_query *query, struct hd_error *error);
/** Takes the descriptor over. Needs deinit even if it fails. */
bool hd_index_init(struct hd_index *index, int fd, struct hd_error *error);
/** A zeroed one needs nothing. */
void hd_index_deinit(struct hd_index *index);
/** Gives the mapped pages back, so that they count as the system's cache and not as ours. */
void hd_index_shed_pages(const struct hd_index *index);

// tiles.c
/** Appends a strip's boxes in the range, merged up to `grain`, and marks their looks. */
void hd_put_strip(const struct hd_index *index, uint32_t strip, struct hd_range range,
                  int64_t grain, bool *is_used, struct hd_buffer *out);

/** A tile has so many cells, each 2 to the power of its level long. A load has half as many. */
enum { HD_TILE_CELLS = 512, HD_LOAD_STEPS = 256, HD_FULL_LOAD = 255 };

typedef HD_VECTOR(struct hd_number_range) hd_strip_list;

/** How busy those strips are on average, in each step of a tile. */
void hd_measure_load(const struct hd_index *index, const hd_strip_list *strips, int64_t start,
                     int level, uint8_t load[HD_LOAD_STEPS]);

// details.c: each writes JSON.
/** By id, for the looks that are used: all about them, or only name and kind. */
void hd_put_looks(const struct hd_index *index, const bool *is_used, bool is_whole,
                  const hd_places *source_folders, FILE *out);
/** Those with an end on the track within the range; with track 0, on any. */
void hd_put_links(const struct hd_index *index, uint32_t track, struct hd_range range, size_t most,
                  FILE *out);

struct hd_search {
    const char *text;
    int64_t time; // It goes on after the box that starts then in that strip.
    int64_t strip;
    bool goes_back, stays_in_strip;
};
void hd_put_search(const struct hd_index *index, const struct hd_search *search, FILE *out);
