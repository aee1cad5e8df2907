// The older profiles that are text: of the heap, of contention, and Go's counts of stacks.
#include "import/pprof/legacy.h"

#include <math.h>

#define ALLOCATORS                                                                              \
    "(__libc_|tc_|do_)?(malloc|calloc|realloc|memalign|posix_memalign|valloc|pvalloc|free)|tc_" \
    "new.*|tcmalloc::.*|operator (new|delete).*"

enum form { NO_FORM, HEAP, CONTENTION, COUNTS };

struct parser {
    struct hd_profile *profile;
    enum form form;
    bool has_allocations; // Beside what is in use.
    uint64_t period, cycles_per_second;
    uint64_t bytes_key;
};

static enum form form_of(struct hd_bytes line)
{
    if (hd_begins(line, "heap profile:"))
        return HEAP;
    if (hd_begins(line, "--- contention") || hd_begins(line, "--- mutex:"))
        return CONTENTION;
    hd_take_word(&line);
    return hd_begins(line, " profile: total ") ? COUNTS : NO_FORM;
}

static bool claims(const struct hd_foreign_file *file)
{
    return form_of(hd_take_telling_line(&(struct hd_bytes){file->start.data, file->start.size})) !=
           NO_FORM;
}

/** The numbers before the "@", whatever stands between them. */
static bool take_figures(struct hd_bytes *line, uint64_t *figures, size_t count)
{
    const bool has_stack = hd_holds(*line, "@");
    struct hd_bytes head = hd_take_until(line, '@');
    for (size_t i = 0; i < count; i++) {
        while (head.size && strchr(":[] \t", *head.data))
            head = hd_after(head, 1);
        if (!hd_take_number(&head, 10, &figures[i]) || figures[i] > INT64_MAX)
            return false;
    }
    return has_stack;
}

static void begin_heap(struct parser *parser, struct hd_bytes line)
{
    struct hd_profile *profile = parser->profile;
    uint64_t figures[4] = {0};
    hd_take_until(&line, ':');
    take_figures(&line, figures, HD_COUNT(figures));
    parser->has_allocations =
        (figures[2] && figures[2] != figures[0]) || (figures[3] && figures[3] != figures[1]);
    const struct hd_bytes kind = hd_trimmed(hd_take_until(&line, '/'));
    if (hd_take_number(&line, 10, &parser->period) && hd_is(kind, "heap")) // Go doubles it.
        parser->period /= 2;
    hd_legacy_add_type(profile, parser->has_allocations ? "alloc_objects" : "objects", "count");
    hd_legacy_add_type(profile, parser->has_allocations ? "alloc_space" : "space", "bytes");
    // These two are always there, so that any two profiles of a heap can be merged.
    hd_legacy_add_type(profile, "inuse_objects", "count");
    hd_legacy_add_type(profile, "inuse_space", "bytes");
    if (!parser->has_allocations && !profile->intake->import->has_several_inputs)
        profile->default_type = hd_legacy_string(profile, "space");
    profile->period_type.name = hd_legacy_string(profile, "space");
    profile->period_type.unit = parser->bytes_key = hd_legacy_string(profile, "bytes");
    profile->drop_frames = hd_legacy_string(profile, ALLOCATORS);
}

static void add_value(struct hd_profile *profile, double value)
{
    HD_PUSH(profile->values, value < 0x1p63 ? (int64_t)value : INT64_MAX);
}

/** An object was sampled with a chance that grows with its size. */
static void add_objects(struct parser *parser, uint64_t count, uint64_t bytes)
{
    if (parser->period <= 1 || !count || !bytes) {
        HD_PUSH(parser->profile->values, (int64_t)count);
        HD_PUSH(parser->profile->values, (int64_t)bytes);
        return;
    }
    const double scale = -1 / expm1(-(double)bytes / (double)count / (double)parser->period);
    add_value(parser->profile, (double)count * scale);
    add_value(parser->profile, (double)bytes * scale);
}

