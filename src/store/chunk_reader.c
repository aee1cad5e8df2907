// From a chunk on disk to its records.
#include "base/file.h"
#include "store/source.h"

#include <errno.h>
#include <zstd.h>

/** Most chunks are far smaller, and a system call for each would cost more than unpacking it. */
enum { READ_AHEAD = 64 << 10 };

static ZSTD_DCtx *swap_unpacker(struct hd_run *run, ZSTD_DCtx *unpacker)
{
    return __atomic_exchange_n(&run->spare_unpacker, unpacker, __ATOMIC_ACQ_REL);
}

void hd_drop_spare_unpacker(struct hd_run *run) { ZSTD_freeDCtx(swap_unpacker(run, NULL)); }

void hd_chunk_reader_deinit(struct hd_chunk_reader *reader)
{
    if (reader->zstd)
        ZSTD_freeDCtx(swap_unpacker(reader->run, reader->zstd));
    hd_buffer_deinit(&reader->window);
    hd_buffer_deinit(&reader->raw);
}

struct hd_bytes hd_chunk_reader_fetch(struct hd_chunk_reader *reader, uint64_t offset, size_t size)
{
    struct hd_buffer *window = &reader->window;
    const uint64_t skipped = offset - reader->window_start;
    if (skipped < window->count && size <= window->count - skipped)
        return (struct hd_bytes){(const char *)window->at + skipped, size};
    window->count = 0;
    reader->window_start = offset;
    if (!HD_RESERVE(*window, HD_MAX(size, READ_AHEAD)))
        return (struct hd_bytes){0};
    ssize_t got = hd_read_at(reader->fd, window->at, HD_MAX(size, READ_AHEAD), offset);
    if (got < 0) // A bad block further on must not cost this chunk.
        got = hd_read_at(reader->fd, window->at, size, offset);
    window->count = HD_MAX(got, 0);
    return (struct hd_bytes){got < 0 ? NULL : (const char *)window->at,
                             HD_MIN(size, window->count)};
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

/** NULL unless it is intact. */
static const void *payload_of(struct hd_chunk_reader *reader, struct hd_chunk *chunk)
{
    const size_t size = chunk->header.packed_size;
    if (chunk->damaged)
        return NULL;
    const struct hd_bytes got =
        hd_chunk_reader_fetch(reader, chunk->offset + sizeof chunk->header, size);
    if (!got.data && hd_memory_failed())
        return NULL;
    if (!got.data || got.size != size)
        damaged(reader, chunk, got.data ? "the file has shrunk" : strerror(errno));
    else if (XXH3_64bits(got.data, size) != chunk->header.payload_checksum)
        damaged(reader, chunk, "wrong checksum");
    return chunk->damaged ? NULL : got.data;
}

bool hd_chunk_verify(struct hd_chunk_reader *reader, struct hd_chunk *chunk)
{
    return payload_of(reader, chunk);
}

static bool unpack(struct hd_chunk_reader *reader, struct hd_chunk *chunk)
{
    if (!reader->zstd && !(reader->zstd = swap_unpacker(reader->run, NULL) ?: ZSTD_createDCtx()))
        hd_memory_note_failure();
    const size_t size = chunk->header.raw_size;
    const void *payload = reader->zstd ? payload_of(reader, chunk) : NULL;
    if (!payload || !HD_RESERVE(reader->raw, size + 1))
        return false;
    const size_t got =
        ZSTD_decompressDCtx(reader->zstd, reader->raw.at, size, payload, chunk->header.packed_size);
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
