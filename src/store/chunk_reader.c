// From a chunk on disk to its records.
#include "base/file.h"
#include "store/source.h"

#include <errno.h>
#include <zstd.h>

void hd_chunk_reader_deinit(struct hd_chunk_reader *reader)
{
    ZSTD_freeDCtx(reader->zstd);
    hd_buffer_deinit(&reader->packed);
    hd_buffer_deinit(&reader->raw);
}

static const char *content_of(const struct hd_chunk *chunk)
{
    switch (chunk->header.kind) {
    case HD_CHUNK_DEFINITIONS: return "names and paths";
    case HD_CHUNK_TOTALS: return "totals";
    case HD_CHUNK_TIMELINE: return "the timeline";
    case HD_CHUNK_ACTIVITIES: return "activities";
    case HD_CHUNK_GRAPH:
    case HD_CHUNK_TASKS: return "the task graph";
    case HD_CHUNK_COMM: return "messages";
    case HD_CHUNK_TRAFFIC: return "counts of messages";
    default: return "unknown content";
    }
}

static bool damaged(struct hd_chunk_reader *reader, struct hd_chunk *chunk, const char *cause)
{
    chunk->damaged = reader->source->has_damage = true;
    hd_run_problem(reader->run, "corrupt", HD_ERROR, reader->source->path, (int64_t)chunk->offset,
                   "a chunk of %s is damaged (%s), and was skipped", content_of(chunk), cause);
    return false;
}

bool hd_chunk_verify(struct hd_chunk_reader *reader, struct hd_chunk *chunk)
{
    const size_t size = chunk->header.packed_size;
    if (chunk->damaged || !HD_RESERVE(reader->packed, size + 1))
        return false;
    const ssize_t got =
        hd_read_at(reader->fd, reader->packed.at, size, chunk->offset + sizeof chunk->header);
    if (got != (ssize_t)size)
        return damaged(reader, chunk, got < 0 ? strerror(errno) : "the file has shrunk");
    if (XXH3_64bits(reader->packed.at, size) != chunk->header.payload_checksum)
        return damaged(reader, chunk, "wrong checksum");
    return true;
}

static bool unpack(struct hd_chunk_reader *reader, struct hd_chunk *chunk)
{
    if (!reader->zstd && !(reader->zstd = ZSTD_createDCtx()))
        hd_memory_note_failure();
    const size_t size = chunk->header.raw_size;
    if (!reader->zstd || !hd_chunk_verify(reader, chunk) || !HD_RESERVE(reader->raw, size + 1))
        return false;
    const size_t got = ZSTD_decompressDCtx(reader->zstd, reader->raw.at, size, reader->packed.at,
                                           chunk->header.packed_size);
    if (got != size)
        return damaged(reader, chunk, ZSTD_isError(got) ? ZSTD_getErrorName(got) : "wrong size");
    reader->raw.count = size;
    return true;
}

static void report_record(struct hd_chunk_reader *reader, const struct hd_chunk *chunk,
                          const struct hd_error *error)
{
    reader->source->has_damage = true;
    hd_run_problem(reader->run, "bad_record", HD_ERROR, reader->source->path,
                   (int64_t)chunk->offset, "a record of %s was skipped: %s", content_of(chunk),
                   error->cause);
}

bool hd_chunk_read(struct hd_chunk_reader *reader, struct hd_chunk *chunk, hd_record_fn *handle,
                   void *state)
{
    if (!unpack(reader, chunk))
        return false;
    struct hd_error framing = {0}, inner = {0};
    struct hd_cursor records = hd_cursor_over(hd_buffer_bytes(&reader->raw), &framing);
    while (hd_cursor_more(&records)) {
        const uint64_t type = hd_cursor_varint(&records, "a record's type");
        struct hd_cursor fields = hd_cursor_over(hd_cursor_sized(&records, "a record"), &inner);
        if (hd_cursor_ok(&records))
            handle(state, type, &fields);
        if (inner.kind != HD_OK)
            report_record(reader, chunk, &inner);
        inner.kind = HD_OK;
    }
    if (framing.kind != HD_OK)
        report_record(reader, chunk, &framing);
    return true;
}
