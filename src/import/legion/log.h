// log.h: one node's log of Legion Prof, as far as it has been read.
//
// Records come in no order, and refer to each other across logs. So all logs of a run are read
// first, and then joined (job.h). Times are on the node's own clock. Items, waits and calls are
// named by their place plus one.
#pragma once
#include "base/dict.h"
#include "base/interner.h"
#include "store/activities.h"

/** What a log gives names or numbers to. */
enum hd_legion_table {
    HD_LEGION_TASK_KINDS,
    HD_LEGION_VARIANTS,
    HD_LEGION_META_KINDS, // Its number says that it handles a message.
    HD_LEGION_MAPPER_CALLS,
    HD_LEGION_RUNTIME_CALLS,
    HD_LEGION_PROVENANCES,
    HD_LEGION_BACKTRACES,
    HD_LEGION_PROCESSORS, // The number is the kind.
    HD_LEGION_MEMORIES,   // The same, and its size is the capacity.
    HD_LEGION_REGIONS,    // By index space and tree.
    HD_LEGION_FIELD_SPACES,
    HD_LEGION_FIELDS,
};

struct hd_legion_fact {
    uint64_t table, id, second_id;
    const char *text; // Of a log's texts.
    uint64_t number, size;
    bool overwrites;
};

/** What items and calls are named after. */
struct hd_legion_type {
    uint64_t id;
    uint32_t variant;
    uint8_t kind; // Of an activity.
    bool is_implicit, is_profilers;
    uint8_t zero;
    uint32_t name, location; // In the image, once they are used.
};

/** A task of any kind, a copy, a fill, a partition or an instance. */
struct hd_legion_item {
    int64_t create, ready, start, stop; // The first two may be HD_NO_TIME.
    uint64_t event;                     // It fires at the stop.
    uint64_t creator, critical;         // Events.
    uint64_t operation;
    int64_t detail; // The bytes, or when a message was sent, on its sender's clock; or -1.
    uint32_t type, place;
    uint32_t first_wait;
    union {
        uint32_t first_call, first_route;
    };
    uint32_t log;
    uint8_t kind; // Of an activity.
};

struct hd_legion_wait {
    uint64_t item; // A task's operation, until it is joined.
    int64_t start, ready, end;
    uint64_t event;
    uint32_t call, next_call; // The innermost around it, and the first after it.
    uint32_t piece_after;
    bool is_of_task;
};

struct hd_legion_call {
    uint64_t item; // Its event, until it is joined.
    int64_t start, stop;
    int64_t waited, in_calls;
    uint32_t type, place, parent;
};

/** A processor, a memory, or the way from one memory to another. */
struct hd_legion_place {
    enum {
        HD_LEGION_PROCESSOR,
        HD_LEGION_DEVICE,
        HD_LEGION_MEMORY,
        HD_LEGION_CHANNEL,
        HD_LEGION_FILLS,
        HD_LEGION_PARTITIONS
    } kind;
    uint32_t zero;
    uint64_t id, target; // A channel's ends are 0 where there are many.
    bool has_explicit_work;
};

/** Where a field of a copy or of a fill went. */
struct hd_legion_route {
    uint64_t item; // Its event, until it is joined.
    uint64_t source, target, instances[2];
    uint32_t hops;
    bool is_indirect;
};

struct hd_legion_operation {
    uint64_t id, parent; // The second is a task's.
    uint64_t provenance;
    bool is_slice; // Then the parent is what it is a slice of.
};

/** An instance's region, or one of its fields. */
struct hd_legion_content {
    uint64_t instance, space, id, tree;
    bool is_field;
};

struct hd_legion_backtrace {
    uint64_t item, event, id;
};

enum hd_legion_cause {
    HD_CAUSE_UNKNOWN,
    HD_CAUSE_TASK,
    HD_CAUSE_COPY,
    HD_CAUSE_FILL,
    HD_CAUSE_PARTITION,
    HD_CAUSE_DELETION,
    // These fire by themselves, at their time.
    HD_CAUSE_EXTERNAL,
    HD_CAUSE_MAKE_VALID,
    HD_CAUSE_FETCH_METADATA,
    // These are made at their time, and fire after their inputs.
    HD_CAUSE_MERGE,
    HD_CAUSE_TRIGGER,
    HD_CAUSE_POISON,
    HD_CAUSE_ARRIVAL,
    HD_CAUSE_RESERVATION,
    HD_CAUSE_INSTANCE_READY,
    HD_CAUSE_REDISTRICT,
    HD_CAUSE_COMPLETION_QUEUE, // After the first of them.
    HD_CAUSE_COUNT
};

