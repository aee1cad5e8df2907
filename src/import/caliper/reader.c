#include "import/caliper/reader.h"

#include "wire/hosting.h"

bool hd_cali_reader_init(struct hd_cali_reader *reader, struct hd_intake *intake)
{
    *reader = (struct hd_cali_reader){.intake = intake};
    return hd_intake_begin(intake, 0) && HD_PUSH(reader->keys, (struct hd_cali_key){0}) &&
           HD_DICT_INIT(reader->strands, lane) && HD_DICT_INIT(reader->processes, lane) &&
           HD_DICT_INIT(reader->announced, value);
}

void hd_cali_reader_deinit(struct hd_cali_reader *reader)
{
    struct hd_builder *builder = reader->intake->builder;
    // Only now is it known whether the file counts calls. If not, reports must show no count.
    HD_EACH(time, reader->times) {
        time->context.metric = hd_builder_metric(
            builder, hd_bytes_of(HD_TIME_METRIC), "ns",
            reader->has_calls || reader->intake->end ? HD_METRIC_MEASURED : HD_METRIC_SAMPLED);
        hd_builder_add_amount(builder, time->context, time->amount);
    }
    hd_cali_end_strands(reader);
    if (builder && !reader->intake->end)
        hd_builder_forgo_timeline(builder);
    free(reader->keys.at);
    free(reader->entries.at);
    free(reader->regions.at);
    free(reader->times.at);
    hd_dict_deinit(&reader->strands.dict);
    hd_dict_deinit(&reader->processes.dict);
    hd_dict_deinit(&reader->announced.dict);
}

static struct hd_bytes name_of(const struct hd_cali_reader *reader, struct hd_cali_entry entry)
{
    return hd_builder_bytes(reader->intake->builder, reader->keys.at[entry.key].name);
}

void hd_cali_take_globals(struct hd_cali_reader *reader)
{
    HD_EACH(entry, reader->entries)
        if (entry->key && !hd_is(name_of(reader, *entry), "format"))
            hd_builder_metadata(reader->intake->builder, name_of(reader, *entry), entry->value);
}

static void enter_region(struct hd_cali_reader *reader, struct hd_cali_record *record,
                         struct hd_cali_entry entry)
{
    struct hd_builder *builder = reader->intake->builder;
    const struct hd_bytes attribute = name_of(reader, entry);
    const bool is_mpi = hd_is(attribute, "mpi.function");
    const uint32_t location = hd_builder_named_location(
        builder, is_mpi ? HD_FUNCTION_MPI : HD_FUNCTION_REGION, entry.value);
    record->outer = record->context.span;
    record->context.span = hd_builder_path(builder, record->outer, location);
    HD_PUSH(reader->regions, location);
    if (is_mpi || hd_is(attribute, "region") || hd_is(attribute, "path") ||
        hd_is(attribute, "function") || hd_is(attribute, "annotation"))
        return;
    struct hd_metadata *announced = hd_dict_entry(&reader->announced.dict, &location);
    HD_AUTO_FREE char *key = announced->value ? NULL
                                              : hd_format(HD_CALIPER_ATTRIBUTE_PREFIX "%.*s",
                                                          (int)entry.value.size, entry.value.data);
    announced->value = true;
    if (key)
        hd_intake_metadata(reader->intake, key, attribute);
}

static uint32_t call(struct hd_intake *intake, uint32_t stack, struct hd_bytes name)
{
    return hd_builder_path(intake->builder, stack,
                           hd_intake_named_code(intake, name, hd_bytes_of(""), 0));
}

static void tell_of_no_number(struct hd_cali_reader *reader, struct hd_cali_entry entry)
{
    hd_flaw(reader->intake, "bad_record", HD_ERROR, (int64_t)reader->intake->line_offset,
            "a value of %.100s is no such number, and is left out", name_of(reader, entry).data);
}

static void take_number(struct hd_cali_reader *reader, struct hd_cali_entry entry, int64_t most,
                        int64_t *number)
{
    int64_t value;
    if (hd_cali_amount(reader, entry, &value) && value >= 0 && value <= most)
        *number = value;
    else
        tell_of_no_number(reader, entry);
}

