// The Fuchsia trace format, as magic-trace writes it: records of 64-bit words.
#include "base/clock.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "import/trace/timeline.h"

#include <inttypes.h>
#include <stdio.h>

#define MAGIC UINT64_C(0x0016547846040010)

enum { METADATA, INITIALISATION, STRING, THREAD, EVENT, KERNEL_OBJECT = 7, LARGE = 15 };
enum { INSTANT, COUNTER, BEGIN, END, WHOLE, ASYNC_BEGIN, ASYNC_INSTANT, ASYNC_END };
enum { INT32 = 1, UINT32, INT64, UINT64, DOUBLE, TEXT, POINTER, OBJECT, FLAG };
enum {
    PROVIDER = 1,
    PROVIDER_SECTION,
    PROVIDER_EVENT,
    INLINE_STRING = 0x8000,
    TICKS = 0x10000,
    FIRST_THREAD
};

/** What an index stands for, for one provider: a string, a thread, or the rate of its ticks. */
struct entry {
    uint32_t provider, index;
    uint64_t first, second;
    bool is_defined;
};

struct thread_name {
    int64_t tid;
    uint32_t name;
};

struct parser {
    struct hd_timeline timeline;
    HD_DICT(struct entry) entries;
    HD_DICT(struct thread_name) loose_names; // Those that came without their process.
    uint32_t provider;
    struct hd_cursor rest; // Of the record.
    int64_t dangling;
};

static bool claims(const struct hd_foreign_file *file)
{
    return file->start.size >= sizeof MAGIC &&
           memcmp(file->start.data, &(uint64_t){MAGIC}, sizeof MAGIC) == 0;
}

static uint64_t bits(uint64_t word, unsigned first, unsigned count)
{
    return word >> first & ((UINT64_C(1) << count) - 1);
}

static uint64_t take_word(struct hd_cursor *rest)
{
    uint64_t word = 0;
    const struct hd_bytes bytes = hd_cursor_take(rest, sizeof word, "a record");
    memcpy(&word, bytes.data, bytes.size);
    return word;
}

static struct hd_bytes take_text(struct hd_cursor *rest, size_t size)
{
    const struct hd_bytes padded = hd_cursor_take(rest, (size + 7) / 8 * 8, "a text");
    return (struct hd_bytes){padded.data, HD_MIN(size, padded.size)};
}

static void define(struct parser *parser, uint32_t index, uint64_t first, uint64_t second)
{
    const struct entry entry = {parser->provider, index, first, second, true};
    if (hd_cursor_ok(&parser->rest))
        *(struct entry *)hd_dict_entry(&parser->entries.dict, &entry) = entry;
}

static struct entry look_up(const struct parser *parser, uint32_t index)
{
    return parser->entries
        .at[hd_dict_find(&parser->entries.dict, (uint32_t[]){parser->provider, index})];
}

static struct hd_bytes take_string(struct parser *parser, struct hd_cursor *rest,
                                   uint32_t reference)
{
    if (!reference || reference & INLINE_STRING)
        return take_text(rest, reference & ~INLINE_STRING);
    const struct entry entry = look_up(parser, reference);
    parser->dangling += !entry.is_defined;
    return entry.is_defined ? hd_builder_bytes(parser->timeline.intake->builder, entry.first)
                            : hd_bytes_of(HD_UNKNOWN_NAME);
}

static void take_argument(struct parser *parser)
{
    const uint64_t header = take_word(&parser->rest), type = bits(header, 0, 4);
    struct hd_cursor rest =
        hd_cursor_over(hd_cursor_take(&parser->rest, (bits(header, 4, 12) - 1) * 8, "an argument"),
                       parser->rest.error);
    const struct hd_bytes key = take_string(parser, &rest, bits(header, 16, 16));
    const uint64_t word =
        type >= INT64 && type <= OBJECT && type != TEXT ? take_word(&rest) : header >> 32;
    char text[32];
    double real;
    memcpy(&real, &word, sizeof real);
    switch (type) {
    case TEXT:
        hd_add_argument(&parser->timeline, key, take_string(parser, &rest, bits(word, 0, 16)));
        return;
    case INT32: snprintf(text, sizeof text, "%" PRId32, (int32_t)word); break;
    case INT64: snprintf(text, sizeof text, "%" PRId64, (int64_t)word); break;
    case UINT32:
    case UINT64:
    case OBJECT: snprintf(text, sizeof text, "%" PRIu64, word); break;
    case DOUBLE: hd_print_real(text, sizeof text, real); break;
    case FLAG: snprintf(text, sizeof text, "%s", word & 1 ? "true" : "false"); break;
    default: return; // Pointers too: magic-trace gives every call its address.
    }
    hd_add_argument(&parser->timeline, key, hd_bytes_of(text));
}

