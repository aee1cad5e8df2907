// Cuts a log into records, and tells why if it cannot go on. There is no mark to find its way back
// by.
#include "base/units.h"
#include "import/legion/records.h"

enum { WINDOW = 128 << 10, LARGEST_RECORD = 4 << 20, MOST_DIMENSIONS = 64, REDUCES = 4 };

struct reader {
    struct hd_legion_log *log;
    struct hd_stream stream;
    struct hd_legion_shapes shapes;
    uint64_t dimensions;
    bool has_calibration;
};

static inline uint64_t number_at(const char *bytes, uint32_t width)
{
    uint64_t wide = 0;
    uint32_t narrow;
    if (width == sizeof narrow) {
        memcpy(&narrow, bytes, sizeof narrow);
        return narrow;
    }
    if (width == sizeof wide)
        memcpy(&wide, bytes, sizeof wide);
    else
        memcpy(&wide, bytes, HD_MIN(width, sizeof wide));
    return wide;
}

/** Returns the size of its fields, or SIZE_MAX if they are not all there. */
static size_t read_varying(const struct reader *reader, struct hd_legion_shape *shape,
                           struct hd_bytes bytes)
{
    uint64_t *values = shape->record.values;
    size_t at = 0;
    HD_EACH(slot, shape->slots) {
        size_t size = slot->width;
        if (slot->type == HD_LEGION_STRING) {
            shape->record.text =
                (struct hd_bytes){bytes.data + at, strnlen(bytes.data + at, bytes.size - at)};
            size = shape->record.text.size + 1;
        } else if (slot->type == HD_LEGION_UUID) {
            size *= HD_MIN(values[HD_FIELD_uuid_size], LARGEST_RECORD);
        } else if (slot->type == HD_LEGION_REDUCTION) {
            size *= values[HD_FIELD_mode] == REDUCES;
        } else if (slot->type != HD_LEGION_NUMBER) {
            size *= reader->dimensions * (slot->type == HD_LEGION_BOUNDS ? 2 : 1);
        }
        if (size > bytes.size - at)
            return SIZE_MAX;
        if (slot->type == HD_LEGION_NUMBER)
            values[slot->field] = number_at(bytes.data + at, slot->width);
        at += size;
    }
    return at;
}

static bool fail_here(struct reader *reader, const char *cause)
{
    struct hd_legion_log *log = reader->log;
    log->fault_kind = "corrupt";
    log->has_offset = true;
    hd_fail(&log->fault, HD_CORRUPT,
            "the log is damaged%s (%s); the %s before it are read, and the rest cannot be",
            reader->stream.packing ? " at this byte of its unpacked content" : "", cause,
            hd_plural(log->records, "record", "records").text);
    log->fault.offset = reader->stream.origin + reader->stream.taken;
    return false;
}

/** Takes the records that lie whole in the window. False at damage. */
static bool read_window(struct reader *reader)
{
    for (struct hd_bytes rest; (rest = hd_stream_rest(&reader->stream)).size >= sizeof(uint32_t);) {
        const uint64_t id = number_at(rest.data, sizeof(uint32_t));
        struct hd_legion_shape *shape = id < HD_MOST_LEGION_SHAPES ? reader->shapes.at[id] : NULL;
        if (HD_UNLIKELY(!shape))
            return fail_here(reader, "a record is of no declared type");
        const struct hd_bytes fields = {rest.data + sizeof(uint32_t), rest.size - sizeof(uint32_t)};
        const size_t size = shape->is_fixed ? shape->size : read_varying(reader, shape, fields);
        if (HD_UNLIKELY(size > fields.size))
            return fields.size <= LARGEST_RECORD ||
                   fail_here(reader, "a record is longer than 4 MiB");
        struct hd_legion_record *record = &shape->record;
        for (size_t i = 0, count = shape->is_fixed ? shape->slots.count : 0; i < count; i++) {
            const struct hd_legion_slot slot = shape->slots.at[i];
            record->values[slot.field] = number_at(fields.data + slot.offset, slot.width);
        }
        if (HD_UNLIKELY(record->has[HD_FIELD_max_dim]))
            reader->dimensions = HD_MIN(record->values[HD_FIELD_max_dim], MOST_DIMENSIONS);
        reader->has_calibration |= record->has[HD_FIELD_calibration_err];
        if (shape->handle)
            shape->handle(reader->log, record);
        reader->log->records++;
        reader->stream.taken += sizeof(uint32_t) + size;
    }
    return true;
}

