// Messages and collectives, as notes within the calls that began and ended them.
#include "base/file.h"
#include "export/otf2/writer.h"
#include "store/comm_graph.h"

#include <strings.h>

OTF2_CollectiveOp hd_otf2_operation_of(const char *name)
{
    // In the order of OTF2's numbers.
    static const char *const names[] = {"barrier",
                                        "bcast",
                                        "gather",
                                        "gatherv",
                                        "scatter",
                                        "scatterv",
                                        "allgather",
                                        "allgatherv",
                                        "alltoall",
                                        "alltoallv",
                                        "alltoallw",
                                        "allreduce",
                                        "reduce",
                                        "reduce_scatter",
                                        "scan",
                                        "exscan",
                                        "reduce_scatter_block"};
    name += strncasecmp(name, "MPI_", strlen("MPI_")) == 0 ? strlen("MPI_") : 0;
    name += *name == 'I' || *name == 'i';
    for (size_t i = 0; i < HD_COUNT(names); i++) {
        const size_t length = strlen(names[i]);
        if (strncasecmp(name, names[i], length) == 0 &&
            (!name[length] || strcmp(name + length, "_") == 0 || strcmp(name + length, "_c") == 0))
            return i;
    }
    return OTF2_COLLECTIVE_OP_CREATE_HANDLE;
}

/** MPI_Start has no operation in its name, so a persistent collective gets one of its kind. */
static OTF2_CollectiveOp operation_of(const char *name, enum hd_comm_pattern pattern)
{
    const OTF2_CollectiveOp named = hd_otf2_operation_of(name);
    if (strncasecmp(name, "MPI_Start", strlen("MPI_Start")) != 0)
        return named;
    switch (pattern) {
    case HD_NEEDS_BARRIER: return OTF2_COLLECTIVE_OP_BARRIER;
    case HD_NEEDS_ALL: return OTF2_COLLECTIVE_OP_ALLREDUCE;
    case HD_NEEDS_ROOT: return OTF2_COLLECTIVE_OP_BCAST;
    case HD_GIVES_ROOT: return OTF2_COLLECTIVE_OP_REDUCE;
    case HD_NEEDS_LOWER: return OTF2_COLLECTIVE_OP_SCAN;
    default: return OTF2_COLLECTIVE_OP_ALLTOALLV;
    }
}

struct membership {
    uint32_t communicator, rank;
    uint32_t place; // Its rank within.
};

struct scribe {
    struct hd_otf2_writer *writer;
    const struct hd_comm_graph *graph;
    uint64_t requests;
    HD_DICT(struct membership) memberships;
};

