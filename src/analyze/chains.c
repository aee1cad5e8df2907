#include "analyze/chains.h"

#include "base/clock.h"

/** Of those that a piece follows, the one with the longest chain; 0 if there is none. */
static inline uint32_t longest_before(const struct hd_chains *chains, uint32_t piece)
{
    uint32_t best = chains->graph->pieces.at[piece].previous;
    HD_EACH_EDGE(edge, chains->graph, piece)
        if (!edge->closes_cycle && (!best || chains->lengths[edge->source] > chains->lengths[best]))
            best = edge->source;
    return best;
}

/** Returns the piece that ends the longest chain. */
static uint32_t measure(struct hd_chains *chains, uint32_t halved_site)
{
    const struct hd_task_graph *graph = chains->graph;
    uint32_t last = 0;
    for (size_t i = 1; i < graph->pieces.count; i++) {
        const uint32_t id = graph->order[i];
        const struct hd_piece *piece = &graph->pieces.at[id];
        chains->lengths[id] = hd_add(chains->lengths[longest_before(chains, id)],
                                     piece->length >> (piece->site == halved_site));
        last = chains->lengths[id] > chains->lengths[last] ? id : last;
    }
    return last;
}

bool hd_chains_init(struct hd_chains *chains, const struct hd_task_graph *graph,
                    struct hd_error *error)
{
    *chains = (struct hd_chains){.graph = graph,
                                 .is_on_path = hd_allocate(graph->pieces.count, sizeof(bool)),
                                 .lengths = hd_allocate(graph->pieces.count, sizeof(int64_t))};
    if (!chains->is_on_path || !chains->lengths)
        return hd_check_memory(error);
    const uint32_t last = measure(chains, 0);
    chains->span = chains->lengths[last];
    for (uint32_t piece = last; piece; piece = longest_before(chains, piece)) {
        HD_PUSH(chains->path, piece);
        chains->is_on_path[piece] = true;
    }
    for (size_t i = 0, count = chains->path.count; i < count / 2; i++) {
        const uint32_t piece = chains->path.at[i];
        chains->path.at[i] = chains->path.at[count - 1 - i];
        chains->path.at[count - 1 - i] = piece;
    }
    return hd_check_memory(error);
}

void hd_chains_deinit(struct hd_chains *chains)
{
    free(chains->path.at);
    free(chains->is_on_path);
    free(chains->lengths);
}

int64_t hd_span_if_halved(struct hd_chains *chains, uint32_t site)
{
    return chains->lengths[measure(chains, site)];
}

int64_t hd_span_with_free_transfers(struct hd_chains *chains, struct hd_range range)
{
    const struct hd_task_graph *graph = chains->graph;
    int64_t span = 0;
    for (size_t i = 1; i < graph->pieces.count; i++) {
        const uint32_t id = graph->order[i];
        const struct hd_piece *piece = &graph->pieces.at[id];
        const int64_t length = graph->sites.at[piece->site].kind == HD_FUNCTION_MPI
                                   ? 0
                                   : hd_overlap(range, piece->start, hd_piece_end(piece));
        chains->lengths[id] = hd_add(chains->lengths[longest_before(chains, id)], length);
        span = HD_MAX(span, chains->lengths[id]);
    }
    return span;
}

static int compare_shares(const void *a, const void *b)
{
    const struct hd_site_share *one = a, *other = b;
    return one->on_path != other->on_path ? HD_COMPARE(other->on_path, one->on_path)
           : one->work != other->work     ? HD_COMPARE(other->work, one->work)
                                          : HD_COMPARE(one->site, other->site);
}

static struct hd_site_share *share_of(struct hd_dict *shares, const struct hd_task_graph *graph,
                                      const struct hd_piece *piece)
{
    return hd_dict_entry(
        shares,
        (uint32_t[]){piece->site, hd_run_track_of_kind(graph->run, piece->track, HD_TRACK_RANK)});
}

hd_site_shares hd_share_out_path(const struct hd_chains *chains)
{
    const struct hd_task_graph *graph = chains->graph;
    hd_site_shares sorted = {0};
    HD_AUTO_DICT HD_DICT(struct hd_site_share) shares;
    if (!HD_DICT_INIT(shares, work))
        return sorted;
    HD_EACH(piece, graph->pieces) {
        if (!piece->site)
            continue;
        struct hd_site_share *share = share_of(&shares.dict, graph, piece);
        share->work = hd_add(share->work, piece->length);
    }
    HD_AUTO_FREE uint32_t *counted_at = hd_allocate(graph->tasks.count, sizeof *counted_at);
    HD_EACH(id, chains->path) {
        const struct hd_piece *piece = &graph->pieces.at[*id];
        if (!piece->site || !counted_at)
            continue;
        struct hd_site_share *share = share_of(&shares.dict, graph, piece);
        share->on_path = hd_add(share->on_path, piece->length);
        share->tasks_on_path +=
            graph->tasks.at[piece->task].number && counted_at[piece->task] != piece->site;
        counted_at[piece->task] = piece->site;
    }
    for (size_t id = 1; id < shares.count; id++)
        HD_PUSH(sorted, shares.at[id]);
    HD_SORT(sorted, compare_shares);
    return sorted;
}

struct hd_piece hd_next_step(const struct hd_chains *chains, size_t *place)
{
    const struct hd_piece *pieces = chains->graph->pieces.at;
    struct hd_piece step = pieces[chains->path.at[(*place)++]];
    for (const struct hd_piece *next;
         *place < chains->path.count &&
         (next = &pieces[chains->path.at[*place]])->task == step.task && next->site == step.site &&
         next->track == step.track;
         ++*place)
        step.length = hd_add(step.length, next->length);
    return step;
}
