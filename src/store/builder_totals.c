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

/**
 * Writes a chunk with one record: `first` after its size, then `second`. Even an empty one matters:
 * it says that the epoch was recorded.
 */
static void write_record(struct hd_builder *builder, enum hd_record_type type,
                         struct hd_buffer *first, struct hd_buffer *second)
{
    hd_builder_flush_definitions(builder);
    uint8_t size[HD_VARINT_MAX];
    struct hd_buffer *head = hd_builder_begin_record(builder);
    hd_buffer_varint(head, type);
    hd_buffer_varint(head, hd_put_varint(size, first->count) - size + first->count + second->count);
    hd_buffer_sized(head, hd_buffer_bytes(first));
    hd_chunk_pack(&builder->writer, HD_CHUNK_TOTALS, builder->epoch_begin, builder->latest,
                  (struct hd_chunk_part){hd_buffer_bytes(head), HD_PACK_REPEATS},
                  (struct hd_chunk_part){hd_buffer_bytes(second), HD_PACK_NOISE});
    hd_chunk_append(&builder->writer);
    first->count = second->count = 0;
}

static void write_amount_rows(struct hd_builder *builder)
{
    write_record(builder, HD_RECORD_AMOUNTS, &builder->row_contexts, &builder->row_amounts);
    builder->last_row = (struct hd_context){0};
}

void hd_builder_add_row(struct hd_builder *builder, struct hd_context context,
                        struct hd_amount amount)
{
    if (builder->keeper.limit)
        return;
    struct hd_buffer *contexts = &builder->row_contexts;
    if (contexts->count >= HD_CHUNK_TARGET)
        write_amount_rows(builder);
    if (!HD_RESERVE(*contexts, contexts->count + (size_t)5 * HD_VARINT_MAX))
        return;
    // Neighbouring rows have nearly the same context.
    const struct hd_context *last = &builder->last_row;
    uint8_t *out = contexts->at + contexts->count;
    out = hd_put_varint(out, hd_zigzag((int64_t)context.metric - last->metric));
    out = hd_put_varint(out, hd_zigzag((int64_t)context.track - last->track));
    out = hd_put_varint(out, hd_zigzag((int64_t)context.stack - last->stack));
    out = hd_put_varint(out, hd_zigzag((int64_t)context.span - last->span));
    out = hd_put_varint(out, hd_zigzag((int64_t)context.labels - last->labels));
    contexts->count = out - contexts->at;
    builder->last_row = context;
    hd_buffer_varint(&builder->row_amounts, hd_zigzag(amount.value));
    hd_buffer_varint(&builder->row_amounts, amount.count);
}

void hd_builder_add_amount(struct hd_builder *builder, struct hd_context context,
                           struct hd_amount amount)
{
    if (builder->keeper.limit)
        return;
    struct hd_pending_amount *pending = hd_dict_entry(&builder->amounts.dict, &context);
    pending->amount.value = hd_add(pending->amount.value, amount.value);
    pending->amount.count = hd_add(pending->amount.count, amount.count);
}

static void flush_readings(struct hd_builder *builder)
{
    HD_AUTO_BUFFER struct hd_buffer contexts = {0};
    HD_AUTO_BUFFER struct hd_buffer rows = {0};
    for (size_t id = 1; id < builder->readings.count; id++) {
        const struct hd_readings *readings = &builder->readings.at[id].readings;
        hd_put_context(&contexts, &builder->readings.at[id].context);
        hd_buffer_varint(&rows, readings->count);
        hd_buffer_varint(&rows, readings->last_time);
        const double values[] = {readings->sum, readings->least, readings->most, readings->last};
        hd_buffer_append(&rows, values, sizeof values);
        if (rows.count >= HD_CHUNK_TARGET || id + 1 == builder->readings.count)
            write_record(builder, HD_RECORD_READINGS, &contexts, &rows);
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

void hd_builder_spill_totals(struct hd_builder *builder)
{
    enum { MOST_PENDING = 1 << 18 };
    if (builder->amounts.count + builder->readings.count > MOST_PENDING)
        hd_builder_flush_totals(builder);
}
