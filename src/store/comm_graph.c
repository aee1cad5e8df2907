// Gathers the channels of all files, and pairs their ends: the nth send is the nth receive.
#include "store/comm_loader.h"
#include "store/shares.h"

enum { MOST_CALLS = INT32_MAX - 8, MOST_BYTES_FOR_CLOCKS = 64 << 20 };

struct stretch {
    size_t first;
    uint32_t count;
};

/** Both sides of a channel of messages. */
struct link {
    uint64_t group_key;
    int32_t source, target, tag;
    uint32_t job;
    struct stretch sides[3]; // Sends, receives, peeks.
};

struct circle {
    uint64_t group_key, job;
    uint32_t size, last_member;
};

struct member {
    struct stretch visits;
    int32_t rank;
    uint32_t previous; // In its circle.
};

struct pairer {
    struct hd_comm_graph *graph;
    HD_VECTOR(struct hd_channel_end) ends;
    HD_DICT(struct link) links;
    HD_DICT(struct circle) circles;
    HD_VECTOR(struct member) members;
};

bool hd_has_comm_steps(const struct hd_run *run) { return hd_comm_bytes(run) > 0; }

uint64_t hd_comm_bytes(const struct hd_run *run)
{
    uint64_t bytes = 0;
    HD_EACH(source, run->sources)
        bytes += (*source)->comm_bytes;
    return bytes;
}

struct hd_range hd_parallel_part(const struct hd_run *run)
{
    struct hd_range starts = {run->duration, 0}, ends = {run->duration, 0};
    HD_EACH(member, run->members) {
        const int64_t last_sign = run->tracks.at[member->process].end,
                      end = member->finishing != HD_NO_TIME ? member->finishing
                            : last_sign != HD_NO_TIME       ? last_sign
                                                            : run->duration;
        starts = (struct hd_range){HD_MIN(starts.start, member->started),
                                   HD_MAX(starts.end, member->started)};
        ends = (struct hd_range){HD_MIN(ends.start, end), HD_MAX(ends.end, end)};
    }
    // Unless some had ended by then, as where one job follows another.
    const int64_t start = starts.end <= ends.start ? starts.end : starts.start;
    return run->members.count ? (struct hd_range){start, HD_MAX(start, ends.end)}
                              : (struct hd_range){0, run->duration};
}

static void add_channel(struct pairer *pairer, const struct hd_channel *channel, uint32_t job,
                        size_t first)
{
    const struct stretch ends = {first, channel->count};
    if (channel->kind != HD_COMM_COLLECTIVE) {
        struct link *link = hd_dict_entry(
            &pairer->links.dict, &(struct link){channel->group_key, channel->source,
                                                channel->target, channel->tag, .job = job});
        link->sides[channel->kind - HD_COMM_SEND] = ends;
        return;
    }
    struct circle *circle =
        hd_dict_entry(&pairer->circles.dict, (uint64_t[]){channel->group_key, job});
    circle->size = channel->group_size;
    if (HD_PUSH(pairer->members, (struct member){ends, channel->source, circle->last_member}))
        circle->last_member = pairer->members.count - 1;
}

static void take_source(struct pairer *pairer, const struct hd_share_map *map,
                        const struct hd_source *source, struct hd_cursor *answer)
{
    struct hd_comm_graph *graph = pairer->graph;
    const size_t first_call = HD_UNPACK(answer, graph->calls), shift = first_call - 1;
    if (graph->calls.count > MOST_CALLS)
        hd_memory_note_failure();
    for (struct hd_comm_call *call = graph->calls.at + first_call;
         call < graph->calls.at + graph->calls.count; call++) {
        call->begin = hd_run_time(graph->run, source, call->begin);
        call->end = hd_run_time(graph->run, source, call->end);
        call->track = hd_shared_id(map, HD_RECORD_TRACK, call->track);
        call->site = call->track ? hd_shared_id(map, HD_RECORD_PATH, call->site) : 0;
        call->previous += call->previous ? shift : 0;
    }
    HD_AUTO_VECTOR HD_VECTOR(struct hd_channel) channels = {0};
    HD_UNPACK(answer, channels);
    size_t first = HD_UNPACK(answer, pairer->ends);
    for (size_t i = first; i < pairer->ends.count; i++) {
        struct hd_comm_side *side = &pairer->ends.at[i].side;
        *side = (struct hd_comm_side){side->posted + shift, side->done ? side->done + shift : 0};
    }
    for (size_t i = 0; i < channels.count && !hd_memory_failed(); first += channels.at[i++].count)
        add_channel(pairer, &channels.at[i], source->job, first);
}

