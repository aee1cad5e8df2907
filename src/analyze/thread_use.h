// thread_use.h: how the work of a task graph fell on the threads that took part in it.
#pragma once
#include "store/task_graph.h"

struct hd_thread_use {
    int64_t threads;
    int64_t elapsed;      // From the first work to the last.
    int64_t work;         // Of them all.
    int64_t most_work;    // Of one thread.
    int64_t serial_work;  // Outside all parallel regions and tasks.
    int64_t divided_work; // In parallel regions, but in none of the program's tasks.
    int64_t
        scarce_cpus; // How many the run had, if that is known and fewer than the threads; else 0.
};

struct hd_thread_use hd_measure_thread_use(const struct hd_task_graph *graph);

/** A thread's own code, which no other task began. */
static inline bool hd_piece_is_serial(const struct hd_task_graph *graph,
                                      const struct hd_piece *piece)
{
    const struct hd_task *task = &graph->tasks.at[piece->task];
    return piece->site && graph->sites.at[piece->site].kind != HD_FUNCTION_MPI && !task->parent &&
           !task->number && strcmp(hd_site_name(graph, task->site), HD_SERIAL_NAME) == 0;
}
