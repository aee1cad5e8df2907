// Perfetto's protocol buffers: track events and perf samples, on one sequence. The run's own ids,
// plus one, serve as the interned ones, and each is defined in the packet that first uses it.
#include "export/formats.h"
#include "export/protobuf.h"
#include "export/trace.h"

enum { TRACE_PACKET = 1 };
enum {
    TIMESTAMP = 8,
    SEQUENCE = 10,
    TRACK_EVENT,
    INTERNED_DATA,
    SEQUENCE_FLAGS,
    TRACK_DESCRIPTOR = 60,
    PERF_SAMPLE = 66
};
enum { STATE_CLEARED = 1, NEEDS_STATE };
enum { TRACK_UUID = 1, TRACK_NAME, TRACK_PROCESS, TRACK_THREAD, TRACK_PARENT, TRACK_COUNTER = 8 };
enum { PID = 1, TID, THREAD_NAME = 5, PROCESS_NAME };
enum {
    ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME,
    EVENT_TRACK,
    EVENT_SOURCE = 34,
    EVENT_REAL = 44,
    EVENT_FLOW = 47,
    EVENT_FLOW_END,
};
enum { SLICE_BEGIN = 1, SLICE_END, INSTANT, COUNTER };
enum { ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10 };
enum {
    EVENT_NAMES = 2,
    SOURCES = 4,
    FUNCTION_NAMES,
    FRAMES,
    CALLSTACKS,
    MAPPING_PATHS = 17,
    MAPPINGS = 19,
    TABLE_LIMIT
};
enum { INTERNED_ID = 1, INTERNED_TEXT };
enum { SOURCE_FILE = 2, SOURCE_FUNCTION, SOURCE_LINE };
enum { FRAME_NAME = 2, FRAME_MAPPING, FRAME_ADDRESS, CALLSTACK_FRAME = 2, MAPPING_PATH = 7 };
enum {
    SAMPLE_CPU = 1,
    SAMPLE_PID,
    SAMPLE_TID,
    SAMPLE_CALLSTACK,
    SAMPLE_MODE,
    SAMPLE_CLOCK,
    USER_MODE = 2
};

/** The uuids of counters lie above those of all other tracks. */
#define FIRST_COUNTER (UINT64_C(1) << 40)

struct counter {
    uint64_t process, name;
};

struct perfetto {
    const struct hd_run *run;
    FILE *out;
    struct hd_filter filter;
    struct hd_buffer framed, packet, message, part, interned;
    hd_verdicts defined[TABLE_LIMIT];
    HD_DICT(struct counter) counters;
    hd_id_vector frames;
    uint64_t sampled_time; // Perfetto draws it as the counter "cpu-clock".
};

static void end_packet(struct perfetto *trace, unsigned field, unsigned flags)
{
    if (field)
        hd_proto_inner(&trace->packet, field, &trace->message);
    if (trace->interned.count)
        hd_proto_inner(&trace->packet, INTERNED_DATA, &trace->interned);
    hd_proto_number(&trace->packet, SEQUENCE, 1);
    hd_proto_number(&trace->packet, SEQUENCE_FLAGS, flags);
    hd_proto_inner(&trace->framed, TRACE_PACKET, &trace->packet);
    fwrite_unlocked(trace->framed.at, 1, trace->framed.count, trace->out);
    trace->framed.count = 0;
}

static void end_timed_packet(struct perfetto *trace, unsigned field, int64_t time)
{
    hd_proto_present_number(&trace->packet, TIMESTAMP, time);
    end_packet(trace, field, NEEDS_STATE);
}

static void put_string(struct perfetto *trace, struct hd_buffer *message, unsigned field,
                       uint32_t string)
{
    hd_proto_bytes(message, field, hd_interned(&trace->run->strings, string));
}

/** True if the entry is new, and has been begun in `part`. */
static bool begin_entry(struct perfetto *trace, unsigned table, uint32_t id)
{
    if (hd_was_defined(&trace->defined[table], id))
        return false;
    hd_proto_number(&trace->part, INTERNED_ID, id + UINT64_C(1));
    return true;
}

static uint64_t intern_string(struct perfetto *trace, unsigned table, uint32_t string)
{
    if (begin_entry(trace, table, string)) {
        put_string(trace, &trace->part, INTERNED_TEXT, string);
        hd_proto_inner(&trace->interned, table, &trace->part);
    }
    return string + UINT64_C(1);
}

