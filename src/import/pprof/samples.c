// A profile's sample types, labels and samples, on their way into the builder.
#include "base/clock.h"
#include "import/pprof/profile.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_TYPES = 64 };
#define AHEAD ((size_t)4)

struct converter {
    struct hd_profile *profile;
    struct hd_intake *intake;
    uint32_t metrics[MOST_TYPES];
    int64_t scales[MOST_TYPES];
    size_t types;
    bool first_type_counts; // Its values say how many samples or calls the others stand for.
    bool counts_calls, has_negatives;
    uint32_t *label_sets;
};

/** Time becomes ns, and sizes become bytes, under all the names that pprof knows. */
static const char *unit_of(struct hd_bytes name, int64_t *scale)
{
    static const struct {
        const char *singular, *symbol, *base;
        int64_t scale;
    } units[] = {{"nanosecond", "ns", "ns", 1},
                 {"microsecond", "us", "ns", HD_MICROSECOND},
                 {"millisecond", "ms", "ns", HD_MILLISECOND},
                 {"second", "s", "ns", HD_SECOND},
                 {"byte", "b", "bytes", 1},
                 {"kilobyte", "kb", "bytes", 1 << 10},
                 {"megabyte", "mb", "bytes", 1 << 20},
                 {"gigabyte", "gb", "bytes", 1 << 30}};
    *scale = 1;
    for (size_t i = 0; name.size && i < HD_COUNT(units); i++) {
        const size_t size = name.size - (name.data[name.size - 1] == 's');
        if (strcasecmp(name.data, units[i].symbol) == 0 ||
            (size == strlen(units[i].singular) &&
             strncasecmp(name.data, units[i].singular, size) == 0)) {
            *scale = units[i].scale;
            return units[i].base;
        }
    }
    return name.size ? name.data : "count";
}

static size_t count_types(struct hd_profile *profile)
{
    size_t count = profile->types.count;
    if (!count) {
        HD_EACH(sample, profile->samples)
            count = HD_MAX(count, sample->values);
        hd_count_flaws(profile->intake, "mended", HD_NOTE, 1,
                       "the profile has no sample type, so its values are named by their places");
    }
    hd_count_flaws(profile->intake, "too_large", HD_ERROR, count > MOST_TYPES,
                   "the profile has more than 64 sample types; further ones are left out");
    return HD_MIN(HD_MAX(count, 1), MOST_TYPES);
}

static void define_metrics(struct converter *converter)
{
    struct hd_profile *profile = converter->profile;
    HD_AUTO(hd_interner_deinit) struct hd_interner names = {0};
    const struct hd_bytes wanted = hd_profile_string(profile, profile->default_type);
    struct hd_bytes chosen = {0};
    bool has_wanted = false;
    converter->types = count_types(profile);
    for (size_t i = 0; i < converter->types; i++) {
        const struct hd_profile_type type =
            i < profile->types.count ? profile->types.at[i] : (struct hd_profile_type){0};
        struct hd_bytes name = hd_profile_string(profile, type.name);
        const char *unit = unit_of(hd_profile_string(profile, type.unit), &converter->scales[i]);
        const bool is_repeated = hd_interner_find(&names, name);
        HD_AUTO_FREE char *numbered = hd_format("%s_%zu", name.size ? name.data : "value", i + 1);
        hd_count_flaws(converter->intake, "mended", HD_NOTE, is_repeated,
                       "two sample types have one name, so the later has its place added to it");
        name = hd_interned(
            &names, hd_intern(&names, name.size && !is_repeated ? name : hd_bytes_of(numbered)));
        if (!i) { // As we write them.
            converter->counts_calls = hd_is(name, "calls");
            converter->first_type_counts = converter->counts_calls ||
                                           hd_is(name, HD_SAMPLES_METRIC) ||
                                           hd_is(name, "sample") || hd_is(name, "events");
        }
        converter->metrics[i] = hd_builder_metric(converter->intake->builder, name, unit,
                                                  converter->counts_calls && i ? HD_METRIC_MEASURED
                                                                               : HD_METRIC_SAMPLED);
        chosen = has_wanted ? chosen : name;
        has_wanted |= hd_is(name, wanted.data);
    }
    hd_intake_metadata(converter->intake, HD_DEFAULT_METRIC_KEY, chosen);
}

static struct hd_label convert_label(struct converter *converter, struct hd_profile_label label,
                                     struct hd_interner *numeric_keys)
{
    struct hd_profile *profile = converter->profile;
    struct hd_builder *builder = converter->intake->builder;
    const struct hd_bytes key = hd_profile_string(profile, label.key);
    if (label.text)
        return hd_builder_label(builder, key, hd_profile_string(profile, label.text));
    int64_t scale, number;
    const char *unit = unit_of(hd_profile_string(profile, label.unit), &scale);
    if (__builtin_mul_overflow((int64_t)label.number, scale, &number))
        number = (int64_t)label.number < 0 ? INT64_MIN : INT64_MAX;
    const size_t known = numeric_keys->items.count;
    if (hd_intern(numeric_keys, key) > known) {
        HD_AUTO_FREE char *name = hd_format(HD_LABEL_UNIT_PREFIX "%s", key.data);
        hd_intake_metadata(converter->intake, name,
                           label.unit ? hd_bytes_of(strcmp(unit, "ns") == 0 ? "nanoseconds" : unit)
                                      : key);
    }
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    return hd_builder_label(builder, key, hd_bytes_of(text));
}

