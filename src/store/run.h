// run.h: a run as analyses see it: the definitions of all its files, merged, and its problems.
//
// Amounts stay on disk, and are streamed by scan.h. Every id in a run is valid: what a damaged
// file fails to define becomes an [unknown] stand-in. Nothing about the input makes a run fail;
// it becomes a problem.
#pragma once
#include "base/dict.h"
#include "base/error.h"
#include "base/interner.h"
#include "store/clocks.h"
#include "store/comm_steps.h"
#include "store/model.h"

struct hd_location {
    uint64_t address;
    uint64_t variant; // A hash of its frames, if it came with them: another tool's addresses may
                      // mean anything.
    uint32_t module;
    uint32_t function;                 // For one that is only a name; for a site, its construct.
    uint32_t first_frame, frame_count; // Outermost first; there is at least one.
};

struct hd_track {
    uint32_t kind, parent, name;
    uint32_t source; // Its place among the run's.
    int64_t number;  // The rank or HD_NO_RANK, pid or tid; fibers count from 1 in each process.
    int64_t begin, end;
    uint32_t class;   // A string, such as "GPU"; or 0.
    int64_t capacity; // Of a memory, in bytes; 0 if it is not known.
};

struct hd_metric {
    uint32_t name, unit, kind;
};

struct hd_metadata {
    uint32_t key, value;
};

enum { HD_NO_OFFSET = -1 };

struct hd_problem {
    uint32_t kind, message, file, severity;
    int64_t offset, time, count; // Offset and time are of the first occurrence.
};

/** Told how far a long job has come, from 0 to 1. */
typedef void hd_progress_fn(const char *activity, double fraction);

struct hd_run {
    int64_t waits_since; // For collectors that are ending their files; 0 before the first.
    struct hd_interner strings, label_sets;
    HD_DICT(struct hd_module) modules;
    HD_DICT(struct hd_function) functions;
    HD_DICT(struct hd_location) locations;
    HD_VECTOR(struct hd_frame) frames;
    HD_DICT(struct hd_path) paths;
    HD_VECTOR(uint8_t) path_flags; // As far as any path has one.
    HD_VECTOR(struct hd_track) tracks;
    HD_VECTOR(struct hd_snapshot) snapshots;
    HD_DICT(struct hd_metric) metrics;
    HD_DICT(struct hd_metadata) metadata;
    HD_DICT(struct hd_problem) problems;
    HD_VECTOR(struct hd_source *) sources; // The files that gave something.
    HD_VECTOR(struct hd_member) members;
    HD_VECTOR(struct hd_clock) clocks;
    HD_VECTOR(int) spools; // The descriptors of what importers have made.
    bool clocks_are_aligned;
    bool keeps_raw_clocks; // Set before adding inputs.
    int64_t duration, start_realtime;
    int64_t expected_ranks;   // Of its largest job.
    bool verifies_all;        // Set before adding inputs: check even the largest timelines.
    hd_progress_fn *progress; // May be NULL.
    struct hd_crew *crew;     // Borrowed. If set, it shares the reading of several files.
    struct hd_shares *shares; // What its members hold; NULL if the run has read all itself.
    struct ZSTD_DCtx_s *spare_unpacker; // A new one costs a tenth as much as reading a small file.
};

#define HD_AUTO_RUN HD_AUTO(hd_run_deinit)

bool hd_run_init(struct hd_run *run);
void hd_run_deinit(struct hd_run *run);

/** Gives a new run all its inputs: folders of runs, or files. */
void hd_run_add_inputs(struct hd_run *run, const char *const *paths, size_t count);
static inline void hd_run_add_input(struct hd_run *run, const char *path)
{
    hd_run_add_inputs(run, &path, 1);
}

/** A run's file that an importer has made: a stretch of a spool. */
struct hd_image {
    char *name; // Of what it was made from.
    int spool;
    uint64_t start, end;
};

/** The same with images beside the files, and with the problems of a run that holds only those. */
void hd_run_add_images(struct hd_run *run, const char *const *paths, size_t count,
                       const struct hd_image *images, size_t image_count,
                       const struct hd_run *notes);

