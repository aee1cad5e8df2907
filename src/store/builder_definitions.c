// The builder's definitions: each thing is written once, and has an id from then on.
#include "store/builder_state.h"

// The table of paths only saves writing one twice, and readers merge repeats. Forgetting it now
// and then keeps memory flat for a program whose stacks never repeat.
enum { MOST_REMEMBERED_PATHS = 1 << 19 };

void hd_builder_flush_definitions(struct hd_builder *builder)
{
    if (!builder->definitions.count)
        return;
    hd_chunk_pack(&builder->writer, HD_CHUNK_DEFINITIONS, builder->epoch_begin,
                  builder->epoch_begin,
                  (struct hd_chunk_part){hd_buffer_bytes(&builder->definitions), HD_PACK_REPEATS},
                  (struct hd_chunk_part){0});
    hd_chunk_append(&builder->writer);
    builder->definitions.count = 0;
}

/** Each chunk starts with the ids so far, so that losing a chunk does not shift later ones. */
static void put_ids(struct hd_builder *builder)
{
    uint8_t fields[HD_TABLE_COUNT * HD_VARINT_MAX], *end = fields;
    for (size_t table = 0; table < HD_TABLE_COUNT; table++)
        end = hd_put_varint(end, builder->last_id[table]);
    hd_buffer_varint(&builder->definitions, HD_RECORD_IDS);
    hd_buffer_sized(&builder->definitions, (struct hd_bytes){(char *)fields, end - fields});
}

uint32_t hd_builder_define(struct hd_builder *builder, enum hd_record_type type)
{
    if (builder->definitions.count >= HD_CHUNK_TARGET)
        hd_builder_flush_definitions(builder);
    if (!builder->definitions.count)
        put_ids(builder);
    hd_put_record(&builder->definitions, type, &builder->record);
    return type < HD_TABLE_COUNT ? ++builder->last_id[type] : 0;
}

static uint32_t define_numbers(struct hd_builder *builder, enum hd_record_type type,
                               const uint64_t *numbers, size_t count)
{
    struct hd_buffer *record = hd_builder_begin_record(builder);
    for (size_t i = 0; i < count; i++)
        hd_buffer_varint(record, numbers[i]);
    return hd_builder_define(builder, type);
}

#define DEFINE(builder, type, ...) \
    define_numbers(builder, type, (uint64_t[]){__VA_ARGS__}, HD_COUNT(((uint64_t[]){__VA_ARGS__})))

static struct hd_bytes within_limit(struct hd_bytes text)
{
    return (struct hd_bytes){text.data, strnlen(text.data, HD_MIN(text.size, HD_LONGEST_TEXT))};
}

uint32_t hd_builder_string(struct hd_builder *builder, struct hd_bytes text)
{
    const bool is_cut = text.size > HD_LONGEST_TEXT;
    text = within_limit(text);
    const uint32_t id = hd_intern(&builder->strings, text);
    if (id > builder->last_id[HD_RECORD_STRING]) {
        builder->cut_strings += is_cut;
        hd_buffer_sized(hd_builder_begin_record(builder), text);
        hd_builder_define(builder, HD_RECORD_STRING);
    }
    return id;
}

int64_t hd_builder_cut_strings(const struct hd_builder *builder) { return builder->cut_strings; }

uint32_t hd_builder_find_string(const struct hd_builder *builder, struct hd_bytes text)
{
    return hd_interner_find(&builder->strings, within_limit(text));
}

struct hd_bytes hd_builder_bytes(const struct hd_builder *builder, uint32_t string)
{
    return hd_interned(&builder->strings, string);
}

uint32_t hd_builder_add_module(struct hd_builder *builder, struct hd_module module)
{
    return DEFINE(builder, HD_RECORD_MODULE, module.path, module.build_id, module.stamp);
}

static uint32_t add_function(struct hd_builder *builder, struct hd_function function)
{
    return DEFINE(builder, HD_RECORD_FUNCTION, function.name, function.system_name, function.file,
                  function.module, function.kind);
}

