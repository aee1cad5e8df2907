// archive.h: an OTF2 archive's definitions, and its events, in terms of our own.
//
// Definitions may refer to later ones, to themselves, or to nothing. So they are kept by their ids,
// and a reference is looked up only when it is used. Entry 0 of each table stands for the
// undefined.
#pragma once
#include "base/dict.h"
#include "base/error.h"
#include "base/interner.h"
#include "import/otf2/framing.h"

#define HD_OTF2_NONE UINT64_MAX
#define HD_OTF2_NO_REFERENCE UINT32_MAX

/** The entry of an id in one of the archive's tables. */
#define HD_OTF2_FIND(table, id) (&(table).at[hd_dict_find(&(table).dict, &(uint64_t){id})])

struct hd_otf2_string {
    uint64_t id;
    const char *text;
};

/** The attributes that are of use, which are known by their names.
 */
enum hd_otf2_attribute {
    HD_OTF2_PROCESS_ID,
    HD_OTF2_IS_CONTINUED,
    HD_OTTER_UNIQUE_ID,
    HD_OTTER_ENCOUNTERING_TASK,
    HD_OTTER_PRIOR_TASK,
    HD_OTTER_NEXT_TASK,
    HD_OTTER_HAS_DEPENDENCES,
    HD_OTTER_SYNCS_DESCENDANTS,
    HD_OTTER_LINE,
    // These are references to strings.
    HD_OTTER_REGION_TYPE,
    HD_OTTER_NEXT_TYPE,
    HD_OTTER_EVENT_TYPE,
    HD_OTTER_ENDPOINT,
    HD_OTTER_PRIOR_STATUS,
    HD_OTTER_LABEL,
    HD_OTTER_FILE,
    HD_OTF2_ATTRIBUTE_COUNT
};

/** An attribute, a metric's instance or a calling context: each stands for something else. */
struct hd_otf2_link {
    uint64_t id, target;
};

enum hd_otf2_role {
    HD_OTF2_PLAIN,
    HD_OTF2_FUNCTION,
    HD_OTF2_MPI_CALL,
    HD_OTF2_PARALLEL,
    HD_OTF2_WORKSHARE,
    HD_OTF2_TASK_BODY,
    HD_OTF2_TASKWAIT,
    HD_OTF2_BARRIER,
};

struct hd_otf2_region {
    uint64_t id;
    uint32_t name, file, line;
    enum hd_otf2_role role;
    bool is_defined;
};

struct hd_otf2_member {
    uint64_t id;
    uint32_t name, unit;
    double scale;
    bool is_defined;
    bool accumulates, restarts; // The second: each value counts from the one before.
};

/** MPI's alone. Members are world ranks. */
struct hd_otf2_group {
    uint64_t id;
    size_t first, count;
    bool is_self, has_world_ranks; // The second: events name peers by those.
};

struct hd_otf2_communicator {
    uint64_t id;
    uint64_t groups[2]; // The second is none unless it joins two.
    bool is_defined;
};

/** What is wrong with single events. */
enum hd_otf2_flaw {
    HD_OTF2_BACKWARDS,
    HD_OTF2_UNDEFINED,
    HD_OTF2_NO_PEER,
    HD_OTF2_NEVER_RECEIVED,
    HD_OTF2_CROSSED,
    HD_OTF2_NEVER_ENTERED,
    HD_OTF2_NEVER_LEFT,
    HD_OTF2_END_LOST,
    HD_OTF2_UNKNOWN_TASK,
    HD_OTF2_PAUSED,
    HD_OTF2_NOT_SHOWN,
    HD_OTF2_FLAW_COUNT
};

/** One file, as far as it could be read. */
struct hd_otf2_file {
    struct hd_otf2_framing framing;
    uint64_t taken;
    const char *refusal; // libotf2's, or NULL.
};

/** A thread, a device's stream, or a recorder of metrics. */
struct hd_otf2_location {
    uint64_t id;
    uint32_t name, group;
    enum { HD_OTF2_THREAD, HD_OTF2_STREAM, HD_OTF2_RECORDER } kind;
    bool is_defined, claims_events;
    struct hd_otf2_file definitions, events;
    int64_t flaws[HD_OTF2_FLAW_COUNT];
};

/** A process, or a device's context. */
struct hd_otf2_location_group {
    uint64_t id;
    uint32_t name, creator;
    bool is_defined;
    uint32_t process; // By its place plus one.
};

struct hd_otf2_process {
    uint32_t name;
    int64_t rank; // Or HD_NO_RANK.
    hd_id_vector locations;
    int64_t tasks_with_dependences;
    bool has_tasks;
};

