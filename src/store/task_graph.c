// Small questions to a finished graph.
#include "store/task_graph.h"

struct hd_task_site hd_site_of_location(const struct hd_run *run, uint32_t location)
{
    const struct hd_frames frames = hd_run_frames(run, location);
    const struct hd_frame frame = frames.at[frames.count ? frames.count - 1 : 0];
    const struct hd_function *function = &run->functions.at[frame.function];
    const uint32_t construct = run->functions.at[run->locations.at[location].function].name;
    return (struct hd_task_site){function->name, function->file, frame.line,
                                 function->kind, construct,      location};
}

const char *hd_dependence_name(enum hd_dependence dependence)
{
    static const char *const names[HD_DEPENDENCE_COUNT] = {"declared", "read after write",
                                                           "write after read", "write after write"};
    return names[dependence];
}

uint32_t hd_last_real_piece(const struct hd_task_graph *graph, uint32_t piece)
{
    while (piece && !graph->pieces.at[piece].site)
        piece = graph->pieces.at[piece].previous;
    return piece;
}

uint32_t hd_last_to_arrive(const struct hd_task_graph *graph, uint32_t signal)
{
    uint32_t last = 0;
    HD_EACH_EDGE(edge, graph, signal) {
        const uint32_t piece = hd_last_real_piece(graph, edge->source);
        if (hd_piece_end(&graph->pieces.at[piece]) > hd_piece_end(&graph->pieces.at[last]))
            last = piece;
    }
    return last;
}

/** The program's tasks, as an array that the caller frees. */
static uint32_t *tasks_by_number(const struct hd_task_graph *graph)
{
    uint32_t *tasks = hd_allocate(graph->program_tasks + 1, sizeof *tasks);
    for (uint32_t id = 1; tasks && id < graph->tasks.count; id++)
        tasks[graph->tasks.at[id].number] = graph->tasks.at[id].number ? id : 0;
    return tasks;
}

void hd_each_program_edge(const struct hd_task_graph *graph, hd_program_edge_fn *take, void *state)
{
    HD_AUTO_FREE uint32_t *by_number = tasks_by_number(graph);
    HD_AUTO_FREE uint32_t *last_target = hd_allocate(graph->program_tasks + 1, sizeof *last_target);
    for (uint32_t number = 1; by_number && last_target && number <= graph->program_tasks;
         number++) {
        const struct hd_task *task = &graph->tasks.at[by_number[number]];
        take(state, graph->tasks.at[task->parent].number, task, NULL);
        HD_EACH_EDGE(edge, graph, task->first) {
            const uint32_t source = graph->tasks.at[graph->pieces.at[edge->source].task].number;
            if (edge->kind == HD_EDGE_DEPENDS && source && last_target[source] != number) {
                last_target[source] = number;
                take(state, source, task, edge);
            }
        }
    }
}