/** One record about an event. There may be several. */
struct hd_legion_event {
    uint64_t id, maker;
    int64_t time;
    struct hd_legion_event *next;
    uint32_t first_input, log;
    uint32_t resolution; // Of the first record, once it has been asked about.
    uint8_t inputs, kind;
};

/** What is wrong with single records. */
enum hd_legion_flaw {
    HD_FLAW_ORDER,
    HD_FLAW_WAIT_OUTSIDE,
    HD_FLAW_CROSSED_CALL,
    HD_FLAW_TOO_DEEP,
    HD_FLAW_TOO_MANY_AT_ONCE,
    HD_FLAW_BEFORE_CREATOR,
    HD_FLAW_ZERO_ID,
    HD_FLAW_REPEATED_ID,
    HD_FLAW_NO_OWNER,
    HD_FLAW_NO_INSTANCE,
    HD_FLAW_NO_OPERATION,
    HD_FLAW_NO_CREATOR,
    HD_FLAW_NO_NAME,
    HD_FLAW_OTHER_NODE,
    HD_FLAW_COUNT
};

/** An unbroken stretch in which an item ran on a processor. */
struct hd_legion_stretch {
    int64_t start, end;
    uint32_t item, wait; // The second is the one before it.
    uint32_t level;      // Above 0 where stretches overlap.
    uint32_t previous;   // On its level, by its place plus one.
};

struct hd_legion_log {
    const char *path;
    bool skips_events;
    struct hd_error fault; // Why it was not read to its end.
    const char *fault_kind;
    bool has_offset;

    uint64_t dialect; // A hash of its preamble.
    bool has_events;  // By that.
    int64_t version, node, nodes, process, host, zero_time,
        calibration; // Each may be missing: -1, but 0 for the last.
    const char *release, *host_name;
    uint32_t slow_settings;
    int64_t records, last_time;
    int64_t flaws[HD_FLAW_COUNT];

    struct hd_interner texts;
    HD_VECTOR(struct hd_legion_fact) facts;
    HD_DICT(struct hd_legion_type) types;
    HD_DICT(struct hd_legion_place) places;
    HD_VECTOR(struct hd_legion_item) items;
    HD_VECTOR(struct hd_legion_wait) waits;
    HD_VECTOR(struct hd_legion_call) calls;
    HD_VECTOR(struct hd_legion_route) routes;
    HD_VECTOR(struct hd_legion_operation) operations;
    HD_VECTOR(struct hd_legion_content) contents;
    HD_VECTOR(struct hd_legion_backtrace) backtraces;
    HD_VECTOR(struct hd_legion_event) events;
    HD_VECTOR(uint64_t) inputs;

    // Once it is joined.
    HD_VECTOR(struct hd_legion_stretch) stretches; // By their starts.
    uint32_t number;                               // Among the job's.
    size_t first_item;                             // Among the job's.
    int64_t offset;                                // Its clock's correction.
    double drift;
};

#define HD_LEGION_MAGIC "FileType: BinaryLegionProf"

/** The settings that slow Legion down, in the order of their bits. */
extern const char *const hd_legion_settings[10];

/** Whether it is the start of a log in the ASCII form. */
bool hd_is_ascii_legion_log(struct hd_bytes start);
/** Reads all that can be read of `log->path`. */
void hd_read_legion_log(struct hd_legion_log *log);
void hd_legion_log_deinit(struct hd_legion_log *log);
/** Its id among the log's. */
uint32_t hd_legion_place(struct hd_legion_log *log, uint32_t kind, uint64_t id, uint64_t target);

/** Of a processor or a memory. */
static inline uint32_t hd_node_of_place(uint64_t id) { return id >> 40 & 0xffff; }
/** -1 if it is no event. */
static inline int64_t hd_node_of_event(uint64_t id)
{
    return id >> 63        ? (int64_t)(id >> 47 & 0xffff)
           : id >> 60 == 2 ? (int64_t)(id >> 44 & 0xffff)
                           : -1;
}