static struct hd_label join_values(struct hd_builder *builder, const struct hd_label *labels,
                                   size_t count)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (size_t i = 0; i < count; i++)
        hd_buffer_print(&text, "%s%s", i ? "," : "",
                        hd_builder_bytes(builder, labels[i].value).data);
    return hd_builder_label(builder, hd_builder_bytes(builder, labels->key),
                            hd_bytes_of(hd_buffer_text(&text)));
}

static uint32_t convert_labels(struct converter *converter, struct hd_bytes list,
                               struct hd_interner *numeric_keys)
{
    struct hd_builder *builder = converter->intake->builder;
    struct hd_label given[HD_MOST_LABELS + 1], set[2 * HD_MOST_LABELS];
    const size_t count = HD_MIN(list.size / sizeof(struct hd_profile_label), HD_COUNT(given));
    for (size_t i = 0; i < count; i++) {
        struct hd_profile_label label;
        memcpy(&label, list.data + i * sizeof label, sizeof label);
        given[i] = convert_label(converter, label, numeric_keys);
    }
    hd_sort_labels(given, count);
    size_t size = 0;
    for (size_t first = 0, end = 0; first < count;) {
        while (end < count && given[end].key == given[first].key)
            end++;
        if (end - first > 1)
            set[size++] = join_values(builder, given + first, end - first);
        while (first < end)
            set[size++] = given[first++];
    }
    return hd_builder_sorted_labels(builder, set, size);
}

/** Turns its frames, in place, into the builder's locations from the root down. */
static struct hd_profile_stack stack_of(struct hd_profile *profile, uint32_t place,
                                        const struct hd_converted_location *converted,
                                        int64_t *incomplete)
{
    const struct hd_profile_sample *sample = &profile->samples.at[place];
    if (!sample->depth)
        return (struct hd_profile_stack){.sample = place};
    uint32_t *frames = profile->frames.at + sample->first_frame, depth = 0;
    for (uint32_t low = 0, high = sample->depth - 1; low < high; low++, high--) {
        const uint32_t inner = frames[low];
        frames[low] = frames[high];
        frames[high] = inner;
    }
    bool has_kept = false, has_gap = false;
    for (uint32_t i = 0; i < sample->depth; i++) {
        const struct hd_converted_location *location = &converted[frames[i]];
        has_gap |= !location->whole;
        // As in pprof, nothing is dropped before the first frame that stays.
        const bool ends = location->has_dropped && (has_kept || location->pruned);
        if (ends ? location->pruned : location->whole)
            frames[depth++] = ends ? location->pruned : location->whole;
        if (ends)
            break;
        has_kept |= !location->has_dropped;
    }
    *incomplete += has_gap;
    if (depth <= HD_DEEPEST_STACK)
        return (struct hd_profile_stack){frames, depth, place};
    hd_count_flaws(profile->intake, "truncated_stack", HD_NOTE, 1, HD_TOO_DEEP_MESSAGE);
    frames += depth - HD_DEEPEST_STACK - 1;
    *frames = hd_builder_synthetic(profile->intake->builder, HD_TRUNCATED_NAME);
    return (struct hd_profile_stack){frames, HD_DEEPEST_STACK + 1, place};
}

static void add_amounts(struct converter *converter, const struct hd_profile_sample *sample,
                        uint32_t path)
{
    const int64_t *values = converter->profile->values.at;
    const int64_t count =
        converter->first_type_counts && sample->values ? HD_MAX(values[sample->first_value], 0) : 0;
    for (size_t i = 0; i < HD_MIN(sample->values, converter->types); i++) {
        int64_t value = HD_MAX(values[sample->first_value + i], -INT64_MAX);
        const int64_t limit = value < 0 ? -INT64_MAX : INT64_MAX;
        value = __builtin_mul_overflow(value, converter->scales[i], &value) ? limit : value;
        converter->has_negatives |= value < 0;
        if (value || (count && converter->counts_calls))
            hd_builder_add_row(converter->intake->builder,
                               (struct hd_context){converter->metrics[i], .stack = path,
                                                   .labels = converter->label_sets[sample->labels]},
                               (struct hd_amount){value, count});
    }
}