uint32_t hd_builder_function(struct hd_builder *builder, struct hd_function function)
{
    struct hd_known_function *known = hd_dict_entry(&builder->functions.dict, &function);
    if (!known->id)
        known->id = add_function(builder, function);
    return known->id;
}

uint32_t hd_builder_add_location(struct hd_builder *builder, uint32_t module, uint64_t address)
{
    return DEFINE(builder, HD_RECORD_LOCATION, module, address, 0);
}

uint32_t hd_builder_add_site(struct hd_builder *builder, uint32_t module, uint64_t address,
                             struct hd_function function)
{
    return DEFINE(builder, HD_RECORD_LOCATION, module, address,
                  hd_builder_function(builder, function));
}

static void put_frames(struct hd_buffer *record, const struct hd_frame *frames, size_t count)
{
    count = HD_MIN(count, HD_MOST_FRAMES);
    hd_buffer_varint(record, count);
    for (size_t i = 0; i < count; i++) {
        hd_buffer_varint(record, frames[i].function);
        hd_buffer_varint(record, frames[i].line);
    }
}

void hd_builder_name_location(struct hd_builder *builder, uint32_t location,
                              const struct hd_frame *frames, size_t count)
{
    struct hd_buffer *record = hd_builder_begin_record(builder);
    hd_buffer_varint(record, location);
    put_frames(record, frames, count);
    hd_builder_define(builder, HD_RECORD_FRAMES);
}

uint32_t hd_builder_add_framed_location(struct hd_builder *builder, uint32_t module,
                                        uint64_t address, const struct hd_frame *frames,
                                        size_t count)
{
    struct hd_buffer *record = hd_builder_begin_record(builder);
    hd_buffer_varint(record, module);
    hd_buffer_varint(record, address);
    hd_buffer_varint(record, 0);
    put_frames(record, frames, count);
    return hd_builder_define(builder, HD_RECORD_LOCATION);
}

uint32_t hd_builder_add_branch(struct hd_builder *builder, uint32_t parent,
                               const uint32_t *locations, size_t count)
{
    struct hd_buffer *record = hd_builder_begin_record(builder);
    hd_buffer_varint(record, parent);
    for (size_t i = 0; i < count; i++)
        hd_buffer_varint(record, locations[i]);
    hd_builder_define(builder, HD_RECORD_BRANCH);
    builder->last_id[HD_RECORD_PATH] += count;
    return builder->last_id[HD_RECORD_PATH] + 1 - count;
}

uint32_t hd_builder_named_location(struct hd_builder *builder, enum hd_function_kind kind,
                                   struct hd_bytes name)
{
    return hd_builder_location_of_name(builder, kind, hd_builder_string(builder, name));
}

uint32_t hd_builder_location_of_name(struct hd_builder *builder, enum hd_function_kind kind,
                                     uint32_t string)
{
    hd_id_vector *locations = &builder->named_locations[kind];
    while (locations->count <= string)
        if (!HD_PUSH(*locations, 0))
            return 0;
    if (!locations->at[string]) {
        const uint32_t function =
            add_function(builder, (struct hd_function){.name = string, .kind = kind});
        locations->at[string] = DEFINE(builder, HD_RECORD_LOCATION, 0, 0, function);
    }
    return locations->at[string];
}

uint32_t hd_builder_path(struct hd_builder *builder, uint32_t parent, uint32_t location)
{
    if (builder->paths.count >= MOST_REMEMBERED_PATHS)
        hd_dict_clear(&builder->paths.dict);
    struct hd_known_pair *known =
        hd_dict_entry(&builder->paths.dict, &(struct hd_path){parent, location});
    if (!known->id) {
        // Most parents were defined just before, so the distance is short and packs well.
        const uint32_t distance = parent ? builder->last_id[HD_RECORD_PATH] + 1 - parent : 0;
        known->id = DEFINE(builder, HD_RECORD_PATH, distance, location);
    }
    return known->id;
}

