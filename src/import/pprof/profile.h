// profile.h: a profile of pprof's as its file has it, before any id is followed.
//
// Samples may come before the locations that they name, and strings come last. So all is gathered,
// at four bytes for a frame, and then converted. The older formats fill the same tables.
#pragma once
#include "import/intake.h"

/** Here and below, texts are places in the profile's table of strings. */
struct hd_profile_type {
    uint64_t name, unit;
};

struct hd_profile_mapping {
    uint64_t id;
    uint64_t start, limit, offset, file, build_id, inode;
    bool is_defined, is_opened;
    struct hd_binary *binary;
};

struct hd_profile_function {
    uint64_t id;
    uint64_t name, system_name, file;
    bool is_defined;
};

struct hd_profile_line {
    uint64_t function, line;
};

struct hd_profile_location {
    uint64_t id;
    uint64_t mapping, address;
    size_t first_line, lines; // Innermost first.
    bool is_defined;
};

struct hd_profile_label {
    uint64_t key, text, number, unit;
};

struct hd_profile_sample {
    size_t first_frame, first_value;
    uint32_t depth, values;
    uint32_t labels; // Among `label_lists`.
};

struct hd_profile {
    struct hd_intake *intake;
    HD_VECTOR(struct hd_bytes) strings;
    struct hd_arena texts;
    HD_VECTOR(struct hd_profile_type) types;
    HD_DICT(struct hd_profile_mapping) mappings;
    HD_DICT(struct hd_profile_function) functions;
    HD_DICT(struct hd_profile_location) locations; // Also those that are only named.
    hd_id_vector location_of_small_id;
    HD_VECTOR(struct hd_profile_line) lines;
    HD_VECTOR(struct hd_profile_sample) samples;
    hd_id_vector frames; // Places among the locations, innermost first.
    HD_VECTOR(int64_t) values;
    struct hd_interner label_lists;
    HD_VECTOR(uint64_t) comments;
    struct hd_profile_type period_type;
    uint64_t drop_frames, keep_frames, default_type;
    int64_t time, duration, period;
};

bool hd_profile_init(struct hd_profile *profile, struct hd_intake *intake);
void hd_profile_deinit(struct hd_profile *profile);

/** Adds it to the table, and returns its place. */
uint64_t hd_profile_add_string(struct hd_profile *profile, struct hd_bytes text);
/** A stand-in, after a problem, if the table lacks it. */
struct hd_bytes hd_profile_string(struct hd_profile *profile, uint64_t place);
uint32_t hd_profile_add_location(struct hd_profile *profile, uint64_t id);

static inline void hd_profile_add_frame(struct hd_profile *profile, uint64_t id)
{
    const hd_id_vector *known = &profile->location_of_small_id;
    HD_PUSH(profile->frames, id < known->count && known->at[id]
                                 ? known->at[id]
                                 : hd_profile_add_location(profile, id));
}

/** Makes a sample of the frames and values since the last one. */
void hd_profile_end_sample(struct hd_profile *profile, const struct hd_profile_label *labels,
                           size_t count);
/** Forgets those. */
void hd_profile_drop_sample(struct hd_profile *profile);

/** Adds it to its intake. `format` names it. */
void hd_convert_profile(struct hd_profile *profile, const char *format);

/** What a location becomes. */
struct hd_converted_location {
    uint32_t whole;  // 0 if it holds nothing.
    uint32_t pruned; // Its part outside the first frame that is to be dropped; 0 if it has none.
    bool has_dropped;
};

/** By place among the profile's locations, for the caller to free. */
struct hd_converted_location *hd_convert_locations(struct hd_profile *profile);

struct hd_profile_stack {
    const uint32_t *locations; // Outermost first.
    uint32_t depth, sample;
};

/** Afterwards each stack shares as much with the one before as with any earlier one. */
void hd_sort_stacks(struct hd_profile_stack *stacks, size_t count);
