// The timeline of the current epoch, and its budget.
#include "base/units.h"
#include "store/builder_state.h"

/** Spans of this many bytes get a chunk of their own, in which their times pack apart. */
enum { LARGE_SPANS = 8 << 10 };

static void end_timeline(struct hd_builder *builder)
{
    builder->keeps_timeline = false;
    // Other tracks still had events of this epoch pending, so only earlier epochs are whole.
    hd_buffer_varint(hd_builder_begin_record(builder), builder->epoch_begin);
    hd_builder_define(builder, HD_RECORD_TIMELINE_END);
    hd_builder_problem(
        builder, "timeline_full", HD_NOTE, builder->latest, 1,
        "the timeline reached its size limit at %s; the totals still cover the whole run "
        "(--timeline-size raises the limit)",
        hd_time_text(builder->latest).text);
}

static void write_chunk(struct hd_builder *builder, enum hd_chunk_kind kind, struct hd_bytes body,
                        struct hd_bytes times)
{
    if (!builder->keeps_timeline || !body.size)
        return;
    hd_builder_flush_definitions(builder);
    // Steps of tasks and messages repeat so well that packing them is as quick as writing them.
    const bool is_plain = builder->haste >= HD_HASTE_GREAT && kind == HD_CHUNK_TIMELINE;
    const struct hd_chunk_part first = {body, is_plain ? HD_PACK_NOTHING : HD_PACK_REPEATS};
    const struct hd_chunk_part second = {times, builder->haste >= HD_HASTE_SOME ? HD_PACK_NOTHING
                                                                                : HD_PACK_NOISE};
    const size_t size =
        hd_chunk_pack(&builder->writer, kind, builder->epoch_begin, builder->latest, first, second);
    if (size > builder->timeline_room) {
        end_timeline(builder);
        return;
    }
    builder->timeline_room -= size;
    builder->spent_in_epoch += size;
    hd_chunk_append(&builder->writer);
}

bool hd_builder_wants_flush(const struct hd_builder *builder)
{
    return builder->keeps_timeline && builder->spent_in_epoch > builder->timeline_room / 4;
}

void hd_builder_set_haste(struct hd_builder *builder, enum hd_haste haste)
{
    builder->haste = haste;
}

static void close_list(struct hd_builder *builder, enum hd_record_type type,
                       struct hd_point_list *list)
{
    if (list->bytes.count)
        hd_put_record(&builder->timeline, type, &list->bytes);
    list->last_time = 0;
}

void hd_builder_flush_timeline(struct hd_builder *builder)
{
    close_list(builder, HD_RECORD_POINTS, &builder->points);
    close_list(builder, HD_RECORD_READING_POINTS, &builder->reading_points);
    write_chunk(builder, HD_CHUNK_TIMELINE, hd_buffer_bytes(&builder->timeline), hd_bytes_of(""));
    builder->timeline.count = 0;
}

static void write_spans(struct hd_builder *builder, struct hd_bytes head, struct hd_bytes steps,
                        struct hd_bytes times)
{
    const bool alone = times.size >= LARGE_SPANS;
    // A track's records stay in order, so what is pending goes first.
    if (builder->timeline.count >= (alone ? 1 : HD_CHUNK_TARGET))
        hd_builder_flush_timeline(builder);
    struct hd_buffer *timeline = &builder->timeline;
    hd_buffer_varint(timeline, HD_RECORD_SPANS);
    hd_buffer_varint(timeline, head.size + steps.size + times.size);
    hd_buffer_append(timeline, head.data, head.size);
    hd_buffer_append(timeline, steps.data, steps.size);
    if (alone) {
        write_chunk(builder, HD_CHUNK_TIMELINE, hd_buffer_bytes(timeline), times);
        timeline->count = 0;
    } else {
        hd_buffer_append(timeline, times.data, times.size);
    }
}

void hd_builder_add_spans(struct hd_builder *builder, const struct hd_bytes parts[3],
                          uint32_t thread, int64_t last_step)
{
    if (builder->keeper.limit)
        hd_keep(&builder->keeper, thread, last_step, HD_RECORD_SPANS, parts);
    else
        write_spans(builder, parts[0], parts[1], parts[2]);
}

