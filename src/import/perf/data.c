// The layout of perf.data, and the order of its records.
#include "import/perf/data.h"

#include "base/file.h"
#include "base/radix.h"

#include <zstd.h>

#define MAGIC "PERFILE2"

/** Those of perf's own making. */
enum {
    FIRST_OWN_RECORD = 64,
    ATTRIBUTES = 64,
    TRACING_DATA = 66,
    BUILD_ID,
    ROUND_END,
    HARDWARE_TRACE = 71,
    FEATURE = 80,
    PACKED,
    PACKED_WITH_SIZE = 83,
    LAST_KNOWN_RECORD = 90
};
enum { PIPE_HEADER_SIZE = 16, MOST_WAITING = 256 << 20, MOST_EVENTS = 4096 };

struct section {
    uint64_t offset, size;
};

struct file_header {
    char magic[8];
    uint64_t size, event_size;
    struct section events, data, unused;
    uint64_t features;
};

struct reader {
    struct hd_perf_file file;
    ZSTD_DCtx *zstd;
    struct hd_buffer unpacked;
};

static bool claims(const struct hd_foreign_file *file) { return hd_begins(file->start, MAGIC); }

static int compare_starts(const void *a, const void *b)
{
    return HD_COMPARE(((const struct hd_perf_waiting *)a)->start,
                      ((const struct hd_perf_waiting *)b)->start);
}

static struct hd_bytes record_at(const uint8_t *start)
{
    struct perf_event_header header;
    memcpy(&header, start, sizeof header);
    return (struct hd_bytes){(const char *)start, header.size};
}

/** Takes the records that wait, up to a time. */
static void release(struct hd_perf_file *file, uint64_t until)
{
    size_t kept = 0;
    HD_RADIX_SORT(file->waiting);
    HD_EACH(record, file->waiting) {
        if (record->time <= until)
            hd_take_perf_record(file, record_at(file->queue.at + record->start), record->offset);
        else
            file->waiting.at[kept++] = *record;
    }
    file->waiting.count = kept;
    HD_SORT(file->waiting, compare_starts);
    file->queue.count = 0;
    HD_EACH(record, file->waiting) {
        const struct hd_bytes bytes = record_at(file->queue.at + record->start);
        memmove(file->queue.at + file->queue.count, bytes.data, bytes.size);
        record->start = file->queue.count;
        file->queue.count += bytes.size;
    }
}

static void enqueue(struct hd_perf_file *file, struct hd_bytes record, uint64_t offset)
{
    const uint64_t time = hd_time_of_record(file, record);
    if (!time || time == UINT64_MAX) {
        hd_take_perf_record(file, record, offset);
    } else if (HD_RESERVE(file->queue, file->queue.count + record.size)) {
        HD_PUSH(file->waiting, (struct hd_perf_waiting){time, file->queue.count, offset});
        hd_buffer_append(&file->queue, record.data, record.size);
        file->latest = HD_MAX(file->latest, time);
    }
    if (file->queue.count > MOST_WAITING)
        release(file, UINT64_MAX);
}

/** Returns how many bytes follow it that its size does not count. */
static uint64_t take_record(struct hd_perf_file *file, struct hd_bytes record, uint64_t offset)
{
    struct hd_error error;
    error.kind = HD_OK;
    struct hd_cursor fields = hd_cursor_over(record, &error);
    const uint32_t type = hd_take_integer(&fields, 8);
    const struct hd_bytes body = hd_after(record, fields.pos);
    const uint64_t first =
        type >= FIRST_OWN_RECORD ? hd_take_integer(&fields, HD_MIN(body.size, 8)) : 0;
    switch (type) {
    case ATTRIBUTES:
        if (first >> 32 <= body.size && file->events.count < MOST_EVENTS)
            hd_add_perf_event(file, (struct hd_bytes){body.data, first >> 32},
                              hd_after(body, first >> 32));
        break;
    case TRACING_DATA: return (uint32_t)first;
    case BUILD_ID: hd_add_perf_build_id(file, record); break;
    case ROUND_END: // Nothing older than the round before can come any more.
        release(file, file->latest_of_last_round);
        file->latest_of_last_round = file->latest;
        break;
    case HARDWARE_TRACE:
        hd_count_flaws(file->intake, "unsupported", HD_ERROR, 1, HD_BRANCHES_MESSAGE);
        return first;
    case FEATURE: hd_read_perf_feature(file, first, hd_after(record, fields.pos)); break;
    default:
        if (type && type < FIRST_OWN_RECORD)
            enqueue(file, record, offset);
        file->ignored +=
            !type || type > LAST_KNOWN_RECORD || (type > 32 && type < FIRST_OWN_RECORD);
    }
    return 0;
}

