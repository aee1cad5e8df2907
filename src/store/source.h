// source.h: one file of a run: where its intact chunks lie, and what its ids are in the run.
#pragma once
#include "base/cursor.h"
#include "store/format.h"
#include "store/scan.h"

struct hd_chunk {
    uint64_t offset; // Of its header.
    struct hd_chunk_header header;
    bool damaged;
};

struct hd_source {
    char *path;
    int spool_plus_one; // For an image, which starts at `origin` there.
    uint64_t origin;
    uint32_t file;                // Its place among those that were to be read.
    struct hd_file_header header; // Zeroed if it is damaged.
    // These two are empty while a member of the crew holds them; see hd_fetch_sources().
    HD_VECTOR(struct hd_chunk) chunks; // Totals and timeline, in the order of the file.
    hd_id_vector ids[HD_TABLE_COUNT];  // For each of the file's ids the run's, or 0 if it is lost.
    int64_t timeline_end;              // The timeline is whole up to here.
    int64_t timeline_limit; // The same by its budget alone, whether or not the file is cut.
    int64_t last_snapshot, duration;
    size_t snapshots;
    uint64_t task_bytes, comm_bytes; // Of its steps, unpacked.
    bool has_activities, has_given_graph;
    uint64_t first_skip;               // The offset from which chunks may be missing.
    uint32_t exit_status, exit_signal; // Strings.

    uint32_t job, clock; // The first of its job among the sources; its place among the clocks.
    uint64_t clock_identity;
    int64_t clock_start;
    bool clock_is_set; // Its writer has put it in step with those of the job, by this drift.
    double clock_drift;
    int64_t shift; // Its time 0 in the run, before any correction.

    bool has_end, has_damage, lacks_ids; // The last: an id was used that the file does not define.
    uint64_t skipped_ids;
};

/** Reads the chunks of one source at a time. */
struct hd_chunk_reader {
    struct hd_run *run;
    struct hd_source *source;
    int fd;
    struct ZSTD_DCtx_s *zstd;
    struct hd_buffer window, raw; // The first has what was last read of the file, from here on:
    uint64_t window_start;
};

/** Tells what a file is, by its content, and reads it into the run, with its own times. */
void hd_read_input_file(struct hd_run *run, const char *path, uint32_t file,
                        enum hd_severity if_foreign);
/** The same for an open one that is known to be ours. */
void hd_source_load(struct hd_run *run, const char *path, uint32_t file, int fd);
void hd_source_load_image(struct hd_run *run, const struct hd_image *image, uint32_t file);
/** From a time of the source to the run's. */
int64_t hd_run_time(const struct hd_run *run, const struct hd_source *source, int64_t time);
/** The other way. */
struct hd_range hd_own_range(const struct hd_run *run, const struct hd_source *source,
                             struct hd_range range);
void hd_source_destroy(struct hd_source *source);
/** Whether an intact chunk starts anywhere in a file's first megabytes. */
bool hd_holds_chunk(int fd);

void hd_chunk_reader_deinit(struct hd_chunk_reader *reader);
void hd_drop_spare_unpacker(struct hd_run *run);
/** Valid until the next call. Fewer bytes at the file's end; after a failure, no data and errno. */
struct hd_bytes hd_chunk_reader_fetch(struct hd_chunk_reader *reader, uint64_t offset, size_t size);
/** Reads a chunk's payload and tests its checksum. Damage is counted as a problem, once. */
bool hd_chunk_verify(struct hd_chunk_reader *reader, struct hd_chunk *chunk);

/** Handles a record's fields. A failure goes into the cursor, and costs only this record. */
typedef void hd_record_fn(void *state, uint64_t type, struct hd_cursor *fields);
/** Verifies and unpacks a chunk, and calls `handle` for each of its records. */
bool hd_chunk_read(struct hd_chunk_reader *reader, struct hd_chunk *chunk, hd_record_fn *handle,
                   void *state);

/** An hd_record_fn for definitions. Its state is the hd_chunk_reader. */
void hd_read_definition(void *reader, uint64_t type, struct hd_cursor *fields);
/** Gives locations that were never named a name made of module and address. */
void hd_name_bare_locations(struct hd_run *run);
/** Names a location, unless it has been. */
void hd_set_frames(struct hd_run *run, uint32_t id, const struct hd_frame *frames, size_t count);
uint32_t hd_put_location(struct hd_run *run, struct hd_location location);
/** Sorts the labels. */
uint32_t hd_put_labels(struct hd_run *run, struct hd_label *labels, size_t count);

/** The run's stand-in for an id of a table that the source uses without defining it. */
uint32_t hd_source_missing_id(struct hd_run *run, struct hd_source *source,
                              enum hd_record_type table);

static inline uint32_t hd_source_id(struct hd_run *run, struct hd_source *source,
                                    enum hd_record_type table, uint64_t id)
{
    const hd_id_vector *ids = &source->ids[table];
    if (HD_LIKELY(id < ids->count && ids->at[id]))
        return ids->at[id];
    return id ? hd_source_missing_id(run, source, table) : 0;
}
