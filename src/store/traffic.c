#include "store/traffic.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/launcher.h"
#include "store/scan_state.h"
#include "store/shares.h"

/** A thread's latest state, with room for all that it may need. */
struct state {
    uint64_t track;
    struct hd_last_call call;
    struct hd_last_need needs[HD_MOST_AWAITED];
    HD_VECTOR(struct hd_rank_run) runs;
};

struct traffic_reader {
    struct hd_scanner scanner;
    HD_DICT(struct hd_traffic_row) rows;
    HD_DICT(struct state) states;
    HD_DICT(struct hd_progress) progress;
};

static void read_row(struct traffic_reader *reader, struct hd_cursor *fields)
{
    struct hd_traffic_key key = {.track =
                                     hd_scanner_read_id(&reader->scanner, fields, HD_RECORD_TRACK)};
    key.kind = hd_cursor_bounded(fields, UINT32_MAX, "a kind of traffic");
    key.other = key.kind == HD_GIVEN_TO_COLLECTIVE
                    ? hd_scanner_read_id(&reader->scanner, fields, HD_RECORD_LOCATION)
                    : hd_cursor_bounded(fields, HD_MOST_RANKS - 1, "a rank");
    const int64_t bytes = hd_cursor_signed(fields, "a size"),
                  count = hd_cursor_signed(fields, "a count");
    if (!hd_cursor_ok(fields) || key.kind >= HD_TRAFFIC_KIND_COUNT ||
        (key.kind == HD_GIVEN_TO_COLLECTIVE && !key.other))
        return;
    struct hd_traffic_row *row = hd_dict_entry(&reader->rows.dict, &key);
    row->amount =
        (struct hd_amount){hd_add(row->amount.value, bytes), hd_add(row->amount.count, count)};
}

static int32_t read_small(struct hd_cursor *fields, const char *what)
{
    const int64_t value = hd_cursor_signed(fields, what);
    return (int32_t)HD_MAX(HD_MIN(value, INT32_MAX), INT32_MIN);
}

static void read_need(struct state *state, struct hd_last_need *need, struct hd_cursor *fields)
{
    need->kind = hd_cursor_bounded(fields, HD_COMM_STEP_KINDS, "a kind of step");
    need->peer = (int32_t)hd_cursor_bounded(fields, HD_MOST_RANKS, "a rank") - 1;
    need->tag = (int32_t)((int64_t)hd_cursor_bounded(fields, INT32_MAX + UINT64_C(1), "a tag") - 1);
    need->group_key = hd_cursor_varint(fields, "a key");
    need->number = hd_cursor_varint(fields, "a collective's number");
    need->first_run = state->runs.count;
    uint64_t members = 0;
    for (size_t left = hd_cursor_bounded(fields, HD_MOST_RANK_RUNS, "a count"); left; left--) {
        struct hd_rank_run run = {.first = read_small(fields, "a rank")};
        run.step = read_small(fields, "a step");
        members += run.count =
            hd_cursor_bounded(fields, HD_MOST_RANKS - members, "a count of ranks");
        HD_PUSH(state->runs, run);
    }
    need->runs = state->runs.count - need->first_run;
}

static void read_state(struct traffic_reader *reader, struct hd_cursor *fields)
{
    struct state state = {.track = hd_scanner_read_id(&reader->scanner, fields, HD_RECORD_TRACK)};
    state.call.track = state.track;
    state.call.site = hd_scanner_read_id(&reader->scanner, fields, HD_RECORD_PATH);
    state.call.since = (int64_t)hd_cursor_bounded(fields, HD_LATEST_TIME, "a time");
    state.call.is_inside = hd_cursor_varint(fields, "a flag");
    state.call.needs = hd_cursor_bounded(fields, HD_MOST_AWAITED, "a count");
    for (uint32_t i = 0; i < state.call.needs; i++)
        read_need(&state, &state.needs[i], fields);
    const uint32_t id = hd_cursor_ok(fields) && state.track && state.call.site
                            ? hd_dict_put(&reader->states.dict, &state)
                            : 0;
    free(id ? reader->states.at[id].runs.at : state.runs.at);
    if (id)
        reader->states.at[id] = state;
}

static void read_record(void *state, uint64_t type, struct hd_cursor *fields)
{
    struct traffic_reader *reader = state;
    if (type == HD_RECORD_TRAFFIC) {
        read_row(reader, fields);
    } else if (type == HD_RECORD_COMM_STATE) {
        read_state(reader, fields);
    } else if (type == HD_RECORD_PROGRESS) {
        struct hd_progress progress = {
            .process = hd_scanner_read_id(&reader->scanner, fields, HD_RECORD_TRACK)};
        progress.group_key = hd_cursor_varint(fields, "a key");
        progress.collectives = hd_cursor_varint(fields, "a count");
        if (hd_cursor_ok(fields))
            *(struct hd_progress *)hd_dict_entry(&reader->progress.dict, &progress) = progress;
    }
}

