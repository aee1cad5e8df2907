// Perfetto's packets.
#include "import/trace/perfetto.h"

#include "store/content.h"

#include <zlib.h>

enum { PACKET = 1 };
enum {
    CLOCK_SNAPSHOT = 6,
    TIMESTAMP = 8,
    SEQUENCE = 10,
    TRACK_EVENT,
    INTERNED_DATA,
    FLAGS,
    IS_CLEARED = 41,
    FOLLOWS_LOSS,
    THREAD_DESCRIPTOR = 44,
    PACKED_PACKETS = 50,
    CLOCK = 58,
    DEFAULTS,
    TRACK_DESCRIPTOR,
    PERF_SAMPLE = 66
};
enum { CLEARS_STATE = 1 };
/** The data of the system's own probes: ftrace, processes' statistics, and heap profiles. */
enum { FTRACE = 1, SYSTEM_STATISTICS = 7, PROCESS_STATISTICS = 9, HEAP_PROFILE = 37 };

struct cpu_reading {
    uint64_t sequence, cpu;
    uint64_t reading;
};

struct reader {
    struct hd_perfetto trace;
    HD_DICT(struct cpu_reading) readings;
};

static bool claims(const struct hd_foreign_file *file)
{
    enum { ENOUGH = 16 };
    struct hd_error error = {0};
    int packets = 0;
    bool is_no_profile =
        false; // A profile begins with the same field, but that has only the first two.
    HD_EACH_FIELD(packet, file->start, &error) {
        if (packet.number != PACKET || packet.type != HD_WIRE_SIZED)
            return false;
        HD_EACH_FIELD(field, packet.bytes, &error)
            is_no_profile |= field.number > 2 || field.type == HD_WIRE_SIZED;
        if (error.kind || ++packets == ENOUGH)
            break;
    }
    // A first packet may be longer than what we look at.
    const bool is_large = !packets && error.kind == HD_TRUNCATED && file->is_named &&
                          file->start.size > UINT16_MAX && *file->start.data == '\n';
    return ((packets && is_no_profile) || is_large) &&
           !hd_is_text((struct hd_bytes){file->start.data, HD_MIN(file->start.size, 64)});
}

static void take_defaults(struct hd_perfetto *trace, struct hd_bytes message)
{
    enum {
        EVENT_DEFAULTS = 11,
        SAMPLE_DEFAULTS,
        EVENT_TRACK = 11,
        TIMEBASE = 1,
        RAW_EVENT = 5,
        TRACEPOINT = 3,
        COUNTER,
        CPU_CLOCK = 1
    };
    struct hd_proto_field fields[CLOCK + 1], inner[EVENT_TRACK + 1];
    hd_read_fields(message, fields, CLOCK, &trace->error);
    hd_read_fields(fields[EVENT_DEFAULTS].bytes, inner, EVENT_TRACK, &trace->error);
    trace->sequence->default_clock = fields[CLOCK].value;
    trace->sequence->default_track = inner[EVENT_TRACK].value;
    hd_read_fields(fields[SAMPLE_DEFAULTS].bytes, inner, TIMEBASE, &trace->error);
    hd_read_fields(inner[TIMEBASE].bytes, inner, RAW_EVENT, &trace->error);
    trace->counts_other_than_time |=
        inner[TRACEPOINT].number || inner[RAW_EVENT].number || inner[COUNTER].value > CPU_CLOCK;
}

/** Each has the reading of its CPU's counter, and weighs as much as that has grown. */
static void take_sample(struct reader *reader, struct hd_bytes message, int64_t time)
{
    enum { CPU = 1, PID, TID, CALLSTACK, READING = 6 };
    struct hd_perfetto *trace = &reader->trace;
    struct hd_proto_field fields[READING + 1];
    hd_read_fields(message, fields, READING, &trace->error);
    struct cpu_reading *last =
        hd_dict_entry(&reader->readings.dict, (uint64_t[]){trace->sequence->id, fields[CPU].value});
    const int64_t weight = (int64_t)(fields[READING].value - last->reading);
    last->reading = fields[READING].number ? fields[READING].value : last->reading;
    const uint32_t stack = hd_perfetto_value(trace, HD_CALLSTACKS, fields[CALLSTACK].value);
    trace->timeline.ignored += !stack;
    if (stack && !trace->error.kind)
        hd_add_slice(&trace->timeline,
                     hd_intake_thread(trace->timeline.intake, (int64_t)fields[PID].value,
                                      (int64_t)fields[TID].value),
                     &(struct hd_slice){time, trace->counts_other_than_time ? 0 : HD_MAX(weight, 0),
                                        stack, .kind = HD_SLICE_SAMPLE});
}

