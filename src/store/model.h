// model.h: what a run is made of. The builder takes these records and the reader gives them back.
//
// Records refer to each other by id. Ids count from 1 in each table, and 0 means "none". Times are
// nanoseconds from the start of the run. The numbers of all enums here are stored in files.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** A binary. `stamp` tells apart versions of a file that has no build id. */
struct hd_module {
    uint32_t path, build_id; // Strings.
    uint64_t stamp;
};

enum hd_function_kind {
    HD_FUNCTION_CODE,
    HD_FUNCTION_REGION,
    HD_FUNCTION_MARK,
    HD_FUNCTION_SYNTHETIC, // Of our own making, and named in brackets.
    // The next three are sites: where a task can be.
    HD_FUNCTION_TASK,      // One of the program's own tasks.
    HD_FUNCTION_CONSTRUCT, // Other work: serial code, a parallel region, a loop.
    HD_FUNCTION_WAIT,
    HD_FUNCTION_VARIABLE, // What a dependence is about.
    HD_FUNCTION_MPI,
    HD_FUNCTION_KIND_COUNT
};

static inline bool hd_is_site_kind(uint32_t kind)
{
    return kind >= HD_FUNCTION_TASK && kind <= HD_FUNCTION_WAIT;
}

#define HD_TRUNCATED_NAME "[truncated]"
#define HD_UNSAMPLED_NAME "[unsampled]"
#define HD_KERNEL_NAME "[kernel]"
#define HD_OVERHEAD_NAME "[heddle]"
#define HD_UNKNOWN_NAME "[unknown]"
#define HD_DEEPER_NAME "[deeper]"
#define HD_OTHER_NAME "[other]"
#define HD_SAMPLE_NAME "[sample]" // In traces that have no samples of their own.
#define HD_GENERATED_NAME "[generated code]"
#define HD_SERIAL_NAME "serial code"
/** In OTF2: the attribute of an entry that is no new visit. */
#define HD_OTF2_CONTINUED "heddle:continued"

/** Anything with a name that can be on a path. Code from two source files makes two records. */
struct hd_function {
    uint32_t name, system_name, file; // Strings.
    uint32_t module, kind;
};

/** One function at a location. All of a location's frames but the first are inlined. */
struct hd_frame {
    uint32_t function, line;
};

/** A path is its parent with one more location. Parents have lower ids. */
struct hd_path {
    uint32_t parent, location;
};

enum hd_path_flag {
    HD_PATH_GUESSED = 1,       // At some visit its parent was a guess.
    HD_PATH_BEGAN_EARLIER = 2, // Some visit began before a saved window. Found by the reader.
    HD_PATH_BOUNDED = 4, // Its function has an exit without a hook, so its time may be too long.
    HD_PATH_MUTED = 8,   // Its function was no longer traced from some moment on.
    // A path of one function that was chosen and is not traced has the cause, times this.
    HD_PATH_UNPATCHED = 16,
};

enum hd_unpatched_cause {
    HD_UNPATCHED_NO_TABLE = 1,
    HD_UNPATCHED_UNREADABLE,
    HD_UNPATCHED_NO_ROOM,
    HD_UNPATCHED_DELICATE,
    HD_UNPATCHED_CAUSE_LIMIT
};

/** What a flight recorder has saved. */
struct hd_snapshot {
    int64_t start, time; // It holds what was kept of the time from the one before up to its own.
    uint32_t track;      // The thread that caused it, or 0.
    uint32_t reason;     // A string.
};

struct hd_label {
    uint32_t key, value; // Strings.
};

/** By key. Those of one key keep their order. */
void hd_sort_labels(struct hd_label *labels, size_t count);

enum hd_track_kind {
    HD_TRACK_RANK,
    HD_TRACK_PROCESS,
    HD_TRACK_THREAD,
    HD_TRACK_FIBER,
    HD_TRACK_PROCESSOR, // A runtime's, or a device. One within another holds what overlaps there.
    HD_TRACK_MEMORY,
    HD_TRACK_CHANNEL,
};

