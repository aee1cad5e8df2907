// The Fuchsia trace format: records of 64-bit words, with small tables of strings and threads.
#include "base/clock.h"
#include "base/utf8.h"
#include "export/formats.h"
#include "export/trace.h"

#define MAGIC UINT64_C(0x0016547846040010)

enum { INITIALISATION = 1, STRING, THREAD, EVENT, KERNEL_OBJECT = 7 };
enum { INSTANT, COUNTER, BEGIN, END, FLOW_BEGIN = 8, FLOW_END = 10 };
enum { PROCESS_OBJECT = 1, THREAD_OBJECT };
enum { DOUBLE_ARGUMENT = 5, STRING_ARGUMENT, OBJECT_ARGUMENT = 8 };
enum {
    INLINE_STRING = 0x8000,
    // A record has at most 4,095 words, which the longest texts of the most arguments stay below.
    LONGEST_NAME = 8000,
    LONGEST_KEY = 200,
    LONGEST_VALUE = 1800,
    // An index is defined anew when another needs it. Names and sources have ranges of their own,
    // so those of one event never compete.
    STRING_PLACES = 16000,
    NAMES = 1,
    SOURCES = NAMES + STRING_PLACES,
    SOURCE_KEY = SOURCES + STRING_PLACES,
    THREAD_PLACES = 255,
};

struct fxt {
    const struct hd_run *run;
    FILE *out;
    struct hd_buffer body, key, text;
    uint32_t strings[SOURCE_KEY];
    uint64_t threads[THREAD_PLACES + 1];
};

static void add_word(struct fxt *fxt, uint64_t word)
{
    hd_buffer_append(&fxt->body, &word, sizeof word);
}

/** As valid UTF-8, which may lie in `room`. */
static struct hd_bytes cut_to(struct hd_buffer *room, const char *whole, size_t longest)
{
    const char *text = hd_valid_text(whole, room).data;
    size_t size = strnlen(text, longest);
    for (int back = 0; back < 3 && size && (text[size] & 0xc0) == 0x80;
         back++) // Not within a character.
        size--;
    return (struct hd_bytes){text, size};
}

static size_t words_of(struct hd_bytes text) { return (text.size + 7) / 8; }
static uint64_t inline_reference(struct hd_bytes text)
{
    return text.size ? INLINE_STRING | text.size : 0;
}

static void add_text(struct fxt *fxt, struct hd_bytes text)
{
    hd_buffer_append(&fxt->body, text.data, text.size);
    hd_buffer_append(&fxt->body, &(uint64_t){0}, words_of(text) * 8 - text.size);
}

/** `fields` are the header's bits from 16 up. */
static void end_record(struct fxt *fxt, unsigned type, uint64_t fields)
{
    const uint64_t header = type | (fxt->body.count / 8 + 1) << 4 | fields << 16;
    fwrite_unlocked(&header, sizeof header, 1, fxt->out);
    if (fxt->body.count)
        fwrite_unlocked(fxt->body.at, 1, fxt->body.count, fxt->out);
    fxt->body.count = 0;
}

static void define_string(struct fxt *fxt, uint64_t index, const char *whole)
{
    const struct hd_bytes text = cut_to(&fxt->text, whole, LONGEST_NAME);
    add_text(fxt, text);
    end_record(fxt, STRING, index | text.size << 16);
}

static uint64_t string_index(struct fxt *fxt, unsigned range, uint32_t string)
{
    const uint64_t index = string ? range + string % STRING_PLACES : 0;
    if (fxt->strings[index] != string)
        define_string(fxt, index, hd_run_text(fxt->run, string));
    fxt->strings[index] = string;
    return index;
}

static uint64_t thread_index(struct fxt *fxt, const struct hd_trace_track *track)
{
    const uint64_t index = 1 + track->id % THREAD_PLACES;
    if (fxt->threads[index] != track->id) {
        add_word(fxt, track->pid);
        add_word(fxt, track->tid);
        end_record(fxt, THREAD, index);
    }
    fxt->threads[index] = track->id;
    return index;
}

/** `value_words` follow it; `high` is the upper half of its header. */
static void begin_argument(struct fxt *fxt, unsigned type, const char *whole_key,
                           size_t value_words, uint64_t high)
{
    const struct hd_bytes key = cut_to(&fxt->key, whole_key, LONGEST_KEY);
    add_word(fxt, type | (1 + words_of(key) + value_words) << 4 | inline_reference(key) << 16 |
                      high << 32);
    add_text(fxt, key);
}