static bool unpack(struct hd_bytes packed, struct hd_buffer *content)
{
    enum { AT_ONCE = 1 << 18 };
    z_stream stream = {.next_in = (Bytef *)packed.data, .avail_in = packed.size};
    int status = inflateInit(&stream);
    while (status == Z_OK && content->count < HD_LARGEST_RECORD &&
           HD_RESERVE(*content, content->count + AT_ONCE)) {
        stream.next_out = content->at + content->count;
        stream.avail_out = AT_ONCE;
        status = inflate(&stream, Z_NO_FLUSH);
        content->count = stream.total_out;
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

static void take_packet(struct reader *reader, struct hd_bytes packet, uint64_t offset,
                        bool is_inner);

static void take_packed(struct reader *reader, struct hd_bytes packed, uint64_t offset)
{
    HD_AUTO_BUFFER struct hd_buffer content = {0};
    struct hd_error error = {0};
    const bool is_whole = unpack(packed, &content);
    HD_EACH_FIELD(field, hd_buffer_bytes(&content), &error)
        if (field.number == PACKET)
            take_packet(reader, field.bytes, offset, true);
    if (!is_whole || error.kind)
        hd_flaw(reader->trace.timeline.intake, "corrupt", HD_ERROR, (int64_t)offset,
                "packed packets are damaged, or unpack to more than 64 MiB; some are lost");
}

static void take_packet(struct reader *reader, struct hd_bytes packet, uint64_t offset,
                        bool is_inner)
{
    struct hd_perfetto *trace = &reader->trace;
    struct hd_proto_field fields[PERF_SAMPLE + 1];
    trace->error.kind = HD_OK;
    hd_read_fields(packet, fields, PERF_SAMPLE, &trace->error);
    if (fields[PACKED_PACKETS].number && !is_inner) {
        take_packed(reader, fields[PACKED_PACKETS].bytes, offset);
        return;
    }
    const size_t known = trace->sequences.count;
    struct hd_perfetto_sequence *sequence = trace->sequence =
        hd_dict_entry(&trace->sequences.dict, &fields[SEQUENCE].value);
    // A sequence's first packet always says that earlier ones were dropped.
    hd_count_flaws(trace->timeline.intake, "lost_events", HD_ERROR,
                   fields[FOLLOWS_LOSS].value && trace->sequences.count == known,
                   "the tracer's buffer was full, and it dropped packets");
    if (fields[FLAGS].value & CLEARS_STATE || fields[IS_CLEARED].value)
        *sequence = (struct hd_perfetto_sequence){.id = sequence->id,
                                                  .generation = sequence->generation + 1};
    if (fields[DEFAULTS].number)
        take_defaults(trace, fields[DEFAULTS].bytes);
    if (fields[CLOCK_SNAPSHOT].number)
        hd_take_clock_snapshot(trace, fields[CLOCK_SNAPSHOT].bytes);
    if (fields[INTERNED_DATA].number)
        hd_take_interned_data(trace, fields[INTERNED_DATA].bytes);
    const bool has_time = fields[TIMESTAMP].number && !fields[CLOCK_SNAPSHOT].number;
    const int64_t time = has_time ? hd_perfetto_time(trace,
                                                     fields[CLOCK].number ? fields[CLOCK].value
                                                                          : sequence->default_clock,
                                                     fields[TIMESTAMP].value)
                                  : 0;
    if (fields[TRACK_DESCRIPTOR].number)
        hd_take_track_descriptor(trace, fields[TRACK_DESCRIPTOR].bytes);
    if (fields[THREAD_DESCRIPTOR].number)
        hd_take_thread_descriptor(trace, fields[THREAD_DESCRIPTOR].bytes);
    if (fields[TRACK_EVENT].number)
        hd_take_track_event(trace, fields[TRACK_EVENT].bytes, has_time ? &time : NULL);
    if (fields[PERF_SAMPLE].number)
        take_sample(reader, fields[PERF_SAMPLE].bytes, time);
    trace->timeline.ignored += fields[FTRACE].number || fields[SYSTEM_STATISTICS].number ||
                               fields[PROCESS_STATISTICS].number || fields[HEAP_PROFILE].number;
    if (trace->error.kind)
        hd_flaw(trace->timeline.intake, "bad_record", HD_ERROR, (int64_t)offset,
                "a packet is skipped: %s", trace->error.cause);
}

static void read_perfetto(struct hd_intake *intake)
{
    struct reader reader = {0};
    struct hd_perfetto *trace = &reader.trace;
    if (hd_timeline_init(&trace->timeline, intake) && HD_DICT_INIT(trace->sequences, generation) &&
        HD_DICT_INIT(trace->entries, generation) && HD_DICT_INIT(trace->clocks, reading) &&
        HD_DICT_INIT(trace->tracks, parent) && HD_DICT_INIT(reader.readings, reading)) {
        hd_intake_tell_format(intake, "Perfetto trace");
        struct hd_proto_field field;
        for (uint64_t offset; hd_next_outer_field(intake, &field, &offset);) {
            if (field.number == PACKET && field.type == HD_WIRE_SIZED)
                take_packet(&reader, field.bytes, offset, false);
            else
                hd_flaw(intake, "bad_record", HD_ERROR, (int64_t)offset,
                        "a record is no packet, and is skipped");
        }
        hd_count_flaws(intake, "undefined", HD_ERROR, trace->dangling,
                       "an event refers to a name or a stack that is not defined");
        hd_finish_timeline(&trace->timeline);
    }
    struct hd_dict *dicts[] = {&trace->sequences.dict, &trace->entries.dict, &trace->clocks.dict,
                               &trace->tracks.dict, &reader.readings.dict};
    for (size_t i = 0; i < HD_COUNT(dicts); i++)
        hd_dict_deinit(dicts[i]);
    hd_timeline_deinit(&trace->timeline);
}

const struct hd_importer hd_perfetto_importer = {.claims = claims, .read = read_perfetto};
