// gperftools' CPU profile: machine words, and then a map of memory, or Java's names.
#include "base/clock.h"
#include "import/pprof/legacy.h"

enum { HEADER_WORDS = 5 };

struct layout {
    size_t size; // Of a word; 0 if it is no such file.
    bool is_swapped;
};

static uint64_t word_at(struct hd_bytes bytes, struct layout layout, size_t place)
{
    uint64_t word = 0;
    memcpy(&word, bytes.data + place * layout.size, layout.size);
    return layout.is_swapped ? __builtin_bswap64(word) >> (64 - 8 * layout.size) : word;
}

static struct layout layout_of(struct hd_bytes start)
{
    static const struct layout layouts[] = {{8, false}, {4, false}, {8, true}, {4, true}};
    for (const struct layout *layout = layouts; layout < layouts + HD_COUNT(layouts); layout++)
        if (start.size >= HEADER_WORDS * layout->size && !word_at(start, *layout, 0) &&
            word_at(start, *layout, 1) == 3 && word_at(start, *layout, 2) <= 1 &&
            word_at(start, *layout, 3) && !word_at(start, *layout, 4))
            return *layout;
    return (struct layout){0};
}

static bool claims(const struct hd_foreign_file *file) { return layout_of(file->start).size != 0; }

/** False if they do not end as they should. */
static bool read_samples(struct hd_profile *profile, struct layout layout, bool is_java)
{
    struct hd_stream *stream = &profile->intake->stream;
    while (hd_stream_want(stream, 3 * layout.size) && !hd_memory_failed()) {
        const uint64_t count = word_at(hd_stream_rest(stream), layout, 0),
                       depth = word_at(hd_stream_rest(stream), layout, 1);
        int64_t time;
        if (depth > HD_DEEPEST_STACK || __builtin_mul_overflow(count, profile->period, &time)) {
            hd_flaw(profile->intake, "corrupt", HD_ERROR, (int64_t)hd_stream_offset(stream),
                    "a sample's count or depth cannot be; what comes before is read");
            return false;
        }
        if (!hd_stream_want(stream, (2 + depth) * layout.size))
            break;
        const struct hd_bytes record = hd_stream_rest(stream);
        stream->taken += (2 + depth) * layout.size;
        if (!count && depth == 1 && !word_at(record, layout, 2))
            return true;
        for (size_t i = 0; i < depth; i++) // A caller's address is to lie within its call.
            hd_profile_add_frame(profile, word_at(record, layout, 2 + i) - (i && !is_java));
        HD_PUSH(profile->values, (int64_t)count);
        HD_PUSH(profile->values, time);
        hd_profile_end_sample(profile, NULL, 0);
    }
    hd_tell_cut(profile->intake, hd_stream_offset(stream),
                "its samples, so their map of memory is gone");
    return false;
}

/** Lines such as "0x1f com.example.run (Run.java:12)". */
static void read_java_names(struct hd_profile *profile)
{
    for (struct hd_bytes line; hd_next_line(profile->intake, &line);) {
        struct hd_bytes source = hd_bytes_of(""), number;
        uint64_t id, line_number = 0;
        if (!hd_take_number(&line, 16, &id))
            continue;
        line = hd_trimmed(line);
        if (hd_ends(line, ")") && hd_cut_last(&line, '(', &source)) {
            source.size--;
            if (hd_cut_last(&source, ':', &number))
                hd_take_number(&number, 10, &line_number);
        }
        const uint64_t name = hd_profile_add_string(profile, hd_trimmed(line));
        *(struct hd_profile_function *)hd_dict_entry(&profile->functions.dict, &id) =
            (struct hd_profile_function){id, name, .file = hd_profile_add_string(profile, source),
                                         true};
        const uint32_t place = hd_profile_add_location(profile, id);
        if (HD_PUSH(profile->lines, (struct hd_profile_line){id, line_number}))
            profile->locations.at[place] =
                (struct hd_profile_location){id, .first_line = profile->lines.count - 1, 1, true};
    }
}