struct hd_otf2_archive {
    const char *anchor, *linked_anchor; // The second has the name that libotf2 wants.
    char *stem;                         // The anchor's path without its suffix.
    const char *creator, *version;
    enum { HD_OTF2_STANDARD, HD_OTTER_OPENMP, HD_OTTER_ANNOTATED } dialect;
    uint64_t event_chunk, definition_chunk;
    struct hd_otf2_file definitions;
    int64_t repeated_ids;
    uint64_t ticks_per_second, first_tick, date; // The last is of the first tick, or none.

    struct hd_interner texts;
    HD_DICT(struct hd_otf2_string) strings;
    HD_DICT(struct hd_otf2_link) attribute_names, attributes, contexts, metric_instances;
    HD_DICT(struct hd_otf2_link) strict_metrics; // Those that come with every entry and exit.
    HD_DICT(struct hd_otf2_link)
    remote_instances; // Of metrics that measure more than their location.
    HD_DICT(struct hd_otf2_link) metric_classes; // Each to the place of its members in `lists`.
    HD_DICT(struct hd_otf2_region) regions;
    HD_DICT(struct hd_otf2_member) members;
    HD_DICT(struct hd_otf2_group) groups;
    HD_DICT(struct hd_otf2_communicator) communicators;
    HD_DICT(struct hd_otf2_location) locations;
    HD_DICT(struct hd_otf2_location_group) location_groups;
    HD_VECTOR(uint64_t) lists;
    struct hd_otf2_group world; // Its members are locations.
    HD_VECTOR(struct hd_otf2_process) processes;
};

/** NULL if it is not defined. */
static inline const char *hd_otf2_text(const struct hd_otf2_archive *archive, uint64_t string)
{
    return HD_OTF2_FIND(archive->strings, string)->text;
}

enum hd_otf2_event_kind {
    HD_OTF2_MOMENT, // Only its time matters.
    HD_OTF2_PROGRAM,
    HD_OTF2_PAUSE,
    HD_OTF2_ENTER,
    HD_OTF2_LEAVE,
    HD_OTF2_METRIC,
    // One of these with a request is over at a later event.
    HD_OTF2_SEND,
    HD_OTF2_REQUEST, // For a receive or a collective, of which only the end tells more.
    // These end the request that they have.
    HD_OTF2_RECEIVE,
    HD_OTF2_COLLECTIVE,
    HD_OTF2_SENT,
    HD_OTF2_CANCELLED,

    HD_OTF2_FORK,
    HD_OTF2_JOIN,
    HD_OTF2_TEAM_BEGIN,
    HD_OTF2_TEAM_END,
    HD_OTF2_TASK_CREATE,
    HD_OTF2_TASK_SWITCH,
    HD_OTF2_TASK_COMPLETE,
};

struct hd_otf2_event {
    uint64_t tick;
    enum hd_otf2_event_kind kind;
    uint32_t subject;   // A region, a communicator, a metric's member or a string.
    uint32_t peer, tag; // A collective's root and pattern; a task's creator and number. A metric's
                        // peer is its remote instance, or 0.
    uint64_t bytes, request;
    double value;
    bool has_request, is_strict;
    uint32_t attributes; // Its place among the batch's, plus one; or 0.
};

struct hd_otf2_attributes {
    uint64_t at[HD_OTF2_ATTRIBUTE_COUNT]; // Each may be none.
};

/** Events of one location, in order. */
struct hd_otf2_batch {
    HD_VECTOR(struct hd_otf2_event) events;
    HD_VECTOR(struct hd_otf2_attributes) attributes;
};

// definitions_otf2.c
/** Reads the anchor and the global definitions into empty tables. False if the anchor is no use. */
bool hd_read_otf2_definitions(struct hd_otf2_archive *archive, struct hd_error *error);

// events_otf2.c
/** For one thread. */
struct hd_otf2_reader;
struct hd_otf2_source;
/** NULL if it cannot be had. */
struct hd_otf2_reader *hd_open_otf2_reader(const struct hd_otf2_archive *archive);
/** Closes its sources too. */
void hd_close_otf2_reader(struct hd_otf2_reader *reader);
/** Its files must have been framed. NULL if it has no events to give. */
struct hd_otf2_source *hd_open_otf2_source(struct hd_otf2_reader *reader,
                                           struct hd_otf2_location *location);
/** Replaces a batch with the next, with ids mapped and clock offsets applied. False at the end. */
bool hd_read_otf2_batch(struct hd_otf2_source *source, struct hd_otf2_batch *batch);

// processes.c
/** Finds the locations that have only files, and sorts all into processes. */
void hd_find_otf2_processes(struct hd_otf2_archive *archive);
/** A location's file. The caller frees it. */
char *hd_otf2_path(const struct hd_otf2_archive *archive, uint64_t location, const char *suffix);

// problems.c
struct hd_run;
void hd_report_otf2_problems(struct hd_run *notes, const struct hd_otf2_archive *archive);
