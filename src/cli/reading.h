// reading.h: what the commands that read runs share: their inputs, filters and exit status.
#pragma once
#include "analyze/query.h"
#include "cli/command.h"

enum hd_output_format { HD_FORMAT_TEXT, HD_FORMAT_JSON, HD_FORMAT_CSV };

/** The first member of each such command's settings. */
struct hd_reading {
    struct hd_query query;
    enum hd_output_format format;
    bool keeps_raw_clocks;
    bool strict, skips_graph, demangles;
    int64_t snapshot; // From 1; 0 for all.
    struct hd_run run;
    struct hd_crew *crew;
    int64_t jobs;             // 0: as many as there are cores.
    hd_progress_fn *progress; // NULL: a bar on the terminal.
    bool has_listed_problems;
};

static inline struct hd_query *hd_query_of(void *reading)
{
    return &((struct hd_reading *)reading)->query;
}

extern const struct hd_option hd_filter_options[], hd_profile_options[];
/** Parts of those two. */
extern const struct hd_option hd_track_and_time_options[], hd_row_options[], hd_naming_options[];
#define HD_PROFILE_OPTIONS_MESSAGE \
    "--show-from, --prune-from, --no-inlines and --granularity go with profiles: "
bool hd_uses_profile_options(const struct hd_reading *reading);
bool hd_take_pattern(struct hd_pattern *pattern, const char *value, struct hd_error *error);
bool hd_take_sort(void *reading, const char *value, struct hd_error *error);
bool hd_take_source_path(void *reading, const char *value, struct hd_error *error);
#define HD_SOURCE_PATH_OPTION                                                          \
    {                                                                                  \
        "source-path", 0, "FOLDER", "where to look for source files; may be repeated", \
            hd_take_source_path                                                        \
    }
bool hd_take_format(void *reading, const char *value, struct hd_error *error);

/** Frees the query and the run of settings that start with an hd_reading. */
void hd_reading_deinit(void *reading);
/**
 * Opens the inputs, or the newest run here if there are none. Returns 0, or the exit status after
 * saying why not. Inputs that give nothing are no failure here: they are the run's problems.
 */
int hd_open_inputs(struct hd_reading *reading, char **inputs, bool verify_all);
/** Frees the run, and keeps the query. */
void hd_close_inputs(struct hd_reading *reading);
/** For when all has been read. Under a launcher it lists the run's problems. */
void hd_begin_printing(struct hd_reading *reading);
/** Lists the run's problems on stderr, unless that is done, and returns the exit status. */
int hd_end_reading(const struct hd_reading *reading);

bool hd_parse_limit(const char *value, int64_t *limit, struct hd_error *error);
bool hd_take_jobs(void *reading, const char *value, struct hd_error *error);
#define HD_JOBS_OPTION                                                                         \
    {                                                                                          \
        "jobs", 'j', "N",                                                                      \
            "read with N threads; by default on all cores. Under mpirun each process has one", \
            hd_take_jobs                                                                       \
    }
