// profile.proto. The run's own ids serve as the profile's, and each is defined when first used.
#include "analyze/selection.h"
#include "base/clock.h"
#include "base/units.h"
#include "base/utf8.h"
#include "export/formats.h"
#include "export/gzip.h"
#include "export/protobuf.h"

enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRING_TABLE,
    TIME_NANOS = 9,
    DURATION_NANOS,
    PERIOD_TYPE,
    PERIOD,
    COMMENT,
    DEFAULT_SAMPLE_TYPE
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT };
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_INLINE_FRAMES = 10
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

/** What samples are told apart by, and labelled with. */
enum { THREAD_KEY, REGION_KEY, LABELS_KEY, KEY_COUNT };

enum location_state { UNSEEN, DEFINED, HIDDEN };

enum { MOST_TYPES = 64 };

struct sample {
    int64_t key[KEY_COUNT], path;
};

struct profile {
    const struct hd_run *run;
    struct hd_selection selection; // Of the default type.
    const char *types[MOST_TYPES], *units[MOST_TYPES];
    size_t type_count;
    bool first_type_counts; // It has the selection's counts.
    HD_DICT(struct sample) samples;
    HD_VECTOR(int64_t) values; // Sample by sample, from that with id 0 on.
    struct hd_gzip_writer gzip;
    struct hd_interner strings;
    struct hd_buffer message, part, numbers;
    uint8_t *location_states;
    bool *function_is_defined;
    bool *module_is_used;
};

static void profile_deinit(struct profile *profile)
{
    hd_selection_deinit(&profile->selection);
    hd_dict_deinit(&profile->samples.dict);
    free(profile->values.at);
    hd_gzip_deinit(&profile->gzip);
    hd_interner_deinit(&profile->strings);
    hd_buffer_deinit(&profile->message);
    hd_buffer_deinit(&profile->part);
    hd_buffer_deinit(&profile->numbers);
    free(profile->location_states);
    free(profile->function_is_defined);
    free(profile->module_is_used);
}

static void put_text(struct profile *profile, struct hd_buffer *message, unsigned field,
                     const char *text)
{
    hd_proto_number(message, field, hd_intern(&profile->strings, hd_bytes_of(text)));
}

static void end_message(struct profile *profile, unsigned field)
{
    hd_proto_inner(&profile->gzip.pending, field, &profile->message);
    hd_gzip_drain(&profile->gzip, false);
}

static void define_function(struct profile *profile, uint32_t id)
{
    if (profile->function_is_defined[id])
        return;
    profile->function_is_defined[id] = true;
    const struct hd_function *function = &profile->run->functions.at[id];
    hd_proto_number(&profile->message, FUNCTION_ID, id + UINT64_C(1));
    put_text(profile, &profile->message, FUNCTION_NAME, hd_run_text(profile->run, function->name));
    // pprof takes a name that equals its system name for a mangled one, and cuts it.
    if (function->system_name != function->name)
        put_text(profile, &profile->message, FUNCTION_SYSTEM_NAME,
                 hd_run_text(profile->run, function->system_name));
    put_text(profile, &profile->message, FUNCTION_FILE, hd_run_text(profile->run, function->file));
    end_message(profile, FUNCTION);
}

static enum location_state define_location(struct profile *profile, uint32_t id)
{
    const struct hd_location *location = &profile->run->locations.at[id];
    const struct hd_frames frames = hd_run_frames(profile->run, id);
    size_t visible = 0;
    for (size_t i = 0; i < frames.count; i++) {
        if (!hd_filter_hides(&profile->selection.filter, frames.at[i].function)) {
            define_function(profile, frames.at[i].function);
            visible++;
        }
    }
    if (!visible)
        return HIDDEN;
    hd_proto_number(&profile->message, LOCATION_ID, id);
    hd_proto_number(&profile->message, LOCATION_MAPPING, location->module);
    hd_proto_number(&profile->message, LOCATION_ADDRESS, location->address);
    for (size_t i = frames.count; i-- > 0;) {
        if (hd_filter_hides(&profile->selection.filter, frames.at[i].function))
            continue;
        hd_proto_number(&profile->part, LINE_FUNCTION, frames.at[i].function + UINT64_C(1));
        hd_proto_number(&profile->part, LINE_NUMBER, frames.at[i].line);
        hd_proto_inner(&profile->message, LOCATION_LINE, &profile->part);
    }
    end_message(profile, LOCATION);
    profile->module_is_used[location->module] = true;
    return DEFINED;
}