static void add_samples(struct converter *converter, const struct hd_profile_stack *stacks)
{
    const struct hd_profile *profile = converter->profile;
    struct hd_builder *builder = converter->intake->builder;
    HD_AUTO_FREE uint32_t *paths = hd_allocate(HD_DEEPEST_STACK + 2, sizeof *paths); // By depth.
    int64_t misfits = 0;
    for (size_t i = 0; paths && i < profile->samples.count; i++) {
        const struct hd_profile_stack *stack = &stacks[i];
        const struct hd_profile_sample *sample = &profile->samples.at[stack->sample];
        uint32_t shared = 0;
        if (i + 2 * AHEAD < profile->samples.count) { // They lie all over memory.
            __builtin_prefetch(&profile->samples.at[stack[2 * AHEAD].sample]);
            __builtin_prefetch(stack[2 * AHEAD].locations);
            __builtin_prefetch((const void *)((uintptr_t)stack[2 * AHEAD].locations + 64));
            __builtin_prefetch((const void *)((uintptr_t)profile->values.at +
                                              profile->samples.at[stack[AHEAD].sample].first_value *
                                                  sizeof(int64_t)));
        }
        while (i && shared < HD_MIN(stack->depth, stack[-1].depth) &&
               stack->locations[shared] == stack[-1].locations[shared])
            shared++;
        uint32_t path = shared < stack->depth ? hd_builder_add_branch(builder, paths[shared],
                                                                      stack->locations + shared,
                                                                      stack->depth - shared)
                                              : 0;
        while (shared < stack->depth)
            paths[++shared] = path++;
        add_amounts(converter, sample,
                    stack->depth ? paths[stack->depth]
                                 : hd_builder_synthetic_path(builder, 0, HD_UNKNOWN_NAME));
        misfits +=
            sample->values != (profile->types.count ? profile->types.count : converter->types);
    }
    hd_count_flaws(
        converter->intake, "difference", HD_NOTE, converter->has_negatives,
        "some amounts are negative, as in a difference of two profiles. Shares are of their signed "
        "sum, and a flame graph cannot draw them; `heddle diff` compares the two themselves");
    hd_count_flaws(converter->intake, "bad_record", HD_ERROR, misfits,
                   "a sample has more or fewer values than there are sample types; they are cut, "
                   "or filled up with zeros");
}

static void describe(struct hd_profile *profile)
{
    struct hd_intake *intake = profile->intake;
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    HD_EACH(comment, profile->comments)
        if (text.count < HD_LONGEST_TEXT)
            hd_buffer_print(&text, "%s%s", text.count ? "\n" : "",
                            hd_profile_string(profile, *comment).data);
    if (text.count)
        hd_intake_metadata(intake, "comments", hd_buffer_bytes(&text));
    char period[24];
    snprintf(period, sizeof period, "%" PRId64, profile->period);
    hd_intake_metadata(intake, "period", hd_bytes_of(period));
    hd_intake_metadata(intake, "period_type",
                       hd_profile_string(profile, profile->period_type.name));
    hd_intake_metadata(intake, "period_unit",
                       hd_profile_string(profile, profile->period_type.unit));
    const int64_t end = hd_add(intake->end, HD_MAX(profile->duration, 0));
    intake->end = HD_MIN(end, HD_LATEST_TIME);
}

void hd_convert_profile(struct hd_profile *profile, const char *format)
{
    struct hd_intake *intake = profile->intake;
    if (hd_memory_failed() || (intake->has_errors && !profile->samples.count) ||
        !hd_intake_begin(intake, HD_MIN(HD_MAX(profile->time, 0), HD_LATEST_TIME)))
        return;
    hd_intake_tell_format(intake, format);
    hd_builder_forgo_timeline(intake->builder);
    hd_count_flaws(intake, "mended", HD_NOTE, profile->strings.count && profile->strings.at[0].size,
                   "the first string is not empty, and is taken to be");
    struct converter converter = {profile, .intake = intake};
    define_metrics(&converter);
    describe(profile);

    const size_t lists = profile->label_lists.items.count;
    HD_AUTO_FREE uint32_t *label_sets = converter.label_sets =
        hd_allocate(lists + 1, sizeof *label_sets);
    HD_AUTO_FREE struct hd_converted_location *locations = hd_convert_locations(profile);
    HD_AUTO_FREE struct hd_profile_stack *stacks =
        hd_allocate(profile->samples.count, sizeof *stacks);
    if (!label_sets || !locations || !stacks || hd_memory_failed())
        return;
    HD_AUTO(hd_interner_deinit) struct hd_interner numeric_keys = {0};
    for (uint32_t id = 1; id <= lists; id++)
        label_sets[id] =
            convert_labels(&converter, hd_interned(&profile->label_lists, id), &numeric_keys);
    int64_t incomplete = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        stacks[i] = stack_of(profile, i, locations, &incomplete);
    hd_count_flaws(intake, "zero_id", HD_NOTE, incomplete,
                   "a stack has an empty location with id 0, as when Julia's unwinder gives up. "
                   "The sample is kept without that frame, and its stack may lack callers");
    hd_sort_stacks(stacks, profile->samples.count);
    add_samples(&converter, stacks);
    intake->records += (int64_t)profile->samples.count;
}