static int compare_ranks(const void *a, const void *b)
{
    return HD_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/** Only a scan depends on the order of members, and only a scan tells it. */
static void order_members(struct hd_otf2_writer *writer, const struct hd_comm_graph *graph)
{
    struct hd_dict *communicators = &writer->communicators.dict;
    for (size_t id = 1; id < communicators->count; id++)
        HD_SORT(writer->communicators.at[id].members, compare_ranks);
    HD_EACH(gathering, graph->gatherings) {
        const struct hd_visit *visits = graph->visits.at + gathering->first;
        hd_id_vector *members =
            &writer->communicators.at[hd_dict_find(communicators, &gathering->group_key)].members;
        bool tells_order = gathering->count == members->count;
        for (size_t i = 0; tells_order && i < members->count; i++)
            tells_order =
                visits[i].pattern == HD_NEEDS_LOWER && (uint32_t)visits[i].rank < writer->ranks;
        for (size_t i = 0; tells_order && i < members->count; i++)
            members->at[i] = visits[i].rank;
    }
}

/** Members that never use a communicator are not known, and are left out of it. */
static void find_members(struct scribe *scribe)
{
    struct hd_otf2_writer *writer = scribe->writer;
    const struct hd_comm_graph *graph = scribe->graph;
    struct hd_dict *communicators = &writer->communicators.dict, *all = &scribe->memberships.dict;
    const uint32_t world =
        hd_dict_put(communicators, &(uint64_t){hd_key_of_world(writer->ranks, 1)});
    for (uint32_t rank = 0; rank < writer->ranks; rank++)
        hd_dict_put(all, (uint32_t[]){world, rank});
    HD_EACH(channel, graph->channels) {
        const struct hd_message_pair *message = &graph->messages.at[channel->first];
        const uint32_t id = hd_dict_put(communicators, &channel->group_key);
        hd_dict_put(all, (uint32_t[]){id, message->source});
        hd_dict_put(all, (uint32_t[]){id, message->target});
    }
    HD_EACH(gathering, graph->gatherings) {
        const uint32_t id = hd_dict_put(communicators, &gathering->group_key);
        for (const struct hd_visit *visit = graph->visits.at + gathering->first;
             visit < graph->visits.at + gathering->first + gathering->count; visit++) {
            hd_dict_put(all, (uint32_t[]){id, visit->rank});
            if (visit->peer >= 0 && visit->pattern != HD_NEEDS_LOWER)
                hd_dict_put(all, (uint32_t[]){id, visit->peer});
        }
    }
    struct membership *known = scribe->memberships.at;
    for (size_t id = 1; id < all->count && !hd_memory_failed(); id++) {
        known[id].place = OTF2_UNDEFINED_UINT32;
        if (known[id].rank < writer->ranks)
            HD_PUSH(writer->communicators.at[known[id].communicator].members, known[id].rank);
    }
    order_members(writer, graph);
    for (uint32_t id = 1; id < communicators->count; id++) {
        const hd_id_vector *members = &writer->communicators.at[id].members;
        for (uint32_t place = 0; place < members->count; place++)
            known[hd_dict_find(all, (uint32_t[]){id, members->at[place]})].place = place;
    }
}

static uint32_t rank_within(const struct scribe *scribe, uint32_t communicator, int32_t rank)
{
    const uint32_t id =
        hd_dict_find(&scribe->memberships.dict, (uint32_t[]){communicator + 1, rank});
    return id ? scribe->memberships.at[id].place : OTF2_UNDEFINED_UINT32;
}

static bool is_written(const struct scribe *scribe, uint32_t id)
{
    const struct hd_comm_call *call = &scribe->graph->calls.at[id];
    const struct hd_range range = scribe->writer->filter.query->range;
    return call->site && call->begin >= range.start && call->end <= range.end;
}

/** Notes `first` at the begin of one call, and `last` at the end of the same or a later one. */
static void note_side(struct scribe *scribe, struct hd_comm_side side, struct hd_otf2_note note,
                      enum hd_otf2_note_kind first, enum hd_otf2_note_kind last)
{
    const struct hd_comm_call *posted = &scribe->graph->calls.at[side.posted],
                              *done = &scribe->graph->calls.at[side.done];
    const bool blocks = side.posted == side.done, has_end = is_written(scribe, side.done);
    if (!is_written(scribe, side.posted) || (!has_end && first != HD_NOTE_SEND))
        return;
    note.request = blocks ? 0 : ++scribe->requests;
    note.turn = posted->begin == posted->end; // It must still come before its own end.
    note.kind = first;
    note.time = posted->begin;
    note.track = posted->track;
    if (!blocks || first != HD_NOTE_POST_RECEIVE)
        hd_otf2_note(scribe->writer, note);
    note.turn = 0;
    note.kind = last;
    note.time = done->end;
    note.track = done->track;
    if (has_end && (!blocks || last != HD_NOTE_SENT))
        hd_otf2_note(scribe->writer, note);
}

static void note_channel(struct scribe *scribe, const struct hd_message_channel *channel)
{
    struct hd_otf2_writer *writer = scribe->writer;
    const struct hd_message_pair *first = &scribe->graph->messages.at[channel->first];
    const uint32_t communicator =
                       hd_dict_find(&writer->communicators.dict, &channel->group_key) - 1,
                   source = rank_within(scribe, communicator, first->source),
                   target = rank_within(scribe, communicator, first->target);
    for (const struct hd_message_pair *message = first;
         HD_MAX(source, target) != OTF2_UNDEFINED_UINT32 && message < first + channel->count;
         message++) {
        struct hd_otf2_note note = {
            .subject = communicator, .peer = target, .tag = message->tag, .bytes = message->bytes};
        note_side(scribe, message->send, note, HD_NOTE_SEND, HD_NOTE_SENT);
        note.peer = source;
        note_side(scribe, message->receive, note, HD_NOTE_POST_RECEIVE, HD_NOTE_RECEIVE);
    }
}

static void note_gathering(struct scribe *scribe, const struct hd_gathering *gathering)
{
    struct hd_otf2_writer *writer = scribe->writer;
    const uint32_t communicator =
        hd_dict_find(&writer->communicators.dict, &gathering->group_key) - 1;
    for (const struct hd_visit *visit = scribe->graph->visits.at + gathering->first;
         visit < scribe->graph->visits.at + gathering->first + gathering->count; visit++) {
        const uint32_t site = scribe->graph->calls.at[visit->side.posted].site;
        if (site)
            note_side(scribe, visit->side,
                      (struct hd_otf2_note){
                          .operation = operation_of(
                              hd_run_text(writer->run, hd_leaf_function(writer->run, site)->name),
                              visit->pattern),
                          .receives = visit->pattern == HD_NEEDS_ROOT && visit->peer != visit->rank,
                          .subject = communicator,
                          .peer = visit->pattern == HD_NEEDS_LOWER
                                      ? OTF2_UNDEFINED_UINT32
                                      : rank_within(scribe, communicator, visit->peer),
                          .bytes = visit->bytes},
                      HD_NOTE_COLLECTIVE_BEGIN, HD_NOTE_COLLECTIVE_END);
    }
}

bool hd_note_otf2_messages(struct hd_otf2_writer *writer, struct hd_error *error)
{
    const struct hd_query *query = writer->filter.query;
    HD_AUTO_COMM_GRAPH struct hd_comm_graph graph = {0};
    if (!writer->ranks && writer->run->members.count)
        hd_run_problem(writer->run, "filtered_out", HD_NOTE, NULL, HD_NO_OFFSET,
                       "an OTF2 archive holds one MPI job, and the run has several, so its "
                       "messages are left out");
    if (!writer->ranks)
        return true;
    if (!hd_query_has_context_filters(query) &&
        !hd_comm_graph_init(&graph, writer->run, query->range.end, UINT64_MAX, error))
        return false;
    struct scribe scribe = {writer, .graph = &graph};
    if (HD_DICT_INIT(scribe.memberships, place))
        find_members(&scribe);
    if (!hd_memory_failed()) {
        HD_EACH(channel, graph.channels)
            note_channel(&scribe, channel);
        HD_EACH(gathering, graph.gatherings)
            note_gathering(&scribe, gathering);
    }
    hd_dict_deinit(&scribe.memberships.dict);
    return hd_check_memory(error);
}
