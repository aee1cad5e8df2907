// trace.h: a run's timeline as the tracks and events that trace viewers know.
//
// Threads and fibers are tracks of slices that nest strictly. Beside a thread lie tracks for the
// fibers that it ran, its tasks, its samples, and its waits for heddle. A format supplies a writer.
#pragma once
#include "analyze/filter.h"
#include "base/buffer.h"
#include "export/flows.h"

/** For tracks that need a pid or tid and have none: above any that Linux gives out. */
enum { HD_FIRST_MADE_UP_ID = 5000000 };

/** Perfetto 47 garbles slices past a depth of 255. */
enum { HD_DEEPEST_SLICE = 250, HD_MOST_ARGUMENTS = 12 };

struct hd_trace_track {
    uint64_t id, process_id; // Not 0.
    enum { HD_TRACE_PROCESS, HD_TRACE_THREAD, HD_TRACE_OTHER } kind;
    // Unique in the trace. What is no thread has a made-up tid, for formats that know only threads.
    int64_t pid, tid;
};

struct hd_trace_argument {
    const char *key, *value;
};

struct hd_trace_flows {
    const struct hd_flow_end *at;
    size_t count;
};

struct hd_trace_event {
    enum hd_trace_phase { HD_TRACE_BEGIN, HD_TRACE_END, HD_TRACE_INSTANT } phase;
    struct hd_trace_track track;
    int64_t time;
    uint32_t name;     // A string of the run.
    uint32_t location; // Of the run, if it has a source file; else 0.
    uint32_t source;   // The same as a string, "file:line".
    struct hd_trace_argument arguments[HD_MOST_ARGUMENTS];
    size_t argument_count;
    struct hd_trace_flows leaving, arriving; // Of the slice. Only the second may come with its end.
};

/** A track comes before its events, and its process before that. */
struct hd_trace_writer {
    void *state;
    void (*track)(void *state, const struct hd_trace_track *track, const char *name);
    void (*event)(void *state, const struct hd_trace_event *event);
    void (*counter)(void *state, const struct hd_trace_track *process, int64_t time, uint32_t name,
                    double value);
    /** If NULL, samples become instants with their stacks as text. */
    void (*sample)(void *state, const struct hd_trace_track *thread, int64_t time, uint32_t stack,
                   int64_t weight);
    int64_t shortest_slice;
};

/** It adds strings to the run. */
bool hd_write_trace(struct hd_run *run, const struct hd_query *query,
                    const struct hd_trace_writer *writer, struct hd_error *error);

/** For writers: false the first time that it is asked about an id. */
bool hd_was_defined(hd_verdicts *defined, uint32_t id);
