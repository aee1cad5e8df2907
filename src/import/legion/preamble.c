// The text at the start of a log, which declares its records:
//     TaskKind {id:10, task_id:TaskID:4, name:string:-1, overwrite:bool:1}
#include "base/file.h"
#include "base/hash.h"
#include "base/units.h"
#include "import/legion/records.h"

enum { LONGEST_PREAMBLE = 1 << 20, WIDEST_FIELD = 1024, FIRST_NUMBERED_VERSION = 1000 };

void hd_legion_shapes_deinit(struct hd_legion_shapes *shapes)
{
    for (size_t id = 0; id < HD_MOST_LEGION_SHAPES; id++) {
        if (shapes->at[id])
            free(shapes->at[id]->slots.at);
        free(shapes->at[id]);
    }
}

static uint32_t field_named(const char *name)
{
#define X(name) #name,
    static const char *const names[] = {HD_LEGION_FIELDS(X)};
#undef X
    uint32_t field = 0;
    while (field < HD_COUNT(names) && strcmp(names[field], name) != 0)
        field++;
    return field;
}

/** "name:type:bytes". Some builds leave the type out. */
static bool read_slot(const char *record, char *text, struct hd_legion_slot *slot)
{
    char *type = strchr(text, ':'), *width = strrchr(text, ':');
    int64_t bytes;
    if (!type || !hd_parse_integer(width + 1, -1, WIDEST_FIELD, &bytes))
        return false;
    *type = *width = '\0';
    type += type != width;
    // The one lie: this is declared always, and written only for reductions.
    const bool is_reduction =
        strcmp(record, "PhysicalInstanceUsage") == 0 && strcmp(text, "redop") == 0;
    *slot = (struct hd_legion_slot){bytes < 0                    ? HD_LEGION_STRING
                                    : strcmp(type, "point") == 0 ? HD_LEGION_POINT
                                    : strcmp(type, "array") == 0 ? HD_LEGION_BOUNDS
                                    : strcmp(type, "uuid") == 0  ? HD_LEGION_UUID
                                    : is_reduction               ? HD_LEGION_REDUCTION
                                                                 : HD_LEGION_NUMBER,
                                    HD_MAX(bytes, 0), HD_UNUSED_FIELD, 0};
    if (slot->type == HD_LEGION_NUMBER && slot->width <= sizeof(uint64_t))
        slot->field = field_named(text);
    return true;
}

static void settle(struct hd_legion_shape *shape)
{
    shape->is_fixed = true;
    HD_EACH(slot, shape->slots) {
        shape->is_fixed &= slot->type == HD_LEGION_NUMBER;
        shape->record.has[slot->field] = true;
        slot->offset = shape->size;
        shape->size += slot->width;
    }
    size_t kept = 0;
    HD_EACH(slot, shape->slots)
        if (!shape->is_fixed ||
            (slot->field != HD_UNUSED_FIELD && (shape->handle || slot->field == HD_FIELD_max_dim)))
            shape->slots.at[kept++] = *slot;
    shape->slots.count = kept;
}

/** A line that makes no sense declares nothing, which matters only if its record is used. */
static void read_declaration(struct hd_legion_log *log, char *line, struct hd_legion_shapes *shapes)
{
    char *fields = strstr(line, " {id:"), *rest;
    if (!fields || !hd_ends_with(line, "}"))
        return;
    line[strlen(line) - 1] = '\0';
    *fields = '\0';
    const char *number = strtok_r(fields + strlen(" {id:"), ",", &rest);
    int64_t id;
    if (!number || !hd_parse_integer(number, 0, HD_MOST_LEGION_SHAPES - 1, &id) || shapes->at[id])
        return;
    HD_AUTO_FREE struct hd_legion_shape *shape = hd_allocate(1, sizeof *shape);
    for (char *field; shape && (field = strtok_r(NULL, ",", &rest));) {
        struct hd_legion_slot slot;
        if (!read_slot(line, field + strspn(field, " "), &slot) || !HD_PUSH(shape->slots, slot)) {
            free(shape->slots.at);
            return;
        }
    }
    if (!shape)
        return;
    shape->handle = hd_legion_handler_for(log, line, &shape->record.subject);
    shapes->declares_calibration |= strcmp(line, "CalibrationErr") == 0;
    log->has_events |= strcmp(line, "EventTriggerInfo") == 0;
    settle(shape);
    shapes->at[id] = HD_MOVE(shape);
}

static const char *find_end(struct hd_stream *stream)
{
    for (;;) {
        const struct hd_bytes start = hd_stream_rest(stream);
        const char *end = memmem(start.data, start.size, "\n\n", 2);
        if (end || start.size > LONGEST_PREAMBLE || !hd_stream_refill(stream, 64 << 10))
            return end;
    }
}

bool hd_read_legion_preamble(struct hd_legion_log *log, struct hd_stream *stream,
                             struct hd_legion_shapes *shapes)
{
    const char *end = find_end(stream), *start = hd_stream_rest(stream).data;
    if (!end && stream->state == HD_STREAM_GOES_ON) {
        log->fault_kind = "corrupt";
        return hd_fail(&log->fault, HD_CORRUPT, "the log's preamble has no end within 1 MiB");
    }
    if (!end) {
        hd_legion_stream_failed(log, stream, "within its preamble");
        return false;
    }
    HD_AUTO_FREE char *text = hd_copy_text(start, end - start);
    log->dialect = XXH3_64bits(start, end - start);
    stream->taken += end + 2 - start;
    char *rest;
    const char *first = text ? strtok_r(text, "\n", &rest) : NULL,
               *version = first ? strrchr(first, ' ') : NULL;
    if (!version ||
        !hd_parse_integer(version + 1, FIRST_NUMBERED_VERSION, INT32_MAX, &log->version))
        log->version = -1;
    for (char *line; first && (line = strtok_r(NULL, "\n", &rest));) {
        if (!log->release && !strchr(line, '{'))
            log->release = hd_interned(&log->texts, hd_intern(&log->texts, hd_bytes_of(line))).data;
        read_declaration(log, line, shapes);
    }
    return text != NULL;
}