static void put_track(void *state, const struct hd_trace_track *track, const char *whole_name)
{
    struct fxt *fxt = state;
    const bool is_thread = track->kind != HD_TRACE_PROCESS;
    const struct hd_bytes name = cut_to(&fxt->text, whole_name, LONGEST_NAME);
    add_word(fxt, track->tid);
    add_text(fxt, name);
    if (is_thread) {
        begin_argument(fxt, OBJECT_ARGUMENT, "process", 1, 0);
        add_word(fxt, track->pid);
    }
    end_record(fxt, KERNEL_OBJECT,
               (is_thread ? THREAD_OBJECT : PROCESS_OBJECT) | inline_reference(name) << 8 |
                   (uint64_t)is_thread << 24);
}

/** `fields` are all but the event's kind. */
static void put_flows(struct fxt *fxt, int64_t time, uint64_t fields, unsigned kind,
                      struct hd_trace_flows flows)
{
    for (size_t i = 0; i < flows.count; i++) {
        add_word(fxt, time);
        add_word(fxt, flows.at[i].id);
        end_record(fxt, EVENT, kind | fields);
    }
}

static void put_event(void *state, const struct hd_trace_event *event)
{
    static const uint64_t kinds[] = {
        [HD_TRACE_BEGIN] = BEGIN, [HD_TRACE_END] = END, [HD_TRACE_INSTANT] = INSTANT};
    struct fxt *fxt = state;
    const uint64_t thread = thread_index(fxt, &event->track);
    const uint64_t name = string_index(fxt, NAMES, event->name);
    const uint64_t source = string_index(fxt, SOURCES, event->source);
    const uint64_t flow_fields = thread << 8 | (uint64_t)SOURCE_KEY
                                                   << 32; // Both ends need one name.
    if (event->phase == HD_TRACE_END) // A flow belongs to the slice that is open.
        put_flows(fxt, event->time, flow_fields, FLOW_END, event->arriving);
    add_word(fxt, event->time);
    if (source)
        add_word(fxt, STRING_ARGUMENT | 1 << 4 | (uint64_t)SOURCE_KEY << 16 | source << 32);
    for (size_t i = 0; i < event->argument_count; i++) {
        const struct hd_bytes value =
            cut_to(&fxt->text, event->arguments[i].value,
                   i ? LONGEST_VALUE : LONGEST_NAME); // The first may be a stack.
        begin_argument(fxt, STRING_ARGUMENT, event->arguments[i].key, words_of(value),
                       inline_reference(value));
        add_text(fxt, value);
    }
    end_record(fxt, EVENT,
               kinds[event->phase] | (event->argument_count + (source != 0)) << 4 | thread << 8 |
                   name << 32);
    if (event->phase != HD_TRACE_END)
        put_flows(fxt, event->time, flow_fields, FLOW_END, event->arriving);
    put_flows(fxt, event->time, flow_fields, FLOW_BEGIN, event->leaving);
}

static void put_counter(void *state, const struct hd_trace_track *process, int64_t time,
                        uint32_t string, double value)
{
    struct fxt *fxt = state;
    const uint64_t thread = thread_index(fxt, process), name = string_index(fxt, NAMES, string);
    add_word(fxt, time);
    begin_argument(fxt, DOUBLE_ARGUMENT, "value", 1, 0);
    hd_buffer_append(&fxt->body, &value, sizeof value);
    add_word(fxt, 0); // The counter's id.
    end_record(fxt, EVENT, COUNTER | 1 << 4 | thread << 8 | name << 32);
}

bool hd_export_fxt(struct hd_run *run, const struct hd_query *query, FILE *out,
                   struct hd_error *error)
{
    HD_AUTO_FREE struct fxt *fxt = hd_allocate(1, sizeof *fxt);
    if (!fxt)
        return hd_check_memory(error);
    fxt->run = run;
    fxt->out = out;
    fwrite(&(uint64_t){MAGIC}, sizeof(uint64_t), 1, out);
    add_word(fxt, HD_SECOND);
    end_record(fxt, INITIALISATION, 0);
    define_string(fxt, SOURCE_KEY, "source");
    const bool written = hd_write_trace(
        run, query, &(struct hd_trace_writer){fxt, put_track, put_event, put_counter, NULL, 0},
        error);
    hd_buffer_deinit(&fxt->body);
    hd_buffer_deinit(&fxt->key);
    hd_buffer_deinit(&fxt->text);
    return written;
}