enum hd_metric_kind {
    HD_METRIC_SAMPLED,   // Counts are numbers of samples, which say nothing about calls.
    HD_METRIC_MEASURED,  // Counts are exact numbers of visits.
    HD_METRIC_COUNTER,   // Readings that the program reported.
    HD_METRIC_STRETCHES, // Times. A point that has a count lasts for its value, up to its time.
    HD_METRIC_GAUGE,     // Readings that heddle took.
};

static inline bool hd_has_readings(uint32_t kind)
{
    return kind == HD_METRIC_COUNTER || kind == HD_METRIC_GAUGE;
}

#define HD_CPU_METRIC "cpu"
#define HD_TIME_METRIC "time"
#define HD_MARKS_METRIC "marks"
#define HD_SAMPLES_METRIC "samples"
#define HD_BLOCKED_METRIC "blocked"
#define HD_BLOCKED_COUNT_METRIC "blocked_count"
#define HD_PREEMPTED_METRIC "preempted"
#define HD_ALLOC_BYTES_METRIC "alloc_bytes"
#define HD_ALLOC_COUNT_METRIC "alloc_count"
#define HD_PEAK_BYTES_METRIC "peak_bytes"
#define HD_PEAK_COUNT_METRIC "peak_count"
#define HD_LEAKED_BYTES_METRIC "leaked_bytes"
#define HD_LEAKED_COUNT_METRIC "leaked_count"
#define HD_IO_BYTES_METRIC "io_bytes"
#define HD_IO_CALLS_METRIC "io_calls"
#define HD_IO_TIME_METRIC "io_time"
#define HD_FILE_LABEL "file"
#define HD_OPERATION_LABEL "operation"

#define HD_HEAP_GAUGE "heap"
#define HD_HIGH_WATER_GAUGE "high water" // Of the heap, while a thread was in some spans.
#define HD_RESIDENT_GAUGE "resident"
#define HD_BUSY_GAUGE "CPUs busy" // Since the reading before.

#define HD_LIBRARY_PREFIX "library " // Of keys of metadata.
#define HD_PATCHED_PREFIX "patched "
#define HD_CALL_COST_KEY "least_call_cost" // Two readings of the clock, in nanoseconds.

// Metadata of imported profiles.
#define HD_DEFAULT_METRIC_KEY "default_metric"
#define HD_LABEL_UNIT_PREFIX "unit of label " // Its values are numbers.

/** What an amount is charged to. */
struct hd_context {
    uint32_t metric, track;
    uint32_t stack;  // Path of the call stack, for samples.
    uint32_t span;   // Path of the spans that were open.
    uint32_t labels; // A set of labels.
};

/** The call stack if there is one, else the spans. */
static inline uint32_t hd_context_path(const struct hd_context *context)
{
    return context->stack ? context->stack : context->span;
}

/** An amount that belongs to the innermost frame of its context alone. */
struct hd_amount {
    int64_t value, count;
};

/** Readings of a counter, summed up. */
struct hd_readings {
    int64_t count, last_time;
    double sum, least, most, last;
};

enum { HD_NO_TIME = -1, HD_NO_RANK = -1 };

enum hd_severity { HD_NOTE, HD_ERROR };

/** No time in a run is later: 146 years. It leaves room to add two times. */
#define HD_LATEST_TIME (INT64_MAX / 2)

static inline struct hd_readings hd_one_reading(int64_t time, double value)
{
    return (struct hd_readings){1, time, value, value, value, value};
}

void hd_readings_add(struct hd_readings *into, const struct hd_readings *more);
const char *hd_track_kind_name(uint32_t kind);
const char *hd_function_kind_name(uint32_t kind);
/** Whether it is one of the names above, as our exports have them. */
bool hd_is_synthetic_name(const char *name);