static int64_t take_time(struct parser *parser)
{
    const uint64_t rate = look_up(parser, TICKS).first, ticks = take_word(&parser->rest);
    const unsigned __int128 time =
        rate && rate != HD_SECOND ? (unsigned __int128)ticks * HD_SECOND / rate : ticks;
    return time > INT64_MAX ? INT64_MAX : (int64_t)time;
}

static void take_event(struct parser *parser, uint64_t header)
{
    static const enum hd_slice_kind kinds[] = {HD_SLICE_INSTANT, HD_SLICE_READING, HD_SLICE_BEGIN,
                                               HD_SLICE_END,     HD_SLICE_WHOLE,   HD_SLICE_BEGIN,
                                               HD_SLICE_INSTANT, HD_SLICE_END};
    struct hd_timeline *timeline = &parser->timeline;
    const uint64_t kind = bits(header, 16, 4);
    const int64_t time = take_time(parser);
    struct entry thread = look_up(parser, FIRST_THREAD + bits(header, 24, 8));
    if (!bits(header, 24, 8)) {
        thread.first = take_word(&parser->rest);
        thread.second = take_word(&parser->rest);
    } else {
        parser->dangling += !thread.is_defined;
    }
    const struct hd_bytes category = take_string(parser, &parser->rest, bits(header, 32, 16));
    const uint64_t scope = kind >= ASYNC_BEGIN ? XXH3_64bits(category.data, category.size) : 0;
    const uint32_t name = hd_builder_string(
        timeline->intake->builder, take_string(parser, &parser->rest, bits(header, 48, 16)));
    for (uint64_t i = 0; i < bits(header, 20, 4); i++)
        take_argument(parser);
    const int64_t end = kind == WHOLE ? take_time(parser) : time, pid = (int64_t)thread.first;
    const uint64_t own_id = kind >= ASYNC_BEGIN || kind == COUNTER ? take_word(&parser->rest) : 0;
    const uint64_t id[] = {thread.first, scope, name, own_id};
    timeline->ignored += kind > ASYNC_END;
    if (kind > ASYNC_END || !hd_cursor_ok(&parser->rest))
        return;
    char series[24] = "";
    if (kind == COUNTER && own_id)
        snprintf(series, sizeof series, "%" PRIu64, own_id);
    if (kind == COUNTER)
        hd_add_readings(timeline, hd_intake_process(timeline->intake, pid), time, name, series);
    else
        hd_add_event(
            timeline,
            kind >= ASYNC_BEGIN
                ? hd_async_track(timeline, pid, XXH3_64bits(id, sizeof id), kinds[kind], time)
                : hd_intake_thread(timeline->intake, pid, (int64_t)thread.second),
            kinds[kind], time, end - time, kind == END ? 0 : name);
}

static void take_object(struct parser *parser, uint64_t header)
{
    enum { PROCESS = 1, THREAD_OBJECT };
    struct hd_intake *intake = parser->timeline.intake;
    const int64_t id = (int64_t)take_word(&parser->rest);
    const struct hd_bytes name = take_string(parser, &parser->rest, bits(header, 24, 16));
    for (uint64_t i = 0; i < bits(header, 40, 4); i++)
        take_argument(parser);
    if (bits(header, 16, 8) == PROCESS)
        hd_intake_name_track(intake, hd_intake_process(intake, id), name);
    if (bits(header, 16, 8) != THREAD_OBJECT)
        return;
    uint64_t pid;
    for (struct hd_bytes rest = hd_buffer_bytes(&parser->timeline.arguments), key, value;
         hd_next_argument(&rest, &key, &value);) {
        if (hd_is(key, "process") && hd_is_number(value, 10, &pid)) {
            hd_intake_name_track(intake, hd_intake_thread(intake, (int64_t)pid, id), name);
            return;
        }
    }
    ((struct thread_name *)hd_dict_entry(&parser->loose_names.dict, &id))->name =
        hd_builder_string(intake->builder, name);
}