static struct hd_cali_record read_entries(struct hd_cali_reader *reader)
{
    struct hd_intake *intake = reader->intake;
    struct hd_cali_record record = {
        .offset = HD_NO_TIME, .time = HD_NO_TIME, .calls = -1, .count = -1};
    struct hd_bytes function = {0};
    reader->regions.count = 0;
    HD_EACH(entry, reader->entries) {
        const struct hd_cali_key *key = &reader->keys.at[entry->key];
        switch (key->meaning) {
        case HD_MEANS_LABEL:
            record.context.labels = hd_builder_relabel(intake->builder, record.context.labels,
                                                       name_of(reader, *entry), &entry->value);
            break;
        case HD_MEANS_REGION: enter_region(reader, &record, *entry); break;
        case HD_MEANS_CALLER:
            record.context.stack = call(intake, record.context.stack, entry->value);
            break;
        case HD_MEANS_FUNCTION: function = entry->value; break;
        case HD_MEANS_RANK: take_number(reader, *entry, 1 << 24, &record.rank); break;
        case HD_MEANS_THREAD: hd_is_number(entry->value, 10, (uint64_t *)&record.thread); break;
        case HD_MEANS_BEGIN: record.begins = true; break;
        case HD_MEANS_END:
            record.ended = hd_after(name_of(reader, *entry), strlen("event.end#"));
            break;
        case HD_MEANS_OFFSET:
            take_number(reader, *entry, HD_LATEST_TIME / 2, &record.offset);
            break;
        case HD_MEANS_CALLS: take_number(reader, *entry, INT64_MAX, &record.calls); break;
        case HD_MEANS_COUNT: take_number(reader, *entry, INT64_MAX, &record.count); break;
        case HD_MEANS_TIME:
            if (!record.time_key || key->preference < record.time_key->preference) {
                record.time_key = key;
                take_number(reader, *entry, HD_LATEST_TIME / 2, &record.time);
            }
            break;
        default: break;
        }
    }
    if (function.data && !record.context.stack)
        record.context.stack = call(intake, 0, function);
    return record;
}

/** An inclusive figure becomes the span's own by being taken from the one around it. */
static void add_metric(struct hd_cali_reader *reader, const struct hd_cali_record *record,
                       struct hd_cali_entry entry)
{
    struct hd_builder *builder = reader->intake->builder;
    const struct hd_cali_key *key = &reader->keys.at[entry.key];
    struct hd_context context = record->context;
    int64_t value;
    if (!hd_context_path(&context))
        return;
    if (!hd_cali_amount(reader, entry, &value) || value == INT64_MIN) {
        tell_of_no_number(reader, entry);
        return;
    }
    context.metric =
        hd_builder_metric(builder, name_of(reader, entry), key->unit, HD_METRIC_SAMPLED);
    hd_builder_add_amount(builder, context, (struct hd_amount){value, 0});
    context.span = record->outer;
    if (key->is_inclusive && context.span && !context.stack)
        hd_builder_add_amount(builder, context, (struct hd_amount){-value, 0});
}

static void add_samples(struct hd_cali_reader *reader, const struct hd_cali_record *record)
{
    struct hd_builder *builder = reader->intake->builder;
    struct hd_context context = record->context;
    const int64_t count = record->count < 0 ? record->time < 0 : record->count;
    if (!hd_context_path(&context))
        context.stack = hd_builder_synthetic_path(builder, 0, HD_UNKNOWN_NAME);
    if (record->time >= 0) {
        context.metric =
            hd_builder_metric(builder, hd_bytes_of("sampled_time"), "ns", HD_METRIC_SAMPLED);
        hd_builder_add_amount(builder, context, (struct hd_amount){record->time, count});
        hd_intake_metadata(reader->intake, HD_DEFAULT_METRIC_KEY, hd_bytes_of("sampled_time"));
    }
    context.metric =
        hd_builder_metric(builder, hd_bytes_of(HD_SAMPLES_METRIC), "count", HD_METRIC_SAMPLED);
    hd_builder_add_amount(builder, context, (struct hd_amount){count, count});
}

static void add_time(struct hd_cali_reader *reader, const struct hd_cali_record *record)
{
    struct hd_cali_time time = {record->context,
                                {HD_MAX(record->time, 0), HD_MAX(record->calls, 0)}};
    reader->has_calls |= record->calls >= 0;
    if (!time.context.span || (record->time < 0 && record->calls < 0))
        return;
    HD_PUSH(reader->times, time);
    time.context.span = record->outer;
    time.amount = (struct hd_amount){-time.amount.value, 0};
    if (record->time_key && record->time_key->is_inclusive && record->outer)
        HD_PUSH(reader->times, time);
}

void hd_cali_take_record(struct hd_cali_reader *reader)
{
    struct hd_cali_record record = read_entries(reader);
    struct hd_builder *builder = reader->intake->builder;
    const struct hd_bytes time_name =
        hd_builder_bytes(builder, record.time_key ? record.time_key->name : 0);
    const bool is_event = record.begins || record.ended.data || record.offset >= 0 ||
                          hd_begins(time_name, "time.duration");
    const bool is_sample = record.context.stack || hd_is(time_name, "scount");
    reader->intake->records++;
    if (is_event && !is_sample && (record.offset >= 0 || record.time >= 0)) {
        hd_cali_take_event(reader, &record);
        return;
    }
    record.context.track = hd_cali_strand(reader, &record, false)->track;
    if (is_sample)
        add_samples(reader, &record);
    else
        add_time(reader, &record);
    HD_EACH(entry, reader->entries) {
        const struct hd_cali_key *key = &reader->keys.at[entry->key];
        if (key->meaning == HD_MEANS_METRIC || (key->meaning == HD_MEANS_COUNT && !is_sample) ||
            (key->meaning == HD_MEANS_TIME && (key != record.time_key || key->is_inclusive)))
            add_metric(reader, &record, *entry);
    }
    hd_builder_spill_totals(builder);
}