static uint64_t intern_source(struct perfetto *trace, uint32_t location)
{
    if (begin_entry(trace, SOURCES, location)) {
        const struct hd_frame frame = *hd_run_frames(trace->run, location).at;
        const struct hd_function *function = &trace->run->functions.at[frame.function];
        put_string(trace, &trace->part, SOURCE_FILE, function->file);
        put_string(trace, &trace->part, SOURCE_FUNCTION, function->name);
        hd_proto_number(&trace->part, SOURCE_LINE, frame.line);
        hd_proto_inner(&trace->interned, SOURCES, &trace->part);
    }
    return location + UINT64_C(1);
}

static uint64_t intern_mapping(struct perfetto *trace, uint32_t module)
{
    const uint64_t path = intern_string(trace, MAPPING_PATHS, trace->run->modules.at[module].path);
    if (begin_entry(trace, MAPPINGS, module)) {
        hd_proto_number(&trace->part, MAPPING_PATH, path);
        hd_proto_inner(&trace->interned, MAPPINGS, &trace->part);
    }
    return module + UINT64_C(1);
}

/** A frame for each function, so that Perfetto's flame graph has one box for it. */
static void intern_frame(struct perfetto *trace, uint32_t id)
{
    const struct hd_function *function = &trace->run->functions.at[id];
    const uint64_t name = intern_string(trace, FUNCTION_NAMES, function->name);
    const uint64_t mapping = intern_mapping(trace, function->module);
    if (begin_entry(trace, FRAMES, id)) {
        hd_proto_number(&trace->part, FRAME_NAME, name);
        hd_proto_number(&trace->part, FRAME_MAPPING, mapping);
        hd_proto_number(&trace->part, FRAME_ADDRESS, id);
        hd_proto_inner(&trace->interned, FRAMES, &trace->part);
    }
}

static uint64_t intern_callstack(struct perfetto *trace, uint32_t stack)
{
    const struct hd_run *run = trace->run;
    if (hd_was_defined(&trace->defined[CALLSTACKS], stack))
        return stack;
    for (uint32_t path = stack; path; path = run->paths.at[path].parent) {
        const struct hd_frames frames = hd_run_frames(run, run->paths.at[path].location);
        for (size_t i = frames.count; i-- > 0;)
            if (!hd_filter_hides(&trace->filter, frames.at[i].function) &&
                HD_PUSH(trace->frames, frames.at[i].function))
                intern_frame(trace, frames.at[i].function);
    }
    hd_proto_number(&trace->part, INTERNED_ID, stack);
    while (trace->frames.count)
        hd_proto_number(&trace->part, CALLSTACK_FRAME,
                        trace->frames.at[--trace->frames.count] + UINT64_C(1));
    hd_proto_inner(&trace->interned, CALLSTACKS, &trace->part);
    return stack;
}

static void put_track(void *state, const struct hd_trace_track *track, const char *name)
{
    struct perfetto *trace = state;
    const bool is_thread = track->kind == HD_TRACE_THREAD;
    hd_proto_number(&trace->message, TRACK_UUID, track->id);
    if (track->kind == HD_TRACE_OTHER) {
        hd_proto_bytes(&trace->message, TRACK_NAME, hd_bytes_of(name));
        hd_proto_number(&trace->message, TRACK_PARENT, track->process_id);
    } else {
        hd_proto_number(&trace->part, PID, track->pid);
        hd_proto_number(&trace->part, TID, is_thread ? track->tid : 0);
        hd_proto_bytes(&trace->part, is_thread ? THREAD_NAME : PROCESS_NAME, hd_bytes_of(name));
        hd_proto_inner(&trace->message, is_thread ? TRACK_THREAD : TRACK_PROCESS, &trace->part);
    }
    end_packet(trace, TRACK_DESCRIPTOR, 0);
}

