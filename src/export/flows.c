#include "export/flows.h"

void hd_each_flow(const struct hd_task_graph *graph, hd_flow_fn *take, void *state)
{
    // For a piece that has not run: the next of its task that has. For a signal: the last to
    // arrive.
    HD_AUTO_FREE uint32_t *stand_in = hd_allocate(graph->pieces.count, sizeof *stand_in);
    if (!stand_in)
        return;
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
        if (before && graph->pieces.at[before].track != piece->track)
            take(state, before, id, NULL);
        HD_EACH_EDGE(edge, graph, id) {
            const uint32_t source = graph->pieces.at[edge->source].task
                                        ? hd_last_real_piece(graph, edge->source)
                                        : stand_in[edge->source];
            if (source && stand_in[id] && graph->pieces.at[source].task != piece->task)
                take(state, source, stand_in[id], edge);
        }
    }
}

struct finder {
    const struct hd_piece *pieces;
    struct hd_filter *filter;
    struct hd_flows flows;
};

static void add_flow(void *state, uint32_t source, uint32_t target, const struct hd_edge *edge)
{
    (void)edge;
    struct finder *finder = state;
    const struct hd_piece *from = &finder->pieces[source], *to = &finder->pieces[target];
    // Viewers take whichever comes first for the source.
    if (from->start > to->start || !hd_filter_keeps_track(finder->filter, from->track) ||
        !hd_filter_keeps_track(finder->filter, to->track))
        return;
    const uint64_t id = finder->flows.by_source.count + 1;
    HD_PUSH(finder->flows.by_source, (struct hd_flow_end){source, id});
    HD_PUSH(finder->flows.by_target, (struct hd_flow_end){target, id});
}

struct hd_flows hd_find_flows(const struct hd_task_graph *graph, struct hd_filter *filter)
{
    struct finder finder = {.pieces = graph->pieces.at, .filter = filter};
    hd_each_flow(graph, add_flow, &finder);
    HD_SORT(finder.flows.by_source, hd_compare_leading_u64);
    HD_SORT(finder.flows.by_target, hd_compare_leading_u64);
    return finder.flows;
}

void hd_flows_deinit(struct hd_flows *flows)
{
    free(flows->by_source.at);
    free(flows->by_target.at);
}
