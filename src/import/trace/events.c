// From named events with arguments to slices. Arguments become labels, but for those that our own
// exports add.
#include "base/cursor.h"
#include "import/trace/timeline.h"

#include <math.h>

void hd_add_argument(struct hd_timeline *timeline, struct hd_bytes key, struct hd_bytes value)
{
    struct hd_buffer *all = &timeline->arguments;
    const uint32_t sizes[] = {HD_MIN(key.size, HD_LONGEST_TEXT),
                              HD_MIN(value.size, HD_LONGEST_TEXT)};
    if (all->count > HD_LARGEST_RECORD ||
        !HD_RESERVE(*all, all->count + sizeof sizes + sizes[0] + sizes[1]))
        return;
    uint8_t *end = mempcpy(mempcpy(all->at + all->count, sizes, sizeof sizes), key.data, sizes[0]);
    all->count = (uint8_t *)mempcpy(end, value.data, sizes[1]) - all->at;
}

bool hd_next_argument(struct hd_bytes *rest, struct hd_bytes *key, struct hd_bytes *value)
{
    uint32_t sizes[2];
    if (!rest->size)
        return false;
    memcpy(sizes, rest->data, sizeof sizes);
    *key = (struct hd_bytes){rest->data + sizeof sizes, sizes[0]};
    *value = (struct hd_bytes){key->data + key->size, sizes[1]};
    *rest = hd_after(*rest, sizeof sizes + sizes[0] + sizes[1]);
    return true;
}

/** "inner < outer", perhaps cut short. */
static uint32_t stack_of(struct hd_intake *intake, struct hd_bytes text)
{
    HD_AUTO_VECTOR hd_id_vector locations = {0};
    const bool is_cut = hd_ends(text, " < ...");
    text.size -= is_cut ? strlen(" < ...") : 0;
    for (size_t start = text.size; text.size; start--) {
        const bool follows_sign = start >= 3 && memcmp(text.data + start - 3, " < ", 3) == 0;
        if (start && !follows_sign)
            continue;
        HD_PUSH(locations, hd_intake_named_code(intake, hd_after(text, start), hd_bytes_of(""), 0));
        text.size = start ? start - 3 : 0;
        start = text.size + 1;
    }
    return hd_intake_stack(
        intake, is_cut ? hd_builder_synthetic_path(intake->builder, 0, HD_TRUNCATED_NAME) : 0,
        locations.at, locations.count);
}

/** 0 unless it is "file:line". */
static uint32_t location_in_source(struct hd_intake *intake, uint32_t name, struct hd_bytes source)
{
    struct hd_bytes number;
    uint64_t line;
    if (!hd_cut_last(&source, ':', &number) || !hd_is_number(number, 10, &line) || line > INT32_MAX)
        return 0;
    const struct hd_function function = {name, .file = hd_builder_string(intake->builder, source),
                                         .kind = HD_FUNCTION_REGION};
    return hd_intake_location(
        intake, 0, 0, &(struct hd_frame){hd_builder_function(intake->builder, function), line}, 1);
}

/** Returns whether they are labels to any event. */
static bool apply_arguments(struct hd_timeline *timeline, struct hd_slice *slice, uint32_t name)
{
    struct hd_intake *intake = timeline->intake;
    const bool is_sample = slice->kind == HD_SLICE_INSTANT &&
                           hd_is(hd_builder_bytes(intake->builder, name), HD_SAMPLE_NAME);
    struct hd_label labels[HD_MOST_LABELS];
    size_t count = 0;
    bool are_plain = true;
    for (struct hd_bytes rest = hd_buffer_bytes(&timeline->arguments), key, value;
         hd_next_argument(&rest, &key, &value);) {
        uint32_t location;
        are_plain &= !hd_is(key, "stack") && !hd_is(key, HD_CPU_METRIC) && !hd_is(key, "source");
        if (is_sample && hd_is(key, "stack")) {
            slice->kind = HD_SLICE_SAMPLE;
            slice->subject = stack_of(intake, value);
        } else if (is_sample && hd_is(key, HD_CPU_METRIC)) {
            hd_take_decimal(&value, 0, &slice->value);
        } else if (hd_is(key, "source") && (location = location_in_source(intake, name, value))) {
            slice->subject = slice->kind == HD_SLICE_BEGIN || slice->kind == HD_SLICE_WHOLE
                                 ? location
                                 : slice->subject;
        } else if (hd_is(value, "true") &&
                   (hd_is(key, "continued") || hd_is(key, "began_earlier"))) {
            slice->goes_on = true;
        } else if (count < HD_COUNT(labels)) {
            labels[count++] = hd_builder_label(intake->builder, key, value);
        }
    }
    slice->labels = count ? hd_builder_labels(intake->builder, labels, count) : 0;
    return are_plain && !slice->goes_on;
}

