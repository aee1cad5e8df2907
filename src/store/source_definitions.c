// Reads definitions, and merges them with those of the run's other files.
#include "base/file.h"
#include "base/hash.h"
#include "base/launcher.h"
#include "store/builder.h"
#include "store/source.h"

#include <inttypes.h>
#include <stdio.h>

/** How many ids a file may lose to damage in all. It bounds what a bad count can allocate. */
enum { MOST_SKIPPED_IDS = 1 << 24 };

static uint32_t read_id(struct hd_chunk_reader *reader, struct hd_cursor *fields,
                        enum hd_record_type table)
{
    return hd_source_id(reader->run, reader->source, table, hd_cursor_varint(fields, "an id"));
}

/** Stops at a NUL, so that a string's id and its C text always agree. */
static uint32_t read_text(struct hd_run *run, struct hd_cursor *fields)
{
    struct hd_bytes text = hd_cursor_sized(fields, "a string");
    text.size = strnlen(text.data, text.size);
    return hd_intern(&run->strings, text);
}

static uint32_t read_number(struct hd_cursor *fields)
{
    return hd_cursor_bounded(fields, UINT32_MAX, "a number");
}
static int64_t read_time(struct hd_cursor *fields)
{
    return (int64_t)hd_cursor_bounded(fields, HD_LATEST_TIME, "a time");
}

static void set_single_frame(struct hd_run *run, uint32_t location, uint32_t function)
{
    if (location && HD_PUSH(run->frames, (struct hd_frame){function, 0})) {
        run->locations.at[location].first_frame = run->frames.count - 1;
        run->locations.at[location].frame_count = 1;
    }
}

uint32_t hd_put_location(struct hd_run *run, struct hd_location location)
{
    const uint32_t id = hd_dict_put(&run->locations.dict, &location);
    if (location.function && !run->locations.at[id].frame_count)
        set_single_frame(run, id, location.function);
    return id;
}

uint32_t hd_put_framed_location(struct hd_run *run, uint32_t module, uint64_t address,
                                struct hd_frames frames)
{
    const uint64_t variant = XXH3_64bits(frames.at, frames.count * sizeof *frames.at) | 1;
    const uint32_t id =
        hd_put_location(run, (struct hd_location){address, variant, .module = module});
    hd_set_frames(run, id, frames.at, frames.count);
    return id;
}

static uint32_t synthetic_function(struct hd_run *run, const char *name)
{
    const struct hd_function function = {.name = hd_intern(&run->strings, hd_bytes_of(name)),
                                         .kind = HD_FUNCTION_SYNTHETIC};
    return hd_dict_put(&run->functions.dict, &function);
}

static uint32_t synthetic_location(struct hd_run *run, const char *name)
{
    return hd_put_location(run, (struct hd_location){.function = synthetic_function(run, name)});
}

uint32_t hd_source_missing_id(struct hd_run *run, struct hd_source *source,
                              enum hd_record_type table)
{
    if (!source->lacks_ids)
        hd_run_problem(
            run, "undefined", HD_ERROR, source->path, HD_NO_OFFSET,
            "some names or paths are used but not defined; they are shown as " HD_UNKNOWN_NAME);
    source->lacks_ids = true;
    const uint32_t unknown = hd_intern(&run->strings, hd_bytes_of(HD_UNKNOWN_NAME));
    switch (table) {
    case HD_RECORD_STRING: return unknown;
    case HD_RECORD_FUNCTION: return synthetic_function(run, HD_UNKNOWN_NAME);
    case HD_RECORD_LOCATION: return synthetic_location(run, HD_UNKNOWN_NAME);
    case HD_RECORD_PATH:
        return hd_dict_put(&run->paths.dict,
                           &(struct hd_path){0, synthetic_location(run, HD_UNKNOWN_NAME)});
    case HD_RECORD_METRIC:
        return hd_dict_put(&run->metrics.dict, &(struct hd_metric){.name = unknown});
    default: return 0;
    }
}

void hd_name_bare_locations(struct hd_run *run)
{
    for (uint32_t id = 1; id < run->locations.count; id++) {
        const struct hd_location location = run->locations.at[id];
        if (location.frame_count)
            continue;
        const char *module = hd_base_name(hd_run_text(run, run->modules.at[location.module].path));
        char name[300];
        snprintf(name, sizeof name, "%.255s%s0x%" PRIx64, module, *module ? "+" : "",
                 location.address);
        const struct hd_function function = {.name = hd_intern(&run->strings, hd_bytes_of(name)),
                                             .module = location.module};
        set_single_frame(run, id, hd_dict_put(&run->functions.dict, &function));
    }
}

