// Who waited for whom. A call waits until the last of the calls that it needs has begun.
#include "store/comm_loader.h"

static int64_t begin_of(const struct hd_comm_graph *graph, uint32_t call)
{
    return hd_is_seen(graph, call) ? graph->calls.at[call].begin : HD_NO_TIME;
}

static uint32_t later_of(const struct hd_comm_graph *graph, uint32_t one, uint32_t other)
{
    return begin_of(graph, other) > begin_of(graph, one) ? other : one;
}

void hd_each_need(const struct hd_comm_graph *graph, const struct hd_gathering *gathering,
                  hd_need_fn *take, void *state)
{
    const struct hd_visit *first = graph->visits.at + gathering->first,
                          *end = first + gathering->count, *root = NULL;
    uint32_t last = 0, last_lower = 0;
    for (const struct hd_visit *visit = first; visit < end; visit++) {
        last = later_of(graph, last, visit->side.posted);
        if ((visit->pattern == HD_NEEDS_ROOT || visit->pattern == HD_GIVES_ROOT) &&
            visit->rank == visit->peer)
            root = visit;
    }
    for (const struct hd_visit *visit = first; visit < end; visit++) {
        const struct hd_visit *needy = visit->pattern == HD_GIVES_ROOT ? root : visit;
        const uint32_t needed = hd_needs_everyone(visit)           ? last
                                : visit->pattern == HD_NEEDS_LOWER ? last_lower
                                : visit == root || !root           ? 0
                                : visit->pattern == HD_NEEDS_ROOT  ? root->side.posted
                                : visit->pattern == HD_GIVES_ROOT  ? visit->side.posted
                                                                   : 0;
        if (hd_is_seen(graph, needed) && hd_is_seen(graph, needy->side.done))
            take(state, needy, needed);
        last_lower = later_of(graph, last_lower, visit->side.posted);
    }
}

static void propose(struct hd_comm_graph *graph, uint32_t id, uint32_t cause,
                    enum hd_wait_state state)
{
    struct hd_comm_call *call = &graph->calls.at[id];
    if (!call->site || !hd_is_seen(graph, cause) || graph->calls.at[cause].track == call->track)
        return;
    if (begin_of(graph, cause) > begin_of(graph, call->cause)) {
        call->cause = cause;
        call->wait_state = state;
    }
}

struct arrival {
    int64_t time;
    uint32_t call;
};

static int compare_arrivals(const void *a, const void *b)
{
    const struct arrival *one = a, *other = b;
    return one->time != other->time ? HD_COMPARE(one->time, other->time)
                                    : HD_COMPARE(one->call, other->call);
}

struct meeting {
    struct hd_comm_graph *graph;
    const struct hd_gathering *gathering;
    HD_VECTOR(struct arrival) arrivals; // In order, once they are needed.
};

