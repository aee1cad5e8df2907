// source.h: one file of a run: where its intact chunks lie, and what its ids are in the run.
#pragma once
#include "base/cursor.h"
#include "store/format.h"
#include "store/run.h"

struct hd_chunk {
    uint64_t offset; // Of its header.
    struct hd_chunk_header header;
    bool damaged;
};

struct hd_source {
    char *path;
    uint64_t device, inode;
    HD_VECTOR(struct hd_chunk) chunks; // Totals and timeline, in the order of the file.
    hd_id_vector ids[HD_TABLE_COUNT];  // For each of the file's ids the run's, or 0 if it is lost.
    int64_t timeline_end;              // The timeline is whole up to here.
    int64_t timeline_limit; // The same by its budget alone, whether or not the file is cut.
    int64_t last_snapshot;
    bool has_end, has_damage, lacks_ids; // The last: an id was used that the file does not define.
    uint64_t skipped_ids;
};

/** Reads the chunks of one source at a time. */
struct hd_chunk_reader {
    struct hd_run *run;
    struct hd_source *source;
    int fd;
    struct ZSTD_DCtx_s *zstd;
    struct hd_buffer packed, raw;
};

/** Reads an open file, whose path and header the caller has checked, into the run. */
void hd_source_load(struct hd_run *run, const char *path, int fd);
void hd_source_destroy(struct hd_source *source);
/** Whether an intact chunk starts anywhere in a file's first megabytes. */
bool hd_holds_chunk(int fd);

void hd_chunk_reader_deinit(struct hd_chunk_reader *reader);
/** Reads a chunk's payload and tests its checksum. Damage is counted as a problem, once. */
bool hd_chunk_verify(struct hd_chunk_reader *reader, struct hd_chunk *chunk);

/** Handles a record's fields. A failure goes into the cursor, and costs only this record. */
typedef void hd_record_fn(void *state, uint64_t type, struct hd_cursor *fields);
/** Verifies and unpacks a chunk, and calls `handle` for each of its records. */
bool hd_chunk_read(struct hd_chunk_reader *reader, struct hd_chunk *chunk, hd_record_fn *handle,
                   void *state);

/** An hd_record_fn for definitions. Its state is the hd_chunk_reader. */
void hd_read_definition(void *reader, uint64_t type, struct hd_cursor *fields);
/** Gives locations from `first` on that were never named a name made of module and address. */
void hd_name_bare_locations(struct hd_run *run, uint32_t first);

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
