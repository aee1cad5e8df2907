// tracer.h: what trace.c shares with the files that add tracks and flows.
#pragma once
#include "export/trace.h"

enum hd_side {
    HD_SIDE_OWN,
    HD_SIDE_FIBERS,
    HD_SIDE_WAITS,
    HD_SIDE_SAMPLES,
    HD_SIDE_TASKS,
    HD_SIDE_STATE,
    HD_SIDE_COUNT
};

struct hd_track_state {
    int64_t ids[HD_SIDE_COUNT]; // The pid or tid in the trace; 0 until it has been written.
    hd_verdicts shown;          // For each open span.
    size_t depth;               // Of the open spans that pass the filters.
    int64_t latest;
    uint32_t call; // The MPI call that is open, among the messages' calls; or 0.
    size_t call_depth;
    int64_t earliest_end;
};

struct hd_tracer {
    struct hd_run *run;
    const struct hd_trace_writer *writer;
    struct hd_filter filter;
    struct hd_track_state *tracks;
    bool *shown_paths; // Those that pass the filters, and those that lead to one.
    uint32_t *sources; // By location.
    HD_DICT(int64_t) used_ids;
    int64_t made_up_ids;
    struct hd_buffer text;
    struct hd_message_flows *messages; // NULL if there are none to draw.
    bool has_cut_depth;
    bool has_task_tracks; // They show tasks and waits in place of the threads' own.
};

/** It tells the writer of a new one. */
struct hd_trace_track hd_trace_track_for(struct hd_tracer *tracer, uint32_t id, enum hd_side side);
/** A new one beside a track: for a further row of it, or with 0 for the critical path. */
struct hd_trace_track hd_trace_extra_track(struct hd_tracer *tracer, uint32_t id, size_t row);
void hd_trace_begin_event(struct hd_trace_event *event, enum hd_trace_phase phase,
                          struct hd_trace_track track, int64_t time, uint32_t name);
void hd_trace_add_argument(struct hd_trace_event *event, const char *key, const char *value);
void hd_trace_add_source(struct hd_tracer *tracer, struct hd_trace_event *event, uint32_t location);
void hd_trace_write_event(struct hd_tracer *tracer, struct hd_trace_event *event, uint32_t labels);
void hd_trace_end_slice(struct hd_tracer *tracer, struct hd_trace_track track, int64_t time);

/** Writes a track of pieces and waits beside each thread, with flows, where that can be done. */
void hd_trace_tasks(struct hd_tracer *tracer);
/** The flows at a piece or a call, out of a sorted list. */
struct hd_trace_flows hd_flows_at(const struct hd_flow_end *ends, size_t count, uint32_t place);

void hd_trace_activities(struct hd_tracer *tracer); // trace_activities.c

// trace_messages.c
/** NULL if there are none, or too many. */
struct hd_message_flows *hd_find_message_flows(struct hd_tracer *tracer);
void hd_message_flows_destroy(struct hd_message_flows *flows);
/** Gives the begin of an MPI call's slice its messages. Returns the call, or 0. */
uint32_t hd_add_leaving_messages(struct hd_message_flows *flows, struct hd_trace_event *event,
                                 uint32_t track, int64_t time);
struct hd_trace_flows hd_arriving_messages(const struct hd_message_flows *flows, uint32_t call);