/** `perf record -z` makes one zstd stream of the records, and cuts that into records. */
static bool take_packed(struct reader *reader, struct hd_bytes packed, uint64_t offset)
{
    enum { AT_ONCE = 1 << 18 };
    struct hd_buffer *unpacked = &reader->unpacked;
    ZSTD_inBuffer in = {packed.data, packed.size, 0};
    if (!reader->zstd && !(reader->zstd = ZSTD_createDCtx()))
        return false;
    for (size_t rounds = 0, made = AT_ONCE; in.pos < in.size || made == AT_ONCE; rounds++) {
        if (rounds * AT_ONCE > HD_LARGEST_RECORD ||
            !HD_RESERVE(*unpacked, unpacked->count + AT_ONCE))
            return false;
        ZSTD_outBuffer out = {unpacked->at + unpacked->count, AT_ONCE, 0};
        if (hd_zstd_has_failed(ZSTD_decompressStream(reader->zstd, &out, &in)))
            return false;
        unpacked->count += made = out.pos;
        size_t taken = 0;
        for (struct hd_bytes record;
             unpacked->count - taken >= sizeof(struct perf_event_header) &&
             (record = record_at(unpacked->at + taken)).size <= unpacked->count - taken;
             taken += record.size) {
            if (record.size < sizeof(struct perf_event_header))
                return false;
            take_record(&reader->file, record, offset);
        }
        memmove(unpacked->at, unpacked->at + taken, unpacked->count -= taken);
    }
    return true;
}

/** `end` is UINT64_MAX if they go on to the end of the file. */
static void read_records(struct reader *reader, uint64_t end)
{
    struct hd_intake *intake = reader->file.intake;
    struct hd_stream *stream = &intake->stream;
    struct perf_event_header header;
    for (uint64_t offset; (offset = hd_stream_offset(stream)) < end && !hd_memory_failed();) {
        const bool has_header = hd_stream_want(stream, sizeof header);
        if (has_header)
            memcpy(&header, hd_stream_rest(stream).data, sizeof header);
        if (!has_header || !hd_stream_want(stream, header.size)) {
            if (hd_stream_rest(stream).size || end != UINT64_MAX)
                hd_tell_cut(intake, offset, "its records");
            return;
        }
        const struct hd_bytes record = {hd_stream_rest(stream).data, header.size};
        const bool is_packed = header.type == PACKED || header.type == PACKED_WITH_SIZE;
        struct hd_cursor fields = hd_cursor_over(record, &(struct hd_error){0});
        hd_take_integer(&fields, sizeof header);
        const struct hd_bytes packed = hd_cursor_take(
            &fields,
            header.type == PACKED_WITH_SIZE ? hd_take_integer(&fields, 8) : hd_cursor_left(&fields),
            "a record");
        if (!hd_cursor_ok(&fields) || (is_packed && !take_packed(reader, packed, offset))) {
            hd_flaw(
                intake, "corrupt", HD_ERROR, (int64_t)offset,
                "a record is damaged so that the next cannot be found; what comes before is read");
            return;
        }
        const uint64_t more = is_packed ? 0 : take_record(&reader->file, record, offset);
        stream->taken += header.size;
        if (!hd_stream_skip(stream, more))
            hd_tell_cut(intake, offset, "its records");
    }
}

static bool read_section(int fd, struct section section, struct hd_buffer *content)
{
    content->count = 0;
    if (section.size > HD_LARGEST_RECORD || section.offset > INT64_MAX / 2 ||
        !HD_RESERVE(*content, section.size + 1) ||
        hd_read_at(fd, content->at, section.size, section.offset) != (ssize_t)section.size)
        return false;
    content->count = section.size;
    return true;
}

static bool read_events(struct hd_perf_file *file, int fd, const struct file_header *header)
{
    HD_AUTO_BUFFER struct hd_buffer events = {0};
    HD_AUTO_BUFFER struct hd_buffer ids = {0};
    struct section place;
    if (header->event_size <= sizeof place || !read_section(fd, header->events, &events))
        return false;
    for (struct hd_bytes rest = hd_buffer_bytes(&events);
         rest.size >= header->event_size && file->events.count < MOST_EVENTS;
         rest = hd_after(rest, header->event_size)) {
        const size_t size = header->event_size - sizeof place;
        memcpy(&place, rest.data + size, sizeof place);
        place.size = HD_MIN(place.size, 1 << 20);
        read_section(fd, place, &ids);
        hd_add_perf_event(file, (struct hd_bytes){rest.data, size}, hd_buffer_bytes(&ids));
    }
    return file->events.count > 0;
}

