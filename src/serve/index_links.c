// Messages, waits at collectives and the edges of tasks, as arrows; and the waits of tasks.
#include "base/radix.h"
#include "base/units.h"
#include "export/flows.h"
#include "serve/indexer.h"
#include "store/comm_graph.h"

/** About a million calls, and 600,000 tasks. Their graphs take some 200 MB. */
enum { MOST_CALL_BYTES = 8 << 20, MOST_TASK_BYTES = 8 << 20 };

struct end {
    uint32_t track, name;
    int64_t time;
};

static void add_link(struct hd_indexer *indexer, struct end from, struct end to, const char *kind,
                     uint32_t about)
{
    if (!indexer->tracks[from.track].is_kept || !indexer->tracks[to.track].is_kept ||
        !hd_range_holds(indexer->range, from.time) || !hd_range_holds(indexer->range, to.time))
        return;
    const uint32_t name = hd_indexer_string(indexer, kind);
    HD_PUSH(indexer->links, (struct hd_link){from.time, to.time, from.track, to.track, name, false,
                                             about, to.name});
    HD_PUSH(indexer->links, (struct hd_link){to.time, from.time, to.track, from.track, name, true,
                                             about, from.name});
}

static int64_t last_moment(int64_t start, int64_t end) { return HD_MAX(start, end - 1); }

static struct end end_in_call(const struct hd_run *run, const struct hd_comm_call *call,
                              int64_t time)
{
    return (struct end){call->track, hd_leaf_function(run, call->site)->name, time};
}

static void link_calls(struct hd_indexer *indexer)
{
    struct hd_run *run = indexer->run;
    HD_AUTO_COMM_GRAPH struct hd_comm_graph graph;
    if (!hd_comm_graph_init(&graph, run, indexer->range.end, MOST_CALL_BYTES,
                            &(struct hd_error){0}))
        return;
    if (hd_comm_bytes(run) > MOST_CALL_BYTES)
        indexer->linked_until = HD_MIN(indexer->linked_until, graph.known_until);
    HD_EACH(message, graph.messages) {
        const struct hd_comm_call *sent = &graph.calls.at[message->send.posted],
                                  *done = &graph.calls.at[message->receive.done];
        char about[96];
        if (!sent->site || !done->site)
            continue;
        snprintf(about, sizeof about, "%s, tag %d", hd_size_text((int64_t)message->bytes).text,
                 message->tag);
        add_link(indexer, end_in_call(run, sent, sent->begin),
                 end_in_call(run, done, last_moment(done->begin, done->end)), "message",
                 hd_indexer_string(indexer, about));
    }
    HD_EACH(call, graph.calls) {
        const struct hd_comm_call *cause = &graph.calls.at[call->cause];
        if (call->wait_state >= HD_AT_COLLECTIVE && call->site && cause->site)
            add_link(indexer, end_in_call(run, cause, cause->begin),
                     end_in_call(run, call, last_moment(call->begin, hd_end_of_wait(&graph, call))),
                     "waits", 0);
    }
}

struct task_linker {
    struct hd_indexer *indexer;
    const struct hd_task_graph *graph;
};

/** A delay is drawn as no box, so the arrows come from what lies behind it. */
static void link_through_delays(const struct task_linker *linker, uint32_t source, struct end to,
                                const char *kind, uint32_t about, int depth)
{
    enum { LONGEST_CHAIN_OF_DELAYS = 8 };
    const struct hd_task_graph *graph = linker->graph;
    const struct hd_piece *from = &graph->pieces.at[source];
    if (!source || depth > LONGEST_CHAIN_OF_DELAYS)
        return;
    if (!hd_is_delay(graph, from)) {
        add_link(linker->indexer,
                 (struct end){from->track, graph->sites.at[from->site].name,
                              last_moment(from->start, hd_piece_end(from))},
                 to, kind, about);
        return;
    }
    HD_EACH_EDGE(edge, graph, source)
        link_through_delays(linker,
                            graph->pieces.at[edge->source].task ||
                                    graph->pieces.at[edge->source].site
                                ? hd_last_real_piece(graph, edge->source)
                                : hd_last_to_arrive(graph, edge->source),
                            to, kind, graph->sites.at[from->site].name, depth + 1);
}

static void link_pieces(void *state, uint32_t source, uint32_t target, const struct hd_edge *edge)
{
    static const char *const kinds[] = {"creates", "depends", "waits", "message"};
    const struct task_linker *linker = state;
    const struct hd_piece *to = &linker->graph->pieces.at[target];
    link_through_delays(linker, source,
                        (struct end){to->track, linker->graph->sites.at[to->site].name, to->start},
                        edge ? kinds[edge->kind] : "moves", edge ? edge->variable : 0, 0);
}

static void add_waits(struct hd_indexer *indexer, const struct hd_task_graph *graph)
{
    HD_EACH(wait, graph->waits) {
        const struct hd_task_site *site = &graph->sites.at[wait->site];
        const struct hd_look_entry look = {site->name, .file = site->file, .line = site->line};
        if (wait->length > 0)
            hd_add_stretch(indexer, wait->track, HD_ROW_WAITS,
                           (struct hd_range){wait->start, wait->start + wait->length},
                           hd_look_of(indexer, look, "wait"));
    }
}

static void link_tasks(struct hd_indexer *indexer)
{
    const struct hd_range range =
        hd_range_of_task_bytes(indexer->run, indexer->range, MOST_TASK_BYTES);
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    if (!hd_task_graph_init(&graph, indexer->run, range, NULL, &(struct hd_error){0}))
        return;
    hd_each_flow(&graph, link_pieces, &(struct task_linker){indexer, &graph});
    add_waits(indexer, &graph);
    indexer->linked_until = HD_MIN(indexer->linked_until, range.end);
}

void hd_index_links(struct hd_indexer *indexer)
{
    indexer->linked_until = indexer->range.end;
    if (hd_has_comm_steps(indexer->run))
        link_calls(indexer);
    if (hd_has_task_steps(indexer->run))
        link_tasks(indexer);
    if (hd_has_task_steps(indexer->run) && indexer->evidence == HD_BY_WORK)
        hd_index_work(indexer, MOST_CALL_BYTES);
    HD_RADIX_SORT(indexer->links);
}