/** The last member to have come by then. */
static uint32_t latest_by(struct meeting *meeting, int64_t time)
{
    const struct hd_comm_graph *graph = meeting->graph;
    if (!meeting->arrivals.count) {
        for (size_t i = 0; i < meeting->gathering->count; i++) {
            const uint32_t call = graph->visits.at[meeting->gathering->first + i].side.posted;
            if (hd_is_seen(graph, call))
                HD_PUSH(meeting->arrivals, (struct arrival){begin_of(graph, call), call});
        }
        HD_SORT(meeting->arrivals, compare_arrivals);
    }
    size_t low = 0;
    for (size_t high = meeting->arrivals.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (meeting->arrivals.at[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? meeting->arrivals.at[low - 1].call : 0;
}

static void take_need(void *state, const struct hd_visit *visit, uint32_t needed)
{
    struct meeting *meeting = state;
    const int64_t end = meeting->graph->calls.at[visit->side.done].end;
    if (visit->pattern == HD_NEEDS_SOME && begin_of(meeting->graph, needed) > end)
        needed = latest_by(meeting, end);
    propose(meeting->graph, visit->side.done, needed,
            visit->pattern == HD_NEEDS_BARRIER ? HD_AT_BARRIER : HD_AT_COLLECTIVE);
}

/** A matched probe posts the receive and waits for the message, but a later call takes that. */
static void find_matched_probes(struct hd_comm_graph *graph)
{
    const struct hd_interner *strings = &graph->run->strings;
    const uint32_t blocking = hd_interner_find(strings, hd_bytes_of("MPI_Mprobe")),
                   polling = hd_interner_find(strings, hd_bytes_of("MPI_Improbe"));
    if (!blocking && !polling)
        return;
    HD_EACH(message, graph->messages) {
        struct hd_comm_call *call = &graph->calls.at[message->receive.posted];
        const uint32_t name = call->site ? hd_leaf_function(graph->run, call->site)->name : 0;
        call->is_matched_probe = name && (name == blocking || name == polling);
        if (call->is_matched_probe && !message->peek)
            message->peek = message->receive.posted;
    }
}

/** The call with which the receiver became ready for the message. */
static uint32_t taker_of(const struct hd_comm_graph *graph, const struct hd_message_pair *message)
{
    return graph->calls.at[message->receive.posted].is_matched_probe ? message->receive.done
                                                                     : message->receive.posted;
}

/** Only a send that is still running when its receive is posted may have waited for that. */
static void take_late_receiver(struct hd_comm_graph *graph, const struct hd_message_pair *message)
{
    const struct hd_comm_call *call = &graph->calls.at[message->send.done];
    const int64_t posted = begin_of(graph, taker_of(graph, message)),
                  waited = hd_end_of_wait(graph, call) - call->begin;
    // In an exchange a late rank posts both at about the same time, and its send is what counts.
    if (posted > call->begin && posted <= call->end &&
        (call->wait_state != HD_LATE_SENDER || posted - call->begin - waited > waited / 8))
        propose(graph, message->send.done, taker_of(graph, message), HD_LATE_RECEIVER);
}

/** The same for a root that gives data to its members, and for a member that gives data to it. */
static void take_late_takers(struct hd_comm_graph *graph, const struct hd_gathering *gathering)
{
    const struct hd_visit *first = graph->visits.at + gathering->first,
                          *end = first + gathering->count, *root = first;
    while (root < end && (root->rank != root->peer ||
                          (root->pattern != HD_NEEDS_ROOT && root->pattern != HD_GIVES_ROOT)))
        root++;
    for (const struct hd_visit *visit = first; root < end && visit < end; visit++) {
        const struct hd_visit *giver = root->pattern == HD_NEEDS_ROOT ? root : visit,
                              *taker = giver == root ? visit : root;
        const struct hd_comm_call *call = &graph->calls.at[giver->side.done];
        const int64_t posted = begin_of(graph, taker->side.posted);
        if (visit->pattern == root->pattern && posted > call->begin && posted <= call->end)
            propose(graph, giver->side.done, taker->side.posted, HD_LATE_RECEIVER);
    }
}

void hd_find_waits(struct hd_comm_graph *graph)
{
    find_matched_probes(graph);
    HD_EACH(message, graph->messages) {
        propose(graph, message->receive.done, message->send.posted, HD_LATE_SENDER);
        propose(graph, message->peek, message->send.posted, HD_LATE_SENDER);
    }
    HD_EACH(gathering, graph->gatherings) {
        struct meeting meeting = {graph, .gathering = gathering};
        hd_each_need(graph, gathering, take_need, &meeting);
        free(meeting.arrivals.at);
        take_late_takers(graph, gathering);
    }
    HD_EACH(message, graph->messages) {
        take_late_receiver(graph, message);
        // A send that was polled for has waited in those polls.
        const struct hd_comm_call *done = &graph->calls.at[message->send.done];
        if (!done->cause && graph->calls.at[done->previous].is_polls &&
            begin_of(graph, taker_of(graph, message)) <= done->end &&
            begin_of(graph, taker_of(graph, message)) > graph->calls.at[message->send.posted].end)
            propose(graph, message->send.done, taker_of(graph, message), HD_LATE_RECEIVER);
    }
    // Polls in vain were for what the call after them found.
    for (struct hd_comm_call *call = graph->calls.at + graph->calls.count;
         --call > graph->calls.at;) {
        struct hd_comm_call *before = &graph->calls.at[call->previous];
        if (before->is_polls) {
            before->cause = call->cause;
            before->wait_state = call->wait_state;
        }
    }
}
