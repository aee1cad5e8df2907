// writer.h: a run on its way into an OTF2 archive.
//
// A location's events must come in order of time. Spans do; all else is gathered first, as notes,
// and woven in. Regions nest strictly on each location: one that is interrupted is left, and
// entered again with the attribute HD_OTF2_CONTINUED.
#pragma once
#include "analyze/filter.h"
#include "store/task_graph.h"

#include <otf2/otf2.h>

/** What happens on a track beside its spans. */
struct hd_otf2_note {
    int64_t time;
    uint32_t track;
    enum hd_otf2_note_kind {
        // These come before the spans that end at their time.
        HD_NOTE_SENT,
        HD_NOTE_RECEIVE,
        HD_NOTE_COLLECTIVE_END,
        // And these after those that begin.
        HD_NOTE_LEAVE,
        HD_NOTE_TEAM_END,
        HD_NOTE_JOIN,
        HD_NOTE_FORK,
        HD_NOTE_TEAM_BEGIN,
        HD_NOTE_ENTER,
        HD_NOTE_CREATE,
        HD_NOTE_RUN, // The task goes on.
        HD_NOTE_SEND,
        HD_NOTE_POST_RECEIVE,
        HD_NOTE_COLLECTIVE_BEGIN,
        HD_NOTE_MARK,
        HD_NOTE_READING,
    } kind : 8;
    uint8_t turn; // Among those of one time.
    uint8_t operation;
    bool receives;    // Its bytes, in a collective.
    uint32_t subject; // A communicator, a region, a task or a metric.
    uint32_t peer, tag;
    uint32_t span;    // That a mark was made in.
    uint64_t request; // 0 for a call that blocks.
    union {
        uint64_t bytes;
        double value;
    };
    size_t serial;
};

struct hd_otf2_open_region {
    uint32_t region;
    uint32_t task; // If it is the body of one.
    bool is_span, is_continued;
};

struct hd_otf2_thread {
    uint32_t track;         // 0 for a rank that is not there.
    uint32_t group, number; // Its process, and its place there.
    OTF2_EvtWriter *events;
    int64_t time;
    size_t next_note;
    HD_VECTOR(struct hd_otf2_open_region) regions;
    size_t entered;    // The others have been left, and are entered again if they last.
    hd_verdicts shown; // For each open span.
    uint32_t span;     // The innermost of those.
    uint32_t created;  // Tasks.
};

struct hd_otf2_written_region {
    uint32_t name, file, line, kind, construct; // Strings are the run's.
};

struct hd_otf2_written_group {
    uint32_t process; // A track.
    uint32_t threads;
    int64_t rank;
};

/** Ranks count within it in the order of the world's. */
struct hd_otf2_written_communicator {
    uint64_t key;
    hd_id_vector members;
};

/** A task as OTF2 names it. */
struct hd_otf2_task_name {
    uint32_t creator, number;
    int64_t end;
};

struct hd_otf2_writer {
    struct hd_run *run;
    struct hd_filter filter;
    OTF2_Archive *archive;
    OTF2_ErrorCode failure;
    OTF2_AttributeList *attributes;
    int64_t end;
    uint32_t ranks;      // Of MPI. The first threads and groups are theirs.
    uint32_t *thread_of; // By track: its place plus one.
    uint32_t *group_of;  // The same.
    HD_VECTOR(struct hd_otf2_thread) threads;
    HD_VECTOR(struct hd_otf2_written_group) groups;
    HD_VECTOR(struct hd_otf2_note) notes;
    // OTF2 knows each of these by its id less one.
    HD_DICT(struct hd_otf2_written_region) regions;
    HD_DICT(uint32_t) metrics;
    HD_DICT(struct hd_otf2_written_communicator) communicators; // The first is the world.
    struct hd_task_graph graph;
    struct hd_otf2_task_name *task_names; // NULL if tasks are only regions.
};

enum { HD_CONTINUED_ATTRIBUTE };

static inline void hd_otf2_check(struct hd_otf2_writer *writer, OTF2_ErrorCode code)
{
    writer->failure = writer->failure == OTF2_SUCCESS ? code : writer->failure;
}

/** The communicator of a process's threads. */
static inline OTF2_CommRef hd_otf2_team_of(const struct hd_otf2_writer *writer, uint32_t group)
{
    return writer->communicators.count - 1 + group;
}

// archive.c
/** Valid until the next new one. NULL without memory. */
struct hd_otf2_thread *hd_otf2_thread_of(struct hd_otf2_writer *writer, uint32_t track);
uint32_t hd_otf2_region_of(struct hd_otf2_writer *writer, struct hd_task_site site);
void hd_otf2_note(struct hd_otf2_writer *writer, struct hd_otf2_note note);

bool hd_note_otf2_messages(struct hd_otf2_writer *writer, struct hd_error *error); // messages.c
bool hd_note_otf2_tasks(struct hd_otf2_writer *writer, struct hd_error *error);    // tasks.c
void hd_write_otf2_events(struct hd_otf2_writer *writer);                          // events.c
void hd_write_otf2_definitions(struct hd_otf2_writer *writer);                     // definitions.c

/** By the name of an MPI function. Those that make a communicator count as collective. */
OTF2_CollectiveOp hd_otf2_operation_of(const char *name);