/** As text, unless it was imported as a number. One of 0 without a unit would vanish. */
static void put_label(struct profile *profile, const char *key, const char *value)
{
    if (!*value)
        return;
    put_text(profile, &profile->part, LABEL_KEY, key);
    HD_AUTO_FREE char *about = hd_run_metadata(profile->run, HD_DEFAULT_METRIC_KEY)
                                   ? hd_format(HD_LABEL_UNIT_PREFIX "%s", key)
                                   : NULL;
    const char *unit = about ? hd_run_metadata(profile->run, about) : NULL;
    int64_t number;
    if (unit && *unit && hd_parse_integer(value, INT64_MIN, INT64_MAX, &number)) {
        hd_proto_number(&profile->part, LABEL_NUMBER, number);
        put_text(profile, &profile->part, LABEL_UNIT, unit);
    } else {
        put_text(profile, &profile->part, LABEL_TEXT, value);
    }
    hd_proto_inner(&profile->message, SAMPLE_LABEL, &profile->part);
}

static void put_labels(struct profile *profile, const struct sample *sample)
{
    static const char *const number_keys[] = {[HD_TRACK_RANK] = "rank",
                                              [HD_TRACK_PROCESS] = "pid",
                                              [HD_TRACK_THREAD] = "tid",
                                              [HD_TRACK_FIBER] = "fiber"};
    const struct hd_run *run = profile->run;
    const struct hd_track *track = &run->tracks.at[sample->key[THREAD_KEY]];
    put_label(profile, "thread", hd_run_text(run, track->name));
    for (; track != run->tracks.at; track = &run->tracks.at[track->parent]) {
        char number[24];
        snprintf(number, sizeof number, "%lld", (long long)track->number);
        if (track->kind < HD_COUNT(number_keys))
            put_label(profile, number_keys[track->kind], number);
    }
    if (sample->key[REGION_KEY])
        put_label(profile, "region", hd_run_text(run, sample->key[REGION_KEY] - 1));
    const struct hd_labels labels = hd_run_labels(run, sample->key[LABELS_KEY]);
    for (size_t i = 0; i < labels.count; i++)
        if (hd_label_form(labels, i) != HD_JOINED_VALUES)
            put_label(profile, hd_run_text(run, labels.at[i].key),
                      hd_run_text(run, labels.at[i].value));
}

static void put_sample(struct profile *profile, size_t id)
{
    const struct sample *sample = &profile->samples.at[id];
    const struct hd_path *paths = profile->run->paths.at;
    for (uint32_t path = sample->path; path; path = paths[path].parent) {
        uint8_t *state = &profile->location_states[paths[path].location];
        if (*state == UNSEEN)
            *state = define_location(profile, paths[path].location);
        if (*state == DEFINED)
            hd_buffer_varint(&profile->numbers, paths[path].location);
    }
    hd_proto_inner(&profile->message, SAMPLE_LOCATIONS, &profile->numbers);
    const bool visits_are_hidden = profile->selection.has_counts &&
                                   profile->location_states[paths[sample->path].location] == HIDDEN;
    for (size_t type = 0; type < profile->type_count; type++)
        hd_buffer_varint(
            &profile->numbers,
            visits_are_hidden && !type ? 0 : profile->values.at[id * profile->type_count + type]);
    hd_proto_inner(&profile->message, SAMPLE_VALUES, &profile->numbers);
    put_labels(profile, sample);
    end_message(profile, SAMPLE);
}