void hd_builder_write_steps(struct hd_builder *builder, enum hd_record_type type,
                            struct hd_bytes steps, struct hd_bytes times)
{
    HD_AUTO_BUFFER struct hd_buffer body = {0};
    uint8_t size[HD_VARINT_MAX];
    hd_buffer_varint(&body, type);
    hd_buffer_varint(&body, hd_put_varint(size, steps.size) - size + steps.size + times.size);
    hd_buffer_sized(&body, steps);
    write_chunk(builder, type == HD_RECORD_TASK_STEPS ? HD_CHUNK_TASKS : HD_CHUNK_COMM,
                hd_buffer_bytes(&body), times);
}

void hd_builder_flush_list(struct hd_builder *builder, enum hd_record_type type, size_t least)
{
    struct hd_point_list *list = type == HD_RECORD_GRAPH ? &builder->graph : &builder->activities;
    if (list->bytes.count < least)
        return;
    HD_AUTO_BUFFER struct hd_buffer body = {0};
    hd_put_record(&body, type, &list->bytes);
    list->last_time = 0;
    write_chunk(builder, type == HD_RECORD_GRAPH ? HD_CHUNK_GRAPH : HD_CHUNK_ACTIVITIES,
                hd_buffer_bytes(&body), hd_bytes_of(""));
}

static int64_t within_epoch(struct hd_builder *builder, int64_t time)
{
    builder->latest = HD_MAX(builder->latest, time);
    return HD_MAX(time, builder->epoch_begin);
}

/** `value` is what follows the context in the entry. */
static void write_point(struct hd_builder *builder, enum hd_record_type type, int64_t time,
                        const struct hd_context *context, struct hd_bytes value)
{
    struct hd_point_list *list =
        type == HD_RECORD_POINTS ? &builder->points : &builder->reading_points;
    if (list->bytes.count >= HD_CHUNK_TARGET)
        hd_builder_flush_timeline(builder);
    if (!builder->keeps_timeline)
        return;
    hd_buffer_varint(&list->bytes, hd_zigzag(time - list->last_time));
    hd_put_context(&list->bytes, context);
    hd_buffer_append(&list->bytes, value.data, value.size);
    list->last_time = time;
}

static void add_point(struct hd_builder *builder, enum hd_record_type type, int64_t time,
                      const struct hd_context *context, struct hd_bytes value)
{
    if (builder->keeper.limit)
        hd_keep(&builder->keeper, context->track, time, type,
                (struct hd_bytes[3]){{(const char *)context, sizeof *context}, value});
    else
        write_point(builder, type, time, context, value);
}

void hd_builder_point(struct hd_builder *builder, int64_t time, struct hd_context context,
                      struct hd_amount amount)
{
    hd_builder_add_amount(builder, context, amount);
    uint8_t value[2 * HD_VARINT_MAX];
    const uint8_t *end = hd_put_varint(hd_put_varint(value, hd_zigzag(amount.value)), amount.count);
    add_point(builder, HD_RECORD_POINTS, within_epoch(builder, time), &context,
              (struct hd_bytes){(const char *)value, end - value});
}

void hd_builder_reading(struct hd_builder *builder, int64_t time, struct hd_context context,
                        double value)
{
    time = within_epoch(builder, time);
    if (!builder->keeper.limit) {
        struct hd_pending_readings *pending = hd_dict_entry(&builder->readings.dict, &context);
        const struct hd_readings reading = hd_one_reading(time, value);
        hd_readings_add(&pending->readings, &reading);
    }
    add_point(builder, HD_RECORD_READING_POINTS, time, &context,
              (struct hd_bytes){(const char *)&value, sizeof value});
}

void hd_builder_release_kept(struct hd_builder *builder)
{
    HD_AUTO_VECTOR hd_kept_list all = hd_keeper_take_all(&builder->keeper);
    HD_EACH(entry, all) {
        struct hd_kept *kept = *entry;
        if (kept->type == HD_RECORD_SPANS)
            write_spans(builder, hd_kept_part(kept, 0), hd_kept_part(kept, 1),
                        hd_kept_part(kept, 2));
        else if (kept->type == HD_RECORD_TASK_STEPS)
            hd_builder_write_steps(builder, kept->type, hd_kept_part(kept, 0),
                                   hd_kept_part(kept, 1));
        else
            write_point(builder, kept->type, kept->time, (const struct hd_context *)kept->bytes,
                        hd_kept_part(kept, 1));
        free(kept);
    }
}