static void take_answer(void *state, const struct hd_share_map *map, struct hd_cursor *answer)
{
    struct pairer *pairer = state;
    struct hd_comm_graph *graph = pairer->graph;
    struct hd_comm_extent extent;
    for (size_t i = 0; i < map->sources && hd_unpack_item(answer, &extent, sizeof extent); i++) {
        const struct hd_source *source = graph->run->sources.at[map->first_source + i];
        if (extent.known_until < HD_LATEST_TIME)
            graph->known_until =
                HD_MIN(graph->known_until, hd_run_time(graph->run, source, extent.known_until));
        graph->has_gaps |= extent.has_gap || !source->has_end;
        take_source(pairer, map, source, answer);
    }
}

static int compare_begins(const void *a, const void *b, void *calls)
{
    const uint32_t one = ((const struct hd_channel_end *)a)->side.posted,
                   other = ((const struct hd_channel_end *)b)->side.posted;
    const struct hd_comm_call *at = calls;
    return at[one].begin != at[other].begin ? HD_COMPARE(at[one].begin, at[other].begin)
                                            : HD_COMPARE(one, other);
}

/** A receive has its place by the time that the call which posts it returns. */
static uint32_t placing_call(const struct hd_channel_end *end)
{
    return end->side.done ? end->side.posted : 0;
}

static int compare_ends(const void *a, const void *b, void *calls)
{
    const uint32_t one = placing_call(a), other = placing_call(b);
    const struct hd_comm_call *at = calls;
    return !one || !other || at[one].end == at[other].end ? HD_COMPARE(one - 1, other - 1)
                                                          : HD_COMPARE(at[one].end, at[other].end);
}

/** MPI gives the calls of several threads no order, and a log has them as they happened to return.
 */
static void order_threads(struct pairer *pairer, struct stretch side,
                          int (*compare)(const void *, const void *, void *))
{
    struct hd_channel_end *ends = pairer->ends.at + side.first;
    struct hd_comm_call *calls = pairer->graph->calls.at;
    bool has_several = false, are_seen = true;
    for (uint32_t i = 0; i < side.count; i++) {
        has_several |= calls[ends[i].side.posted].track != calls[ends->side.posted].track;
        are_seen &= hd_is_seen(pairer->graph, ends[i].side.posted);
    }
    if (has_several && are_seen)
        qsort_r(ends, side.count, sizeof *ends, compare, calls);
}

static void pair_link(struct pairer *pairer, const struct link *link)
{
    struct hd_comm_graph *graph = pairer->graph;
    const struct stretch sends = link->sides[0], receives = link->sides[1], peeks = link->sides[2];
    const size_t first = graph->messages.count;
    if (sends.count && receives.count) {
        order_threads(pairer, sends, compare_begins);
        order_threads(pairer, receives, compare_ends);
    }
    for (uint32_t i = 0; i < HD_MAX(sends.count, receives.count); i++) {
        const struct hd_channel_end send = i < sends.count ? pairer->ends.at[sends.first + i]
                                                           : (struct hd_channel_end){0},
                                    receive = i < receives.count
                                                  ? pairer->ends.at[receives.first + i]
                                                  : (struct hd_channel_end){0};
        // One that was posted and never seen to end has held its place, but received nothing.
        HD_PUSH(graph->messages, (struct hd_message_pair){
                                     send.side,
                                     receive.side.done || (receive.pattern && send.side.posted)
                                         ? receive.side
                                         : (struct hd_comm_side){0},
                                     link->source, link->target, link->tag, .bytes = send.bytes});
    }
    if (graph->messages.count > first)
        HD_PUSH(graph->channels,
                (struct hd_message_channel){first, graph->messages.count - first, link->group_key});
    for (uint32_t i = peeks.count; i-- > 0;) {
        const struct hd_channel_end *peek = &pairer->ends.at[peeks.first + i];
        if (peek->bytes < graph->messages.count - first)
            graph->messages.at[first + peek->bytes].peek = peek->side.done;
    }
}

static int compare_peers(const void *a, const void *b)
{
    return HD_COMPARE(((const struct hd_visit *)a)->peer, ((const struct hd_visit *)b)->peer);
}