static uint32_t read_module(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_module module;
    module.path = read_id(reader, fields, HD_RECORD_STRING);
    module.build_id = read_id(reader, fields, HD_RECORD_STRING);
    module.stamp = hd_cursor_varint(fields, "a module's stamp");
    return hd_cursor_ok(fields) ? hd_dict_put(&reader->run->modules.dict, &module) : 0;
}

static uint32_t read_function(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_function function;
    function.name = read_id(reader, fields, HD_RECORD_STRING);
    function.system_name = read_id(reader, fields, HD_RECORD_STRING);
    function.file = read_id(reader, fields, HD_RECORD_STRING);
    function.module = read_id(reader, fields, HD_RECORD_MODULE);
    function.kind = read_number(fields);
    return hd_cursor_ok(fields) ? hd_dict_put(&reader->run->functions.dict, &function) : 0;
}

static size_t read_frame_list(struct hd_chunk_reader *reader, struct hd_cursor *fields,
                              struct hd_frame *frames)
{
    const size_t count = hd_cursor_bounded(fields, HD_MOST_FRAMES, "the number of frames");
    for (size_t i = 0; i < count; i++) {
        frames[i].function = read_id(reader, fields, HD_RECORD_FUNCTION);
        frames[i].line = read_number(fields);
    }
    return count;
}

static uint32_t read_location(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_location location = {.module = read_id(reader, fields, HD_RECORD_MODULE)};
    location.address = hd_cursor_varint(fields, "an address");
    location.function = read_id(reader, fields, HD_RECORD_FUNCTION);
    struct hd_frame frames[HD_MOST_FRAMES];
    const size_t count = hd_cursor_more(fields) ? read_frame_list(reader, fields, frames) : 0;
    if (!hd_cursor_ok(fields))
        return 0;
    return count ? hd_put_framed_location(reader->run, location.module, location.address,
                                          (struct hd_frames){frames, count})
                 : hd_put_location(reader->run, location);
}

static uint32_t read_path(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    const size_t id = reader->source->ids[HD_RECORD_PATH].count;
    const uint64_t distance = hd_cursor_bounded(fields, id - 1, "a path's parent");
    struct hd_path path = {
        hd_source_id(reader->run, reader->source, HD_RECORD_PATH, distance ? id - distance : 0), 0};
    path.location = read_id(reader, fields, HD_RECORD_LOCATION);
    if (!path.location)
        hd_cursor_fail(fields, HD_CORRUPT, "a path", "has no location");
    return hd_cursor_ok(fields) ? hd_dict_put(&reader->run->paths.dict, &path) : 0;
}

static void read_branch(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_run *run = reader->run;
    struct hd_path path = {.parent = read_id(reader, fields, HD_RECORD_PATH)};
    while (hd_cursor_more(fields)) {
        path.location = read_id(reader, fields, HD_RECORD_LOCATION);
        if (!path.location) {
            hd_cursor_fail(fields, HD_CORRUPT, "a path", "has no location");
            return;
        }
        // Only another file can have had it before.
        path.parent = (run->sources.count ? hd_dict_put : hd_dict_append)(&run->paths.dict, &path);
        HD_PUSH(reader->source->ids[HD_RECORD_PATH], path.parent);
    }
}

uint32_t hd_put_labels(struct hd_run *run, struct hd_label *labels, size_t count)
{
    hd_sort_labels(labels, count);
    return hd_intern(&run->label_sets,
                     (struct hd_bytes){(const char *)labels, count * sizeof *labels});
}

static uint32_t read_labels(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_label set[HD_MOST_LABELS];
    const size_t count = hd_cursor_bounded(fields, HD_MOST_LABELS, "the number of labels");
    for (size_t i = 0; i < count; i++) {
        set[i].key = read_id(reader, fields, HD_RECORD_STRING);
        set[i].value = read_id(reader, fields, HD_RECORD_STRING);
    }
    return hd_cursor_ok(fields) ? hd_put_labels(reader->run, set, count) : 0;
}

static uint32_t read_track(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_track track = {
        .kind = read_number(fields), .source = reader->run->sources.count, .end = HD_NO_TIME};
    track.parent = read_id(reader, fields, HD_RECORD_TRACK);
    track.number = hd_cursor_signed(fields, "a track's number");
    track.begin = read_time(fields);
    return hd_cursor_ok(fields) && HD_PUSH(reader->run->tracks, track)
               ? reader->run->tracks.count - 1
               : 0;
}