/** pprof takes the first mapping for the program, so libraries come second. */
static void put_mappings(struct profile *profile, bool libraries)
{
    const struct hd_run *run = profile->run;
    for (size_t id = 1; id < run->modules.count; id++) {
        const char *path = hd_run_text(run, run->modules.at[id].path);
        if (!profile->module_is_used[id] || (path[0] == '[' || strstr(path, ".so")) != libraries)
            continue;
        hd_proto_number(&profile->message, MAPPING_ID, id);
        // Only then does pprof take the addresses for the file's own.
        hd_proto_number(&profile->message, MAPPING_LIMIT, UINT64_MAX);
        put_text(profile, &profile->message, MAPPING_FILE, path);
        put_text(profile, &profile->message, MAPPING_BUILD_ID,
                 hd_run_text(run, run->modules.at[id].build_id));
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
            hd_proto_number(&profile->message, field, true);
        end_message(profile, MAPPING);
    }
}

static void put_value_type(struct profile *profile, unsigned field, const char *type,
                           const char *unit)
{
    put_text(profile, &profile->message, VALUE_TYPE, type);
    put_text(profile, &profile->message, VALUE_UNIT,
             strcmp(unit, "ns") == 0 ? "nanoseconds" : unit);
    end_message(profile, field);
}

static void put_description(struct profile *profile)
{
    const struct hd_run *run = profile->run;
    const struct hd_selection *selection = &profile->selection;
    struct hd_buffer *top = &profile->gzip.pending;
    for (size_t type = 0; type < profile->type_count; type++)
        put_value_type(profile, SAMPLE_TYPE, profile->types[type], profile->units[type]);
    const char *period_text = hd_run_metadata(run, "period"),
               *period_type = hd_run_metadata(run, "period_type");
    const char *period_unit = hd_run_metadata(run, "period_unit");
    int64_t period = 1;
    if (period_text && period_type && period_unit &&
        hd_parse_integer(period_text, 0, INT64_MAX, &period))
        put_value_type(profile, PERIOD_TYPE, period_type, period_unit);
    else
        put_value_type(profile, PERIOD_TYPE, selection->metric_name, selection->unit);
    put_text(profile, top, DEFAULT_SAMPLE_TYPE, selection->metric_name);
    const char *hz_text = hd_run_metadata(run, "hz");
    int64_t hz;
    const bool has_period =
        !selection->has_counts && hz_text && hd_parse_integer(hz_text, 1, HD_SECOND, &hz);
    hd_proto_number(top, PERIOD, has_period ? HD_SECOND / hz : period);
    hd_proto_number(top, TIME_NANOS, hd_add(run->start_realtime, selection->covered.start));
    hd_proto_number(top, DURATION_NANOS, selection->covered.end - selection->covered.start);
    put_text(profile, top, COMMENT, hd_run_metadata(run, "command"));
    put_text(profile, top, COMMENT, hd_run_metadata(run, "comments"));
    for (size_t id = 1; id < run->problems.count; id++) {
        HD_AUTO_FREE char *comment =
            hd_format("incomplete: %s", hd_run_text(run, run->problems.at[id].message));
        if (run->problems.at[id].severity == HD_ERROR)
            put_text(profile, top, COMMENT, comment);
    }
}

static void add_type(struct profile *profile, const char *name, const char *unit)
{
    for (size_t type = 0; type < profile->type_count; type++)
        if (strcmp(profile->types[type], name) == 0)
            return;
    if (profile->type_count < MOST_TYPES) {
        profile->types[profile->type_count] = name;
        profile->units[profile->type_count++] = unit;
    }
}

/** An imported profile keeps all its types. Of anything else there is one metric, and its counts.
 */