/** Most events of a trace have the same few arguments. */
static void apply_usual_arguments(struct hd_timeline *timeline, struct hd_slice *slice,
                                  uint32_t name)
{
    enum { MOST_KEPT = 1 << 14, LONGEST_KEPT = 512 };
    const struct hd_bytes all = hd_buffer_bytes(&timeline->arguments);
    const uint32_t known = hd_interner_find(&timeline->plain_arguments, all);
    if (known)
        slice->labels = timeline->plain_labels.at[known - 1];
    else if (apply_arguments(timeline, slice, name) && all.size <= LONGEST_KEPT &&
             timeline->plain_labels.count < MOST_KEPT &&
             HD_PUSH(timeline->plain_labels, slice->labels))
        timeline->plain_labels.count =
            hd_intern(&timeline->plain_arguments, all) ?: timeline->plain_labels.count - 1;
}

void hd_add_event(struct hd_timeline *timeline, uint32_t track, enum hd_slice_kind kind,
                  int64_t time, int64_t duration, uint32_t name)
{
    struct hd_builder *builder = timeline->intake->builder;
    struct hd_slice slice = {time, kind == HD_SLICE_WHOLE ? duration : 0,
                             .subject = kind == HD_SLICE_END ? name : 0, .kind = kind};
    if (timeline->arguments.count)
        apply_usual_arguments(timeline, &slice, name);
    timeline->has_labelled_ends |= kind == HD_SLICE_END && slice.labels;
    timeline->arguments.count = 0;
    if (kind != HD_SLICE_END && !slice.subject)
        slice.subject = hd_builder_location_of_name(
            builder, kind == HD_SLICE_INSTANT ? HD_FUNCTION_MARK : HD_FUNCTION_REGION,
            name ? name : hd_builder_string(builder, hd_bytes_of("[unnamed]")));
    if (kind == HD_SLICE_BEGIN) {
        while (timeline->names.count <= slice.subject)
            if (!HD_PUSH(timeline->names, 0))
                return;
        timeline->names.at[slice.subject] = name;
    }
    hd_add_slice(timeline, track, &slice);
}

void hd_add_readings(struct hd_timeline *timeline, uint32_t track, int64_t time, uint32_t name,
                     const char *id)
{
    struct hd_builder *builder = timeline->intake->builder;
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (struct hd_bytes rest = hd_buffer_bytes(&timeline->arguments), key, value;
         hd_next_argument(&rest, &key, &value);) {
        char *end;
        text.count = 0;
        hd_buffer_append(&text, value.data, value.size);
        const double reading = strtod(hd_buffer_text(&text), &end);
        if (!value.size || *end || !isfinite(reading)) {
            timeline->ignored++;
            continue;
        }
        text.count = 0;
        hd_buffer_print(&text, "%s", hd_builder_bytes(builder, name).data);
        if (*id)
            hd_buffer_print(&text, "[%s]", id);
        if (!hd_is(key, "value"))
            hd_buffer_print(&text, "%s%.*s", text.count ? " " : "", (int)key.size, key.data);
        struct hd_slice slice = {time,
                                 .subject =
                                     hd_builder_metric(builder, hd_bytes_of(hd_buffer_text(&text)),
                                                       "", HD_METRIC_COUNTER),
                                 .kind = HD_SLICE_READING};
        memcpy(&slice.value, &reading, sizeof reading);
        hd_add_slice(timeline, track, &slice);
    }
    timeline->arguments.count = 0;
}
