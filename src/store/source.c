// Walks a run file: finds its chunks, also after damage, and reads its definitions.
#include "store/source.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/launcher.h"
#include "base/units.h"
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/** In larger files the timeline is verified only when it is read, or by `heddle check`. */
enum { ALWAYS_VERIFIED_SIZE = 256 << 20 };
/** Of smaller files only their number is shown as they are read. */
enum { PROGRESS_SIZE = 16 << 20 };

void hd_source_destroy(struct hd_source *source)
{
    if (!source)
        return;
    for (size_t table = 0; table < HD_TABLE_COUNT; table++)
        free(source->ids[table].at);
    free(source->chunks.at);
    free(source->path);
    free(source);
}

static bool is_chunk_header(const struct hd_chunk_header *header)
{
    return memcmp(header->magic, HD_CHUNK_MAGIC, sizeof header->magic) == 0 &&
           header->checksum == HD_HEADER_CHECKSUM(header) &&
           header->packed_size <= HD_CHUNK_LIMIT && header->raw_size <= HD_CHUNK_LIMIT &&
           header->begin >= 0 && header->begin <= header->end && header->end <= HD_LATEST_TIME;
}

/** The offset of the first intact header at or after `offset`, or `size`. */
static uint64_t find_chunk(int fd, uint64_t offset, uint64_t size)
{
    struct hd_chunk_header header;
    char window[1 << 16];
    while (offset < size) {
        const ssize_t got = hd_read_at(fd, window, sizeof window, offset);
        if (got < (ssize_t)sizeof header)
            break;
        const size_t starts = got - sizeof header + 1;
        for (const char *at = window; (at = memchr(at, HD_CHUNK_MAGIC[0], window + starts - at));
             at++) {
            memcpy(&header, at, sizeof header);
            if (is_chunk_header(&header))
                return offset + (at - window);
        }
        offset += starts;
    }
    return size;
}

bool hd_holds_chunk(int fd) { return find_chunk(fd, 0, HD_CHUNK_LIMIT) < HD_CHUNK_LIMIT; }

/** False if the file is of a version that we cannot read. A damaged header costs only itself. */
static bool read_file_header(struct hd_chunk_reader *reader)
{
    struct hd_run *run = reader->run;
    const char *path = reader->source->path;
    struct hd_file_header header;
    if (hd_read_at(reader->fd, &header, sizeof header, reader->source->origin) != sizeof header) {
        hd_run_problem(run, "truncated", HD_ERROR, path, 0,
                       "the file is cut short within its header");
        return false;
    }
    if (header.checksum != HD_HEADER_CHECKSUM(&header)) {
        hd_run_problem(run, "corrupt", HD_ERROR, path, 0, "the file's header is damaged");
        return true;
    }
    if (header.version > HD_FORMAT_VERSION) {
        hd_run_problem(
            run, "unsupported", HD_ERROR, path, offsetof(struct hd_file_header, version),
            "the file has format version %u, and this heddle reads up to %d: use a newer heddle",
            header.version, HD_FORMAT_VERSION);
        return false;
    }
    if (header.ranks <= HD_MOST_RANKS && header.rank < HD_MOST_RANKS)
        reader->source->header = header;
    return true;
}

static void report_missing_end(struct hd_chunk_reader *reader, uint64_t offset, bool is_growing)
{
    struct hd_source *source = reader->source;
    int64_t end = source->last_snapshot, last_epoch = end;
    HD_EACH(chunk, source->chunks) {
        if (chunk->header.kind == HD_CHUNK_TOTALS) {
            end = chunk->header.end;
            last_epoch = chunk->header.begin;
        }
    }
    source->timeline_end = HD_MIN(source->timeline_end, last_epoch);
    const struct hd_short_text when = end ? hd_time_text(end) : (struct hd_short_text){"its start"};
    if (is_growing)
        hd_run_problem(reader->run, "recording", HD_ERROR, source->path, (int64_t)offset,
                       "the run is still being recorded; it is whole up to %s", when.text);
    else
        hd_run_problem(
            reader->run, "truncated", HD_ERROR, source->path, (int64_t)offset,
            "the file is cut short: recording ended at %s (the collector was killed, the disk was "
            "full, or the copy is incomplete)",
            when.text);
}

static void take_chunk(struct hd_chunk_reader *reader, struct hd_chunk chunk, bool verify_timeline)
{
    if (chunk.header.kind == HD_CHUNK_DEFINITIONS) {
        hd_chunk_read(reader, &chunk, hd_read_definition, reader);
        return;
    }
    if (verify_timeline || chunk.header.kind == HD_CHUNK_TOTALS)
        hd_chunk_verify(reader, &chunk);
    reader->source->duration = HD_MAX(reader->source->duration, chunk.header.end);
    HD_PUSH(reader->source->chunks, chunk);
}

