// Reads a file's steps of communication, and sorts what they did into channels. It trusts none.
#include "base/clock.h"
#include "base/file.h"
#include "base/launcher.h"
#include "store/comm_loader.h"
#include "store/scan_state.h"
#include "store/shares.h"

enum { MOST_ITEMS = INT32_MAX - 8 };

struct group {
    uint64_t key;
    uint32_t size;
};

struct transfer {
    struct hd_comm_side side;
    uint64_t bytes;
    uint32_t group;
    int32_t peer, tag;
    uint8_t kind; // 0 once it is cancelled.
    bool is_forsaken;
};

struct comm_reader {
    struct hd_scanner scanner;
    bool keeps_all, has_gap;
    HD_VECTOR(struct hd_comm_call) calls;
    HD_VECTOR(struct group) groups;
    HD_VECTOR(struct transfer) transfers;
    hd_id_vector tickets; // Their transfers.
    uint64_t ticket_count;
    uint32_t *last_calls; // By track.
    HD_DICT(struct hd_channel) channels;
};

static void add_call(struct comm_reader *reader, struct hd_comm_call call)
{
    uint32_t *last = &reader->last_calls[call.track];
    call.previous = *last;
    if (!reader->keeps_all || (!call.site && *last && !reader->calls.at[*last].site))
        return;
    if (reader->calls.count >= MOST_ITEMS)
        hd_memory_note_failure();
    if (HD_PUSH(reader->calls, call))
        *last = reader->calls.count - 1;
}

static int64_t later(int64_t time, int64_t elapsed, struct hd_cursor *cursor)
{
    time = hd_add(time, elapsed);
    if (HD_LIKELY(time >= 0 && time <= HD_LATEST_TIME))
        return time;
    hd_cursor_fail(cursor, HD_CORRUPT, "a call's time", "is out of range");
    return 0;
}

static int32_t read_or_anyone(struct hd_cursor *steps, uint64_t limit, const char *what)
{
    const uint64_t value = hd_cursor_varint(steps, what);
    if (HD_LIKELY(value <= limit))
        return (int32_t)((int64_t)value - 1);
    hd_cursor_fail(steps, HD_CORRUPT, what, "is out of range");
    return HD_ANYONE;
}

static void read_transfer(struct comm_reader *reader, struct hd_cursor *steps, uint8_t kind,
                          uint64_t detail, uint32_t call)
{
    const bool is_pending = detail % 2;
    struct transfer transfer = {
        .side = {call, is_pending ? 0 : call}, .kind = kind, .group = detail / 2};
    transfer.peer = read_or_anyone(steps, HD_MOST_RANKS, "a rank");
    transfer.tag = read_or_anyone(
        steps, kind == HD_COMM_COLLECTIVE ? HD_COMM_PATTERN_COUNT : INT32_MAX + UINT64_C(1),
        "a tag");
    if (kind == HD_COMM_SEND || kind == HD_COMM_COLLECTIVE)
        transfer.bytes = hd_cursor_varint(steps, "a size") & INT64_MAX;
    if (detail / 2 - 1 >= reader->groups.count)
        hd_cursor_fail(steps, HD_CORRUPT, "a communicator", "is not defined");
    reader->ticket_count += is_pending;
    if (!hd_cursor_ok(steps) || !reader->keeps_all)
        return;
    if (reader->transfers.count >= MOST_ITEMS)
        hd_memory_note_failure();
    if (HD_PUSH(reader->transfers, transfer) && is_pending)
        HD_PUSH(reader->tickets, reader->transfers.count - 1);
}

static void read_ending(struct comm_reader *reader, struct hd_cursor *steps, uint8_t kind,
                        uint64_t distance, uint32_t call)
{
    const int32_t peer = kind == HD_COMM_DONE_FROM ? read_or_anyone(steps, HD_MOST_RANKS, "a rank")
                                                   : 0,
                  tag = kind == HD_COMM_DONE_FROM
                            ? read_or_anyone(steps, INT32_MAX + UINT64_C(1), "a tag")
                            : 0;
    if (distance >= reader->ticket_count)
        hd_cursor_fail(steps, HD_CORRUPT, "a request", "was never begun");
    if (!hd_cursor_ok(steps) || distance >= reader->tickets.count)
        return;
    struct transfer *transfer =
        &reader->transfers.at[reader->tickets.at[reader->tickets.count - 1 - distance]];
    if (kind == HD_COMM_DONE_FROM && transfer->kind == HD_COMM_RECEIVE) {
        transfer->peer = peer;
        transfer->tag = tag;
    }
    if (kind == HD_COMM_CANCELLED)
        transfer->kind = 0;
    else if (kind == HD_COMM_FORSAKEN)
        transfer->is_forsaken = true;
    else
        transfer->side.done = call;
}

