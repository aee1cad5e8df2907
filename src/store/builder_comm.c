// Makes records of communication.
#include "base/hash.h"
#include "store/builder_state.h"

enum { STEP_ROOM = 6 * HD_VARINT_MAX }; // With a turn to another track.

struct hd_comm_log *hd_builder_comm_log(struct hd_builder *builder)
{
    struct hd_comm_log *log = &builder->comm_log;
    if (!log->builder && !HD_DICT_INIT(log->traffic, end_of_key))
        return NULL;
    log->builder = builder;
    return log;
}

void hd_comm_log_deinit(struct hd_comm_log *log)
{
    hd_buffer_deinit(&log->steps);
    hd_buffer_deinit(&log->times);
    hd_buffer_deinit(&log->states);
    hd_dict_deinit(&log->traffic.dict);
}

static void measure(struct hd_comm_log *log)
{
    if (!log->next_step)
        return;
    log->steps.count = log->next_step - log->steps.at;
    log->times.count = log->next_time - log->times.at;
    log->next_step = log->next_time = NULL;
    log->room = 0;
    log->builder->latest = HD_MAX(log->builder->latest, log->latest);
}

void hd_builder_flush_comm_steps(struct hd_builder *builder)
{
    struct hd_comm_log *log = &builder->comm_log;
    measure(log);
    // A flight recorder drops old steps, and without those the rest could not be paired.
    if (log->steps.count && !builder->keeper.limit)
        hd_builder_write_steps(builder, HD_RECORD_COMM_STEPS, hd_buffer_bytes(&log->steps),
                               hd_buffer_bytes(&log->times));
    log->steps.count = log->times.count = 0;
    log->track = 0;
    log->time = 0;
}

bool hd_comm_log_make_room(struct hd_comm_log *log)
{
    const size_t needed = HD_COMM_STEPS_AT_ONCE * (size_t)STEP_ROOM;
    measure(log);
    if (log->steps.count + log->times.count >= HD_CHUNK_TARGET / 2)
        hd_builder_flush_comm_steps(log->builder);
    if (!HD_RESERVE(log->steps, log->steps.count + needed) ||
        !HD_RESERVE(log->times, log->times.count + needed))
        return false;
    log->next_step = log->steps.at + log->steps.count;
    log->next_time = log->times.at + log->times.count;
    log->room = HD_COMM_STEPS_AT_ONCE;
    return true;
}

uint32_t hd_log_group(struct hd_comm_log *log, uint64_t key, uint32_t size)
{
    uint8_t *out = hd_begin_comm_step(log, log->track, INT64_MAX);
    if (!out)
        return 0;
    out = hd_put_varint(out, (uint64_t)size * HD_COMM_STEP_KINDS + HD_COMM_GROUP);
    log->next_step = hd_put_varint(out, key);
    return ++log->groups;
}

static void put_numbers(struct hd_buffer *record, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hd_buffer_varint(record, numbers[i]);
}

#define PUT(record, ...) \
    put_numbers(record, (uint64_t[]){__VA_ARGS__}, HD_COUNT(((uint64_t[]){__VA_ARGS__})))

static void write_states(struct hd_builder *builder)
{
    struct hd_buffer *states = &builder->comm_log.states;
    hd_builder_flush_definitions(builder);
    hd_chunk_pack(&builder->writer, HD_CHUNK_TRAFFIC, builder->epoch_begin,
                  HD_MAX(builder->latest, builder->epoch_begin),
                  (struct hd_chunk_part){hd_buffer_bytes(states), HD_PACK_REPEATS},
                  (struct hd_chunk_part){0});
    hd_chunk_append(&builder->writer);
    states->count = 0;
}

static void add_state(struct hd_comm_log *log, enum hd_record_type type)
{
    hd_put_record(&log->states, type, &log->builder->record);
    if (log->states.count >= HD_CHUNK_TARGET)
        write_states(log->builder);
}

void hd_log_member(struct hd_comm_log *log, const struct hd_member *member)
{
    PUT(hd_builder_begin_record(log->builder), member->process, member->rank_track, member->rank,
        member->ranks, member->arrived, member->started, member->finishing + 1,
        member->finished + 1);
    hd_builder_define(log->builder, HD_RECORD_MEMBER);
}

void hd_log_comm_state(struct hd_comm_log *log, const struct hd_comm_state *state)
{
    struct hd_buffer *record = hd_builder_begin_record(log->builder);
    PUT(record, state->track, state->site, state->since, state->is_inside, state->awaited_count);
    for (const struct hd_awaited *awaited = state->awaited;
         awaited < state->awaited + state->awaited_count; awaited++) {
        const uint32_t runs = awaited->runs <= HD_MOST_RANK_RUNS ? awaited->runs : 0;
        PUT(record, awaited->kind, (uint32_t)awaited->peer + 1, (uint32_t)awaited->tag + 1,
            awaited->group_key, awaited->number, runs);
        for (uint32_t i = 0; i < runs; i++)
            PUT(record, hd_zigzag(awaited->members[i].first), hd_zigzag(awaited->members[i].step),
                awaited->members[i].count);
    }
    add_state(log, HD_RECORD_COMM_STATE);
}

void hd_log_progress(struct hd_comm_log *log, uint32_t process, uint64_t group_key, uint64_t count)
{
    PUT(hd_builder_begin_record(log->builder), process, group_key, count);
    add_state(log, HD_RECORD_PROGRESS);
}

void hd_builder_flush_traffic(struct hd_builder *builder)
{
    struct hd_comm_log *log = &builder->comm_log;
    if (!log->builder)
        return;
    for (size_t id = 1; id < log->traffic.count; id++) {
        const struct hd_pending_traffic *row = &log->traffic.at[id];
        PUT(hd_builder_begin_record(builder), row->key.track, row->key.kind, row->key.other,
            hd_zigzag(row->amount.value), hd_zigzag(row->amount.count));
        add_state(log, HD_RECORD_TRAFFIC);
    }
    hd_dict_clear(&log->traffic.dict);
    memset(log->recent_traffic, 0, sizeof log->recent_traffic);
    if (log->states.count)
        write_states(builder);
}

uint64_t hd_key_of_world(uint32_t ranks, uint64_t turn)
{
    return XXH3_64bits_withSeed(&ranks, sizeof ranks, turn);
}