static void put_event(void *state, const struct hd_trace_event *event)
{
    static const unsigned types[] = {
        [HD_TRACE_BEGIN] = SLICE_BEGIN, [HD_TRACE_END] = SLICE_END, [HD_TRACE_INSTANT] = INSTANT};
    struct perfetto *trace = state;
    hd_proto_number(&trace->message, EVENT_TYPE, types[event->phase]);
    hd_proto_number(&trace->message, EVENT_TRACK, event->track.id);
    if (event->phase != HD_TRACE_END)
        hd_proto_number(&trace->message, EVENT_NAME,
                        intern_string(trace, EVENT_NAMES, event->name));
    if (event->location)
        hd_proto_number(&trace->message, EVENT_SOURCE, intern_source(trace, event->location));
    for (size_t i = 0; i < event->argument_count; i++) {
        hd_proto_bytes(&trace->part, ANNOTATION_NAME, hd_bytes_of(event->arguments[i].key));
        hd_proto_bytes(&trace->part, ANNOTATION_TEXT, hd_bytes_of(event->arguments[i].value));
        hd_proto_inner(&trace->message, ANNOTATION, &trace->part);
    }
    for (size_t i = 0; i < event->arriving.count; i++)
        hd_proto_fixed(&trace->message, EVENT_FLOW_END, event->arriving.at[i].id);
    for (size_t i = 0; i < event->leaving.count; i++)
        hd_proto_fixed(&trace->message, EVENT_FLOW, event->leaving.at[i].id);
    end_timed_packet(trace, TRACK_EVENT, event->time);
}

static void put_counter(void *state, const struct hd_trace_track *process, int64_t time,
                        uint32_t name, double value)
{
    struct perfetto *trace = state;
    const size_t known = trace->counters.count;
    const uint64_t uuid =
        FIRST_COUNTER + hd_dict_put(&trace->counters.dict, (uint64_t[]){process->id, name});
    if (trace->counters.count > known) {
        hd_proto_number(&trace->message, TRACK_UUID, uuid);
        put_string(trace, &trace->message, TRACK_NAME, name);
        hd_proto_number(&trace->message, TRACK_PARENT, process->id);
        hd_proto_bytes(&trace->message, TRACK_COUNTER, hd_bytes_of(""));
        end_packet(trace, TRACK_DESCRIPTOR, 0);
    }
    hd_proto_number(&trace->message, EVENT_TYPE, COUNTER);
    hd_proto_number(&trace->message, EVENT_TRACK, uuid);
    hd_proto_double(&trace->message, EVENT_REAL, value);
    end_timed_packet(trace, TRACK_EVENT, time);
}

static void put_sample(void *state, const struct hd_trace_track *thread, int64_t time,
                       uint32_t stack, int64_t weight)
{
    struct perfetto *trace = state;
    hd_proto_present_number(&trace->message, SAMPLE_CPU,
                            0); // We do not know it, but it is required.
    hd_proto_number(&trace->message, SAMPLE_PID, thread->pid);
    hd_proto_number(&trace->message, SAMPLE_TID, thread->tid);
    hd_proto_number(&trace->message, SAMPLE_CALLSTACK, intern_callstack(trace, stack));
    hd_proto_number(&trace->message, SAMPLE_MODE, USER_MODE);
    hd_proto_number(&trace->message, SAMPLE_CLOCK, trace->sampled_time += (uint64_t)weight);
    end_timed_packet(trace, PERF_SAMPLE, time);
}

static void perfetto_deinit(struct perfetto *trace)
{
    struct hd_buffer *buffers[] = {&trace->framed, &trace->packet, &trace->message, &trace->part,
                                   &trace->interned};
    for (size_t i = 0; i < HD_COUNT(buffers); i++)
        hd_buffer_deinit(buffers[i]);
    for (size_t i = 0; i < HD_COUNT(trace->defined); i++)
        free(trace->defined[i].at);
    hd_filter_deinit(&trace->filter);
    hd_dict_deinit(&trace->counters.dict);
    free(trace->frames.at);
}

bool hd_export_perfetto(struct hd_run *run, const struct hd_query *query, FILE *out,
                        struct hd_error *error)
{
    HD_AUTO(perfetto_deinit)
    struct perfetto trace = {.run = run, .out = out, .filter = {.run = run, .query = query}};
    if (!HD_SET_INIT(trace.counters))
        return hd_check_memory(error);
    end_packet(&trace, 0, STATE_CLEARED);
    return hd_write_trace(
        run, query,
        &(struct hd_trace_writer){&trace, put_track, put_event, put_counter, put_sample, 0}, error);
}
