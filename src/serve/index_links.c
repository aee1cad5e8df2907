// Messages, waits at collectives and the edges of tasks, as arrows.
#include "base/radix.h"
#include "base/units.h"
#include "export/flows.h"
#include "serve/indexer.h"
#include "store/comm_graph.h"

/** About a million calls, and 600,000 tasks. Their graphs take some 200 MB. */
enum { MOST_CALL_BYTES = 8 << 20, MOST_TASK_BYTES = 8 << 20 };

struct end {
    uint32_t track;
    int64_t time;
};

static void add_link(struct hd_indexer *indexer, struct end from, struct end to, const char *kind,
                     uint32_t about)
{
    if (!indexer->tracks[from.track].is_kept || !indexer->tracks[to.track].is_kept ||
        !hd_range_holds(indexer->range, from.time) || !hd_range_holds(indexer->range, to.time))
        return;
    const uint32_t name = hd_indexer_string(indexer, kind);
    HD_PUSH(indexer->links,
            (struct hd_link){from.time, to.time, from.track, to.track, name, false, about});
    HD_PUSH(indexer->links,
            (struct hd_link){to.time, from.time, to.track, from.track, name, true, about});
}

static int64_t last_moment(int64_t start, int64_t end) { return HD_MAX(start, end - 1); }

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
        add_link(indexer, (struct end){sent->track, sent->begin},
                 (struct end){done->track, last_moment(done->begin, done->end)}, "message",
                 hd_indexer_string(indexer, about));
    }
    HD_EACH(call, graph.calls) {
        const struct hd_comm_call *cause = &graph.calls.at[call->cause];
        if (call->wait_state >= HD_AT_COLLECTIVE && call->site && cause->site)
            add_link(
                indexer, (struct end){cause->track, cause->begin},
                (struct end){call->track, last_moment(call->begin, hd_end_of_wait(&graph, call))},
                "waits", 0);
    }
}

struct task_linker {
    struct hd_indexer *indexer;
    const struct hd_task_graph *graph;
};

static void link_pieces(void *state, uint32_t source, uint32_t target, const struct hd_edge *edge)
{
    static const char *const kinds[] = {"creates", "depends", "waits", "message"};
    const struct task_linker *linker = state;
    const struct hd_piece *from = &linker->graph->pieces.at[source],
                          *to = &linker->graph->pieces.at[target];
    add_link(linker->indexer,
             (struct end){from->track, last_moment(from->start, hd_piece_end(from))},
             (struct end){to->track, to->start}, edge ? kinds[edge->kind] : "moves",
             edge ? edge->variable : 0);
}

static void link_tasks(struct hd_indexer *indexer)
{
    const struct hd_range range =
        hd_range_of_task_bytes(indexer->run, indexer->range, MOST_TASK_BYTES);
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    if (hd_task_graph_init(&graph, indexer->run, range, NULL, &(struct hd_error){0}))
        hd_each_flow(&graph, link_pieces, &(struct task_linker){indexer, &graph});
    indexer->linked_until = HD_MIN(indexer->linked_until, range.end);
}

void hd_index_links(struct hd_indexer *indexer)
{
    indexer->linked_until = indexer->range.end;
    if (hd_has_comm_steps(indexer->run))
        link_calls(indexer);
    if (hd_has_task_steps(indexer->run))
        link_tasks(indexer);
    HD_RADIX_SORT(indexer->links);
}