uint32_t hd_builder_metric(struct hd_builder *builder, struct hd_bytes name, const char *unit,
                           enum hd_metric_kind kind)
{
    uint32_t key[] = {hd_interner_find(&builder->strings, within_limit(name)), kind};
    const uint32_t found =
        key[0] || !within_limit(name).size ? hd_dict_find(&builder->metrics.dict, key) : 0;
    if (found)
        return builder->metrics.at[found].id;
    // Amounts without their metric mean nothing, so it gets a chunk that damage is unlikely to hit.
    const bool stands_alone = !hd_has_readings(kind);
    if (stands_alone)
        hd_builder_flush_definitions(builder);
    key[0] = hd_builder_string(builder, name);
    const uint32_t unit_string = hd_builder_string(builder, hd_bytes_of(unit));
    struct hd_known_pair *known = hd_dict_entry(&builder->metrics.dict, key);
    known->id = DEFINE(builder, HD_RECORD_METRIC, key[0], unit_string, kind);
    if (stands_alone)
        hd_builder_flush_definitions(builder);
    return known->id;
}

uint32_t hd_builder_add_track(struct hd_builder *builder, enum hd_track_kind kind, uint32_t parent,
                              int64_t number, int64_t begin)
{
    const uint32_t track =
        DEFINE(builder, HD_RECORD_TRACK, kind, parent, hd_zigzag(number), HD_MAX(begin, 0));
    if (builder->keeper.limit && kind == HD_TRACK_THREAD)
        hd_keeper_begin_thread(&builder->keeper, track);
    return track;
}

void hd_builder_flag_path(struct hd_builder *builder, uint32_t path, enum hd_path_flag flag)
{
    DEFINE(builder, HD_RECORD_PATH_FLAGS, path, flag);
}

void hd_builder_define_snapshot(struct hd_builder *builder, struct hd_snapshot snapshot)
{
    DEFINE(builder, HD_RECORD_SNAPSHOT, snapshot.start, snapshot.time, snapshot.track,
           snapshot.reason);
}

void hd_builder_name_track(struct hd_builder *builder, uint32_t track, const char *name)
{
    struct hd_buffer *record = hd_builder_begin_record(builder);
    hd_buffer_varint(record, track);
    hd_buffer_sized(record, within_limit(hd_bytes_of(name)));
    hd_builder_define(builder, HD_RECORD_TRACK_NAME);
}

void hd_builder_describe_track(struct hd_builder *builder, uint32_t track, const char *class,
                               int64_t capacity)
{
    struct hd_buffer *record = hd_builder_begin_record(builder);
    hd_buffer_varint(record, track);
    hd_buffer_sized(record, within_limit(hd_bytes_of(class)));
    hd_buffer_varint(record, HD_MAX(capacity, 0));
    hd_builder_define(builder, HD_RECORD_TRACK_FACTS);
}

void hd_builder_end_track(struct hd_builder *builder, uint32_t track, int64_t time)
{
    hd_keeper_end_thread(&builder->keeper, track);
    DEFINE(builder, HD_RECORD_TRACK_END, track, HD_MAX(time, 0));
}

void hd_builder_clock(struct hd_builder *builder, uint64_t identity, int64_t start)
{
    DEFINE(builder, HD_RECORD_CLOCK, identity, hd_zigzag(start));
}

void hd_builder_set_clock(struct hd_builder *builder, double drift)
{
    struct hd_buffer *record = hd_builder_begin_record(builder);
    hd_buffer_append(record, (uint8_t[]){0, 0}, 2); // No identity, and no reading.
    hd_buffer_append(record, &drift, sizeof drift);
    hd_builder_define(builder, HD_RECORD_CLOCK);
}

void hd_builder_metadata(struct hd_builder *builder, struct hd_bytes key, struct hd_bytes value)
{
    struct hd_buffer *record = hd_builder_begin_record(builder);
    hd_buffer_sized(record, within_limit(key));
    hd_buffer_sized(record, within_limit(value));
    hd_builder_define(builder, HD_RECORD_METADATA);
}

uint32_t hd_builder_tally(struct hd_builder *builder, enum hd_record_type topic, uint32_t subject)
{
    struct hd_known_pair *tally =
        hd_dict_entry(&builder->tallies.dict, (uint32_t[]){topic, subject});
    return ++tally->id;
}