static void walk_chunks(struct hd_chunk_reader *reader, uint64_t size, bool is_growing)
{
    struct hd_run *run = reader->run;
    struct hd_source *source = reader->source;
    struct hd_chunk chunk = {.offset = source->origin + sizeof(struct hd_file_header)};
    while (chunk.offset + sizeof chunk.header <= size && !hd_memory_failed()) {
        if (run->progress && size > PROGRESS_SIZE)
            run->progress("Reading", (double)chunk.offset / (double)size);
        const struct hd_bytes got =
            hd_chunk_reader_fetch(reader, chunk.offset, sizeof chunk.header);
        if (hd_memory_failed())
            break;
        if (got.size != sizeof chunk.header ||
            !is_chunk_header(memcpy(&chunk.header, got.data, got.size))) {
            const char *cause = got.data ? "no chunk starts here" : strerror(errno);
            const uint64_t next = find_chunk(reader->fd, chunk.offset + 1, size);
            hd_run_problem(run, "corrupt", HD_ERROR, source->path, (int64_t)chunk.offset,
                           "the file is damaged (%s); %s were skipped", cause,
                           hd_plural((int64_t)(next - chunk.offset), "byte", "bytes").text);
            source->has_damage = true;
            source->first_skip = HD_MIN(source->first_skip, chunk.offset);
            chunk.offset = next;
            continue;
        }
        const uint64_t next = chunk.offset + sizeof chunk.header + chunk.header.packed_size;
        if (next > size)
            break;
        const size_t chunks_before = source->chunks.count;
        take_chunk(reader, chunk, run->verifies_all || size <= ALWAYS_VERIFIED_SIZE);
        // If bytes are missing from within the chunk, the next one starts sooner than it says.
        const bool suspect = source->has_damage && (chunks_before == source->chunks.count ||
                                                    source->chunks.at[chunks_before].damaged);
        chunk.offset =
            suspect ? HD_MIN(next, find_chunk(reader->fd, chunk.offset + 1, next)) : next;
    }
    if (!source->has_end)
        report_missing_end(reader, chunk.offset, is_growing);
    else if (chunk.offset < size)
        hd_run_problem(run, "corrupt", HD_ERROR, source->path, (int64_t)chunk.offset,
                       "stray bytes follow the file's end");
}

/**
 * A launcher that kills its ranks returns before their collectors have ended their files. False if
 * the writer is still there. All files of a run share one patience.
 */
static bool await_ending_writer(struct hd_run *run, int fd)
{
    for (enum hd_writer_state state; (state = hd_writer_state_of(fd)) != HD_WRITER_GONE;) {
        run->waits_since = run->waits_since ?: hd_now();
        // One that seems at work may not have noticed yet.
        const int64_t patience = state == HD_WRITER_ENDING ? 20 * HD_SECOND : 50 * HD_MILLISECOND;
        if (hd_now() - run->waits_since > patience)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 2 * HD_MILLISECOND}, NULL);
    }
    return true;
}

/** A run may have a hundred thousand files, so each keeps no more room than it needs. */
static void settle(struct hd_source *source)
{
    HD_EACH(chunk, source->chunks) {
        if (chunk->header.begin >= source->timeline_limit)
            continue;
        source->has_activities |= chunk->header.kind == HD_CHUNK_ACTIVITIES;
        source->has_given_graph |= chunk->header.kind == HD_CHUNK_GRAPH;
        source->task_bytes += chunk->header.kind == HD_CHUNK_TASKS ? chunk->header.raw_size : 0;
        source->comm_bytes += chunk->header.kind == HD_CHUNK_COMM ? chunk->header.raw_size : 0;
    }
    HD_SHRINK(source->chunks);
    for (size_t table = 0; table < HD_TABLE_COUNT; table++)
        HD_SHRINK(source->ids[table]);
}

enum keeping { SPOOLED, CLOSED, GROWING };

static void load(struct hd_run *run, const struct hd_image *image, uint32_t file,
                 enum keeping keeping)
{
    const char *path = image->name;
    struct hd_source *source =
        HD_RESERVE(run->sources, run->sources.count + 1) ? hd_allocate(1, sizeof *source) : NULL;
    if (!source)
        return;
    *source = (struct hd_source){.path = hd_copy_text(path, strlen(path)),
                                 .spool_plus_one = keeping == SPOOLED ? image->spool + 1 : 0,
                                 .origin = image->start,
                                 .file = file,
                                 .timeline_end = HD_LATEST_TIME,
                                 .timeline_limit = HD_LATEST_TIME,
                                 .first_skip = UINT64_MAX};
    HD_AUTO(hd_chunk_reader_deinit)
    struct hd_chunk_reader reader = {.run = run, .source = source, .fd = image->spool};
    for (size_t table = 0; table < HD_TABLE_COUNT; table++)
        HD_PUSH(source->ids[table], 0);

    if (!hd_memory_failed() && read_file_header(&reader))
        walk_chunks(&reader, image->end, keeping == GROWING);
    settle(source);
    run->duration = HD_MAX(run->duration, source->duration);
    if (source->chunks.count || source->snapshots || source->ids[HD_RECORD_TRACK].count > 1)
        run->sources.at[run->sources.count++] = source;
    else
        hd_source_destroy(source);
}

void hd_source_load(struct hd_run *run, const char *path, uint32_t file, int fd)
{
    // Asked before its size is, since a writer that ends in between would leave it looking cut.
    const enum keeping keeping = await_ending_writer(run, fd) ? CLOSED : GROWING;
    struct stat status;
    if (fstat(fd, &status) == 0)
        load(run, &(struct hd_image){(char *)path, fd, 0, status.st_size}, file, keeping);
}

void hd_source_load_image(struct hd_run *run, const struct hd_image *image, uint32_t file)
{
    load(run, image, file, SPOOLED);
}