static uint32_t second_frame(const struct hd_profile *profile,
                             const struct hd_profile_sample *sample)
{
    return sample->depth > 1 ? profile->frames.at[sample->first_frame + 1] : 0;
}

static void remove_second_frame(struct hd_profile *profile, struct hd_profile_sample *sample)
{
    uint32_t *frames = &profile->frames.at[sample->first_frame++];
    frames[1] = frames[0];
    sample->depth--;
}

/** pprof takes any frame that is second in nearly all stacks for the signal's. But a small program
 * has such a caller of its own. */
static bool remove_signal_frame(struct hd_profile *profile)
{
    uint32_t common = 0;
    size_t lead = 0, count = 0;
    HD_EACH(sample, profile->samples) { // A majority outlasts the rest.
        common = lead ? common : second_frame(profile, sample);
        lead += second_frame(profile, sample) == common ? 1 : -1;
    }
    HD_EACH(sample, profile->samples)
        count += second_frame(profile, sample) == common;
    const uint32_t mapping =
        hd_dict_find(&profile->mappings.dict, &profile->locations.at[common].mapping);
    const struct hd_bytes file = hd_profile_string(profile, profile->mappings.at[mapping].file);
    const bool is_systems = !file.size || hd_holds(file, "/libc.") || hd_holds(file, "/libc-") ||
                            hd_holds(file, "libpthread") || hd_holds(file, "profiler") ||
                            hd_holds(file, "[vdso]");
    if (!common || !is_systems || count < profile->samples.count - profile->samples.count / 32)
        return false;
    HD_EACH(sample, profile->samples)
        if (second_frame(profile, sample) == common)
            remove_second_frame(profile, sample);
    return true;
}

/** The leaf may be there twice: from the signal's context, and from unwinding. */
static void remove_repeated_leaves(struct hd_profile *profile)
{
    const struct hd_profile_location *locations = profile->locations.at;
    HD_EACH(sample, profile->samples)
        if (sample->depth > 1 && locations[profile->frames.at[sample->first_frame]].id ==
                                     locations[second_frame(profile, sample)].id + 1)
            remove_second_frame(profile, sample);
}

static void read_cpu_profile(struct hd_intake *intake)
{
    HD_AUTO_PROFILE struct hd_profile profile;
    const struct hd_bytes header = hd_stream_rest(&intake->stream);
    const struct layout layout = layout_of(header);
    if (!hd_legacy_init(&profile, intake) || !layout.size)
        return;
    const bool is_java = word_at(header, layout, 2);
    const uint64_t microseconds = word_at(header, layout, 3);
    profile.period = (int64_t)HD_MIN(microseconds, UINT32_MAX) * HD_MICROSECOND;
    intake->stream.taken += HEADER_WORDS * layout.size;
    hd_legacy_add_type(&profile, HD_SAMPLES_METRIC, "count");
    hd_legacy_add_type(&profile, HD_CPU_METRIC, "nanoseconds");
    profile.period_type = profile.types.count > 1 ? profile.types.at[1] : profile.period_type;
    if (!read_samples(&profile, layout, is_java))
        hd_stream_skip(&intake->stream, UINT64_MAX);
    if (is_java) {
        read_java_names(&profile);
    } else {
        hd_read_memory_map(&profile);
        if (remove_signal_frame(&profile))
            remove_signal_frame(&profile);
        remove_repeated_leaves(&profile);
        profile.drop_frames = hd_legacy_string(
            &profile, "(ProfileData|CpuProfiler)::(Add|prof_handler)|__restore(_rt)?");
    }
    hd_convert_profile(&profile, "gperftools CPU profile");
}

const struct hd_importer hd_legacy_cpu_importer = {.claims = claims, .read = read_cpu_profile};
