// intake.h: one file or pipe on its way into a builder: what all readers of a stream need.
#pragma once
#include "base/bytes.h"
#include "base/dict.h"
#include "import/importer.h"

enum {
    HD_LARGEST_RECORD = 64 << 20, // A line, a JSON string, a protobuf field.
    HD_DEEPEST_STACK = 1 << 16,
};

#define HD_TOO_DEEP_MESSAGE \
    "a stack is deeper than 65,536 frames; the innermost hang under " HD_TRUNCATED_NAME

struct hd_intake_track {
    int64_t kind, pid, tid;
    uint32_t track;
};

struct hd_intake {
    struct hd_import *import;
    const char *path;
    struct hd_stream stream;
    int64_t written_at; // From 1970.
    int64_t records; // The reader counts those that gave something. With errors and none, nothing
                     // is kept.
    int64_t end;     // The reader moves it to the latest time.
    bool has_errors, has_told_ending;

    uint64_t line_offset;
    bool line_is_ended;
    char line_ending;

    struct hd_builder *builder; // From hd_intake_begin() on.
    struct hd_draft draft;
    uint32_t rank_track, samples_metric;
    HD_DICT(struct hd_intake_track) tracks;
    struct hd_interner locations, modules;
    hd_id_vector location_ids;
    struct hd_buffer scratch;
    HD_VECTOR(struct hd_foreign_binary *) binaries; // By module.
};

/** Makes the builder, unless that has been done. `start` counts from 1970, or is 0. */
bool hd_intake_begin(struct hd_intake *intake, int64_t start);
/** For the heading of reports. */
void hd_intake_tell_format(struct hd_intake *intake, const char *format);
void hd_intake_metadata(struct hd_intake *intake, const char *key, struct hd_bytes value);

/** Counts a problem. The offset is in the content, and is kept for the first of those with one
 * message. */
void hd_flaw(struct hd_intake *intake, const char *kind, enum hd_severity severity, int64_t offset,
             const char *format, ...) HD_PRINTF(5, 6);
/** The same for many at once, if there are any. */
void hd_count_flaws(struct hd_intake *intake, const char *kind, enum hd_severity severity,
                    int64_t count, const char *message);
/** Says that the content ends within `what`, which begins at `offset`, or why the stream has
 * failed. */
void hd_tell_cut(struct hd_intake *intake, uint64_t offset, const char *what);

/** Afterwards the stream's descriptor is a plain file with its content, of which nothing may have
 * been taken. */
bool hd_make_seekable(struct hd_intake *intake);

/** Without its ending or a byte order mark. Valid until the next call. */
bool hd_next_line(struct hd_intake *intake, struct hd_bytes *line);
/** For telling a format: takes the next line that is neither blank nor a comment off a file's
 * start. */
struct hd_bytes hd_take_telling_line(struct hd_bytes *start);

uint32_t hd_intake_process(struct hd_intake *intake, int64_t pid);
uint32_t hd_intake_thread(struct hd_intake *intake, int64_t pid, int64_t tid);
void hd_intake_name_track(struct hd_intake *intake, uint32_t track, struct hd_bytes name);

uint32_t hd_intake_module(struct hd_intake *intake, struct hd_bytes path, struct hd_bytes build_id);
/** Its name stays as it is, unless the user has asked to demangle it. Without one it is named after
 * its module. */
uint32_t hd_intake_function(struct hd_intake *intake, struct hd_bytes name,
                            struct hd_bytes system_name, struct hd_bytes file, uint32_t module);
/** `frames` come outermost first. */
uint32_t hd_intake_location(struct hd_intake *intake, uint32_t module, uint64_t address,
                            const struct hd_frame *frames, size_t count);
/** The same for a function that has only a name, and perhaps a place. */
uint32_t hd_intake_named_code(struct hd_intake *intake, struct hd_bytes name, struct hd_bytes file,
                              int64_t line);
/** `locations` come outermost first. Without any, the stack is [unknown]. */
uint32_t hd_intake_stack(struct hd_intake *intake, uint32_t root, const uint32_t *locations,
                         size_t count);

/** One sample, in its own metric and in "samples". */
void hd_intake_sample(struct hd_intake *intake, int64_t time, struct hd_context context,
                      int64_t value);
