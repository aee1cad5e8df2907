// Finishes a task graph: the edges from the ends of tasks, their numbers, and an order of pieces.
#include "base/clock.h"
#include "base/units.h"
#include "store/task_loader.h"

/** A task that was fulfilled from outside ends in an empty piece, which follows that moment too. */
static void add_fulfilments(struct hd_task_loader *loader)
{
    struct hd_task_graph *graph = loader->graph;
    HD_EACH(edge, loader->fulfilments) {
        const int64_t time = hd_piece_end(&graph->pieces.at[edge->source]);
        hd_add_edge(graph, edge->source, hd_append_piece(loader, edge->target, time),
                    HD_EDGE_WAITS);
    }
}

/** One edge for each task is enough: a wait for its parent's children comes before any other. */
static void add_ends(struct hd_task_loader *loader)
{
    struct hd_task_graph *graph = loader->graph;
    for (size_t id = 1; id < graph->tasks.count; id++) {
        struct hd_task *task = &graph->tasks.at[id];
        struct hd_task_links *links = &loader->links.at[id];
        const struct hd_task_links *parent = &loader->links.at[task->parent];
        links->covered_at = links->covered_at ? links->covered_at : parent->covered_at;
        if (graph->tasks.at[task->parent].is_helper) {
            links->awaited_at = parent->awaited_at;
            task->parent = graph->tasks.at[task->parent].parent;
        }
        hd_add_edge(graph, task->last, links->awaited_at ? links->awaited_at : links->covered_at,
                    HD_EDGE_WAITS);
    }
    HD_EACH(edge, loader->after_tasks) {
        edge->source = graph->tasks.at[edge->source].last;
        HD_PUSH(graph->edges, *edge);
    }
}

static int compare_creation(const void *a, const void *b, void *tasks)
{
    const uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
    const struct hd_task *at = tasks;
    return at[one].created != at[other].created ? HD_COMPARE(at[one].created, at[other].created)
                                                : HD_COMPARE(one, other);
}

static void number_tasks(struct hd_task_graph *graph)
{
    HD_AUTO_VECTOR hd_id_vector own = {0};
    bool is_sorted = true;
    for (uint32_t id = 1; id < graph->tasks.count; id++) {
        if (graph->sites.at[graph->tasks.at[id].site].kind != HD_FUNCTION_TASK)
            continue;
        is_sorted &= !own.count ||
                     graph->tasks.at[own.at[own.count - 1]].created <= graph->tasks.at[id].created;
        HD_PUSH(own, id);
    }
    if (!is_sorted)
        qsort_r(own.at, own.count, sizeof *own.at, compare_creation, graph->tasks.at);
    HD_EACH(id, own)
        graph->tasks.at[*id].number = ++graph->program_tasks;
}

static bool sort_edges(struct hd_task_graph *graph)
{
    uint32_t *first = graph->first_edge = hd_allocate(graph->pieces.count + 2, sizeof *first);
    struct hd_edge *sorted = first ? hd_allocate(graph->edges.count, sizeof *sorted) : NULL;
    if (!sorted)
        return false;
    HD_EACH(edge, graph->edges)
        first[edge->target + 2]++;
    for (size_t piece = 0; piece <= graph->pieces.count; piece++)
        first[piece + 1] += first[piece];
    HD_EACH(edge, graph->edges)
        sorted[first[edge->target + 1]++] = *edge;
    free(graph->edges.at);
    graph->edges.at = sorted;
    graph->edges.capacity = graph->edges.count;
    return true;
}

enum mark { UNSEEN, ON_STACK, PLACED };

struct visit {
    uint32_t piece;
    uint32_t next; // 0 for the piece before it in its task, then each of its edges.
};

typedef HD_VECTOR(struct visit) visit_stack;

/**
 * The top of the stack has led back to a piece below. Of the edges between the two it gives up the
 * last, and unwinds to there. One exists, since the pieces of a task alone form no cycle.
 */
static uint32_t break_cycle(struct hd_task_graph *graph, visit_stack *stack, uint8_t *marks)
{
    while (stack->at[stack->count - 1].next == 1)
        marks[stack->at[--stack->count].piece] = UNSEEN;
    const struct visit top = stack->at[stack->count - 1];
    graph->edges.at[graph->first_edge[top.piece] + top.next - 2].closes_cycle = true;
    return graph->pieces.at[top.piece].task;
}

static void report_cycles(const struct hd_task_graph *graph, int64_t count, uint32_t task)
{
    hd_run_problem(graph->run, "cycle", HD_NOTE, NULL, HD_NO_OFFSET,
                   "tasks wait for each other in a cycle, for one at %.200s; %s left out of the "
                   "span and the critical path",
                   hd_site_name(graph, graph->tasks.at[task].site),
                   hd_plural(count, "edge was", "edges were").text);
}

static void order_pieces(struct hd_task_graph *graph)
{
    HD_AUTO_FREE uint8_t *marks = hd_allocate(graph->pieces.count, sizeof *marks);
    HD_AUTO_VECTOR visit_stack stack = {0};
    graph->order = hd_allocate(graph->pieces.count, sizeof *graph->order);
    if (!marks || !graph->order)
        return;
    marks[0] = PLACED;
    uint32_t placed = 1, cyclic_task = 0;
    int64_t cycles = 0;
    for (uint32_t root = 1; root < graph->pieces.count; root++) {
        if (marks[root] == UNSEEN && HD_PUSH(stack, (struct visit){root, 0}))
            marks[root] = ON_STACK;
        while (stack.count) {
            struct visit *top = &stack.at[stack.count - 1];
            const uint32_t at = graph->first_edge[top->piece] + top->next - 1;
            if (top->next && at == graph->first_edge[top->piece + 1]) {
                marks[top->piece] = PLACED;
                graph->order[placed++] = stack.at[--stack.count].piece;
                continue;
            }
            const uint32_t before = !top->next++ ? graph->pieces.at[top->piece].previous
                                    : graph->edges.at[at].closes_cycle ? 0
                                                                       : graph->edges.at[at].source;
            if (marks[before] == ON_STACK) {
                const uint32_t task = break_cycle(graph, &stack, marks);
                cyclic_task = cycles++ ? cyclic_task : task;
            } else if (marks[before] == UNSEEN && HD_PUSH(stack, (struct visit){before, 0})) {
                marks[before] = ON_STACK;
            }
        }
    }
    if (cycles)
        report_cycles(graph, cycles, cyclic_task);
    graph->has_gaps |= cycles > 0;
}

static void measure(struct hd_task_graph *graph)
{
    struct hd_range active = {INT64_MAX, 0};
    HD_EACH(piece, graph->pieces) {
        if (!piece->site || hd_is_delay(graph, piece))
            continue;
        graph->work = hd_add(graph->work, piece->length);
        active = (struct hd_range){HD_MIN(active.start, piece->start),
                                   HD_MAX(active.end, hd_piece_end(piece))};
    }
    graph->active = (struct hd_range){HD_MIN(active.start, active.end), active.end};
}

void hd_finish_graph(struct hd_task_loader *loader)
{
    struct hd_task_graph *graph = loader->graph;
    add_fulfilments(loader);
    add_ends(loader);
    free(HD_MOVE(loader->links.at)); // Now, to lower the peak.
    free(HD_MOVE(loader->after_tasks.at));
    number_tasks(graph);
    measure(graph);
    if (!hd_memory_failed() && sort_edges(graph))
        order_pieces(graph);
}