static void read_steps(void *state, uint64_t type, struct hd_cursor *times)
{
    struct comm_reader *reader = state;
    if (type != HD_RECORD_COMM_STEPS)
        return;
    struct hd_cursor steps =
        hd_cursor_over(hd_cursor_sized(times, "a list of steps"), times->error);
    uint32_t track = 0;
    for (int64_t time = 0; hd_cursor_more(&steps) && !reader->has_gap;) {
        const uint64_t code = hd_cursor_varint(&steps, "a step"),
                       detail = code / HD_COMM_STEP_KINDS;
        const uint8_t kind = code % HD_COMM_STEP_KINDS;
        if (kind == HD_COMM_CALL || kind == HD_COMM_POLLS) {
            struct hd_comm_call call = {.track = track, .is_polls = kind == HD_COMM_POLLS};
            call.site = hd_scanner_id(&reader->scanner, HD_RECORD_PATH, detail);
            call.begin =
                later(time, (int64_t)(hd_cursor_varint(times, "a time") & INT64_MAX), times);
            call.end = time = later(
                call.begin, (int64_t)(hd_cursor_varint(times, "a length") & INT64_MAX), times);
            if (hd_cursor_ok(times))
                add_call(reader, call);
        } else if (kind >= HD_COMM_SEND && kind <= HD_COMM_COLLECTIVE) {
            read_transfer(reader, &steps, kind, detail, reader->last_calls[track]);
        } else if (kind >= HD_COMM_DONE && kind <= HD_COMM_FORSAKEN) {
            read_ending(reader, &steps, kind, detail, reader->last_calls[track]);
        } else if (kind == HD_COMM_TRACK) {
            track = hd_scanner_id(&reader->scanner, HD_RECORD_TRACK, detail);
            time = later(time, hd_cursor_signed(&steps, "a track's time"), &steps);
        } else if (kind == HD_COMM_GROUP) {
            HD_PUSH(reader->groups,
                    (struct group){hd_cursor_varint(&steps, "a key"), HD_MIN(detail, UINT32_MAX)});
        } else if (kind == HD_COMM_UNSEEN) {
            add_call(reader, (struct hd_comm_call){.track = track});
        } else if (kind == HD_COMM_GAP) {
            reader->has_gap = true;
        } else {
            hd_cursor_fail(&steps, HD_CORRUPT, "a step", "is of an unknown kind");
        }
    }
    reader->has_gap |= !hd_cursor_ok(&steps);
}

/** A call is told when it returns, which may be long after `until`. */
static bool has_passed(const struct comm_reader *reader, int64_t until)
{
    return reader->calls.at[reader->calls.count - 1].end >= until;
}

/** Returns the time up to which it has been read. */
static int64_t read_source(struct comm_reader *reader, struct hd_source *source, int64_t until,
                           uint64_t most_bytes)
{
    HD_AUTO_CLOSE int fd = source->comm_bytes ? hd_scanner_open(&reader->scanner, source) : -1;
    const struct hd_run *run = reader->scanner.reader.run;
    uint64_t bytes = 0;
    HD_EACH(chunk, source->chunks) {
        if (chunk->header.kind != HD_CHUNK_COMM || chunk->header.begin >= source->timeline_limit)
            continue;
        if (reader->keeps_all &&
            (bytes >= most_bytes || (chunk->header.begin >= until && has_passed(reader, until))))
            return reader->calls.at[reader->calls.count - 1].end;
        bytes += chunk->header.raw_size;
        if (fd < 0 || chunk->offset > source->first_skip ||
            !hd_chunk_read(&reader->scanner.reader, chunk, read_steps, reader))
            reader->has_gap = true;
        if (reader->has_gap || hd_memory_failed())
            break;
        if (run->progress && run->duration && run->sources.count == 1)
            run->progress("Reading calls", (double)chunk->header.end / (double)run->duration);
    }
    return source->timeline_limit;
}

