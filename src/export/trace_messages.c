// Messages as flows: from the begin of the call that sent one to the end of the one that got it.
#include "base/units.h"
#include "export/tracer.h"
#include "store/comm_graph.h"

#include <stdio.h>

/** About eight million calls, which is more than viewers can open. */
enum { MOST_STEP_BYTES = 64 << 20 };
#define FIRST_ID (UINT64_C(1) << 40) // Past those of tasks.

struct hd_message_flows {
    struct hd_comm_graph graph;
    struct hd_flows flows; // Their pieces are calls.
    uint32_t *next_calls;  // By call: the next on its track.
    uint32_t *coming;      // By track: the first call that has not been passed.
    char values[3][24];    // Of the last event's arguments.
};

void hd_message_flows_destroy(struct hd_message_flows *flows)
{
    if (!flows)
        return;
    hd_comm_graph_deinit(&flows->graph);
    hd_flows_deinit(&flows->flows);
    free(flows->next_calls);
    free(flows->coming);
    free(flows);
}

static bool is_drawn(struct hd_tracer *tracer, const struct hd_comm_call *call)
{
    const struct hd_range range = tracer->filter.query->range;
    return call->site && call->begin >= range.start && call->end < range.end &&
           hd_filter_keeps_track(&tracer->filter, call->track);
}

struct hd_message_flows *hd_find_message_flows(struct hd_tracer *tracer)
{
    struct hd_run *run = tracer->run;
    const struct hd_query *query = tracer->filter.query;
    struct hd_message_flows *flows = hd_has_comm_steps(run) && !hd_query_has_context_filters(query)
                                         ? hd_allocate(1, sizeof *flows)
                                         : NULL;
    if (!flows ||
        !hd_comm_graph_init(&flows->graph, run, query->range.end,
                            hd_query_has_range(query) ? UINT64_MAX : MOST_STEP_BYTES,
                            &(struct hd_error){0}) ||
        !(flows->next_calls = hd_allocate(flows->graph.calls.count, sizeof *flows->next_calls)) ||
        !(flows->coming = hd_allocate(run->tracks.count, sizeof *flows->coming))) {
        hd_message_flows_destroy(flows);
        return NULL;
    }
    const struct hd_comm_graph *graph = &flows->graph;
    if (!hd_query_has_range(query) && hd_comm_bytes(run) > MOST_STEP_BYTES &&
        graph->known_until < run->duration)
        hd_run_problem(run, "folded", HD_NOTE, NULL, HD_NO_OFFSET,
                       "there are too many messages to draw them all; those after %s need a range, "
                       "with --start and --end",
                       hd_time_text(graph->known_until).text);
    for (uint32_t id = 1; id < graph->calls.count; id++)
        *(graph->calls.at[id].previous ? &flows->next_calls[graph->calls.at[id].previous]
                                       : &flows->coming[graph->calls.at[id].track]) = id;
    HD_EACH(message, graph->messages) {
        const struct hd_comm_call *sent = &graph->calls.at[message->send.posted],
                                  *received = &graph->calls.at[message->receive.done];
        if (sent == received || !is_drawn(tracer, sent) || !is_drawn(tracer, received) ||
            received->end < sent->begin)
            continue;
        const uint64_t id = FIRST_ID + (message - graph->messages.at);
        HD_PUSH(flows->flows.by_source, (struct hd_flow_end){message->send.posted, id});
        HD_PUSH(flows->flows.by_target, (struct hd_flow_end){message->receive.done, id});
    }
    HD_SORT(flows->flows.by_source, hd_compare_leading_u64);
    HD_SORT(flows->flows.by_target, hd_compare_leading_u64);
    return flows;
}

static void describe(struct hd_message_flows *flows, struct hd_trace_event *event,
                     struct hd_trace_flows only, bool sends)
{
    const struct hd_message_pair *message = &flows->graph.messages.at[only.at->id - FIRST_ID];
    const long long values[] = {sends ? message->target : message->source, message->tag,
                                (long long)message->bytes};
    const char *const keys[] = {sends ? "to_rank" : "from_rank", "tag", "bytes"};
    for (size_t i = 0; i < HD_COUNT(values); i++) {
        snprintf(flows->values[i], sizeof flows->values[i], "%lld", values[i]);
        hd_trace_add_argument(event, keys[i], flows->values[i]);
    }
}

uint32_t hd_add_leaving_messages(struct hd_message_flows *flows, struct hd_trace_event *event,
                                 uint32_t track, int64_t time)
{
    const struct hd_comm_call *calls = flows->graph.calls.at;
    uint32_t *coming = &flows->coming[track];
    while (*coming && (!calls[*coming].site || calls[*coming].begin < time))
        *coming = flows->next_calls[*coming];
    const uint32_t call = *coming;
    if (!call || calls[call].begin != time)
        return 0;
    *coming = flows->next_calls[call];
    event->leaving = hd_flows_at(flows->flows.by_source.at, flows->flows.by_source.count, call);
    const struct hd_trace_flows arriving = hd_arriving_messages(flows, call);
    if (event->leaving.count + arriving.count == 1)
        describe(flows, event, arriving.count ? arriving : event->leaving, !arriving.count);
    return call;
}

struct hd_trace_flows hd_arriving_messages(const struct hd_message_flows *flows, uint32_t call)
{
    return hd_flows_at(flows->flows.by_target.at, flows->flows.by_target.count, call);
}
