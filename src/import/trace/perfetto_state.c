// What Perfetto's packets refer to: interned names and stacks, and clocks.
#include "import/trace/perfetto.h"

enum { BOOT_CLOCK = 6, FIRST_OWN_CLOCK = 64, LAST_OWN_CLOCK = 127 };

uint32_t hd_perfetto_value(struct hd_perfetto *trace, enum hd_perfetto_table table, uint64_t id)
{
    const struct hd_perfetto_entry *entry =
        &trace->entries
             .at[hd_dict_find(&trace->entries.dict, (uint64_t[]){trace->sequence->id, table, id})];
    const bool is_known = entry->is_defined && entry->generation == trace->sequence->generation;
    trace->dangling += !is_known && id;
    return is_known ? entry->value : 0;
}

static struct hd_bytes text_of(struct hd_perfetto *trace, enum hd_perfetto_table table, uint64_t id)
{
    return hd_builder_bytes(trace->timeline.intake->builder, hd_perfetto_value(trace, table, id));
}

static uint32_t module_of(struct hd_perfetto *trace, struct hd_bytes mapping)
{
    enum { PATH_PARTS = 7 };
    HD_AUTO_BUFFER struct hd_buffer path = {0};
    HD_EACH_FIELD(field, mapping, &trace->error) {
        const char *part = field.number == PATH_PARTS && path.count < HD_LONGEST_TEXT
                               ? text_of(trace, HD_MAPPING_PATHS, field.value).data
                               : "";
        hd_buffer_print(&path, "%s%s", *part && !strchr("/[", *part) ? "/" : "", part);
    }
    return hd_intake_module(trace->timeline.intake, hd_bytes_of(hd_buffer_text(&path)),
                            hd_bytes_of(""));
}

static uint32_t stack_of(struct hd_perfetto *trace, struct hd_bytes callstack)
{
    enum { FRAME = 2 };
    struct hd_intake *intake = trace->timeline.intake;
    HD_AUTO_VECTOR hd_id_vector locations = {0};
    HD_EACH_FIELD(field, callstack, &trace->error)
        if (field.number == FRAME)
            HD_EACH_NUMBER(
                id, field, &trace->error,
                HD_PUSH(locations, hd_perfetto_value(trace, HD_FRAMES, id)
                                       ?: hd_builder_synthetic(intake->builder, HD_UNKNOWN_NAME)))
    return hd_intake_stack(intake, 0, locations.at, locations.count);
}

static uint32_t value_of(struct hd_perfetto *trace, const struct hd_proto_field *entry,
                         const struct hd_proto_field *fields)
{
    enum { TEXT = 2, SOURCE_LINE = 4, FRAME_NAME = 2, FRAME_MAPPING, FRAME_ADDRESS };
    struct hd_intake *intake = trace->timeline.intake;
    if (entry->number == HD_MAPPINGS)
        return module_of(trace, entry->bytes);
    if (entry->number == HD_CALLSTACKS)
        return stack_of(trace, entry->bytes);
    if (entry->number == HD_FRAMES) {
        const uint32_t module = hd_perfetto_value(trace, HD_MAPPINGS, fields[FRAME_MAPPING].value);
        const uint32_t function =
            hd_intake_function(intake, text_of(trace, HD_FUNCTION_NAMES, fields[FRAME_NAME].value),
                               hd_bytes_of(""), hd_bytes_of(""), module);
        return hd_intake_location(intake, module, fields[FRAME_ADDRESS].value,
                                  &(struct hd_frame){function, 0}, 1);
    }
    HD_AUTO_FREE char *source =
        entry->number == HD_SOURCES
            ? hd_format("%.*s:%u", (int)fields[TEXT].bytes.size, fields[TEXT].bytes.data,
                        (unsigned)fields[SOURCE_LINE].value)
            : NULL;
    return hd_builder_string(intake->builder, source ? hd_bytes_of(source) : fields[TEXT].bytes);
}

void hd_take_interned_data(struct hd_perfetto *trace, struct hd_bytes message)
{
    // Each may refer to those before it, wherever they stand in the packet.
    static const uint64_t stages[] = {1 << HD_EVENT_NAMES | 1 << HD_ARGUMENT_NAMES |
                                          1 << HD_SOURCES | 1 << HD_FUNCTION_NAMES |
                                          1 << HD_MAPPING_PATHS | 1 << HD_ARGUMENT_TEXTS,
                                      1 << HD_MAPPINGS, 1 << HD_FRAMES, 1 << HD_CALLSTACKS};
    for (size_t stage = 0; stage < HD_COUNT(stages); stage++) {
        HD_EACH_FIELD(field, message, &trace->error) {
            struct hd_proto_field fields[5];
            if (field.number > HD_ARGUMENT_TEXTS || !(stages[stage] >> field.number & 1))
                continue;
            hd_read_fields(field.bytes, fields, HD_COUNT(fields) - 1, &trace->error);
            const struct hd_perfetto_entry entry = {trace->sequence->id,
                                                    field.number,
                                                    fields[1].value,
                                                    trace->sequence->generation,
                                                    value_of(trace, &field, fields),
                                                    true};
            *(struct hd_perfetto_entry *)hd_dict_entry(&trace->entries.dict, &entry) = entry;
        }
    }
}

static struct hd_perfetto_clock *clock_of(struct hd_perfetto *trace, uint64_t id)
{
    return hd_dict_entry(
        &trace->clocks.dict,
        (uint64_t[]){id >= FIRST_OWN_CLOCK && id <= LAST_OWN_CLOCK ? trace->sequence->id : 0, id});
}

void hd_take_clock_snapshot(struct hd_perfetto *trace, struct hd_bytes message)
{
    enum { CLOCK = 1, ID = 1, READING, IS_INCREMENTAL, UNIT };
    struct hd_proto_field fields[UNIT + 1];
    uint64_t now = 0;
    bool has_boot_clock = false;
    for (int pass = 0; pass < 2; pass++) {
        HD_EACH_FIELD(field, message, &trace->error) {
            if (field.number != CLOCK)
                continue;
            hd_read_fields(field.bytes, fields, UNIT, &trace->error);
            struct hd_perfetto_clock *clock = clock_of(trace, fields[ID].value);
            const uint64_t unit = HD_MAX(fields[UNIT].value, 1),
                           nanoseconds = fields[READING].value * unit;
            if (pass && (clock->id >= FIRST_OWN_CLOCK ||
                         !clock->unit)) // The system's stay as they were first seen, so that time
                                        // never jumps.
                *clock = (struct hd_perfetto_clock){clock->sequence,
                                                    clock->id,
                                                    fields[READING].value,
                                                    now ? now - nanoseconds : 0,
                                                    unit,
                                                    fields[IS_INCREMENTAL].value};
            if (!pass && !has_boot_clock && clock->id < FIRST_OWN_CLOCK &&
                (!now || clock->unit || clock->id == BOOT_CLOCK))
                now = nanoseconds + clock->shift;
            has_boot_clock |= clock->id == BOOT_CLOCK;
        }
    }
}

int64_t hd_perfetto_time(struct hd_perfetto *trace, uint64_t id, uint64_t reading)
{
    if (!id)
        return (int64_t)reading;
    struct hd_perfetto_clock *clock = clock_of(trace, id);
    if (clock->is_incremental)
        reading = clock->reading += reading;
    return (int64_t)(reading * HD_MAX(clock->unit, 1) + clock->shift);
}