static void give_loose_names(const struct parser *parser)
{
    struct hd_intake *intake = parser->timeline.intake;
    for (size_t id = 1; id < intake->tracks.count; id++) {
        const struct hd_intake_track *known = &intake->tracks.at[id];
        const uint32_t place = hd_dict_find(&parser->loose_names.dict, &known->tid);
        if (place && known->kind == HD_TRACK_THREAD)
            hd_intake_name_track(
                intake, known->track,
                hd_builder_bytes(intake->builder, parser->loose_names.at[place].name));
    }
}

static void take_record(struct parser *parser, uint64_t header)
{
    struct hd_intake *intake = parser->timeline.intake;
    parser->timeline.arguments.count = 0;
    switch (bits(header, 0, 4)) {
    case METADATA:
        if (bits(header, 16, 4) == PROVIDER || bits(header, 16, 4) == PROVIDER_SECTION)
            parser->provider = bits(header, 20, 32);
        hd_count_flaws(intake, "lost_events", HD_ERROR,
                       bits(header, 16, 4) == PROVIDER_EVENT && !bits(header, 52, 4),
                       "the tracer's buffer was full, and it dropped events");
        break;
    case INITIALISATION: define(parser, TICKS, take_word(&parser->rest), 0); break;
    case STRING:
        define(parser, bits(header, 16, 15),
               hd_builder_string(intake->builder, take_text(&parser->rest, bits(header, 32, 15))),
               0);
        break;
    case THREAD: {
        const uint64_t pid = take_word(&parser->rest);
        define(parser, FIRST_THREAD + bits(header, 16, 8), pid, take_word(&parser->rest));
        break;
    }
    case EVENT: take_event(parser, header); break;
    case KERNEL_OBJECT: take_object(parser, header); break;
    default: parser->timeline.ignored++;
    }
}

static void read_records(struct parser *parser)
{
    struct hd_intake *intake = parser->timeline.intake;
    struct hd_stream *stream = &intake->stream;
    struct hd_error error = {0};
    for (bool is_lost = false; hd_stream_want(stream, 1) && !hd_memory_failed();) {
        const uint64_t offset = hd_stream_offset(stream);
        uint64_t header = 1 << 4;
        if (hd_stream_want(stream, sizeof header))
            memcpy(&header, hd_stream_rest(stream).data, sizeof header);
        const bool is_large = bits(header, 0, 4) == LARGE;
        const uint64_t claimed = bits(header, 4, is_large ? 32 : 12) * 8,
                       size = HD_MAX(claimed, sizeof header);
        if (is_large ? !hd_stream_skip(stream, size) : !hd_stream_want(stream, size)) {
            hd_tell_cut(intake, offset, "a record");
            return;
        }
        parser->timeline.ignored += is_large;
        if (!claimed && !is_lost)
            hd_flaw(intake, "corrupt", HD_ERROR, (int64_t)offset,
                    "a record has no length; reading goes on at the next word that has one");
        is_lost = !claimed;
        if (is_large)
            continue;
        error.kind = HD_OK;
        parser->rest = hd_cursor_over(
            (struct hd_bytes){hd_stream_rest(stream).data + sizeof header, size - sizeof header},
            &error);
        if (claimed)
            take_record(parser, header);
        if (error.kind)
            hd_flaw(intake, "bad_record", HD_ERROR, (int64_t)offset, "a record is skipped: %s",
                    error.cause);
        stream->taken += size;
    }
}

static void read_fxt(struct hd_intake *intake)
{
    struct parser parser = {0};
    if (hd_timeline_init(&parser.timeline, intake) && HD_DICT_INIT(parser.entries, first) &&
        HD_DICT_INIT(parser.loose_names, name)) {
        hd_intake_tell_format(intake, "FXT");
        read_records(&parser);
        give_loose_names(&parser);
        hd_count_flaws(intake, "undefined", HD_ERROR, parser.dangling,
                       "a record names a string or a thread that is not defined");
        hd_finish_timeline(&parser.timeline);
    }
    hd_dict_deinit(&parser.entries.dict);
    hd_dict_deinit(&parser.loose_names.dict);
    hd_timeline_deinit(&parser.timeline);
}

const struct hd_importer hd_fxt_importer = {.claims = claims, .read = read_fxt};
