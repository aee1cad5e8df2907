// profile.h: a run as Caliper's reports have it: a tree of names, with figures for each rank.
#pragma once
#include "analyze/filter.h"
#include "base/buffer.h"

#include <stdio.h>

#define HD_CALI_CALLPATH "source.function#callpath.address"
#define HD_CALI_FUNCTION "source.function#cali.sampler.pc"
#define HD_CALI_MPI "mpi.function"

enum hd_cali_field {
    HD_CALI_TIME, // Without that of its children. For samples, their metric.
    HD_CALI_INCLUSIVE,
    HD_CALI_CALLS,
    HD_CALI_SAMPLES,
    HD_CALI_READ,
    HD_CALI_WRITTEN,
    HD_CALI_MEAN_VISIT,
    HD_CALI_SHORTEST_VISIT,
    HD_CALI_LONGEST_VISIT,
    HD_CALI_HIGH_WATER,
    HD_CALI_RANK,
    HD_CALI_ORDER,
    HD_CALI_FIELDS
};

/** Parents have lower ids. */
struct hd_cali_node {
    uint32_t parent, attribute, name; // The last two are strings.
    uint32_t first;                   // Lower for one that was visited earlier.
};

struct hd_cali_place {
    uint32_t node, stack; // The second is a node too, for samples.
    uint32_t function;    // A string, for samples.
    uint32_t rank;
};

struct hd_cali_cell {
    struct hd_cali_place place;
    uint64_t fields; // A bit for each that it has.
    int64_t values[HD_CALI_FIELDS];
};

struct hd_cali_profile {
    struct hd_interner strings;
    HD_DICT(struct hd_cali_node) nodes;
    HD_DICT(struct hd_cali_cell) cells;
    HD_DICT(struct hd_metadata) globals;
};

#define HD_AUTO_CALI_PROFILE HD_AUTO(hd_cali_profile_deinit)

/** Needs deinit even if it fails. */
bool hd_cali_profile_init(struct hd_cali_profile *profile);
void hd_cali_profile_deinit(struct hd_cali_profile *profile);

static inline const char *hd_cali_text(const struct hd_cali_profile *profile, uint32_t string)
{
    return hd_interned(&profile->strings, string).data;
}

uint32_t hd_cali_node(struct hd_cali_profile *profile, uint32_t parent, const char *attribute,
                      const char *name, uint32_t first);
/** Adds to a figure, or keeps the more extreme, as suits the field. */
void hd_cali_add(struct hd_cali_profile *profile, struct hd_cali_place place,
                 enum hd_cali_field field, int64_t value);
void hd_cali_set_global(struct hd_cali_profile *profile, const char *key, const char *value);
/** NULL if there is none. */
const char *hd_cali_global(const struct hd_cali_profile *profile, const char *key);
void hd_cali_add_inclusive_times(struct hd_cali_profile *profile);

// gather.c
/** What to take from a run. Texts may be NULL; those of names are as in CALI_CONFIG. */
struct hd_cali_choice {
    const struct hd_query *query;
    const struct hd_range *ranges;
    size_t range_count;
    enum { HD_CALI_REGIONS, HD_CALI_REGIONS_AND_MPI, HD_CALI_MPI_ALONE, HD_CALI_ALL_SPANS } spans;
    const char *included, *excluded, *branches, *included_mpi, *excluded_mpi;
    int least_level;
    bool main_thread_only;
    bool with_visits, with_high_water, with_io;
    const char *sampled_metric; // In place of the time in spans.
    bool with_function;
    enum { HD_CALI_NO_STACKS, HD_CALI_STACKS_BESIDE, HD_CALI_STACKS_AS_PATHS } stacks;
};

