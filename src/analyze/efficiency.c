// The efficiencies of the POP project, and the speed-up to expect.
#include "analyze/chains.h"
#include "analyze/graph_view.h"
#include "analyze/replay.h"
#include "analyze/thread_use.h"
#include "analyze/views.h"
#include "base/units.h"

enum { MOST_THREADS_UNASKED = 256 };

static void add_row(struct hd_table *table, const char *name, double value, const char *meaning)
{
    HD_ADD_CELLS(table, hd_text_cell(name), hd_real_cell(value), HD_NULL_CELL, HD_NULL_CELL,
                 hd_text_cell(meaning));
}

/** Returns the time taken. */
static int64_t add_speedup(struct hd_table *table, struct hd_replay *replay, uint32_t threads)
{
    const int64_t time = hd_replay_on(replay, threads);
    HD_ADD_CELLS(table, hd_text_cell(hd_table_format(table, "speedup_%u", threads)),
                 hd_real_cell(hd_ratio(replay->graph->work, time)), hd_number_cell(threads),
                 hd_number_cell(time),
                 hd_text_cell(hd_table_format(table, "replayed on %s, it takes %s",
                                              hd_plural(threads, "thread", "threads").text,
                                              hd_time_text(time).text)));
    return time;
}

static bool add_speedups(const struct hd_task_graph *graph, const struct hd_query *query,
                         int64_t span, struct hd_table *table, struct hd_error *error)
{
    HD_AUTO_REPLAY struct hd_replay replay;
    if (!hd_replay_init(&replay, graph, error))
        return false;
    HD_EACH(threads, query->replayed_threads)
        add_speedup(table, &replay, *threads);
    for (uint32_t threads = 2; !query->replayed_threads.count && threads <= MOST_THREADS_UNASKED;
         threads *= 2)
        if (hd_percent(span, add_speedup(table, &replay, threads)) > 99 && threads >= 4)
            break;
    return true;
}

bool hd_view_efficiency(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                        struct hd_error *error)
{
    static const struct hd_column columns[] = {{"name", HD_COLUMN_TEXT, 0},
                                               {"value", HD_COLUMN_RATIO, 0},
                                               {"threads", HD_COLUMN_COUNT, HD_DATA_ONLY},
                                               {"time", HD_COLUMN_TIME, HD_DATA_ONLY},
                                               {"meaning", HD_COLUMN_TEXT, 0}};
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    HD_AUTO_CHAINS struct hd_chains chains = {0};
    if (!hd_open_graph(&graph, run, query, HD_NARROWS_BY_TIME, "efficiency", error) ||
        !hd_chains_init(&chains, &graph, error))
        return false;
    const struct hd_thread_use use = hd_describe_graph(&graph, table);
    table->total = table->unfiltered_total = graph.work;
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, graph.work);
    if (!graph.work || !use.threads)
        return hd_check_memory(error);

    const int64_t mean = graph.work / use.threads;
    add_row(table, "parallel", hd_ratio(mean, use.elapsed),
            hd_table_format(table, "the part of %s that %s spent on work",
                            hd_time_text(use.elapsed).text,
                            hd_plural(use.threads, "thread", "threads").text));
    add_row(table, "load_balance", hd_ratio(mean, use.most_work),
            "the mean work of a thread, over the most");
    add_row(table, "communication", hd_ratio(use.most_work, use.elapsed),
            "the part that the busiest thread spent on work");
    add_row(table, "parallelism", hd_ratio(graph.work, chains.span),
            "work over span: the limit of the speed-up");
    if (hd_percent(use.divided_work, graph.work) >= 10)
        HD_ADD_REMARK(
            table,
            "%.0f%% of the work is in parallel regions but not in tasks. A replay does not "
            "divide that anew, so a run on more threads may do better.",
            hd_percent(use.divided_work, graph.work));
    return add_speedups(&graph, query, chains.span, table, error) && hd_check_memory(error);
}
