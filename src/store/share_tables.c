// Passes what is new in a member's tables to the leader, who merges it as if it had read the files.
#include "store/builder.h"
#include "store/shares.h"

enum { TOLD_SOURCES = HD_TABLE_COUNT };

/** Those that the leader lacks. Item 0 of a table is no news. */
#define TELL(out, share, table, items)                             \
    do {                                                           \
        const size_t first_ = HD_MAX((share)->told[table], 1);     \
        HD_PACK(out, (items).at + first_, (items).count - first_); \
        (share)->told[table] = (items).count;                      \
    } while (0)

static void tell_interned(struct hd_buffer *out, const struct hd_interner *interner, size_t *told)
{
    hd_buffer_varint(out, interner->items.count - *told);
    for (; *told < interner->items.count; ++*told)
        hd_buffer_sized(out, interner->items.at[*told]);
}

static void tell_locations(struct hd_share *share, struct hd_buffer *out)
{
    const struct hd_run *run = &share->run;
    const size_t first = HD_MAX(share->told[HD_RECORD_LOCATION], 1);
    TELL(out, share, HD_RECORD_LOCATION, run->locations);
    for (size_t id = first; id < run->locations.count; id++)
        HD_PACK(out, hd_run_frames(run, id).at, hd_run_frames(run, id).count);
}

/** These are complete once the files have been read. */
static void tell_sources(struct hd_share *share, struct hd_buffer *out)
{
    const struct hd_run *run = &share->run;
    HD_PACK_VECTOR(out, run->metadata);
    HD_PACK_VECTOR(out, run->snapshots);
    HD_PACK_VECTOR(out, run->members);
    HD_EACH(source, run->sources) {
        hd_buffer_append(out, *source, sizeof **source);
        hd_buffer_sized(out, hd_bytes_of((*source)->path));
    }
}

void hd_tell_tables(struct hd_share *share, struct hd_buffer *out)
{
    struct hd_run *run = &share->run;
    tell_interned(out, &run->strings, &share->told[HD_RECORD_STRING]);
    tell_interned(out, &run->label_sets, &share->told[HD_RECORD_LABELS]);
    TELL(out, share, HD_RECORD_MODULE, run->modules);
    TELL(out, share, HD_RECORD_FUNCTION, run->functions);
    tell_locations(share, out);
    TELL(out, share, HD_RECORD_PATH, run->paths);
    TELL(out, share, HD_RECORD_METRIC, run->metrics);
    TELL(out, share, HD_RECORD_TRACK, run->tracks);
    HD_PACK_VECTOR(out, run->path_flags);
    HD_PACK(out, run->problems.at + 1, run->problems.count - 1);
    hd_dict_clear(&run->problems.dict);
    if (!share->told[TOLD_SOURCES]++)
        tell_sources(share, out);
}

struct merger {
    struct hd_run *run;
    struct hd_share_map *map;
    struct hd_cursor *in;
};

/** Loops with `item` a copy of each in the next list. */
#define EACH_TOLD(type, item, merger)                                                       \
    for (struct hd_cursor list_ =                                                           \
             hd_cursor_over(hd_cursor_sized((merger)->in, "a table"), (merger)->in->error); \
         hd_cursor_more(&list_);)                                                           \
        for (type item; hd_cursor_more(&list_) && hd_unpack_item(&list_, &(item), sizeof(item));)

static void map_id(const struct merger *merger, enum hd_record_type table, uint32_t *id)
{
    *id = hd_shared_id(merger->map, table, *id);
}

static void map_string(const struct merger *merger, uint32_t *id)
{
    map_id(merger, HD_RECORD_STRING, id);
}

static void add_id(const struct merger *merger, enum hd_record_type table, uint32_t id)
{
    HD_PUSH(merger->map->ids[table], id);
}

static void merge_texts(const struct merger *merger)
{
    for (size_t left = hd_cursor_varint(merger->in, "a count"); left; left--)
        add_id(merger, HD_RECORD_STRING,
               hd_intern(&merger->run->strings, hd_cursor_sized(merger->in, "a string")));
    for (size_t left = hd_cursor_varint(merger->in, "a count"); left; left--) {
        struct hd_label labels[HD_MOST_LABELS];
        size_t count = 0;
        EACH_TOLD(struct hd_label, label, merger)
        {
            map_string(merger, &label.key);
            map_string(merger, &label.value);
            labels[count++] = label;
        }
        add_id(merger, HD_RECORD_LABELS, hd_put_labels(merger->run, labels, count));
    }
}

static void merge_location(const struct merger *merger, struct hd_location location)
{
    struct hd_frame frames[HD_MOST_FRAMES];
    size_t count = 0;
    EACH_TOLD(struct hd_frame, frame, merger)
    {
        map_id(merger, HD_RECORD_FUNCTION, &frame.function);
        frames[count++] = frame;
    }
    map_id(merger, HD_RECORD_MODULE, &location.module);
    map_id(merger, HD_RECORD_FUNCTION, &location.function);
    const uint32_t id = location.variant
                            ? hd_put_framed_location(merger->run, location.module, location.address,
                                                     (struct hd_frames){frames, count})
                            : hd_put_location(merger->run, location);
    add_id(merger, HD_RECORD_LOCATION, id);
    if (count > 1 || (count && (frames->function != location.function || frames->line)))
        hd_set_frames(merger->run, id, frames, count);
}