void hd_legion_stream_failed(struct hd_legion_log *log, const struct hd_stream *stream,
                             const char *where)
{
    const struct hd_short_text records = hd_plural(log->records, "record", "records");
    log->has_offset = stream->state != HD_STREAM_UNREADABLE;
    if (stream->state == HD_STREAM_UNREADABLE) {
        log->fault_kind = "unreadable";
        hd_fail(&log->fault, HD_SYSTEM, "the log cannot be read: %s", strerror(stream->cause));
    } else if (stream->state == HD_STREAM_TOO_LARGE) {
        log->fault_kind = "too_large";
        hd_fail(&log->fault, HD_CORRUPT, HD_EXPANSION_MESSAGE);
    } else if (stream->state == HD_STREAM_DAMAGED) {
        log->fault_kind = "corrupt";
        hd_fail(&log->fault, HD_CORRUPT,
                "the log's gzip data is damaged at or before this byte; %s came out of it, and "
                "some may be wrong",
                records.text);
    } else if (!stream->file_offset) {
        log->fault_kind = "empty";
        hd_fail(&log->fault, HD_TRUNCATED,
                "the log is empty. A job that is killed leaves these, since Legion writes its "
                "records at shutdown; -lg:prof_footprint 0 makes it write them as it goes");
    } else {
        log->fault_kind = "truncated";
        hd_fail(&log->fault, HD_TRUNCATED,
                "the log is cut short %s, as when a job is killed; %s are read. They are not in "
                "order of time, so work from any moment may be missing",
                where, records.text);
    }
    log->fault.offset =
        stream->state == HD_STREAM_DAMAGED ? hd_stream_file_offset(stream) : stream->file_offset;
}

bool hd_is_ascii_legion_log(struct hd_bytes start)
{
    static const char mark[] = "{legion_prof}: ";
    return memmem(start.data, start.size, mark, strlen(mark)) != NULL;
}

static bool is_binary(struct hd_legion_log *log, struct hd_bytes start)
{
    if (memcmp(start.data, HD_LEGION_MAGIC, HD_MIN(start.size, strlen(HD_LEGION_MAGIC))) == 0)
        return true;
    log->fault_kind = "unsupported";
    return hd_fail(&log->fault, HD_CORRUPT,
                   "this is the ASCII form of a Legion Prof log, which does not declare its "
                   "records; for the binary form, "
                   "leave out -lg:serializer ascii and add -lg:prof_logfile prof_%%.gz");
}

void hd_read_legion_log(struct hd_legion_log *log)
{
    log->version = log->node = log->nodes = log->process = log->host = log->zero_time = -1;
    HD_AUTO_FREE struct reader *reader = hd_allocate(1, sizeof *reader);
    if (!reader || !HD_DICT_INIT(log->types, name) || !HD_DICT_INIT(log->places, has_explicit_work))
        return;
    reader->log = log;
    struct hd_stream *stream = &reader->stream;
    hd_stream_open(stream, log->path);
    hd_stream_refill(stream, WINDOW);
    if (is_binary(log, hd_stream_rest(stream)) &&
        hd_read_legion_preamble(log, stream, &reader->shapes)) {
        while (read_window(reader) && !hd_memory_failed() && hd_stream_refill(stream, WINDOW))
            continue;
        // Shutdown begins with the calibration, so a log without one has not seen it.
        const bool is_whole = stream->state == HD_STREAM_ENDED && !hd_stream_rest(stream).size &&
                              (reader->has_calibration || !reader->shapes.declares_calibration);
        if (!is_whole && !log->fault_kind)
            hd_legion_stream_failed(
                log, stream, hd_stream_rest(stream).size ? "within a record" : "before its end");
    }
    hd_stream_close(stream);
    hd_legion_shapes_deinit(&reader->shapes);
}

void hd_legion_log_deinit(struct hd_legion_log *log)
{
    hd_interner_deinit(&log->texts);
    hd_dict_deinit(&log->types.dict);
    hd_dict_deinit(&log->places.dict);
    void *blocks[] = {log->facts.at,  log->items.at,      log->waits.at,    log->calls.at,
                      log->routes.at, log->operations.at, log->contents.at, log->backtraces.at,
                      log->events.at, log->inputs.at,     log->stretches.at};
    for (size_t i = 0; i < HD_COUNT(blocks); i++)
        free(blocks[i]);
}
