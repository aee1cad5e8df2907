// regions.h: matches the begins and ends of regions on one stack, whatever the program gets wrong.
//
// An end closes the innermost open region of its name. Regions still open within that one end with
// it, so that a forgotten end does not put the rest of the run under it. If their own ends come
// after all, they are expected, and the crossing stays one problem.
#pragma once
#include "store/lane.h"

struct hd_keyed_number {
    struct hd_span_key key;
    uint64_t number;
};

/** What all stacks of a recording share. */
struct hd_region_names {
    struct hd_builder *builder;
    HD_DICT(struct hd_keyed_number) long_names; // Their strings.
};

/** A zeroed one has no lane yet. */
struct hd_regions {
    struct hd_lane *lane;
    bool has_gap; // Events were lost, so an end without a begin is no surprise.
    HD_DICT(struct hd_keyed_number) owed_ends; // How many of each.
};

bool hd_region_names_init(struct hd_region_names *names, struct hd_builder *builder);
void hd_region_names_deinit(struct hd_region_names *names);

/** A name of up to 15 bytes is its own key, padded with zeros. A longer one is hashed. */
struct hd_span_key hd_region_key(struct hd_bytes name);

// These need a lane.
void hd_region_begin(struct hd_region_names *names, struct hd_regions *regions, int64_t time,
                     struct hd_bytes name);
void hd_region_end(struct hd_region_names *names, struct hd_regions *regions, int64_t time,
                   struct hd_bytes name);
/** Ends all open regions without a word, and forgives the ends that may follow. */
void hd_regions_abandon(struct hd_regions *regions, int64_t time);

/** Ends the lane, if there is one. Open regions count up to `time`, and are reported. */
void hd_regions_close(struct hd_region_names *names, struct hd_regions *regions, int64_t time);
