#include "store/shares.h"

struct hd_shares {
    bool has_sources;
    size_t count;
    struct hd_share_map maps[];
};

/** Starts a request. The place of each member's first source follows. */
struct request_head {
    enum hd_errand errand;
    bool verifies_all;
};

/** Ends a reply. The answer comes first, since serving may add to the tables. */
struct reply_tail {
    size_t answer_size;
    bool is_out_of_memory;
};

struct delivery {
    struct hd_run *run;
    hd_answer_fn *take;
    void *state;
};

static void serve_sources(struct hd_run *run, size_t first_source, struct hd_cursor *request,
                          struct hd_buffer *reply)
{
    (void)first_source;
    (void)request;
    HD_EACH(source, run->sources) {
        hd_buffer_varint(reply, (*source)->has_damage + 2 * (*source)->lacks_ids);
        HD_PACK_VECTOR(reply, (*source)->chunks);
        for (size_t table = 0; table < HD_TABLE_COUNT; table++)
            HD_PACK_VECTOR(reply, (*source)->ids[table]);
    }
}

static hd_errand_fn *const errands[] = {[HD_ERRAND_FILES] = hd_serve_files,
                                        [HD_ERRAND_SCAN] = hd_serve_scan,
                                        [HD_ERRAND_SOURCES] = serve_sources,
                                        [HD_ERRAND_COMM] = hd_serve_comm,
                                        [HD_ERRAND_TRAFFIC] = hd_serve_traffic};

struct hd_shares *hd_shares_create(struct hd_crew *crew)
{
    struct hd_shares *shares = hd_allocate(1, sizeof *shares + crew->size * sizeof *shares->maps);
    if (shares)
        shares->count = crew->size;
    return shares;
}

void hd_shares_destroy(struct hd_shares *shares)
{
    for (size_t i = 0; shares && i < shares->count; i++)
        for (size_t table = 0; table < HD_TABLE_COUNT; table++)
            free(shares->maps[i].ids[table].at);
    free(shares);
}

void hd_share_deinit(struct hd_share *share)
{
    if (share->has_run)
        hd_run_deinit(&share->run);
    *share = (struct hd_share){
        .index = share->index, .count = share->count, .progress = share->progress};
}

/** Narrows a list of files, each a number and a path, to the member's own. */
static void choose_files(const struct hd_share *share, struct hd_cursor *request)
{
    HD_AUTO_VECTOR HD_VECTOR(size_t) starts = {0};
    for (struct hd_cursor rest = *request; HD_PUSH(starts, rest.pos) && hd_cursor_more(&rest);) {
        hd_cursor_varint(&rest, "a file");
        hd_cursor_sized(&rest, "a path");
    }
    if (!starts.count)
        return;
    const size_t files = starts.count - 1, last = share->count - 1;
    request->pos = starts.at[(files * share->index + last) / share->count];
    request->size = starts.at[(files * (share->index + 1) + last) / share->count];
}

void hd_serve_errand(struct hd_share *share, struct hd_bytes request, struct hd_buffer *reply)
{
    struct hd_error ignored = {0};
    struct hd_cursor cursor = hd_cursor_over(request, &ignored);
    struct request_head head = {0};
    hd_unpack_item(&cursor, &head, sizeof head);
    size_t first_source = 0;
    for (size_t i = 0; i < share->count; i++) {
        const size_t first = hd_cursor_varint(&cursor, "a source");
        first_source = i == share->index ? first : first_source;
    }
    if (head.errand == HD_ERRAND_FILES) {
        hd_share_deinit(share);
        share->has_run = true;
        hd_run_init(&share->run);
        share->run.verifies_all = head.verifies_all;
        choose_files(share, &cursor);
    }
    share->run.progress = share->progress;
    if (share->has_run && !hd_memory_failed())
        errands[head.errand](&share->run, first_source, &cursor, reply);
    struct reply_tail tail;
    memset(&tail, 0, sizeof tail);
    tail.answer_size = reply->count;
    if (share->has_run && !hd_memory_failed())
        hd_tell_tables(share, reply);
    if ((tail.is_out_of_memory = hd_memory_failed()))
        reply->count = 0;
    hd_buffer_append(reply, &tail, sizeof tail);
}

static void take_reply(void *state, size_t member, struct hd_bytes reply)
{
    const struct delivery *delivery = state;
    struct hd_share_map *map = &delivery->run->shares->maps[member];
    struct reply_tail tail = {.is_out_of_memory = true};
    if (reply.size >= sizeof tail)
        memcpy(&tail, reply.data + (reply.size -= sizeof tail), sizeof tail);
    if (tail.is_out_of_memory)
        hd_memory_note_failure();
    if (hd_memory_failed())
        return;
    struct hd_error ignored = {0};
    struct hd_cursor tables = hd_cursor_over(reply, &ignored), answer = tables;
    tables.pos = answer.size = tail.answer_size;
    hd_merge_tables(delivery->run, map, &tables);
    if (delivery->take && !hd_memory_failed())
        delivery->take(delivery->state, map, &answer);
}

static void serve_oneself(struct hd_run *run, enum hd_errand errand, struct hd_bytes request,
                          hd_answer_fn *take, void *state)
{
    struct hd_error ignored = {0};
    struct hd_cursor cursor = hd_cursor_over(request, &ignored);
    HD_AUTO_BUFFER struct hd_buffer reply = {0};
    errands[errand](run, 0, &cursor, &reply);
    cursor = hd_cursor_over(hd_buffer_bytes(&reply), &ignored);
    if (take && !hd_memory_failed())
        take(state, &(struct hd_share_map){.sources = run->sources.count}, &cursor);
}

void hd_send_errand(struct hd_run *run, enum hd_errand errand, struct hd_bytes request,
                    hd_answer_fn *take, void *state)
{
    if (!run->shares) {
        serve_oneself(run, errand, request, take, state);
        return;
    }
    struct request_head head;
    memset(&head, 0, sizeof head); // Requests are compared.
    head.errand = errand;
    head.verifies_all = run->verifies_all;
    HD_AUTO_BUFFER struct hd_buffer whole = {0};
    hd_buffer_append(&whole, &head, sizeof head);
    for (size_t i = 0; i < run->shares->count; i++)
        hd_buffer_varint(&whole, run->shares->maps[i].first_source);
    hd_buffer_append(&whole, request.data, request.size);
    if (!hd_memory_failed())
        run->crew->ask(run->crew, hd_buffer_bytes(&whole), run->progress, take_reply,
                       &(struct delivery){run, take, state});
}

static void take_sources(void *state, const struct hd_share_map *map, struct hd_cursor *answer)
{
    struct hd_run *run = state;
    for (size_t i = 0; i < map->sources; i++) {
        struct hd_source *source = run->sources.at[map->first_source + i];
        const uint64_t flags = hd_cursor_varint(answer, "a source's flags");
        source->has_damage = flags & 1;
        source->lacks_ids = flags & 2;
        HD_UNPACK(answer, source->chunks);
        for (size_t table = 0; table < HD_TABLE_COUNT; table++) {
            HD_UNPACK(answer, source->ids[table]);
            HD_EACH(id, source->ids[table])
                *id = hd_shared_id(map, table, *id);
        }
    }
}

void hd_fetch_sources(struct hd_run *run)
{
    if (!run->shares || run->shares->has_sources)
        return;
    run->shares->has_sources = true;
    hd_send_errand(run, HD_ERRAND_SOURCES, hd_bytes_of(""), take_sources, run);
}
