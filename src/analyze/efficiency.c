// The efficiencies of the POP project, and the speed-up to expect.
#include "analyze/chains.h"
#include "analyze/graph_view.h"
#include "analyze/rank_use.h"
#include "analyze/replay.h"
#include "analyze/thread_use.h"
#include "analyze/views.h"
#include "base/units.h"
#include "store/activities.h"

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

static double part_of(double product, double factor) { return factor > 0 ? product / factor : 1; }

/** Each of the whole is the product of the one of MPI and the one of OpenMP. */
static void add_hybrid_rows(struct hd_table *table, struct hd_efficiencies whole,
                            struct hd_efficiencies mpi)
{
    add_row(table, "mpi_parallel", mpi.parallel, "the part that ranks spent outside MPI");
    add_row(table, "mpi_load_balance", mpi.load_balance,
            "the mean time of a rank outside MPI, over the most");
    add_row(table, "mpi_communication", mpi.communication,
            "the part that the busiest rank spent outside MPI");
    add_row(table, "openmp_parallel", part_of(whole.parallel, mpi.parallel),
            "the part of that time that threads spent on work");
    add_row(table, "openmp_load_balance", part_of(whole.load_balance, mpi.load_balance),
            "load_balance over mpi_load_balance");
    add_row(table, "openmp_communication", part_of(whole.communication, mpi.communication),
            "communication over mpi_communication");
}

static void add_job_rows(struct hd_chains *chains, const struct hd_comm_graph *comm,
                         struct hd_table *table)
{
    const struct hd_rank_use use = hd_measure_rank_use(chains->graph, comm);
    if (!use.threads.count)
        return;
    const bool has_threads = use.threads.count > use.ranks.count;
    const char *unit = has_threads ? "thread" : "rank";
    const int64_t elapsed = use.window.end - use.window.start;
    const struct hd_efficiencies whole = hd_efficiencies_of(use.threads, use.window);
    table->total = table->unfiltered_total = use.threads.sum;
    add_row(table, "parallel", whole.parallel,
            hd_table_format(
                table, "the part of %s, without the start and end of MPI, that %s spent on work",
                hd_time_text(elapsed).text,
                hd_plural(use.threads.count, unit, has_threads ? "threads" : "ranks").text));
    add_row(table, "load_balance", whole.load_balance,
            hd_table_format(table, "the mean work of a %s, over the most", unit));
    add_row(table, "communication", whole.communication,
            hd_table_format(table, "the part that the busiest %s spent on work", unit));
    if (has_threads && hd_has_task_steps(comm->run))
        add_hybrid_rows(table, whole, hd_efficiencies_of(use.ranks, use.window));
    if (has_threads)
        return;
    const int64_t ideal = hd_span_with_free_transfers(chains, use.window);
    add_row(table, "serialisation", ideal ? hd_ratio(use.threads.most, ideal) : 1,
            "what communication would be if transfers took no time");
    add_row(table, "transfer", hd_ratio(ideal, elapsed),
            hd_table_format(table, "the part of the time that would then be left: %s",
                            hd_time_text(ideal).text));
}

bool hd_view_efficiency(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                        struct hd_error *error)
{
    static const struct hd_column columns[] = {{"name", HD_COLUMN_TEXT, 0},
                                               {"value", HD_COLUMN_RATIO, 0},
                                               {"threads", HD_COLUMN_COUNT, HD_DATA_ONLY},
                                               {"time", HD_COLUMN_TIME, HD_DATA_ONLY},
                                               {"meaning", HD_COLUMN_TEXT, 0}};
    if (!hd_suits_graph(query, HD_NARROWS_BY_TIME, "efficiency", error))
        return false;
    if (query->replayed_threads.count && (hd_is_mpi_job(run) || hd_has_activities(run)))
        return hd_fail(
            error, HD_WRONG_CALL,
            "--threads replays the tasks of one process, and not a job of ranks or nodes");
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    HD_AUTO_COMM_GRAPH struct hd_comm_graph comm;
    HD_AUTO_CHAINS struct hd_chains chains = {0};
    if (!hd_load_whole_graph(&graph, &comm, run, query->range, UINT64_MAX, error) ||
        !hd_chains_init(&chains, &graph, error))
        return false;
    const struct hd_thread_use use = hd_describe_graph(&graph, &comm, table);
    table->total = table->unfiltered_total = graph.work;
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, graph.work);
    if (graph.has_messages)
        add_job_rows(&chains, &comm, table);
    if (graph.has_messages || !graph.work || !use.threads)
        return hd_check_memory(error);

    const int64_t mean = use.work / use.threads;
    add_row(table, "parallel", hd_ratio(mean, use.elapsed),
            hd_table_format(table, "the part of %s that %s spent on work",
                            hd_time_text(use.elapsed).text,
                            hd_plural(use.threads, "thread", "threads").text));
    add_row(table, "load_balance", hd_ratio(mean, use.most_work),
            "the mean work of a thread, over the most");
    add_row(table, "communication", hd_ratio(use.most_work, use.elapsed),
            "the part that the busiest thread spent on work");
    if (graph.is_given) // Its processors are not alike, and its delays would be others on other
                        // ones.
        return hd_check_memory(error);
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
