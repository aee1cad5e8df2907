#include "analyze/graph_view.h"

#include "analyze/comm_waits.h"
#include "analyze/last_calls.h"
#include "analyze/wait_sums.h"
#include "base/clock.h"
#include "base/units.h"
#include "store/activities.h"

bool hd_suits_graph(const struct hd_query *query, enum hd_graph_filters filters, const char *what,
                    struct hd_error *error)
{
    bool asks_more = hd_query_has_context_filters(query);
    for (size_t i = 0; i < query->split_count; i++)
        asks_more |= query->splits[i].kind > HD_BY_THREAD;
    if (filters == HD_NARROWS_BY_TIME &&
        (asks_more || query->split_count || query->ranks.count || query->threads.count))
        return hd_fail(error, HD_WRONG_CALL,
                       "%s is about the whole graph, and can be narrowed by time alone", what);
    if (asks_more)
        return hd_fail(
            error, HD_WRONG_CALL,
            "%s can be narrowed by rank, thread and time, and split by rank, process and thread",
            what);
    if (query->metric && strcmp(query->metric, HD_TIME_METRIC) != 0)
        return hd_fail(error, HD_WRONG_CALL, "%s knows only the metric " HD_TIME_METRIC, what);
    return true;
}

bool hd_open_graph(struct hd_task_graph *graph, struct hd_run *run, const struct hd_query *query,
                   enum hd_graph_filters filters, const char *what, struct hd_error *error)
{
    *graph = (struct hd_task_graph){0};
    return hd_suits_graph(query, filters, what, error) &&
           hd_task_graph_init(graph, run, query->range, NULL, error);
}

bool hd_is_mpi_job(const struct hd_run *run)
{
    return run->members.count && (run->members.at[0].ranks > 1 || !hd_has_task_steps(run));
}

bool hd_load_whole_graph(struct hd_task_graph *graph, struct hd_comm_graph *comm,
                         struct hd_run *run, struct hd_range range, uint64_t most_comm_bytes,
                         struct hd_error *error)
{
    *graph = (struct hd_task_graph){0};
    *comm = (struct hd_comm_graph){0};
    if (!hd_is_mpi_job(run))
        return hd_task_graph_init(graph, run, range, NULL, error);
    return hd_comm_graph_init(comm, run, range.end, most_comm_bytes, error) &&
           hd_task_graph_init(graph, run, range, comm, error);
}

const char *hd_why_no_tasks(const struct hd_run *run, struct hd_table *table)
{
    const struct hd_problem *refusal = hd_run_find_problem(run, "no_tasks");
    if (refusal)
        return hd_table_format(table, "%s.", hd_run_text(run, refusal->message));
    if (hd_has_task_steps(run))
        return "The program made no tasks here. --view waits and --view efficiency tell of its "
               "parallel regions.";
    return "The run has no task graph. That takes OpenMP, unless libgomp is linked statically, or "
           "heddle_task_create(); and it takes a timeline.";
}

const char *hd_why_no_messages(const struct hd_run *run, struct hd_table *table)
{
    const struct hd_problem *refusal = hd_run_find_problem(run, "unknown_mpi");
    refusal = refusal ? refusal : hd_run_find_problem(run, "no_mpi");
    refusal = refusal ? refusal : hd_run_find_problem(run, "unseen_handler");
    if (refusal)
        return hd_table_format(table, "%s.", hd_run_text(run, refusal->message));
    if (hd_has_activities(run))
        return "The logs tell of no messages here. Legion logs them from 24.09 on.";
    if (!run->members.count)
        return "The run has no MPI calls.";
    return hd_has_comm_steps(run)
               ? "The ranks sent no messages here."
               : "The run has no timeline of its MPI calls (see --timeline-size and --keep-last).";
}

static int64_t count_processes(const struct hd_task_graph *graph)
{
    const struct hd_run *run = graph->run;
    HD_AUTO_FREE bool *seen = hd_allocate(run->tracks.count, sizeof *seen);
    int64_t count = 0;
    HD_EACH(task, graph->tasks) {
        const uint32_t track = graph->pieces.at[task->first].track;
        if (task->parent || !track || !seen)
            continue;
        const uint32_t process = hd_run_track_of_kind(run, track, HD_TRACK_PROCESS);
        count += !seen[process];
        seen[process] = true;
    }
    return count;
}

static int64_t time_at_locks(const struct hd_task_graph *graph)
{
    HD_AUTO_FREE int64_t *by_site = hd_allocate(graph->sites.count, sizeof *by_site);
    if (!by_site)
        return 0;
    HD_EACH(wait, graph->waits)
        by_site[wait->site] = hd_add(by_site[wait->site], wait->length);
    int64_t total = 0;
    for (uint32_t site = 1; site < graph->sites.count; site++)
        total = hd_add(total, strcmp(hd_wait_kind(graph, site), "lock") == 0 ? by_site[site] : 0);
    return total;
}

/** False if it has had nothing to say. */
static bool remark_on_calls(const struct hd_task_graph *graph, const struct hd_comm_graph *comm,
                            struct hd_table *table)
{
    const char *doubt = hd_doubt_about_waits(comm, graph->covered, table);
    const bool is_unfinished = hd_job_is_unfinished(graph->run);
    if (doubt)
        HD_PUSH(table->remarks, doubt);
    if (is_unfinished)
        HD_ADD_REMARK(table, "The job did not finish. Calls that never returned are left out here; "
                             "--view unfinished has them.");
    return doubt || is_unfinished;
}

struct hd_thread_use hd_describe_graph(const struct hd_task_graph *graph,
                                       const struct hd_comm_graph *comm, struct hd_table *table)
{
    table->metric = HD_TIME_METRIC;
    table->unit = "ns";
    table->total_name = "work";
    table->has_range = graph->is_cut;
    table->covered = graph->covered;
    table->why_empty = graph->has_messages ? hd_why_no_messages(graph->run, table)
                                           : hd_why_no_tasks(graph->run, table);
    const bool is_partial = graph->has_gaps || graph->is_cut,
               lacks_waits = comm && graph->has_messages && remark_on_calls(graph, comm, table);
    HD_PUSH(table->figures, (struct hd_figure){"incomplete", HD_COLUMN_FLAG,
                                               hd_number_cell(is_partial || lacks_waits)});
    if (is_partial && graph->work)
        HD_ADD_REMARK(table, graph->is_given
                                 ? "This is only a part of the graph, so some causes are not known."
                                 : "This is only a part of the graph, so chains of work may be "
                                   "longer than they seem.");
    const struct hd_problem *lack = hd_run_find_problem(graph->run, "no_dependences");
    if (lack)
        HD_ADD_REMARK(table, "%s.", hd_run_text(graph->run, lack->message));
    const struct hd_thread_use use = hd_measure_thread_use(graph);
    if (use.scarce_cpus)
        HD_ADD_REMARK(table, "%s shared %s, so work and span may be too long.",
                      hd_plural(use.threads, "thread", "threads").text,
                      hd_plural(use.scarce_cpus, "CPU", "CPUs").text);
    const int64_t for_locks = time_at_locks(graph);
    if (hd_percent(for_locks, graph->work) >= 5)
        HD_ADD_REMARK(table,
                      "Threads waited %s for locks or their turn. The graph has no edges for that, "
                      "so its span and its replays are too short.",
                      hd_time_text(for_locks).text);
    const int64_t processes = count_processes(graph);
    if (processes > 1 && !graph->has_messages && !graph->is_given)
        HD_ADD_REMARK(table, "The tasks of %s are taken to be independent of each other.",
                      hd_plural(processes, "process", "processes").text);
    return use;
}
