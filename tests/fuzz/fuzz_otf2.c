// What the OTF2 importer does itself: the framing of files, and the conversion of events.
//
// This file takes the place of those that call libotf2, and makes events of the input's bytes.
#include "fuzzing.h"
#include "import/importer.h"
#include "import/otf2/archive.h"
#include "showing.h"

enum { LOCATIONS = 4, RANKS = 2, REGIONS = 10, EVENT_SIZE = 6 };

static const char *const words[] = {"",
                                    "MPI_Init",
                                    "MPI_Finalize",
                                    "parallel",
                                    "initial_task",
                                    "implicit_task",
                                    "explicit_task",
                                    "sync_begin",
                                    "sync_end",
                                    "complete",
                                    "task_enter",
                                    "enter"};
static struct hd_bytes input;

#define DEFINE(table, id, ...)                                                              \
    (*(__typeof__(archive->table.at))hd_dict_entry(&archive->table.dict, &(uint64_t){id}) = \
         (__typeof__(*archive->table.at)){id, __VA_ARGS__})

bool hd_read_otf2_definitions(struct hd_otf2_archive *archive, struct hd_error *error)
{
    (void)error;
    archive->creator = archive->version = "";
    archive->dialect = (uint8_t)*input.data % 3;
    archive->event_chunk = archive->definition_chunk = 1;
    archive->definitions.framing.ending = HD_OTF2_WHOLE;
    for (size_t id = 0; id < HD_COUNT(words); id++)
        DEFINE(strings, id, words[id]);
    for (uint32_t id = 0; id < REGIONS; id++)
        DEFINE(regions, id, id > HD_OTF2_BARRIER ? id - HD_OTF2_BARRIER : 3 + id,
               .role = id > HD_OTF2_BARRIER ? HD_OTF2_PLAIN : id, .is_defined = true);
    for (uint32_t id = 0; id < LOCATIONS; id++)
        DEFINE(locations, id, 1, id % (LOCATIONS - 1) == 1, .is_defined = true,
               .claims_events = *input.data & 16);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        DEFINE(location_groups, rank, 1, HD_OTF2_NO_REFERENCE, .is_defined = true);
        DEFINE(groups, rank, 0, RANKS - rank, .is_self = rank);
        DEFINE(communicators, rank, {rank, HD_OTF2_NONE}, true);
        DEFINE(members, rank, 1, 0, 1, true, .accumulates = true);
        HD_PUSH(archive->lists, rank);
    }
    archive->world = archive->groups.at[1];
    return true;
}

struct hd_otf2_source {
    uint64_t location, tick;
    size_t offset;
};

struct hd_otf2_reader {
    struct hd_otf2_source sources[LOCATIONS];
};

struct hd_otf2_reader *hd_open_otf2_reader(const struct hd_otf2_archive *archive)
{
    (void)archive;
    return calloc(1, sizeof(struct hd_otf2_reader));
}

void hd_close_otf2_reader(struct hd_otf2_reader *reader) { free(reader); }

struct hd_otf2_source *hd_open_otf2_source(struct hd_otf2_reader *reader,
                                           struct hd_otf2_location *location)
{
    reader->sources[location->id] = (struct hd_otf2_source){location->id, .offset = 1};
    return &reader->sources[location->id];
}

static void add_event(struct hd_otf2_source *source, struct hd_otf2_batch *batch,
                      const uint8_t *bytes)
{
    struct hd_otf2_attributes attributes;
    for (size_t i = 0; i < HD_OTF2_ATTRIBUTE_COUNT; i++)
        attributes.at[i] =
            (bytes[2 + i % 4] >> i / 4) % (i >= HD_OTTER_REGION_TYPE ? HD_COUNT(words) : 4);
    HD_PUSH(batch->attributes, attributes);
    HD_PUSH(batch->events,
            (struct hd_otf2_event){
                source->tick, bytes[0] / LOCATIONS % (HD_OTF2_TASK_COMPLETE + 1),
                bytes[2] == 255 ? HD_OTF2_NO_REFERENCE : bytes[2] % (REGIONS + 1u), bytes[3] % 3,
                bytes[4] % 7, bytes[5] == 255 ? UINT64_MAX : bytes[5], bytes[5] % 4, bytes[5],
                bytes[3] & 4, true, batch->attributes.count});
}

bool hd_read_otf2_batch(struct hd_otf2_source *source, struct hd_otf2_batch *batch)
{
    batch->events.count = batch->attributes.count = 0;
    for (; batch->events.count < 5 && source->offset + EVENT_SIZE <= input.size;
         source->offset += EVENT_SIZE) {
        const uint8_t *bytes = (const uint8_t *)input.data + source->offset;
        source->tick += bytes[1] < 250    ? bytes[1] % 8u
                        : bytes[1] == 250 ? UINT64_MAX
                                          : UINT64_C(1) << (bytes[1] - 192);
        if (bytes[0] % LOCATIONS == source->location)
            add_event(source, batch, bytes);
    }
    return batch->events.count > 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    input = (struct hd_bytes){(const char *)data, size};
    hd_otf2_anchor_has_room(input);
    struct hd_otf2_framing framing = {0};
    hd_frame_otf2_chunk(&framing, (struct hd_otf2_layout){size + size % 2, size / 2 % 3}, 0, input);
    if (framing.offset > size || framing.records > size / 2)
        abort();

    static char anchor[] = "/nonexistent/traces.otf2";
    HD_AUTO(hd_query_deinit) struct hd_query query = HD_EMPTY_QUERY;
    HD_AUTO_RUN struct hd_run run;
    struct hd_import import = {.options = {.threads = 1}};
    if (hd_run_init(&run) && hd_run_init(&import.notes) && HD_PUSH(import.spools, -1)) {
        hd_otf2_importer.convert(&import, &(hd_path_list){.at = (char *[]){anchor}, .count = 1});
        hd_run_add_images(&run, NULL, 0, import.images.at, import.images.count, &import.notes);
        show(&run, &query);
    }
    hd_import_deinit(&import);
    return 0;
}