static uint32_t read_metric(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_metric metric;
    metric.name = read_id(reader, fields, HD_RECORD_STRING);
    metric.unit = read_id(reader, fields, HD_RECORD_STRING);
    metric.kind = read_number(fields);
    return hd_cursor_ok(fields) ? hd_dict_put(&reader->run->metrics.dict, &metric) : 0;
}

static uint32_t read_string(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    return read_text(reader->run, fields);
}

static void read_ids(struct hd_source *source, struct hd_cursor *fields)
{
    for (size_t table = 0; table < HD_TABLE_COUNT; table++) {
        hd_id_vector *ids = &source->ids[table];
        const uint64_t allowed = source->has_damage ? MOST_SKIPPED_IDS - source->skipped_ids : 0;
        const uint64_t last =
            hd_cursor_bounded(fields, ids->count - 1 + allowed, "the count of earlier ids");
        for (; ids->count <= last && HD_PUSH(*ids, 0); source->skipped_ids++)
            continue;
    }
}

void hd_set_frames(struct hd_run *run, uint32_t id, const struct hd_frame *frames, size_t count)
{
    struct hd_location *location = &run->locations.at[id];
    // A site has a first name, which gives way to its frames.
    const bool is_named = location->frame_count && !(location->function && count);
    if (!id || is_named || !HD_RESERVE(run->frames, run->frames.count + count))
        return;
    memcpy(run->frames.at + run->frames.count, frames, count * sizeof *frames);
    location->first_frame = run->frames.count;
    location->frame_count = count;
    run->frames.count += count;
}

static void read_frames(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    const uint32_t id = read_id(reader, fields, HD_RECORD_LOCATION);
    struct hd_frame frames[HD_MOST_FRAMES];
    const size_t count = read_frame_list(reader, fields, frames);
    if (hd_cursor_ok(fields))
        hd_set_frames(reader->run, id, frames, count);
}

static void read_track_change(struct hd_chunk_reader *reader, uint64_t type,
                              struct hd_cursor *fields)
{
    const uint32_t id = read_id(reader, fields, HD_RECORD_TRACK);
    struct hd_track track = reader->run->tracks.at[id];
    if (type == HD_RECORD_TRACK_NAME)
        track.name = read_text(reader->run, fields);
    else if (type == HD_RECORD_TRACK_END)
        track.end = read_time(fields);
    if (type == HD_RECORD_TRACK_FACTS) {
        track.class = read_text(reader->run, fields);
        track.capacity = (int64_t)hd_cursor_bounded(fields, INT64_MAX, "a capacity");
    }
    if (id && hd_cursor_ok(fields))
        reader->run->tracks.at[id] = track;
}

static void read_metadata(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_run *run = reader->run;
    const uint32_t key = read_text(run, fields), value = read_text(run, fields);
    if (!hd_cursor_ok(fields))
        return;
    hd_run_set_metadata(run, key, value);
    if (strcmp(hd_run_text(run, key), "exit_status") == 0)
        reader->source->exit_status = value;
    else if (strcmp(hd_run_text(run, key), "exit_signal") == 0)
        reader->source->exit_signal = value;
}

static void read_clock(struct hd_source *source, struct hd_cursor *fields)
{
    const uint64_t identity = hd_cursor_varint(fields, "a clock");
    const int64_t start = hd_cursor_signed(fields, "a clock's reading");
    const bool is_set = hd_cursor_more(fields);
    const double drift = is_set ? hd_cursor_double(fields, "a clock's drift") : 0;
    if (hd_cursor_ok(fields)) {
        source->clock_is_set = is_set;
        source->clock_drift = drift > -HD_MOST_DRIFT && drift < HD_MOST_DRIFT ? drift : 0;
        source->clock_identity = identity;
        source->clock_start = start;
    }
}

