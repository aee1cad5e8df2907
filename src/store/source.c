// Walks a run file: finds its chunks, also after damage, and reads its definitions.
#include "store/source.h"

#include "base/file.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/** In larger files the timeline is verified only when it is read, or by `heddle check`. */
enum { ALWAYS_VERIFIED_SIZE = 256 << 20 };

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
    if (hd_read_at(reader->fd, &header, sizeof header, 0) != sizeof header) {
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
    if (!run->start_realtime || header.start_realtime < run->start_realtime)
        run->start_realtime = header.start_realtime;
    return true;
}

/** The collector holds a lock on its file for as long as it writes. */
static bool is_being_written(int fd)
{
    struct flock lock = {.l_type = F_RDLCK};
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static void report_missing_end(struct hd_chunk_reader *reader, uint64_t offset)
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
    if (is_being_written(reader->fd))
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
    reader->run->duration = HD_MAX(reader->run->duration, chunk.header.end);
    HD_PUSH(reader->source->chunks, chunk);
}

static void walk_chunks(struct hd_chunk_reader *reader, uint64_t size)
{
    struct hd_run *run = reader->run;
    struct hd_source *source = reader->source;
    struct hd_chunk chunk = {.offset = sizeof(struct hd_file_header)};
    while (chunk.offset + sizeof chunk.header <= size && !hd_memory_failed()) {
        if (run->progress)
            run->progress("Reading", (double)chunk.offset / (double)size);
        const ssize_t got =
            hd_read_at(reader->fd, &chunk.header, sizeof chunk.header, chunk.offset);
        if (got != sizeof chunk.header || !is_chunk_header(&chunk.header)) {
            const char *cause = got < 0 ? strerror(errno) : "no chunk starts here";
            const uint64_t next = find_chunk(reader->fd, chunk.offset + 1, size);
            hd_run_problem(run, "corrupt", HD_ERROR, source->path, (int64_t)chunk.offset,
                           "the file is damaged (%s); %s were skipped", cause,
                           hd_plural((int64_t)(next - chunk.offset), "byte", "bytes").text);
            source->has_damage = true;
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
        report_missing_end(reader, chunk.offset);
    else if (chunk.offset < size)
        hd_run_problem(run, "corrupt", HD_ERROR, source->path, (int64_t)chunk.offset,
                       "stray bytes follow the file's end");
}

static bool is_repeat(struct hd_run *run, const char *path, const struct stat *status)
{
    HD_EACH(source, run->sources) {
        if ((*source)->inode == status->st_ino && (*source)->device == status->st_dev) {
            hd_run_problem(run, "repeated", HD_NOTE, path, HD_NO_OFFSET,
                           "the file was given twice, and is counted once");
            return true;
        }
    }
    return false;
}

void hd_source_load(struct hd_run *run, const char *path, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || is_repeat(run, path, &status))
        return;
    struct hd_source *source = hd_allocate(1, sizeof *source);
    if (!source)
        return;
    *source = (struct hd_source){.path = hd_copy_text(path, strlen(path)),
                                 .device = status.st_dev,
                                 .inode = status.st_ino,
                                 .timeline_end = HD_LATEST_TIME,
                                 .timeline_limit = HD_LATEST_TIME};
    HD_AUTO(hd_chunk_reader_deinit)
    struct hd_chunk_reader reader = {.run = run, .source = source, .fd = fd};
    for (size_t table = 0; table < HD_TABLE_COUNT; table++)
        HD_PUSH(source->ids[table], 0);

    const uint32_t first_location = run->locations.count;
    if (!hd_memory_failed() && read_file_header(&reader))
        walk_chunks(&reader, status.st_size);
    hd_name_bare_locations(run, first_location);
    const bool gave_something = source->chunks.count || source->ids[HD_RECORD_TRACK].count > 1;
    if (!gave_something || !HD_PUSH(run->sources, source))
        hd_source_destroy(source);
}
