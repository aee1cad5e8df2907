// Perfetto's tracks, and their events.
#include "base/clock.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "import/trace/perfetto.h"

#include <inttypes.h>

enum { PID = 1, TID, THREAD_NAME = 5, PROCESS_NAME = 6, FIRST_TIME = 6 };
enum {
    TIME_STEP = 1,
    ARGUMENT = 4,
    LEGACY = 6,
    TYPE = 9,
    NAME_ID,
    TRACK,
    ABSOLUTE_TIME = 16,
    NAME = 23,
    INTEGER = 30,
    SOURCE_ID = 34,
    REAL = 44
};
enum { BEGIN = 1, END, INSTANT, COUNTER };

static double real_of(uint64_t bits)
{
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

void hd_take_track_descriptor(struct hd_perfetto *trace, struct hd_bytes message)
{
    enum {
        UUID = 1,
        TRACK_NAME,
        PROCESS,
        THREAD,
        PARENT,
        COUNTS = 8,
        STATIC_NAME = 10,
        IS_INCREMENTAL = 5
    };
    struct hd_intake *intake = trace->timeline.intake;
    struct hd_proto_field fields[STATIC_NAME + 1], owner[PROCESS_NAME + 1],
        counter[IS_INCREMENTAL + 1];
    hd_read_fields(message, fields, STATIC_NAME, &trace->error);
    const bool is_thread = fields[THREAD].number;
    hd_read_fields(fields[is_thread ? THREAD : PROCESS].bytes, owner, PROCESS_NAME, &trace->error);
    hd_read_fields(fields[COUNTS].bytes, counter, IS_INCREMENTAL, &trace->error);
    const struct hd_bytes own_name = owner[is_thread ? THREAD_NAME : PROCESS_NAME].bytes;
    const uint32_t name = hd_builder_string(
        intake->builder, own_name.size
                             ? own_name
                             : fields[fields[TRACK_NAME].number ? TRACK_NAME : STATIC_NAME].bytes);
    struct hd_perfetto_track *track = hd_dict_entry(&trace->tracks.dict, &fields[UUID].value);
    *track = (struct hd_perfetto_track){track->uuid,
                                        fields[PARENT].value,
                                        (int32_t)owner[PID].value,
                                        (int64_t)owner[TID].value,
                                        is_thread                ? HD_PERFETTO_THREAD
                                        : fields[PROCESS].number ? HD_PERFETTO_PROCESS
                                                                 : HD_PERFETTO_OTHER,
                                        name ? name : track->name,
                                        track->track,
                                        counter[IS_INCREMENTAL].value,
                                        track->sum};
    if (track->kind)
        track->track = is_thread ? hd_intake_thread(intake, track->pid, track->tid)
                                 : hd_intake_process(intake, track->pid);
    if (track->track)
        hd_intake_name_track(intake, track->track, hd_builder_bytes(intake->builder, name));
}

void hd_take_thread_descriptor(struct hd_perfetto *trace, struct hd_bytes message)
{
    struct hd_perfetto_sequence *sequence = trace->sequence;
    struct hd_proto_field fields[FIRST_TIME + 1];
    hd_read_fields(message, fields, FIRST_TIME, &trace->error);
    sequence->has_thread = true;
    sequence->pid = (int32_t)fields[PID].value;
    sequence->tid = (int64_t)fields[TID].value;
    sequence->microseconds = (int64_t)fields[FIRST_TIME].value;
    hd_intake_name_track(trace->timeline.intake,
                         hd_intake_thread(trace->timeline.intake, sequence->pid, sequence->tid),
                         fields[THREAD_NAME].bytes);
}

static int64_t pid_of(const struct hd_perfetto *trace, const struct hd_perfetto_track *track)
{
    enum { MOST_ANCESTORS = 64 };
    for (int i = 0; i < MOST_ANCESTORS && !track->kind && track->parent; i++)
        track = &trace->tracks.at[hd_dict_find(&trace->tracks.dict, &track->parent)];
    return track->pid;
}

static uint32_t track_for_slices(struct hd_perfetto *trace, struct hd_perfetto_track *track)
{
    struct hd_intake *intake = trace->timeline.intake;
    if (!track->uuid && trace->sequence->has_thread)
        return hd_intake_thread(intake, trace->sequence->pid, trace->sequence->tid);
    if (!track->track) {
        track->track = hd_builder_add_track(intake->builder, HD_TRACK_FIBER,
                                            hd_intake_process(intake, pid_of(trace, track)),
                                            ++trace->other_tracks, 0);
        hd_intake_name_track(intake, track->track, hd_builder_bytes(intake->builder, track->name));
    }
    return track->track;
}

static void take_argument(struct hd_perfetto *trace, struct hd_bytes message)
{
    enum { KEY_ID = 1, FLAG, UNSIGNED, SIGNED, DOUBLE, TEXT, KEY = 10, TEXT_ID = 17 };
    const struct hd_builder *builder = trace->timeline.intake->builder;
    struct hd_proto_field fields[TEXT_ID + 1];
    hd_read_fields(message, fields, TEXT_ID, &trace->error);
    char number[32] = "";
    if (fields[FLAG].number)
        snprintf(number, sizeof number, "%s", fields[FLAG].value ? "true" : "false");
    else if (fields[UNSIGNED].number)
        snprintf(number, sizeof number, "%" PRIu64, fields[UNSIGNED].value);
    else if (fields[SIGNED].number)
        snprintf(number, sizeof number, "%" PRId64, (int64_t)fields[SIGNED].value);
    else if (fields[DOUBLE].number)
        hd_print_real(number, sizeof number, real_of(fields[DOUBLE].value));
    else if (!fields[TEXT].number && !fields[TEXT_ID].number)
        return;
    hd_add_argument(&trace->timeline,
                    fields[KEY].number
                        ? fields[KEY].bytes
                        : hd_builder_bytes(builder, hd_perfetto_value(trace, HD_ARGUMENT_NAMES,
                                                                      fields[KEY_ID].value)),
                    *number ? hd_bytes_of(number)
                    : fields[TEXT].number
                        ? fields[TEXT].bytes
                        : hd_builder_bytes(builder, hd_perfetto_value(trace, HD_ARGUMENT_TEXTS,
                                                                      fields[TEXT_ID].value)));
}

static void take_reading(struct hd_perfetto *trace, struct hd_perfetto_track *track,
                         const struct hd_proto_field *fields, int64_t time)
{
    struct hd_intake *intake = trace->timeline.intake;
    char text[32];
    track->sum = (track->is_incremental ? track->sum : 0) +
                 (fields[REAL].number ? real_of(fields[REAL].value)
                                      : (double)(int64_t)fields[INTEGER].value);
    hd_print_real(text, sizeof text, track->sum);
    trace->timeline.arguments.count = 0;
    hd_add_argument(&trace->timeline, hd_bytes_of(track->name ? "value" : "counter"),
                    hd_bytes_of(text));
    hd_add_readings(&trace->timeline, hd_intake_process(intake, pid_of(trace, track)), time,
                    track->name, "");
}

/** An event of Chrome's JSON within a packet. */
static void take_legacy_event(struct hd_perfetto *trace, struct hd_perfetto_track *track,
                              struct hd_bytes message, int64_t time, uint32_t name)
{
    enum { OWN_NAME_ID = 1, PHASE, DURATION, UNSCOPED_ID = 6, LOCAL_ID = 10, GLOBAL_ID };
    struct hd_proto_field fields[GLOBAL_ID + 1];
    hd_read_fields(message, fields, GLOBAL_ID, &trace->error);
    static const char phases[] = "BEXIiRbeSFn";
    static const enum hd_slice_kind kinds[] = {HD_SLICE_BEGIN,   HD_SLICE_END,     HD_SLICE_WHOLE,
                                               HD_SLICE_INSTANT, HD_SLICE_INSTANT, HD_SLICE_INSTANT,
                                               HD_SLICE_BEGIN,   HD_SLICE_END,     HD_SLICE_BEGIN,
                                               HD_SLICE_END,     HD_SLICE_INSTANT};
    const char *phase = memchr(phases, (int)(fields[PHASE].value & 0x7f), sizeof phases - 1);
    trace->timeline.ignored += !phase;
    if (!phase)
        return;
    const enum hd_slice_kind kind = kinds[phase - phases];
    const int64_t pid = track->uuid ? pid_of(trace, track) : trace->sequence->pid;
    const uint64_t id[] = {fields[LOCAL_ID].number ? pid : 0, fields[UNSCOPED_ID].value |
                                                                  fields[LOCAL_ID].value |
                                                                  fields[GLOBAL_ID].value};
    hd_add_event(&trace->timeline,
                 phase >= strchr(phases, 'b')
                     ? hd_async_track(&trace->timeline, pid, XXH3_64bits(id, sizeof id), kind, time)
                     : track_for_slices(trace, track),
                 kind, time, (int64_t)(fields[DURATION].value * HD_MICROSECOND),
                 name ? name : hd_perfetto_value(trace, HD_EVENT_NAMES, fields[OWN_NAME_ID].value));
}

void hd_take_track_event(struct hd_perfetto *trace, struct hd_bytes message,
                         const int64_t *packets_time)
{
    struct hd_builder *builder = trace->timeline.intake->builder;
    struct hd_perfetto_sequence *sequence = trace->sequence;
    struct hd_proto_field fields[REAL + 1];
    hd_read_fields(message, fields, REAL, &trace->error);
    sequence->microseconds = hd_add(sequence->microseconds, (int64_t)fields[TIME_STEP].value);
    const uint64_t microseconds = fields[ABSOLUTE_TIME].number ? fields[ABSOLUTE_TIME].value
                                                               : (uint64_t)sequence->microseconds;
    const int64_t time = packets_time && !fields[TIME_STEP].number && !fields[ABSOLUTE_TIME].number
                             ? *packets_time
                             : (int64_t)(microseconds * HD_MICROSECOND);
    trace->timeline.arguments.count = 0;
    if (fields[ARGUMENT].number)
        HD_EACH_FIELD(field, message, &trace->error)
            if (field.number == ARGUMENT)
                take_argument(trace, field.bytes);
    if (fields[SOURCE_ID].number)
        hd_add_argument(&trace->timeline, hd_bytes_of("source"),
                        hd_builder_bytes(builder, hd_perfetto_value(trace, HD_SOURCES,
                                                                    fields[SOURCE_ID].value)));
    if (trace->error.kind)
        return;
    const uint32_t name = fields[NAME].number
                              ? hd_builder_string(builder, fields[NAME].bytes)
                              : hd_perfetto_value(trace, HD_EVENT_NAMES, fields[NAME_ID].value);
    struct hd_perfetto_track *track =
        hd_dict_entry(&trace->tracks.dict,
                      fields[TRACK].number ? &fields[TRACK].value : &sequence->default_track);
    switch (fields[TYPE].value) {
    case BEGIN:
        hd_add_event(&trace->timeline, track_for_slices(trace, track), HD_SLICE_BEGIN, time, 0,
                     name);
        break;
    case END:
        hd_add_event(&trace->timeline, track_for_slices(trace, track), HD_SLICE_END, time, 0, 0);
        break;
    case INSTANT:
        hd_add_event(&trace->timeline, track_for_slices(trace, track), HD_SLICE_INSTANT, time, 0,
                     name);
        break;
    case COUNTER: take_reading(trace, track, fields, time); break;
    default: take_legacy_event(trace, track, fields[LEGACY].bytes, time, name);
    }
}
