// What perf.data says beside its records: its events, its binaries' build ids, and its machine.
#include "import/perf/data.h"

#include <sys/utsname.h>

enum { BUILD_IDS = 2, HOST, ARCHITECTURE = 6, COMMAND = 11, EVENT_NAMES };

void hd_add_perf_event(struct hd_perf_file *file, struct hd_bytes attributes, struct hd_bytes ids)
{
    struct perf_event_attr attr = {0};
    memcpy(&attr, attributes.data, HD_MIN(attributes.size, sizeof attr));
    enum { DEEPEST_CHAIN_AT = 108, USUAL_DEEPEST_CHAIN = 127 }; // Older headers lack that field.
    uint16_t deepest = 0;
    if (attributes.size >= DEEPEST_CHAIN_AT + sizeof deepest)
        memcpy(&deepest, attributes.data + DEEPEST_CHAIN_AT, sizeof deepest);
    if (!HD_PUSH(file->events,
                 (struct hd_perf_event){
                     attr.type, attr.config, attr.sample_period, attr.sample_type, attr.read_format,
                     attr.branch_sample_type, attr.sample_regs_user, attr.freq, attr.sample_id_all,
                     attr.inherit, .deepest_chain = deepest ?: USUAL_DEEPEST_CHAIN}))
        return;
    for (; ids.size >= sizeof(uint64_t); ids = hd_after(ids, sizeof(uint64_t)))
        ((struct hd_perf_link *)hd_dict_entry(&file->event_of_id.dict, ids.data))->target =
            file->events.count;
}

void hd_add_perf_build_id(struct hd_perf_file *file, struct hd_bytes record)
{
    enum { ID_AT = 12, LONGEST_ID = 20, PATH_AT = 36, HAS_SIZE = 1 << 15 };
    struct perf_event_header header;
    if (record.size <= PATH_AT)
        return;
    memcpy(&header, record.data, sizeof header);
    struct hd_build_id id = {header.misc & HAS_SIZE
                                 ? HD_MIN((uint8_t)record.data[ID_AT + LONGEST_ID], LONGEST_ID)
                                 : LONGEST_ID,
                             {0}};
    memcpy(id.bytes, record.data + ID_AT, id.size);
    const uint64_t path = hd_builder_string(file->intake->builder, hd_after(record, PATH_AT));
    const uint32_t text =
        hd_builder_string(file->intake->builder, hd_bytes_of(hd_build_id_text(&id).text));
    ((struct hd_perf_link *)hd_dict_entry(&file->build_ids.dict, &path))->target = text;
}

static struct hd_bytes take_string(struct hd_cursor *fields)
{
    return hd_take_text(fields, hd_take_integer(fields, 4));
}

static void read_event_names(struct hd_perf_file *file, struct hd_cursor *fields)
{
    const uint64_t count = hd_take_integer(fields, 4), size = hd_take_integer(fields, 4);
    for (size_t i = 0; i < HD_MIN(count, file->events.count); i++) {
        hd_cursor_take(fields, size, "an event");
        const uint64_t ids = hd_take_integer(fields, 4);
        file->events.at[i].name = hd_builder_string(file->intake->builder, take_string(fields));
        hd_cursor_take(fields, ids * sizeof ids, "an event");
    }
}

void hd_read_perf_feature(struct hd_perf_file *file, uint64_t feature, struct hd_bytes content)
{
    struct hd_error error = {0};
    struct hd_cursor fields = hd_cursor_over(content, &error);
    HD_AUTO_BUFFER struct hd_buffer command = {0};
    struct utsname here;
    switch (feature) {
    case BUILD_IDS:
        for (struct perf_event_header header; content.size >= sizeof header;
             content = hd_after(content, header.size)) {
            memcpy(&header, content.data, sizeof header);
            if (header.size < sizeof header || header.size > content.size)
                break;
            hd_add_perf_build_id(file, (struct hd_bytes){content.data, header.size});
        }
        break;
    case HOST: hd_intake_metadata(file->intake, "host", take_string(&fields)); break;
    case ARCHITECTURE:
        file->is_other_cpu = uname(&here) == 0 && !hd_is(take_string(&fields), here.machine);
        break;
    case COMMAND:
        for (uint64_t words = hd_take_integer(&fields, 4); words && hd_cursor_more(&fields);
             words--) {
            const struct hd_bytes word = take_string(&fields);
            hd_buffer_print(&command, "%s%.*s", command.count ? " " : "", (int)word.size,
                            word.data);
        }
        hd_intake_metadata(file->intake, "recorded_by", hd_bytes_of(hd_buffer_text(&command)));
        break;
    case EVENT_NAMES: read_event_names(file, &fields); break;
    default: break;
    }
}

static uint64_t word_at(struct hd_bytes record, int64_t place)
{
    const int64_t words = (int64_t)(record.size / sizeof(uint64_t));
    uint64_t word = 0;
    place += place < 0 ? words : 0;
    if (place > 0 && place < words)
        memcpy(&word, record.data + place * sizeof word, sizeof word);
    return word;
}

static bool is_sample(struct hd_bytes record)
{
    return memcmp(record.data, &(uint32_t){PERF_RECORD_SAMPLE}, sizeof(uint32_t)) == 0;
}

/** All events have their id in the same place. A sample has it near its start, and any other record
 * near its end. */
struct hd_perf_event *hd_event_of_record(struct hd_perf_file *file, struct hd_bytes record)
{
    if (file->events.count <= 1)
        return file->events.at;
    const uint64_t type = file->events.at->sample_type;
    const int before = __builtin_popcountll(
        type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
    const int after = __builtin_popcountll(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    const bool is_fixed = type & PERF_SAMPLE_IDENTIFIER;
    const uint64_t id = word_at(record, is_sample(record) ? 1 + (is_fixed ? 0 : before)
                                                          : -1 - (is_fixed ? 0 : after));
    const uint32_t place = file->event_of_id.at[hd_dict_find(&file->event_of_id.dict, &id)].target;
    return place ? &file->events.at[place - 1] : is_sample(record) && id ? NULL : file->events.at;
}

uint64_t hd_time_of_record(struct hd_perf_file *file, struct hd_bytes record)
{
    const struct hd_perf_event *event = hd_event_of_record(file, record);
    const uint64_t type = event ? event->sample_type : 0;
    if (!event || !(type & PERF_SAMPLE_TIME) || (!is_sample(record) && !event->has_sample_ids))
        return 0;
    return word_at(
        record, is_sample(record)
                    ? 1 + __builtin_popcountll(
                              type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID))
                    : -1 - __builtin_popcountll(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                                        PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)));
}