/** Counts a problem. `file` may be NULL. */
void hd_run_problem(struct hd_run *run, const char *kind, enum hd_severity severity,
                    const char *file, int64_t offset, const char *format, ...) HD_PRINTF(6, 7);
void hd_run_count_problem(struct hd_run *run, struct hd_problem problem);
void hd_run_copy_problems(struct hd_run *run, const struct hd_run *other);
bool hd_run_has_errors(const struct hd_run *run);
/** The first problem of a kind, or NULL. */
const struct hd_problem *hd_run_find_problem(const struct hd_run *run, const char *kind);

static inline const char *hd_run_text(const struct hd_run *run, uint32_t string)
{
    return hd_interned(&run->strings, string).data;
}

struct hd_labels {
    const struct hd_label *at;
    size_t count;
};

/** A key with several values stands first with all, joined by commas, and then with each. */
enum hd_label_form { HD_ONLY_VALUE, HD_JOINED_VALUES, HD_ONE_OF_SEVERAL };

static inline enum hd_label_form hd_label_form(struct hd_labels labels, size_t index)
{
    const struct hd_label *label = &labels.at[index];
    return index && label[-1].key == label->key                     ? HD_ONE_OF_SEVERAL
           : index + 1 < labels.count && label[1].key == label->key ? HD_JOINED_VALUES
                                                                    : HD_ONLY_VALUE;
}

static inline struct hd_labels hd_run_labels(const struct hd_run *run, uint32_t set)
{
    if (!set)
        return (struct hd_labels){0};
    const struct hd_bytes bytes = hd_interned(&run->label_sets, set);
    return (struct hd_labels){(const struct hd_label *)bytes.data,
                              bytes.size / sizeof(struct hd_label)};
}

struct hd_frames {
    const struct hd_frame *at;
    size_t count;
};

static inline struct hd_frames hd_run_frames(const struct hd_run *run, uint32_t location)
{
    const struct hd_location *found = &run->locations.at[location];
    return (struct hd_frames){&run->frames.at[found->first_frame], found->frame_count};
}

/** The location with just these frames, of which there is at least one. They must not be the run's
 * own. */
uint32_t hd_put_framed_location(struct hd_run *run, uint32_t module, uint64_t address,
                                struct hd_frames frames);

/** The function of a path's innermost frame. */
static inline const struct hd_function *hd_leaf_function(const struct hd_run *run, uint32_t path)
{
    const struct hd_frames frames = hd_run_frames(run, run->paths.at[path].location);
    return &run->functions.at[frames.at[frames.count - 1].function];
}

static inline unsigned hd_run_path_flags(const struct hd_run *run, uint32_t path)
{
    return path < run->path_flags.count ? run->path_flags.at[path] : 0;
}
void hd_run_flag_path(struct hd_run *run, uint32_t path, unsigned flags);

/** The track itself or its nearest ancestor of a kind; 0 if there is none. */
uint32_t hd_run_track_of_kind(const struct hd_run *run, uint32_t track, enum hd_track_kind kind);
/** The metric of that name, or 0. */
uint32_t hd_run_find_metric(const struct hd_run *run, const char *name);
static inline bool hd_is_gauge(const struct hd_run *run, uint32_t metric, const char *name)
{
    return run->metrics.at[metric].kind == HD_METRIC_GAUGE &&
           strcmp(hd_run_text(run, run->metrics.at[metric].name), name) == 0;
}
/** Where the files of a job differ in what they say of their ranks and machines, it is [several].
 */
void hd_run_set_metadata(struct hd_run *run, uint32_t key, uint32_t value);
/** The value for a key, or NULL. */
const char *hd_run_metadata(const struct hd_run *run, const char *key);

/** The thread or the processor that a track is or lies in, or 0. */
uint32_t hd_worker_of(const struct hd_run *run, uint32_t track);
/** HD_NO_RANK for what belongs to none, such as mpirun itself. */
int64_t hd_rank_of(const struct hd_run *run, uint32_t track);

bool hd_is_one_job(const struct hd_run *run);

struct hd_run_size {
    int64_t ranks, processes, threads;
    int64_t processors; // Among the threads.
};
struct hd_run_size hd_run_measure(const struct hd_run *run);