static void pair_circle(struct pairer *pairer, const struct circle *circle)
{
    struct hd_comm_graph *graph = pairer->graph;
    HD_AUTO_VECTOR HD_VECTOR(struct member) members = {0};
    for (uint32_t id = circle->last_member; id; id = pairer->members.at[id].previous)
        HD_PUSH(members, pairer->members.at[id]);
    for (uint32_t number = 0; members.count && !hd_memory_failed(); number++) {
        const size_t first = graph->visits.count;
        size_t kept = 0;
        HD_EACH(member, members) {
            const struct hd_channel_end *end = &pairer->ends.at[member->visits.first + number];
            HD_PUSH(graph->visits, (struct hd_visit){end->side, member->rank, end->peer,
                                                     end->pattern, end->bytes});
            if (member->visits.count > number + 1)
                members.at[kept++] = *member;
        }
        if (graph->visits.count > first && graph->visits.at[first].pattern == HD_NEEDS_LOWER)
            qsort(graph->visits.at + first, graph->visits.count - first, sizeof *graph->visits.at,
                  compare_peers);
        HD_PUSH(graph->gatherings, (struct hd_gathering){first, graph->visits.count - first,
                                                         circle->size, circle->group_key});
        members.count = kept;
    }
}

static void pairer_deinit(struct pairer *pairer)
{
    free(pairer->ends.at);
    free(pairer->members.at);
    hd_dict_deinit(&pairer->links.dict);
    hd_dict_deinit(&pairer->circles.dict);
}

static void read_and_pair(struct hd_comm_graph *graph, int64_t until, uint64_t most_bytes)
{
    struct hd_run *run = graph->run;
    HD_AUTO(pairer_deinit) struct pairer pairer = {.graph = graph};
    if (!HD_DICT_INIT(pairer.links, sides) || !HD_DICT_INIT(pairer.circles, size) ||
        !HD_PUSH(pairer.members, (struct member){0}))
        return;
    HD_AUTO_BUFFER struct hd_buffer request = {0};
    const struct hd_comm_request asked = {
        hd_comm_bytes(run) <= most_bytes ? UINT64_MAX : most_bytes / run->sources.count + 1};
    hd_buffer_append(&request, &asked, sizeof asked);
    HD_EACH(source, run->sources)
        hd_buffer_append(&request,
                         &(int64_t){hd_own_range(run, *source, (struct hd_range){0, until}).end},
                         sizeof until);
    hd_send_errand(run, HD_ERRAND_COMM, hd_buffer_bytes(&request), take_answer, &pairer);
    for (size_t id = 1; id < pairer.links.count && !hd_memory_failed(); id++)
        pair_link(&pairer, &pairer.links.at[id]);
    for (size_t id = 1; id < pairer.circles.count; id++)
        pair_circle(&pairer, &pairer.circles.at[id]);
}

static bool has_clocks_to_align(const struct hd_run *run)
{
    for (size_t i = 1; !run->keeps_raw_clocks && i < run->clocks.count; i++)
        if (run->clocks.at[i].job == run->clocks.at[i - 1].job)
            return true;
    return false;
}

bool hd_comm_graph_init(struct hd_comm_graph *graph, struct hd_run *run, int64_t until,
                        uint64_t most_bytes, struct hd_error *error)
{
    // A part of the run must get the times that it has in the whole.
    if (until < INT64_MAX)
        hd_run_align_clocks(run);
    *graph = (struct hd_comm_graph){.run = run,
                                    .known_until = INT64_MAX,
                                    .has_gaps = hd_run_find_problem(run, "missing_rank") != NULL};
    if (HD_PUSH(graph->calls, (struct hd_comm_call){0}) &&
        (hd_has_comm_steps(run) || run->members.count))
        read_and_pair(graph, until, most_bytes);
    if (!hd_memory_failed() && !run->clocks_are_aligned && has_clocks_to_align(run))
        hd_align_clocks(graph);
    if (!hd_memory_failed())
        hd_find_waits(graph);
    return !hd_memory_failed() ||
           hd_fail(error, HD_NO_MEMORY,
                   "the MPI calls do not fit in memory; --end chooses a part of them");
}

void hd_comm_graph_deinit(struct hd_comm_graph *graph)
{
    free(graph->calls.at);
    free(graph->messages.at);
    free(graph->channels.at);
    free(graph->visits.at);
    free(graph->gatherings.at);
}

void hd_run_align_clocks(struct hd_run *run)
{
    if (run->clocks_are_aligned || !has_clocks_to_align(run) || !hd_has_comm_steps(run))
        return;
    HD_AUTO_COMM_GRAPH struct hd_comm_graph graph;
    hd_comm_graph_init(&graph, run, INT64_MAX, MOST_BYTES_FOR_CLOCKS, &(struct hd_error){0});
}

void hd_check_comm_steps(struct hd_run *run)
{
    if (hd_has_comm_steps(run))
        hd_send_errand(run, HD_ERRAND_COMM, hd_bytes_of(""), NULL, NULL);
}