static void choose_types(struct profile *profile, bool keeps_all)
{
    const struct hd_run *run = profile->run;
    const struct hd_selection *selection = &profile->selection;
    const char *counts = selection->has_counts ? "calls" : HD_SAMPLES_METRIC;
    profile->first_type_counts = !keeps_all && strcmp(selection->metric_name, counts) != 0 &&
                                 (selection->unfiltered_count || !hd_run_metadata(run, "format"));
    if (profile->first_type_counts)
        add_type(profile, counts, "count");
    for (size_t id = 1;
         keeps_all && id < run->metrics.count && profile->type_count + 1 < MOST_TYPES; id++)
        if (!hd_has_readings(run->metrics.at[id].kind))
            add_type(profile, hd_run_text(run, run->metrics.at[id].name),
                     hd_run_text(run, run->metrics.at[id].unit));
    add_type(profile, selection->metric_name, selection->unit);
}

static void add_values(struct profile *profile, const struct hd_selection *selection, size_t type)
{
    for (const struct hd_selected *row = selection->rows.at + 1;
         row < selection->rows.at + selection->rows.count; row++) {
        struct sample sample = {.path = row->item};
        memcpy(sample.key, selection->groups.all.at[row->group].key, sizeof sample.key);
        const size_t first = hd_dict_put(&profile->samples.dict, &sample) * profile->type_count;
        while (profile->values.count < first + profile->type_count)
            if (!HD_PUSH(profile->values, 0))
                return;
        profile->values.at[first + type] =
            profile->first_type_counts && !type ? row->amount.count : row->amount.value;
    }
}

static bool gather_samples(struct profile *profile, struct hd_run *run, struct hd_query query,
                           struct hd_error *error)
{
    choose_types(profile, !query.metric && hd_run_metadata(run, HD_DEFAULT_METRIC_KEY));
    if (!HD_SET_INIT(profile->samples))
        return hd_check_memory(error);
    for (size_t type = 0; type < profile->type_count; type++) {
        HD_AUTO_SELECTION struct hd_selection other = {0};
        query.metric = profile->types[type];
        const bool is_other = !profile->first_type_counts &&
                              strcmp(query.metric, profile->selection.metric_name) != 0;
        if (is_other && !hd_select(&other, run, &query, HD_SELECT_SHORT_PATHS, error))
            return false;
        add_values(profile, is_other ? &other : &profile->selection, type);
    }
    return hd_check_memory(error);
}

bool hd_export_pprof(struct hd_run *run, const struct hd_query *asked, FILE *out,
                     struct hd_error *error)
{
    struct hd_query query = *asked;
    query.splits[THREAD_KEY].kind = HD_BY_THREAD;
    query.splits[REGION_KEY].kind = HD_BY_REGION;
    query.splits[LABELS_KEY].kind = HD_BY_ALL_LABELS;
    query.split_count = KEY_COUNT;
    HD_AUTO(profile_deinit) struct profile profile = {.run = run};
    if (!hd_select(&profile.selection, run, &query, HD_SELECT_SHORT_PATHS, error) ||
        !gather_samples(&profile, run, query, error))
        return false;
    profile.location_states = hd_allocate(run->locations.count, sizeof *profile.location_states);
    profile.function_is_defined =
        hd_allocate(run->functions.count, sizeof *profile.function_is_defined);
    profile.module_is_used = hd_allocate(run->modules.count, sizeof *profile.module_is_used);
    if (!hd_gzip_init(&profile.gzip, out) || hd_memory_failed())
        return hd_check_memory(error);

    put_description(&profile);
    for (size_t id = 1; id < profile.samples.count; id++)
        put_sample(&profile, id);
    put_mappings(&profile, false);
    put_mappings(&profile, true);
    for (uint32_t id = 0; id <= profile.strings.items.count; id++) {
        hd_proto_bytes(&profile.gzip.pending, STRING_TABLE,
                       hd_valid_text(hd_interned(&profile.strings, id).data, &profile.part));
        hd_gzip_drain(&profile.gzip, id == profile.strings.items.count);
    }
    return hd_check_memory(error);
}