static bool read_sample(struct parser *parser, struct hd_bytes line)
{
    static const size_t figure_counts[] = {[HEAP] = 4, [CONTENTION] = 2, [COUNTS] = 1};
    struct hd_profile *profile = parser->profile;
    uint64_t figures[4] = {0};
    if (!take_figures(&line, figures, figure_counts[parser->form]))
        return false;
    for (uint64_t address; hd_take_number(&line, 16, &address);)
        hd_profile_add_frame(profile, address - 1); // Each is a return address.
    if (hd_trimmed(line).size) {
        hd_profile_drop_sample(profile);
        return false;
    }
    const double period = (double)HD_MAX(parser->period, 1);
    const uint64_t *sized = figures + (*figures ? 0 : 2);
    if (parser->form == HEAP) {
        const uint64_t *first = figures + (parser->has_allocations ? 2 : 0);
        add_objects(parser, first[0], first[1]);
        add_objects(parser, figures[0], figures[1]);
    } else if (parser->form == CONTENTION) {
        add_value(profile, (double)figures[1] * period);
        add_value(profile,
                  (double)figures[0] * period /
                      (parser->cycles_per_second ? (double)parser->cycles_per_second / 1e9 : 1));
    } else {
        add_value(profile, (double)*figures);
    }
    hd_profile_end_sample(
        profile,
        &(struct hd_profile_label){parser->bytes_key, .number = *sized ? sized[1] / *sized : 0},
        parser->form == HEAP && *sized);
    return true;
}

static void read_setting(struct parser *parser, struct hd_bytes line)
{
    const struct hd_bytes name = hd_trimmed(hd_take_until(&line, '='));
    if (hd_is(name, "cycles/second"))
        hd_take_number(&line, 10, &parser->cycles_per_second);
    else if (hd_is(name, "sampling period"))
        hd_take_number(&line, 10, &parser->period);
}

static void begin(struct parser *parser, struct hd_bytes line)
{
    struct hd_profile *profile = parser->profile;
    parser->form = form_of(line);
    if (parser->form == HEAP) {
        begin_heap(parser, line);
    } else if (parser->form == CONTENTION) {
        hd_legacy_add_type(profile, "contentions", "count");
        hd_legacy_add_type(profile, "delay", "nanoseconds");
    } else if (parser->form == COUNTS) {
        HD_PUSH(profile->types,
                (struct hd_profile_type){hd_profile_add_string(profile, hd_take_word(&line)), 0});
    }
}

static void read_text_profile(struct hd_intake *intake)
{
    static const char *const formats[] = {"", "Heap profile", "Contention profile", "Go profile"};
    HD_AUTO_PROFILE struct hd_profile profile;
    struct parser parser = {.profile = &profile};
    if (!hd_legacy_init(&profile, intake))
        return;
    for (struct hd_bytes line; hd_next_line(intake, &line);) {
        line = hd_trimmed(line);
        if (!line.size || *line.data == '#')
            continue;
        if (hd_begins(line, "MAPPED_LIBRARIES:") || hd_begins(line, "--- Memory map"))
            break;
        if (!intake->line_is_ended) // The rest of its stack, and the map, would be missing.
            hd_tell_cut(intake, intake->line_offset, "a line");
        if (!parser.form)
            begin(&parser, line);
        else if (!intake->line_is_ended)
            continue;
        else if (hd_holds(line, "="))
            read_setting(&parser, line);
        else if (!read_sample(&parser, line))
            hd_flaw(intake, "bad_record", HD_ERROR, (int64_t)intake->line_offset,
                    "a line is no sample, and is skipped");
    }
    profile.period = (int64_t)HD_MIN(HD_MAX(parser.period, 1), INT64_MAX);
    hd_read_memory_map(&profile);
    hd_convert_profile(&profile, formats[parser.form]);
}

const struct hd_importer hd_legacy_text_importer = {.claims = claims, .read = read_text_profile};
