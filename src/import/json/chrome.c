// Chrome's trace events.
#include "base/hash.h"
#include "import/json/formats.h"
#include "store/content.h"

/** A pid or a tid. Some writers give a name in its place. */
struct owner {
    int64_t number;
    uint32_t name;
};

struct event {
    char phase;
    bool has_time, has_duration, has_id, is_global;
    struct owner process, thread;
    int64_t time, duration;
    uint32_t name;
    uint64_t id; // With its category and scope.
};

struct parser {
    struct hd_json *json;
    struct hd_timeline *timeline;
    struct hd_buffer id, key;
    int64_t events, strangers;
    struct known_thread {
        int64_t pid, tid;
        uint32_t track;
    } threads[256]; // The latest, by a hash.
};

static struct owner take_owner_slowly(struct hd_json *json)
{
    enum { FIRST_MADE_UP = 1 << 30 };
    struct hd_bytes text, rest;
    struct owner owner = {0};
    if (!hd_json_scalar(json, &text) ||
        (rest = text, hd_take_decimal(&rest, 0, &owner.number) && !rest.size))
        return owner;
    owner.name = hd_builder_string(json->intake->builder, text);
    return (struct owner){(int64_t)FIRST_MADE_UP + owner.name, owner.name};
}

static inline __attribute__((always_inline)) struct owner take_owner(struct hd_json *json)
{
    int64_t number;
    return hd_json_plain_number(json, 0, &number) ? (struct owner){number, 0}
                                                  : take_owner_slowly(json);
}

static void take_arguments(struct parser *parser)
{
    struct hd_bytes value;
    const char *start = hd_json_near(parser->json, 2);
    if (start && memcmp(start, "{}", 2) == 0) {
        parser->json->at = start + 2;
        return;
    }
    HD_EACH_MEMBER(key, parser->json) {
        parser->key.count = 0;
        hd_buffer_append(&parser->key, key.data, key.size);
        if (hd_json_scalar(parser->json, &value))
            hd_add_argument(parser->timeline, hd_buffer_bytes(&parser->key), value);
    }
}

enum member {
    NO_MORE,
    PHASE,
    TIME,
    PROCESS,
    THREAD,
    DURATION,
    NAME,
    CATEGORY,
    ARGUMENTS,
    ID,
    SCOPED_ID,
    SCOPE,
    OTHER
};

static inline void mix_into_id(struct parser *parser, struct event *event, enum member part)
{
    struct hd_bytes text;
    if (!hd_json_scalar(parser->json, &text) || event->phase == 'X')
        return;
    event->id += XXH3_64bits_withSeed(text.data, text.size, part);
    if (part == ID) { // A counter is named after it.
        event->has_id = true;
        parser->id.count = 0;
        hd_buffer_append(&parser->id, text.data, text.size);
    }
}

static enum member next_member_slowly(struct hd_json *json)
{
    static const char *const keys[] = {"",     "ph",  "ts",   "pid", "tid", "dur",
                                       "name", "cat", "args", "id",  "id2", "scope"};
    struct hd_bytes key;
    if (!hd_json_member(json, &key))
        return NO_MORE;
    enum member member = PHASE;
    while (member < OTHER && (!key.size || *key.data != *keys[member] || !hd_is(key, keys[member])))
        member++;
    return member;
}

/** The usual keys are told by one comparison each, with their quotes and their colon. */
static inline enum member next_member(struct hd_json *json)
{
    const char *next = hd_json_near(json, 16);
    if (!next)
        return next_member_slowly(json);
    next = hd_json_past(hd_json_past(next, ','), ' ');
#define TRY(text, member)                            \
    if (memcmp(next, text, sizeof(text) - 1) == 0) { \
        json->at = next + sizeof(text) - 1;          \
        return member;                               \
    }
    TRY("\"ph\":", PHASE)
    TRY("\"ts\":", TIME)
    TRY("\"pid\":", PROCESS)
    TRY("\"tid\":", THREAD)
    TRY("\"name\":", NAME)
    TRY("}", NO_MORE)
    TRY("\"dur\":", DURATION)
    TRY("\"cat\":", CATEGORY)
    TRY("\"args\":", ARGUMENTS)
    TRY("\"tts\":", OTHER)
    TRY("\"tdur\":", OTHER)
#undef TRY
    return next_member_slowly(json);
}

static inline void take_member(struct parser *parser, struct event *event, enum member member)
{
    struct hd_json *json = parser->json;
    struct hd_bytes text;
    switch (member) {
    case PHASE:
        event->phase = hd_json_scalar(json, &text) && text.size == 1 ? *text.data : '?';
        break;
    case TIME: event->has_time = hd_json_number(json, 3, &event->time); break;
    case PROCESS: event->process = take_owner(json); break;
    case THREAD: event->thread = take_owner(json); break;
    case DURATION: event->has_duration = hd_json_number(json, 3, &event->duration); break;
    case NAME: event->name = hd_json_string(json); break;
    case ARGUMENTS: take_arguments(parser); break;
    case CATEGORY:
    case ID:
    case SCOPE: mix_into_id(parser, event, member); break;
    case SCOPED_ID:
        HD_EACH_MEMBER(scope, json) {
            event->is_global = hd_is(scope, "global");
            mix_into_id(parser, event, ID);
        }
        break;
    default:
        if (!hd_json_plain_number(json, 0, &(int64_t){0}))
            hd_json_skip(json);
    }
}

