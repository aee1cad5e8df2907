// The totals of the current epoch.
#include "base/clock.h"
#include "store/builder_state.h"

void hd_put_context(struct hd_buffer *buffer, const struct hd_context *context)
{
    hd_buffer_varint(buffer, context->metric);
    hd_buffer_varint(buffer, context->track);
    hd_buffer_varint(buffer, context->stack);
    hd_buffer_varint(buffer, context->span);
    hd_buffer_varint(buffer, context->labels);
}

/** Writes the rows as a chunk. Even an empty one matters: it says that the epoch was recorded. */
static void write_rows(struct hd_builder *builder, enum hd_record_type type, struct hd_buffer *rows)
{
    hd_builder_flush_definitions(builder);
    uint8_t head[2 * HD_VARINT_MAX];
    const uint8_t *head_end = hd_put_varint(hd_put_varint(head, type), rows->count);
    struct hd_buffer *payload = hd_builder_begin_record(builder);
    hd_buffer_append(payload, head, head_end - head);
    hd_buffer_append(payload, rows->at, rows->count);
    hd_chunk_pack(&builder->writer, HD_CHUNK_TOTALS, builder->epoch_begin, builder->latest,
                  hd_buffer_bytes(payload), hd_bytes_of(""));
    hd_chunk_append(&builder->writer);
    rows->count = 0;
}

static void write_amount_rows(struct hd_builder *builder)
{
    write_rows(builder, HD_RECORD_AMOUNTS, &builder->amount_rows);
    builder->last_row = (struct hd_context){0};
}

void hd_builder_add_row(struct hd_builder *builder, struct hd_context context,
                        struct hd_amount amount)
{
    struct hd_buffer *rows = &builder->amount_rows;
    if (rows->count >= HD_CHUNK_TARGET)
        write_amount_rows(builder);
    if (!HD_RESERVE(*rows, rows->count + (size_t)7 * HD_VARINT_MAX))
        return;
    // Neighbouring rows have nearly the same context.
    const struct hd_context *last = &builder->last_row;
    uint8_t *out = rows->at + rows->count;
    out = hd_put_varint(out, hd_zigzag((int64_t)context.metric - last->metric));
    out = hd_put_varint(out, hd_zigzag((int64_t)context.track - last->track));
    out = hd_put_varint(out, hd_zigzag((int64_t)context.stack - last->stack));
    out = hd_put_varint(out, hd_zigzag((int64_t)context.span - last->span));
    out = hd_put_varint(out, hd_zigzag((int64_t)context.labels - last->labels));
    out = hd_put_varint(out, hd_zigzag(amount.value));
    out = hd_put_varint(out, amount.count);
    rows->count = out - rows->at;
    builder->last_row = context;
}

void hd_builder_add_amount(struct hd_builder *builder, struct hd_context context,
                           struct hd_amount amount)
{
    struct hd_pending_amount *pending = hd_dict_entry(&builder->amounts.dict, &context);
    pending->amount.value = hd_add(pending->amount.value, amount.value);
    pending->amount.count = hd_add(pending->amount.count, amount.count);
}

static void flush_readings(struct hd_builder *builder)
{
    HD_AUTO_BUFFER struct hd_buffer rows = {0};
    for (size_t id = 1; id < builder->readings.count; id++) {
        const struct hd_readings *readings = &builder->readings.at[id].readings;
        hd_put_context(&rows, &builder->readings.at[id].context);
        hd_buffer_varint(&rows, readings->count);
        hd_buffer_varint(&rows, readings->last_time);
        const double values[] = {readings->sum, readings->least, readings->most, readings->last};
        hd_buffer_append(&rows, values, sizeof values);
        if (rows.count >= HD_CHUNK_TARGET || id + 1 == builder->readings.count)
            write_rows(builder, HD_RECORD_READINGS, &rows);
    }
    hd_dict_clear(&builder->readings.dict);
}

void hd_builder_flush_totals(struct hd_builder *builder)
{
    for (size_t id = 1; id < builder->amounts.count; id++)
        hd_builder_add_row(builder, builder->amounts.at[id].context,
                           builder->amounts.at[id].amount);
    hd_dict_clear(&builder->amounts.dict);
    write_amount_rows(builder);
    flush_readings(builder);
}
