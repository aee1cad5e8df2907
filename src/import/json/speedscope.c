// speedscope's own format: shared frames, and profiles of samples or of events. Each profile
// becomes a thread.
#include "base/clock.h"
#include "import/json/formats.h"

#include <math.h>

void hd_speedscope_deinit(struct hd_speedscope *file)
{
    HD_EACH(profile, file->profiles) {
        free(profile->frames.at);
        free(profile->depths.at);
        free(profile->weights.at);
        free(profile->events.at);
    }
    free(file->profiles.at);
    free(file->frames.at);
}

/** Its unit may come later, so it cannot be made a whole number yet. */
static double read_real(struct hd_json *json)
{
    struct hd_bytes text;
    char copy[64] = "";
    if (hd_json_scalar(json, &text))
        memcpy(copy, text.data, HD_MIN(text.size, sizeof copy - 1));
    const double real = strtod(copy, NULL);
    return isfinite(real) ? real : 0;
}

static uint32_t read_frame_number(struct hd_json *json)
{
    int64_t number;
    return hd_json_number(json, 0, &number) && number >= 0 && number < UINT32_MAX ? number
                                                                                  : UINT32_MAX;
}

static void read_event(struct hd_json *json, struct hd_speedscope_profile *profile)
{
    struct hd_speedscope_event event = {.frame = UINT32_MAX};
    struct hd_bytes type;
    HD_EACH_MEMBER(key, json) {
        if (hd_is(key, "at"))
            event.time = read_real(json);
        else if (hd_is(key, "frame"))
            event.frame = read_frame_number(json);
        else if (hd_is(key, "type"))
            event.opens = hd_json_scalar(json, &type) && hd_is(type, "O");
        else
            hd_json_skip(json);
    }
    if (!json->state)
        HD_PUSH(profile->events, event);
}

static void read_sample(struct hd_json *json, struct hd_speedscope_profile *profile)
{
    const size_t first = profile->frames.count;
    HD_EACH_ELEMENT(json)
        HD_PUSH(profile->frames, read_frame_number(json));
    if (!json->state)
        HD_PUSH(profile->depths, profile->frames.count - first);
}

static void read_profile(struct hd_json *json, struct hd_speedscope_profile *profile)
{
    HD_EACH_MEMBER(key, json) {
        if (hd_is(key, "name")) {
            profile->name = hd_json_string(json);
        } else if (hd_is(key, "unit")) {
            profile->unit = hd_json_string(json);
        } else if (hd_is(key, "samples")) {
            HD_EACH_ELEMENT(json)
                read_sample(json, profile);
        } else if (hd_is(key, "events")) {
            HD_EACH_ELEMENT(json)
                read_event(json, profile);
        } else if (hd_is(key, "weights")) {
            HD_EACH_ELEMENT(json) {
                const double weight = read_real(json);
                if (!json->state)
                    HD_PUSH(profile->weights, weight);
            }
        } else {
            hd_json_skip(json);
        }
    }
}

static void read_frame(struct hd_json *json, struct hd_speedscope *file)
{
    struct hd_speedscope_frame frame = {0};
    HD_EACH_MEMBER(key, json) {
        if (hd_is(key, "name"))
            frame.name = hd_json_string(json);
        else if (hd_is(key, "file"))
            frame.file = hd_json_string(json);
        else if (hd_is(key, "line"))
            hd_json_number(json, 0, &frame.line);
        else
            hd_json_skip(json);
    }
    if (!json->state)
        HD_PUSH(file->frames, frame);
}

bool hd_read_speedscope_member(struct hd_json *json, struct hd_speedscope *file,
                               struct hd_bytes key)
{
    if (hd_is(key, "profiles")) {
        HD_EACH_ELEMENT(json) {
            if (!HD_PUSH(file->profiles, (struct hd_speedscope_profile){0}))
                return true;
            read_profile(json, &file->profiles.at[file->profiles.count - 1]);
        }
    } else if (hd_is(key, "shared")) {
        HD_EACH_MEMBER(inner, json) {
            if (!hd_is(inner, "frames"))
                hd_json_skip(json);
            else
                HD_EACH_ELEMENT(json)
                    read_frame(json, file);
        }
    } else {
        return false;
    }
    return true;
}

struct converter {
    struct hd_intake *intake;
    const struct hd_speedscope *file;
    const struct hd_speedscope_profile *profile;
    struct hd_context context;
    double nanoseconds; // In its unit; 0 if that is no time.
};

static struct hd_speedscope_frame frame_of(const struct converter *converter, uint32_t number)
{
    if (number < converter->file->frames.count)
        return converter->file->frames.at[number];
    hd_count_flaws(converter->intake, "undefined", HD_ERROR, 1,
                   "a frame is used that is not among the shared ones, and goes by its number");
    HD_AUTO_FREE char *name = hd_format("[frame %u]", number);
    return (struct hd_speedscope_frame){
        .name = hd_builder_string(converter->intake->builder, hd_bytes_of(name))};
}