/** Gives a run's paths their nodes, as they are asked for. */
struct hd_cali_mapper {
    struct hd_cali_profile *profile;
    struct hd_run *run;
    const struct hd_cali_choice *choice;
    struct hd_filter filter;
    struct hd_cali_mapped {
        uint32_t node;    // Its own, or that of the nearest span around it that has one.
        uint32_t charged; // The nearest that is chosen.
        bool is_known, is_chosen, is_in_branch;
    } * paths;
    HD_DICT(struct hd_metadata) attributes; // Of regions by name, in the run's strings.
    hd_id_vector pending;
};

#define HD_AUTO_CALI_MAPPER HD_AUTO(hd_cali_mapper_deinit)

/** Needs deinit even if it fails. It also gives the profile the run's metadata. */
bool hd_cali_mapper_init(struct hd_cali_mapper *mapper, struct hd_cali_profile *profile,
                         struct hd_run *run, const struct hd_cali_choice *choice);
void hd_cali_mapper_deinit(struct hd_cali_mapper *mapper);
const struct hd_cali_mapped *hd_cali_map(struct hd_cali_mapper *mapper, uint32_t path);
bool hd_cali_keeps(struct hd_cali_mapper *mapper, const struct hd_context *context);
uint32_t hd_cali_rank(const struct hd_run *run, uint32_t track);
/** Whether a mark stands for the end of an attribute's value, as of an iteration. */
bool hd_cali_ends_value(const struct hd_run *run, const struct hd_context *context);
void hd_cali_gather(struct hd_cali_mapper *mapper);

// name_filter.c
/** `filter` is a list of names, match(…), startswith(…) and regex(…). */
bool hd_cali_matches(const char *filter, const char *name);

// rows.c
struct hd_cali_spread {
    int64_t ranks, least, most, sum;
};

struct hd_cali_row {
    struct hd_cali_place place;
    struct hd_cali_spread fields[HD_CALI_FIELDS];
};

struct hd_cali_column {
    const char *attribute, *heading; // In records; in tables, and as the alias of the first.
    enum hd_cali_field field;
    enum { HD_CALI_SUM, HD_CALI_LEAST, HD_CALI_MOST, HD_CALI_MEAN, HD_CALI_PERCENT } statistic;
    enum { HD_CALI_WHOLE, HD_CALI_SECONDS, HD_CALI_MEGABYTES } scale;
};

struct hd_cali_rows {
    const struct hd_cali_profile *profile;
    HD_DICT(struct hd_cali_row) all; // In order of node and rank.
    HD_VECTOR(struct hd_cali_column) columns;
    int64_t whole; // What a percentage is of.
};

#define HD_AUTO_CALI_ROWS HD_AUTO(hd_cali_rows_deinit)

/** Needs deinit even if it fails. */
bool hd_cali_rows_init(struct hd_cali_rows *rows, const struct hd_cali_profile *profile,
                       bool by_rank, bool with_rootless);
void hd_cali_rows_deinit(struct hd_cali_rows *rows);
/** They end with a row of zeros. One for which no row has a figure is left out. */
void hd_cali_add_columns(struct hd_cali_rows *rows, const struct hd_cali_column *columns);

struct hd_cali_figure {
    char text[40]; // Empty if the row has none.
};
struct hd_cali_figure hd_cali_figure(const struct hd_cali_rows *rows, const struct hd_cali_row *row,
                                     const struct hd_cali_column *column, int decimals);

// layouts.c
extern const struct hd_cali_column hd_cali_region_columns[], hd_cali_call_columns[],
    hd_cali_sample_columns[];
/** Not for a serial program, since Hatchet makes it a level of its index. */
void hd_cali_add_rank_column(struct hd_cali_rows *rows);

// The writers of rows, and of a whole timeline.
void hd_cali_write_records(const struct hd_cali_rows *rows, FILE *out);
void hd_cali_write_json_split(const struct hd_cali_rows *rows, FILE *out);
void hd_cali_write_json(const struct hd_cali_rows *rows, FILE *out);
void hd_cali_write_trace(struct hd_cali_mapper *mapper, FILE *out);