static void tell_source(struct traffic_reader *reader, struct hd_buffer *reply)
{
    HD_PACK(reply, reader->rows.at + 1, reader->rows.count - 1);
    HD_PACK(reply, reader->progress.at + 1, reader->progress.count - 1);
    hd_buffer_varint(reply, reader->states.count - 1);
    for (struct state *state = reader->states.at + 1;
         state < reader->states.at + reader->states.count; state++) {
        hd_buffer_append(reply, &state->call, sizeof state->call);
        HD_PACK(reply, state->needs, state->call.needs);
        HD_PACK_VECTOR(reply, state->runs);
        free(state->runs.at);
    }
    hd_dict_clear(&reader->rows.dict);
    hd_dict_clear(&reader->progress.dict);
    hd_dict_clear(&reader->states.dict);
}

void hd_serve_traffic(struct hd_run *run, size_t first_source, struct hd_cursor *request,
                      struct hd_buffer *reply)
{
    (void)first_source;
    (void)request;
    struct traffic_reader reader = {.scanner = {.reader = {.run = run}}};
    const bool is_ready = HD_DICT_INIT(reader.rows, end_of_key) &&
                          HD_DICT_INIT(reader.states, call) &&
                          HD_DICT_INIT(reader.progress, collectives);
    for (size_t i = 0; is_ready && i < run->sources.count; i++) {
        HD_AUTO_CLOSE int fd = hd_scanner_open(&reader.scanner, run->sources.at[i]);
        HD_EACH(chunk, run->sources.at[i]->chunks)
            if (fd >= 0 && chunk->header.kind == HD_CHUNK_TRAFFIC)
                hd_chunk_read(&reader.scanner.reader, chunk, read_record, &reader);
        tell_source(&reader, reply);
    }
    hd_scanner_deinit(&reader.scanner);
    hd_dict_deinit(&reader.rows.dict);
    hd_dict_deinit(&reader.states.dict);
    hd_dict_deinit(&reader.progress.dict);
}

static void take_state(struct hd_traffic *traffic, const struct hd_share_map *map,
                       const struct hd_source *source, struct hd_cursor *answer)
{
    struct hd_last_call call;
    if (!hd_unpack_item(answer, &call, sizeof call))
        return;
    call.track = hd_shared_id(map, HD_RECORD_TRACK, call.track);
    call.site = hd_shared_id(map, HD_RECORD_PATH, call.site);
    call.since = hd_run_time(traffic->run, source, call.since);
    call.first_need = HD_UNPACK(answer, traffic->needs);
    const size_t first_run = HD_UNPACK(answer, traffic->runs);
    for (size_t i = call.first_need; i < traffic->needs.count; i++)
        traffic->needs.at[i].first_run += first_run;
    HD_PUSH(traffic->last_calls, call);
}

static void take_answer(void *state, const struct hd_share_map *map, struct hd_cursor *answer)
{
    struct hd_traffic *traffic = state;
    for (size_t source = 0; source < map->sources; source++) {
        for (size_t i = HD_UNPACK(answer, traffic->rows); i < traffic->rows.count; i++) {
            struct hd_traffic_key *key = &traffic->rows.at[i].key;
            key->track = hd_shared_id(map, HD_RECORD_TRACK, key->track);
            if (key->kind == HD_GIVEN_TO_COLLECTIVE)
                key->other = hd_shared_id(map, HD_RECORD_LOCATION, key->other);
        }
        for (size_t i = HD_UNPACK(answer, traffic->progress); i < traffic->progress.count; i++)
            traffic->progress.at[i].process =
                hd_shared_id(map, HD_RECORD_TRACK, traffic->progress.at[i].process);
        for (size_t left = hd_cursor_varint(answer, "a count"); left; left--)
            take_state(traffic, map, traffic->run->sources.at[map->first_source + source], answer);
    }
}

bool hd_traffic_init(struct hd_traffic *traffic, struct hd_run *run, struct hd_error *error)
{
    *traffic = (struct hd_traffic){.run = run};
    hd_send_errand(run, HD_ERRAND_TRAFFIC, hd_bytes_of(""), take_answer, traffic);
    return hd_check_memory(error);
}

void hd_traffic_deinit(struct hd_traffic *traffic)
{
    void *blocks[] = {traffic->rows.at, traffic->last_calls.at, traffic->needs.at, traffic->runs.at,
                      traffic->progress.at};
    for (size_t i = 0; i < HD_COUNT(blocks); i++)
        free(blocks[i]);
}