static uint32_t path_within(const struct converter *converter, uint32_t parent, uint32_t number)
{
    struct hd_builder *builder = converter->intake->builder;
    const struct hd_speedscope_frame frame = frame_of(converter, number);
    return hd_builder_path(builder, parent,
                           hd_intake_named_code(converter->intake,
                                                hd_builder_bytes(builder, frame.name),
                                                hd_builder_bytes(builder, frame.file), frame.line));
}

static int64_t whole(const struct converter *converter, double amount)
{
    const double scaled = converter->nanoseconds ? amount * converter->nanoseconds : amount;
    hd_count_flaws(converter->intake, "mended", HD_NOTE,
                   !converter->nanoseconds && scaled != floor(scaled),
                   "a weight has a fraction, and is rounded");
    return llround(fmax(fmin(scaled, 0x1p61), -0x1p61));
}

static void convert_samples(struct converter *converter)
{
    const struct hd_speedscope_profile *profile = converter->profile;
    int64_t time = 0;
    hd_count_flaws(
        converter->intake, "bad_record", HD_ERROR,
        (int64_t)(profile->depths.count - HD_MIN(profile->weights.count, profile->depths.count)),
        "a sample has no weight, and counts only in the metric samples");
    for (size_t i = 0, next = 0; i < profile->depths.count; i++) {
        uint32_t path = profile->depths.at[i] ? 0 : hd_intake_stack(converter->intake, 0, NULL, 0);
        for (const size_t end = next + profile->depths.at[i]; next < end; next++)
            path = path_within(converter, path, profile->frames.at[next]);
        converter->context.stack = path;
        const int64_t weight =
            i < profile->weights.count ? whole(converter, profile->weights.at[i]) : 0;
        hd_intake_sample(converter->intake, time, converter->context, weight);
        time = converter->nanoseconds ? hd_add(time, HD_MAX(weight, 0)) : 0;
    }
    converter->intake->end = HD_MIN(HD_MAX(converter->intake->end, time), HD_LATEST_TIME);
}

/** In another unit than time they make no timeline: what lies between two is an amount of the open
 * frames. */
static void weigh_events(struct converter *converter)
{
    HD_AUTO_VECTOR hd_id_vector paths = {0};
    double before = 0;
    HD_EACH(event, converter->profile->events) {
        converter->context.stack = paths.count ? paths.at[paths.count - 1] : 0;
        if (paths.count)
            hd_builder_add_amount(converter->intake->builder, converter->context,
                                  (struct hd_amount){whole(converter, event->time - before), 0});
        before = event->time;
        hd_count_flaws(converter->intake, "surplus_end", HD_NOTE, !event->opens && !paths.count,
                       "a frame is closed that is not open");
        if (event->opens)
            HD_PUSH(paths, path_within(converter, converter->context.stack, event->frame));
        else
            paths.count -= paths.count > 0;
        converter->intake->records++;
    }
}

static double nanoseconds_in(struct hd_bytes unit)
{
    return hd_is(unit, "nanoseconds")    ? 1
           : hd_is(unit, "microseconds") ? 1e3
           : hd_is(unit, "milliseconds") ? 1e6
           : hd_is(unit, "seconds")      ? 1e9
                                         : 0;
}

void hd_convert_speedscope(struct hd_timeline *timeline, const struct hd_speedscope *file)
{
    struct hd_intake *intake = timeline->intake;
    bool has_times = false;
    HD_EACH(profile, file->profiles)
        has_times |= nanoseconds_in(hd_builder_bytes(intake->builder, profile->unit)) != 0;
    if (!has_times)
        hd_builder_forgo_timeline(intake->builder);
    HD_EACH(profile, file->profiles) {
        const struct hd_bytes unit = hd_builder_bytes(intake->builder, profile->unit);
        struct converter converter = {
            intake,
            file,
            profile,
            {.track = hd_intake_thread(intake, 0, profile - file->profiles.at + 1)},
            nanoseconds_in(unit)};
        hd_intake_name_track(intake, converter.context.track,
                             hd_builder_bytes(intake->builder, profile->name));
        if (hd_memory_failed())
            return;
        const bool is_bytes = hd_is(unit, "bytes");
        if (profile->depths.count || !converter.nanoseconds)
            converter.context.metric =
                hd_builder_metric(intake->builder,
                                  hd_bytes_of(is_bytes                              ? "bytes"
                                              : has_times && !converter.nanoseconds ? "count"
                                                                                    : "weight"),
                                  converter.nanoseconds ? "ns"
                                  : is_bytes            ? "bytes"
                                                        : "count",
                                  HD_METRIC_SAMPLED);
        convert_samples(&converter);
        if (!converter.nanoseconds)
            weigh_events(&converter);
        else
            HD_EACH(event, profile->events)
                hd_add_event(
                    timeline, converter.context.track, event->opens ? HD_SLICE_BEGIN : HD_SLICE_END,
                    whole(&converter, event->time), 0, frame_of(&converter, event->frame).name);
    }
}