static void read_member(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_run *run = reader->run;
    struct hd_member member;
    member.process = read_id(reader, fields, HD_RECORD_TRACK);
    member.rank_track = read_id(reader, fields, HD_RECORD_TRACK);
    member.rank = hd_cursor_bounded(fields, HD_MOST_RANKS - 1, "a rank");
    member.ranks = hd_cursor_bounded(fields, HD_MOST_RANKS, "the number of ranks");
    member.arrived = read_time(fields);
    member.started = read_time(fields);
    member.finishing = read_time(fields) - 1;
    member.finished = read_time(fields) - 1;
    const struct hd_track *rank = &run->tracks.at[member.rank_track];
    if (!hd_cursor_ok(fields) || run->tracks.at[member.process].kind != HD_TRACK_PROCESS ||
        rank->kind != HD_TRACK_RANK || rank->parent)
        return;
    run->tracks.at[member.process].parent = member.rank_track;
    for (size_t i = run->members.count;
         i-- > 0 && run->tracks.at[run->members.at[i].process].source == rank->source;) {
        if (run->members.at[i].process == member.process &&
            run->members.at[i].started == member.started) {
            run->members.at[i] = member;
            return;
        }
    }
    HD_PUSH(run->members, member);
}

static void read_problem(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_run *run = reader->run;
    struct hd_problem problem = {.file =
                                     hd_intern(&run->strings, hd_bytes_of(reader->source->path)),
                                 .offset = HD_NO_OFFSET};
    problem.kind = read_text(run, fields);
    problem.message = read_text(run, fields);
    problem.severity = hd_cursor_bounded(fields, HD_ERROR, "a severity");
    problem.count = (int64_t)hd_cursor_bounded(fields, INT64_MAX, "a count");
    problem.time = read_time(fields);
    if (hd_cursor_ok(fields))
        hd_run_count_problem(run, problem);
}

static void read_path_flags(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    const uint32_t path = read_id(reader, fields, HD_RECORD_PATH), flags = read_number(fields);
    if (hd_cursor_ok(fields))
        hd_run_flag_path(reader->run, path, flags);
}

static void read_snapshot(struct hd_chunk_reader *reader, struct hd_cursor *fields)
{
    struct hd_snapshot snapshot;
    snapshot.start = read_time(fields);
    snapshot.time = read_time(fields);
    snapshot.track = read_id(reader, fields, HD_RECORD_TRACK);
    snapshot.reason = read_id(reader, fields, HD_RECORD_STRING);
    if (hd_cursor_ok(fields) && HD_PUSH(reader->run->snapshots, snapshot)) {
        reader->source->duration = HD_MAX(reader->source->duration, snapshot.time);
        reader->source->snapshots++;
        reader->source->last_snapshot = snapshot.time;
    }
}

void hd_read_definition(void *state, uint64_t type, struct hd_cursor *fields)
{
    static uint32_t (*const table_readers[HD_TABLE_COUNT])(struct hd_chunk_reader *,
                                                           struct hd_cursor *) = {
        [HD_RECORD_STRING] = read_string,     [HD_RECORD_MODULE] = read_module,
        [HD_RECORD_FUNCTION] = read_function, [HD_RECORD_LOCATION] = read_location,
        [HD_RECORD_PATH] = read_path,         [HD_RECORD_LABELS] = read_labels,
        [HD_RECORD_TRACK] = read_track,       [HD_RECORD_METRIC] = read_metric,
    };
    struct hd_chunk_reader *reader = state;
    struct hd_source *source = reader->source;
    if (type < HD_TABLE_COUNT) {
        // A bad record still uses up its id, so that the following ones keep theirs.
        const uint32_t id = table_readers[type](reader, fields);
        HD_PUSH(source->ids[type], id);
        return;
    }
    switch (type) {
    case HD_RECORD_IDS: read_ids(source, fields); break;
    case HD_RECORD_BRANCH: read_branch(reader, fields); break;
    case HD_RECORD_FRAMES: read_frames(reader, fields); break;
    case HD_RECORD_TRACK_NAME:
    case HD_RECORD_TRACK_FACTS:
    case HD_RECORD_TRACK_END: read_track_change(reader, type, fields); break;
    case HD_RECORD_METADATA: read_metadata(reader, fields); break;
    case HD_RECORD_CLOCK: read_clock(source, fields); break;
    case HD_RECORD_MEMBER: read_member(reader, fields); break;
    case HD_RECORD_PROBLEM: read_problem(reader, fields); break;
    case HD_RECORD_TIMELINE_END:
        source->timeline_limit = source->timeline_end = read_time(fields);
        break;
    case HD_RECORD_PATH_FLAGS: read_path_flags(reader, fields); break;
    case HD_RECORD_SNAPSHOT: read_snapshot(reader, fields); break;
    case HD_RECORD_END: source->has_end = true; break;
    default: break; // From a later release.
    }
}
