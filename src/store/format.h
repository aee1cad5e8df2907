// format.h: the bytes of a run file. docs/format.md specifies them.
#pragma once
#include "base/hash.h"

#include <stddef.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "headers are stored as they lie in memory");

#define HD_FILE_SUFFIX ".heddle"
#define HD_FILE_MAGIC "\x89heddle\n"
#define HD_CHUNK_MAGIC "\xf7hd\xc1"

enum {
    HD_FORMAT_VERSION = 1,
    HD_CHUNK_LIMIT = 16 << 20, // Largest payload, packed or not.
};

struct hd_file_header {
    char magic[8];
    uint32_t version;
    uint32_t rank, ranks;
    uint32_t reserved;
    uint64_t job;            // The same in all files of one job.
    int64_t start_realtime;  // Time 0 of the file, from 1970.
    int64_t start_monotonic; // The same moment on the host's CLOCK_MONOTONIC.
    uint64_t checksum;
};

enum hd_chunk_kind {
    HD_CHUNK_DEFINITIONS = 1,
    HD_CHUNK_TOTALS,
    HD_CHUNK_TIMELINE,
    HD_CHUNK_TASKS,
    HD_CHUNK_COMM,
    HD_CHUNK_TRAFFIC,
    HD_CHUNK_ACTIVITIES,
    HD_CHUNK_GRAPH
};

struct hd_chunk_header {
    char magic[4];
    uint32_t kind;
    uint32_t packed_size, raw_size;
    int64_t begin; // Start of the epoch that the chunk belongs to.
    int64_t end;   // Nothing in the chunk is later.
    uint64_t payload_checksum;
    uint64_t checksum;
};

/** Of either kind of header: covers all that comes before the checksum. */
#define HD_HEADER_CHECKSUM(header) XXH3_64bits(header, offsetof(__typeof__(*(header)), checksum))

enum hd_record_type {
    // In definitions. The first eight each add the next id to the table of the same number.
    HD_RECORD_STRING,
    HD_RECORD_MODULE,
    HD_RECORD_FUNCTION,
    HD_RECORD_LOCATION,
    HD_RECORD_PATH,
    HD_RECORD_LABELS,
    HD_RECORD_TRACK,
    HD_RECORD_METRIC,
    HD_TABLE_COUNT,
    HD_RECORD_IDS = 16,
    HD_RECORD_FRAMES,
    HD_RECORD_TRACK_NAME,
    HD_RECORD_TRACK_END,
    HD_RECORD_METADATA,
    HD_RECORD_PROBLEM,
    HD_RECORD_TIMELINE_END,
    HD_RECORD_END,
    HD_RECORD_PATH_FLAGS,
    HD_RECORD_SNAPSHOT,
    HD_RECORD_CLOCK,
    HD_RECORD_MEMBER,
    HD_RECORD_TRACK_FACTS,
    HD_RECORD_BRANCH,
    // In totals.
    HD_RECORD_AMOUNTS = 32,
    HD_RECORD_READINGS,
    // In the timeline.
    HD_RECORD_SPANS = 48,
    HD_RECORD_POINTS,
    HD_RECORD_READING_POINTS,

    // In tasks.
    HD_RECORD_TASK_STEPS = 64,
    // In communication.
    HD_RECORD_COMM_STEPS = 80,
    // In traffic.
    HD_RECORD_TRAFFIC = 96,
    HD_RECORD_COMM_STATE,
    HD_RECORD_PROGRESS,
    // Each in the chunks of its name.
    HD_RECORD_ACTIVITIES = 112,
    HD_RECORD_GRAPH,
};

/**
 * The steps of a track from one path to the next. Each has an entry among the times: twice the
 * time since the step before, plus one unless it is a step to the parent. Only those others have
 * an entry among the steps.
 */
enum hd_span_step {
    HD_STEP_LEAVE,  // To the parent. Never stored.
    HD_STEP_SWITCH, // To the path that follows, which is not a new visit.
    HD_STEP_LABELS, // The set of labels that follows applies from here on.
    HD_STEP_RUNNER, // The thread that follows runs this fiber from here on.
    HD_STEP_ENTER,  // Plus a path: a new visit of it.
};