static bool read_features(struct hd_perf_file *file, int fd, const struct file_header *header)
{
    enum { LAST_WANTED = 12, IS_FOLDER = 24 };
    hd_count_flaws(file->intake, "unsupported", HD_ERROR,
                   (int64_t)(header->features >> IS_FOLDER & 1),
                   "`perf record --threads` has put the samples in other files, which are not "
                   "read; `perf script | heddle report -` reads them");
    HD_AUTO_BUFFER struct hd_buffer content = {0};
    struct section entry = {header->data.offset + header->data.size, sizeof entry}, place;
    for (unsigned feature = 0; feature < 64; feature++) {
        if (!(header->features >> feature & 1))
            continue;
        if (!read_section(fd, entry, &content))
            return false;
        memcpy(&place, content.at, sizeof place);
        if (feature > LAST_WANTED && place.size) // Its last byte shows that it is there.
            place = (struct section){place.offset + place.size - 1, 1};
        if (!read_section(fd, place, &content))
            return false;
        hd_read_perf_feature(file, feature, hd_buffer_bytes(&content));
        entry.offset += sizeof entry;
    }
    return true;
}

static void read_whole_file(struct reader *reader)
{
    struct hd_intake *intake = reader->file.intake;
    struct file_header header;
    if (!hd_make_seekable(intake))
        return;
    if (hd_read_at(intake->stream.fd, &header, sizeof header, 0) != sizeof header ||
        !read_events(&reader->file, intake->stream.fd, &header)) {
        hd_flaw(intake, "corrupt", HD_ERROR, 0,
                "the header of perf.data is cut short or damaged, so its records cannot be read");
        return;
    }
    const bool has_facts =
        header.data.size && read_features(&reader->file, intake->stream.fd, &header);
    hd_stream_skip(&intake->stream, header.data.offset);
    read_records(reader, header.data.size ? header.data.offset + header.data.size : UINT64_MAX);
    if (!has_facts && !intake->has_told_ending)
        hd_flaw(intake, "truncated", HD_ERROR, (int64_t)hd_stream_offset(&intake->stream),
                "the file lacks its end, as when perf is killed; its samples are read, but it may "
                "lack build ids");
}

/** Where events count their own losses, perf ends with totals that include the lost records. */
static void tell_losses(const struct hd_perf_file *file)
{
    const bool overlap = file->events.count && file->events.at->read_format & HD_PERF_FORMAT_LOST;
    hd_count_flaws(file->intake, "lost_samples", HD_ERROR,
                   overlap ? HD_MAX(file->lost_records, file->lost_samples) : file->lost_records,
                   HD_PERF_LOST_MESSAGE);
    hd_count_flaws(file->intake, "lost_samples", HD_ERROR, overlap ? 0 : file->lost_samples,
                   "the kernel lost samples");
}

static void read_perf_data(struct hd_intake *intake)
{
    struct reader reader = {.file = {.intake = intake}};
    struct hd_perf_file *file = &reader.file;
    if (hd_intake_begin(intake, 0) && HD_DICT_INIT(file->event_of_id, target) &&
        HD_DICT_INIT(file->build_ids, target) && HD_DICT_INIT(file->member_counts, count) &&
        HD_DICT_INIT(file->thread_names, target)) {
        hd_intake_tell_format(intake, "perf.data");
        const struct hd_bytes start = hd_stream_rest(&intake->stream);
        if (start.size >= PIPE_HEADER_SIZE &&
            memcmp(start.data + strlen(MAGIC), &(uint64_t){PIPE_HEADER_SIZE}, 8) == 0) {
            intake->stream.taken += PIPE_HEADER_SIZE;
            read_records(&reader, UINT64_MAX);
        } else {
            read_whole_file(&reader);
        }
        release(file, UINT64_MAX);
        hd_end_deferred_samples(file);
        tell_losses(file);
        hd_count_flaws(intake, "ignored", HD_NOTE, file->ignored,
                       "a record is of an unknown kind, and is skipped");
    }
    hd_forget_perf_processes(file);
    hd_dict_deinit(&file->event_of_id.dict);
    hd_dict_deinit(&file->build_ids.dict);
    hd_dict_deinit(&file->member_counts.dict);
    hd_dict_deinit(&file->thread_names.dict);
    void *lists[] = {file->events.at,       file->queue.at,     file->waiting.at,
                     file->stack.frames.at, file->locations.at, reader.unpacked.at};
    for (size_t i = 0; i < HD_COUNT(lists); i++)
        free(lists[i]);
    ZSTD_freeDCtx(reader.zstd);
}

const struct hd_importer hd_perf_data_importer = {.claims = claims, .read = read_perf_data};