static uint32_t thread_of(struct parser *parser, const struct event *event)
{
    struct hd_intake *intake = parser->json->intake;
    const int64_t pid = event->process.number, tid = event->thread.number;
    struct known_thread *known =
        &parser->threads[((uint64_t)pid * 31 + tid) % HD_COUNT(parser->threads)];
    if (known->track && known->pid == pid && known->tid == tid)
        return known->track;
    const size_t tracks = intake->tracks.count;
    *known = (struct known_thread){pid, tid, hd_intake_thread(intake, pid, tid)};
    if (intake->tracks.count > tracks)
        hd_intake_name_track(intake, known->track,
                             hd_builder_bytes(intake->builder, event->thread.name));
    if (intake->tracks.count > tracks + 1)
        hd_intake_name_track(intake, hd_intake_process(intake, pid),
                             hd_builder_bytes(intake->builder, event->process.name));
    return known->track;
}

static void take_metadata(struct parser *parser, const struct event *event)
{
    struct hd_intake *intake = parser->json->intake;
    const struct hd_bytes kind = hd_builder_bytes(intake->builder, event->name);
    for (struct hd_bytes rest = hd_buffer_bytes(&parser->timeline->arguments), key, value;
         hd_next_argument(&rest, &key, &value);) {
        if (hd_is(key, "name") && hd_is(kind, "thread_name"))
            hd_intake_name_track(intake, thread_of(parser, event), value);
        else if (hd_is(key, "name") && hd_is(kind, "process_name"))
            hd_intake_name_track(intake, hd_intake_process(intake, event->process.number), value);
    }
}

/** The older kind is told apart by its name too. */
static void take_async(struct parser *parser, const struct event *event, enum hd_slice_kind kind,
                       bool is_older)
{
    const uint64_t id[] = {event->id, event->is_global ? 0 : event->process.number,
                           is_older ? event->name : 0};
    const uint32_t track = hd_async_track(parser->timeline, event->process.number,
                                          XXH3_64bits(id, sizeof id), kind, event->time);
    hd_add_event(parser->timeline, track, kind, event->time, 0, event->name);
}

static void take_event(struct parser *parser, const struct event *event, uint64_t offset)
{
    struct hd_timeline *timeline = parser->timeline;
    enum hd_slice_kind kind = HD_SLICE_INSTANT;
    if (event->phase != 'M' && !event->has_time) {
        hd_flaw(timeline->intake, "bad_record", HD_ERROR, (int64_t)offset,
                "an event has no time, and is skipped");
        return;
    }
    if (event->phase == 'X' && !event->has_duration) {
        hd_flaw(timeline->intake, "missing_end", HD_NOTE, (int64_t)offset,
                "a slice has no duration, as when tracing ends within it, and is skipped");
        return;
    }
    switch (event->phase) {
    case 'X': kind = HD_SLICE_WHOLE; break;
    case 'B': kind = HD_SLICE_BEGIN; break;
    case 'E': kind = HD_SLICE_END; break;
    case 'i':
    case 'I':
    case 'R': break;
    case 'b':
    case 'S': take_async(parser, event, HD_SLICE_BEGIN, event->phase == 'S'); return;
    case 'e':
    case 'F': take_async(parser, event, HD_SLICE_END, event->phase == 'F'); return;
    case 'n': take_async(parser, event, HD_SLICE_INSTANT, false); return;
    case 'C':
        hd_add_readings(timeline, hd_intake_process(timeline->intake, event->process.number),
                        event->time, event->name, event->has_id ? hd_buffer_text(&parser->id) : "");
        return;
    case 'M': take_metadata(parser, event); return;
    default: timeline->ignored++; return;
    }
    hd_add_event(timeline, thread_of(parser, event), kind, event->time, event->duration,
                 event->name);
}

static void read_event(struct parser *parser)
{
    struct hd_json *json = parser->json;
    const uint64_t offset = hd_json_offset(json);
    struct event event = {0};
    bool has_members = false;
    parser->timeline->arguments.count = 0;
    if (hd_json_enter(json, '{'))
        for (enum member member; (member = next_member(json)) != NO_MORE; has_members = true)
            take_member(parser, &event, member);
    if (json->state)
        hd_json_tell_failure(json, offset, "an event");
    else if (event.phase)
        take_event(parser, &event, offset);
    parser->events += event.phase != 0;
    parser->strangers += !event.phase && has_members && !json->state;
}

void hd_read_chrome_events(struct hd_json *json, struct hd_timeline *timeline, bool is_bare)
{
    struct parser parser = {.json = json, .timeline = timeline};
    // After damage there is no telling which bracket closes the array, so all that looks like an
    // event is read.
    for (bool is_lost = false;;) {
        if (hd_json_element(json)) {
            read_event(&parser);
        } else if (json->state ? json->state == HD_JSON_CUT && (is_bare || is_lost) : !is_lost) {
            break;
        } else if (json->state) {
            hd_json_tell_failure(json, hd_json_offset(json), "its events");
        } else {
            json->state = HD_JSON_DAMAGED;
        }
        is_lost |= json->state == HD_JSON_DAMAGED;
        if (json->state && !hd_json_recover(json))
            break;
    }
    if (is_bare && !parser.events && parser.strangers)
        hd_flaw(json->intake, "foreign", HD_ERROR, HD_NO_OFFSET, HD_FOREIGN_MESSAGE,
                hd_guess_content(hd_bytes_of("[")));
    else
        hd_count_flaws(json->intake, "ignored", HD_NOTE, parser.strangers,
                       "an object among the events has no phase, and is skipped");
    hd_buffer_deinit(&parser.id);
    hd_buffer_deinit(&parser.key);
}
