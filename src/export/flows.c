#include "export/flows.h"

static void add_flow(struct hd_flows *flows, const struct hd_task_graph *graph,
                     struct hd_filter *filter, uint32_t source, uint32_t target)
{
    // Viewers take whichever comes first for the source.
    if (!source || !target || source == target ||
        graph->pieces.at[source].start > graph->pieces.at[target].start ||
        !hd_filter_keeps_track(filter, graph->pieces.at[source].track) ||
        !hd_filter_keeps_track(filter, graph->pieces.at[target].track))
        return;
    const uint64_t id = flows->by_source.count + 1;
    HD_PUSH(flows->by_source, (struct hd_flow_end){source, id});
    HD_PUSH(flows->by_target, (struct hd_flow_end){target, id});
}

struct hd_flows hd_find_flows(const struct hd_task_graph *graph, struct hd_filter *filter)
{
    struct hd_flows flows = {0};
    // For a piece that has not run: the next of its task that has. For a signal: the last to
    // arrive.
    HD_AUTO_FREE uint32_t *stand_in = hd_allocate(graph->pieces.count, sizeof *stand_in);
    if (!stand_in)
        return flows;
    for (uint32_t id = graph->pieces.count; --id > 0;) {
        const struct hd_piece *piece = &graph->pieces.at[id];
        stand_in[id] = piece->site ? id : piece->task ? stand_in[id] : hd_last_to_arrive(graph, id);
        if (piece->previous)
            stand_in[piece->previous] = stand_in[id];
    }
    for (uint32_t id = 1; id < graph->pieces.count; id++) {
        const struct hd_piece *piece = &graph->pieces.at[id];
        if (!piece->task)
            continue;
        const uint32_t before = piece->site ? hd_last_real_piece(graph, piece->previous) : 0;
        if (graph->pieces.at[before].track != piece->track)
            add_flow(&flows, graph, filter, before, id);
        HD_EACH_EDGE(edge, graph, id) {
            const uint32_t source = graph->pieces.at[edge->source].task
                                        ? hd_last_real_piece(graph, edge->source)
                                        : stand_in[edge->source];
            if (graph->pieces.at[source].task != piece->task)
                add_flow(&flows, graph, filter, source, stand_in[id]);
        }
    }
    HD_SORT(flows.by_source, hd_compare_leading_u64);
    HD_SORT(flows.by_target, hd_compare_leading_u64);
    return flows;
}

void hd_flows_deinit(struct hd_flows *flows)
{
    free(flows->by_source.at);
    free(flows->by_target.at);
}
