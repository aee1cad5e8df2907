// perfetto.h: Perfetto's protocol buffers: packets, each of one writer's sequence, whose state they
// may change.
#pragma once
#include "import/proto.h"
#include "import/trace/timeline.h"

/** The fields of InternedData. */
enum hd_perfetto_table {
    HD_EVENT_NAMES = 2,
    HD_ARGUMENT_NAMES,
    HD_SOURCES,
    HD_FUNCTION_NAMES,
    HD_FRAMES,
    HD_CALLSTACKS,
    HD_MAPPING_PATHS = 17,
    HD_MAPPINGS = 19,
    HD_ARGUMENT_TEXTS = 29
};

struct hd_perfetto_sequence {
    uint64_t id;
    uint64_t generation; // Rises when its state is cleared.
    uint64_t default_track, default_clock;
    int64_t pid, tid, microseconds; // Older writers name their thread, and count time on from it.
    bool has_thread;
};

struct hd_perfetto_entry {
    uint64_t sequence, table, id;
    uint64_t generation;
    uint32_t value; // A string, a module, a location or a path.
    bool is_defined;
};

struct hd_perfetto_clock {
    uint64_t sequence, id; // The sequence is 0 for those of the system.
    uint64_t reading, shift, unit;
    bool is_incremental;
};

struct hd_perfetto_track {
    uint64_t uuid;
    uint64_t parent;
    int64_t pid, tid;
    enum { HD_PERFETTO_OTHER, HD_PERFETTO_PROCESS, HD_PERFETTO_THREAD } kind;
    uint32_t name, track;
    bool is_incremental;
    double sum;
};

struct hd_perfetto {
    struct hd_timeline timeline;
    struct hd_error error; // Of the packet.
    HD_DICT(struct hd_perfetto_sequence) sequences;
    struct hd_perfetto_sequence *sequence; // The packet's.
    HD_DICT(struct hd_perfetto_entry) entries;
    HD_DICT(struct hd_perfetto_clock) clocks;
    HD_DICT(struct hd_perfetto_track) tracks;
    int64_t dangling, other_tracks;
    bool counts_other_than_time; // Its samples.
};

void hd_take_interned_data(struct hd_perfetto *trace, struct hd_bytes message);
/** 0 if it is not defined, which is counted. */
uint32_t hd_perfetto_value(struct hd_perfetto *trace, enum hd_perfetto_table table, uint64_t id);
void hd_take_clock_snapshot(struct hd_perfetto *trace, struct hd_bytes message);
/** On the clock that counts from the machine's start. */
int64_t hd_perfetto_time(struct hd_perfetto *trace, uint64_t clock, uint64_t reading);

void hd_take_track_descriptor(struct hd_perfetto *trace, struct hd_bytes message);
void hd_take_thread_descriptor(struct hd_perfetto *trace, struct hd_bytes message);
/** `time` is NULL if its packet has none. */
void hd_take_track_event(struct hd_perfetto *trace, struct hd_bytes message, const int64_t *time);