static void merge_code(const struct merger *merger)
{
    struct hd_run *run = merger->run;
    EACH_TOLD(struct hd_module, module, merger)
    {
        map_string(merger, &module.path);
        map_string(merger, &module.build_id);
        add_id(merger, HD_RECORD_MODULE, hd_dict_put(&run->modules.dict, &module));
    }
    EACH_TOLD(struct hd_function, function, merger)
    {
        map_string(merger, &function.name);
        map_string(merger, &function.system_name);
        map_string(merger, &function.file);
        map_id(merger, HD_RECORD_MODULE, &function.module);
        add_id(merger, HD_RECORD_FUNCTION, hd_dict_put(&run->functions.dict, &function));
    }
    EACH_TOLD(struct hd_location, location, merger)
    merge_location(merger, location);
    EACH_TOLD(struct hd_path, path, merger)
    {
        map_id(merger, HD_RECORD_PATH, &path.parent);
        map_id(merger, HD_RECORD_LOCATION, &path.location);
        add_id(merger, HD_RECORD_PATH, hd_dict_put(&run->paths.dict, &path));
    }
}

static void merge_tracks(const struct merger *merger)
{
    struct hd_run *run = merger->run;
    const size_t first = run->tracks.count;
    EACH_TOLD(struct hd_track, track, merger)
    {
        map_string(merger, &track.name);
        map_string(merger, &track.class);
        track.source += run->sources.count;
        add_id(merger, HD_RECORD_TRACK, run->tracks.count);
        HD_PUSH(run->tracks, track);
    }
    for (size_t id = first; id < run->tracks.count; id++) // A rank may come after its process.
        map_id(merger, HD_RECORD_TRACK, &run->tracks.at[id].parent);
}

static void merge_remarks(const struct merger *merger)
{
    uint32_t path = 0;
    EACH_TOLD(uint8_t, flags, merger)
    {
        if (flags)
            hd_run_flag_path(merger->run, hd_shared_id(merger->map, HD_RECORD_PATH, path), flags);
        path++;
    }
    EACH_TOLD(struct hd_problem, problem, merger)
    {
        map_string(merger, &problem.kind);
        map_string(merger, &problem.message);
        map_string(merger, &problem.file);
        hd_run_count_problem(merger->run, problem);
    }
}

static void merge_source(const struct merger *merger)
{
    struct hd_source *source = hd_allocate(1, sizeof *source);
    if (!source || !hd_unpack_item(merger->in, source, sizeof *source) ||
        !HD_PUSH(merger->run->sources, source)) {
        free(source);
        return;
    }
    const struct hd_bytes path = hd_cursor_sized(merger->in, "a path");
    source->path = hd_copy_text(path.data, path.size);
    memset(&source->chunks, 0, sizeof source->chunks);
    memset(source->ids, 0, sizeof source->ids);
    map_string(merger, &source->exit_status);
    map_string(merger, &source->exit_signal);
    merger->map->sources++;
}

static void merge_sources(const struct merger *merger)
{
    struct hd_run *run = merger->run;
    EACH_TOLD(struct hd_metadata, entry, merger)
    {
        map_string(merger, &entry.key);
        map_string(merger, &entry.value);
        if (entry.key || entry.value)
            hd_run_set_metadata(run, entry.key, entry.value);
    }
    EACH_TOLD(struct hd_snapshot, snapshot, merger)
    {
        map_id(merger, HD_RECORD_TRACK, &snapshot.track);
        map_string(merger, &snapshot.reason);
        HD_PUSH(run->snapshots, snapshot);
    }
    EACH_TOLD(struct hd_member, member, merger)
    {
        map_id(merger, HD_RECORD_TRACK, &member.process);
        map_id(merger, HD_RECORD_TRACK, &member.rank_track);
        HD_PUSH(run->members, member);
    }
    merger->map->first_source = run->sources.count;
    while (hd_cursor_more(merger->in) && !hd_memory_failed())
        merge_source(merger);
}

void hd_merge_tables(struct hd_run *run, struct hd_share_map *map, struct hd_cursor *in)
{
    const struct merger merger = {run, map, in};
    for (size_t table = 0; table < HD_TABLE_COUNT; table++)
        if (!map->ids[table].count)
            add_id(&merger, table, 0);
    merge_texts(&merger);
    merge_code(&merger);
    EACH_TOLD(struct hd_metric, metric, &merger)
    {
        map_string(&merger, &metric.name);
        map_string(&merger, &metric.unit);
        add_id(&merger, HD_RECORD_METRIC, hd_dict_put(&run->metrics.dict, &metric));
    }
    merge_tracks(&merger);
    merge_remarks(&merger);
    if (hd_cursor_more(in))
        merge_sources(&merger);
}
