// recording.h: runs a program under a collector. This is all that the command line needs.
#pragma once
#include "base/launcher.h"
#include "base/pattern.h"
#include "patch/instruction.h"

enum hd_sampler { HD_SAMPLER_AUTO, HD_SAMPLER_PERF, HD_SAMPLER_TIMER, HD_SAMPLER_NONE };

enum { HD_DEFAULT_MUTED_BELOW = 500 }; // Nanoseconds.
enum { HD_DEFAULT_HZ = 1000, HD_HIGHEST_HZ = 50000 };
enum { HD_EXIT_OWN_FAILURE = 125, HD_EXIT_CANNOT_RUN = 126, HD_EXIT_NOT_FOUND = 127 };

enum {
    HD_MOST_TRIGGERS = 64,
    HD_LEAST_KEPT = 4 << 10,
    HD_DEFAULT_KEPT = 4 << 20,
    HD_DEFAULT_SNAPSHOTS = 20
};

/** The signal that asks `record`, or its collector, for a snapshot. */
#define HD_SNAPSHOT_SIGNAL SIGUSR2

struct hd_trigger {
    char *name;
    int64_t longest; // It fires when the function or region takes longer. 0: when it is entered.
};

struct hd_record_options {
    char **command;
    int running_pid;    // The program, if it runs already; else 0.
    bool attaches;      // It has not asked to be recorded, and knows nothing of us.
    int64_t duration;   // Then: how long to stay, or 0 until a signal or its end.
    const char *output; // NULL: named after the program.
    bool force;
    struct hd_placement placement;
    int hz;
    enum hd_sampler sampler;
    int64_t timeline_size, delay;
    const char *start_at; // May be NULL.
    bool skips_openmp, skips_mpi;
    const char *libomp;    // What can stand in for libgomp; NULL if nothing can.
    bool replaces_caliper; // Set by hd_record.
    bool watches_blocked, watches_heap, watches_io;
    int64_t heap_sample; // The mean bytes between two blocks that are recorded; 0 for all.
    HD_VECTOR(char *) counters;
    bool traces_calls;
    hd_pattern_list traced, skipped; // With none to be traced, all are.
    hd_pattern_list traced_files;    // With none, any.
    bool skips_patches;
    int64_t muted_below; // The mean time under which a hot, patched function is muted; or 0.
    int64_t keep_last;   // Bytes for each thread; 0 to keep all.
    int64_t most_snapshots;
    HD_VECTOR(struct hd_trigger) triggers;
    void (*notify)(const char *message);
    void (*on_attached)(const struct hd_record_options *options);
    void (*progress)(const char *activity, double fraction);
};

static inline bool hd_may_patch(const struct hd_record_options *options)
{
    return options->traces_calls && !options->skips_patches && hd_can_decode();
}

struct hd_recording {
    int exit_status;       // For `heddle record` to end with.
    int signal;            // The program died of it, and so should `heddle record`; or 0.
    bool could_not_record; // Through no fault of the command line.
    char *run;             // Its folder; NULL if the program never ran. The caller frees it.
    struct hd_error error; // Why it never ran, or why recording ended early.
};

/** Returns when the program has ended and the run is written. A running one gets its reply. */
struct hd_recording hd_record(struct hd_record_options *options);