/** 0 if it has no place in any order. */
static uint32_t channel_of(struct comm_reader *reader, const struct transfer *transfer,
                           uint8_t kind)
{
    const struct hd_comm_call *call = &reader->calls.at[transfer->side.posted];
    const struct group *group = &reader->groups.at[transfer->group - 1];
    const int64_t rank = hd_rank_of(reader->scanner.reader.run, call->track);
    if (!kind || !call->track || (uint64_t)rank >= HD_MOST_RANKS ||
        (kind != HD_COMM_COLLECTIVE && (transfer->peer == HD_ANYONE || transfer->tag == HD_ANYONE)))
        return 0;
    struct hd_channel key = {group->key, (int32_t)rank, .kind = kind};
    if (kind != HD_COMM_COLLECTIVE) {
        key.source = kind == HD_COMM_SEND ? (int32_t)rank : transfer->peer;
        key.target = kind == HD_COMM_SEND ? transfer->peer : (int32_t)rank;
        key.tag = transfer->tag;
    }
    const uint32_t id = hd_dict_put(&reader->channels.dict, &key);
    reader->channels.at[id].group_size = group->size;
    return id;
}

static void tell_channels(struct comm_reader *reader, struct hd_buffer *reply)
{
    // From here on a transfer's group is its channel.
    HD_EACH(transfer, reader->transfers) {
        if (transfer->kind == HD_COMM_PEEK) {
            const uint32_t receives = channel_of(reader, transfer, HD_COMM_RECEIVE);
            transfer->bytes = reader->channels.at[receives].count;
        }
        transfer->group = channel_of(reader, transfer, transfer->kind);
        reader->channels.at[transfer->group].count += transfer->group != 0;
    }
    HD_AUTO_FREE size_t *next = hd_allocate(reader->channels.count + 1, sizeof *next);
    HD_AUTO_FREE struct hd_channel_end *ends = hd_allocate(reader->transfers.count, sizeof *ends);
    if (!next || !ends)
        return;
    for (size_t id = 1; id < reader->channels.count; id++)
        next[id + 1] = next[id] + reader->channels.at[id].count;
    HD_EACH(transfer, reader->transfers)
        if (transfer->group)
            ends[next[transfer->group]++] = (struct hd_channel_end){
                transfer->side, transfer->bytes, transfer->peer,
                transfer->kind == HD_COMM_COLLECTIVE ? HD_MAX(transfer->tag, 0)
                                                     : transfer->is_forsaken};
    HD_PACK(reply, reader->channels.at + 1, reader->channels.count - 1);
    HD_PACK(reply, ends, next[reader->channels.count]);
}

static void reader_deinit(struct comm_reader *reader)
{
    hd_scanner_deinit(&reader->scanner);
    hd_dict_deinit(&reader->channels.dict);
    void *blocks[] = {reader->calls.at, reader->groups.at, reader->transfers.at, reader->tickets.at,
                      reader->last_calls};
    for (size_t i = 0; i < HD_COUNT(blocks); i++)
        free(blocks[i]);
}

// The request is an hd_comm_request, and then for each source the time to read it up to.
void hd_serve_comm(struct hd_run *run, size_t first_source, struct hd_cursor *request,
                   struct hd_buffer *reply)
{
    struct hd_comm_request asked = {0};
    hd_unpack_item(request, &asked, sizeof asked);
    hd_cursor_take(request, first_source * sizeof(int64_t), "the times of others");
    HD_AUTO(reader_deinit)
    struct comm_reader reader = {.scanner = {.reader = {.run = run}},
                                 .keeps_all = asked.most_bytes > 0,
                                 .last_calls =
                                     hd_allocate(run->tracks.count, sizeof *reader.last_calls)};
    if (!HD_DICT_INIT(reader.channels, group_size) ||
        !HD_PUSH(reader.calls, (struct hd_comm_call){0}))
        return;
    for (size_t i = 0; i < run->sources.count && !hd_memory_failed(); i++) {
        int64_t until = INT64_MAX;
        hd_unpack_item(request, &until, sizeof until);
        struct hd_comm_extent extent = {
            .known_until = read_source(&reader, run->sources.at[i], until, asked.most_bytes)};
        extent.has_gap = reader.has_gap || run->sources.at[i]->first_skip != UINT64_MAX;
        hd_buffer_append(reply, &extent, sizeof extent);
        HD_PACK(reply, reader.calls.at + 1, reader.calls.count - 1);
        tell_channels(&reader, reply);
        reader.calls.count = 1;
        reader.groups.count = reader.transfers.count = reader.tickets.count = reader.ticket_count =
            0;
        reader.has_gap = false;
        reader.last_calls[0] = 0;
        hd_dict_clear(&reader.channels.dict);
        if (run->progress && run->sources.count > 1)
            run->progress("Reading calls", (double)i / (double)run->sources.count);
    }
}
