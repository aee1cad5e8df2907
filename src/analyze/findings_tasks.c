// Findings about what limits a parallel program: its span, its waits, its serial code, and tasks
// that are too small.
#include "analyze/chains.h"
#include "analyze/findings.h"
#include "analyze/graph_view.h"
#include "analyze/replay.h"
#include "analyze/serial_code.h"
#include "analyze/task_sums.h"
#include "analyze/thread_use.h"
#include "analyze/wait_sums.h"
#include "base/clock.h"
#include "base/units.h"

/** The summary ends every recording, so it reads no more of a graph than this. */
enum { MOST_STEP_BYTES = 8 << 20 };
enum { NOTABLE_PERCENT = 10, NOTABLE_LOCK_PERCENT = 5, MANY_TASKS = 100 };

/** What runtimes take to hand a task to another thread, roughly. */
#define COST_OF_TASK HD_MICROSECOND
#define SMALL_TASK (10 * COST_OF_TASK)
#define LEAST_TELLING_TIME (5 * HD_MILLISECOND)

struct subject {
    struct hd_findings *findings;
    const struct hd_task_graph *graph;
    struct hd_thread_use use;
    const char *caveat; // Ends each finding.
};

static bool is_small(struct hd_amount tasks)
{
    return tasks.count > 0 && tasks.value / tasks.count < SMALL_TASK;
}

static bool find_small_tasks(struct hd_findings *findings, struct hd_run *run,
                             struct hd_query query, struct hd_error *error)
{
    query.metric = HD_TIME_METRIC;
    HD_AUTO_TASK_SUMS struct hd_task_sums sums;
    if (!hd_task_sums_init(&sums, run, &query, error))
        return false;
    struct hd_amount small = {0};
    const struct hd_task_sum *commonest = sums.all.at;
    for (const struct hd_task_sum *sum = sums.all.at + 1; sum < sums.all.at + sums.all.count;
         sum++) {
        if (!is_small(sum->amount))
            continue;
        small = (struct hd_amount){hd_add(small.value, sum->amount.value),
                                   hd_add(small.count, sum->amount.count)};
        commonest = sum->amount.count > commonest->amount.count ? sum : commonest;
    }
    if (small.count >= MANY_TASKS &&
        hd_percent(small.count, sums.selection.total / COST_OF_TASK + 1) >= NOTABLE_PERCENT)
        hd_add_finding(
            findings, "small_tasks",
            hd_add(small.value, HD_MIN(small.count, HD_LATEST_TIME / COST_OF_TASK) * COST_OF_TASK),
            "%s are too small: they run for %s each, and managing one can take a microsecond. "
            "%s makes %.0f%% of them; a cut-off or a coarser grain would make fewer.",
            hd_plural(small.count, "task", "tasks").text,
            hd_time_text(small.value / small.count).text, hd_run_text(run, commonest->site.name),
            hd_percent(commonest->amount.count, small.count))
            ->name = hd_run_text(run, commonest->site.name);
    return true;
}

static void find_span(const struct subject *subject, struct hd_chains *chains)
{
    const struct hd_task_graph *graph = subject->graph;
    if (!graph->program_tasks || graph->has_messages) // More threads would not shorten that span.
        return;
    HD_AUTO_VECTOR hd_site_shares shares = hd_share_out_path(chains);
    if (!shares.count)
        return;
    const double parallelism = hd_ratio(graph->work, chains->span);
    const struct hd_site_share *top = shares.at;
    hd_add_finding(
        subject->findings, "span",
        hd_percent(chains->span, subject->use.elapsed) > 25 ? graph->work : chains->span,
        "%s, with %s of work and a span of %s: threads can speed that up %.*f times at most. "
        "%.0f%% of the critical path is in %s; were that twice as fast, the span would be %s.%s",
        hd_plural(graph->program_tasks, "task", "tasks").text, hd_time_text(graph->work).text,
        hd_time_text(chains->span).text, parallelism < 10, parallelism,
        hd_percent(top->on_path, chains->span), hd_site_name(graph, top->site),
        hd_time_text(hd_span_if_halved(chains, top->site)).text, subject->caveat);
}

static void find_serial_code(const struct subject *subject)
{
    const struct hd_task_graph *graph = subject->graph;
    const struct hd_thread_use *use = &subject->use;
    if (use->serial_work < LEAST_TELLING_TIME || use->serial_work == graph->work ||
        hd_percent(use->serial_work, use->elapsed) < NOTABLE_PERCENT)
        return;
    const struct hd_serial_code serial = hd_examine_serial_code(graph);
    struct hd_table *table = subject->findings->table;
    hd_add_finding(subject->findings, "serial", use->serial_work,
                   "Serial code takes %s, %.0f%% of the work, which limits the speed-up to %.1f. "
                   "Its longest stretch is %s, from %s on.%s%s",
                   hd_time_text(use->serial_work).text, hd_percent(use->serial_work, graph->work),
                   hd_ratio(graph->work, use->serial_work),
                   hd_time_text(serial.longest.end - serial.longest.start).text,
                   hd_time_text(serial.longest.start).text,
                   serial.hottest ? hd_table_format(table, " %.0f%% of its samples are in %s.",
                                                    serial.hottest_percent, serial.hottest)
                                  : "",
                   subject->caveat)
        ->range = serial.longest;
}

/** Whether threads would mostly have been as idle with a runtime that costs nothing. */
static bool is_due_to_graph(const struct subject *subject, int64_t waited)
{
    struct hd_error ignored = {0};
    HD_AUTO_REPLAY struct hd_replay replay;
    const int64_t threads = subject->use.threads;
    return hd_replay_init(&replay, subject->graph, &ignored) &&
           hd_replay_on(&replay, threads) - subject->graph->work / threads > waited / threads / 4;
}

/** Of the waits for locks, or of all others. */
static void find_waits(const struct subject *subject, const hd_wait_sums *sums, bool for_locks)
{
    const struct hd_task_graph *graph = subject->graph;
    const struct hd_thread_use *use = &subject->use;
    const struct hd_wait_sum *worst = NULL;
    int64_t total = 0;
    HD_EACH(sum, *sums) {
        if ((strcmp(hd_wait_kind(graph, sum->site), "lock") == 0) != for_locks)
            continue;
        worst = worst ? worst : sum;
        total = hd_add(total, sum->total);
    }
    const double percent = hd_percent(total, use->elapsed) / (double)use->threads;
    if (!worst || use->threads < 2 || total < LEAST_TELLING_TIME ||
        percent < (for_locks ? NOTABLE_LOCK_PERCENT : NOTABLE_PERCENT))
        return;
    const bool has_tasks = graph->work - use->serial_work - use->divided_work > use->divided_work;
    if (has_tasks && !for_locks && !is_due_to_graph(subject, total)) {
        hd_add_finding(subject->findings, "scheduling", total,
                       "%s spent %s, %.0f%% of their time, between tasks, although the graph has "
                       "enough for all: in the runtime, or off their cores.%s",
                       hd_plural(use->threads, "thread", "threads").text, hd_time_text(total).text,
                       percent, subject->caveat);
        return;
    }
    hd_add_finding(subject->findings, for_locks ? "locks" : "imbalance", total,
                   "%s %s waited for %s, %.0f%% of their time%s. %.0f%% of that was at %s%s.%s",
                   for_locks ? "Contention for locks:" : "Imbalance:",
                   hd_plural(use->threads, "thread", "threads").text, hd_time_text(total).text,
                   percent, has_tasks && !for_locks ? ", for lack of ready tasks" : "",
                   hd_percent(worst->total, total), hd_site_name(graph, worst->site),
                   worst->culprit && !has_tasks
                       ? hd_table_format(subject->findings->table,
                                         ", where thread %lld mostly came last",
                                         (long long)graph->run->tracks.at[worst->culprit].number)
                       : "",
                   subject->caveat);
}

static bool find_in_graph(struct hd_findings *findings, struct hd_run *run,
                          const struct hd_query *query, struct hd_error *error)
{
    const struct hd_range range = hd_range_of_task_bytes(run, query->range, MOST_STEP_BYTES);
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    HD_AUTO_COMM_GRAPH struct hd_comm_graph comm;
    HD_AUTO_CHAINS struct hd_chains chains = {0};
    if (!hd_load_whole_graph(&graph, &comm, run, range, MOST_STEP_BYTES, error) ||
        !hd_chains_init(&chains, &graph, error))
        return false;
    struct subject subject = {findings, &graph, hd_measure_thread_use(&graph), ""};
    if (graph.covered.end < HD_MIN(query->range.end, run->duration))
        subject.caveat = hd_table_format(findings->table, " (This covers the run up to %s.)",
                                         hd_time_text(graph.covered.end).text);
    else if (graph.has_gaps || graph.is_cut)
        subject.caveat = " (This is from a part of the graph.)";
    findings->knows_waits = subject.use.threads > 1;
    if (graph.is_given) {
        hd_find_path_parts(findings, &chains, subject.caveat);
        return true;
    }

    HD_AUTO(hd_filter_deinit) struct hd_filter filter = {.run = run, .query = query};
    HD_AUTO(hd_groups_deinit) struct hd_groups groups;
    if (!hd_groups_init(&groups, run, query))
        return hd_check_memory(error);
    HD_AUTO_VECTOR hd_wait_sums waits = hd_sum_waits(&graph, &filter, &groups);
    if (subject.use.scarce_cpus)
        hd_add_finding(findings, "shared_cpus", 0,
                       "%s shared %s, so the times of tasks and waits may be too long.",
                       hd_plural(subject.use.threads, "thread", "threads").text,
                       hd_plural(subject.use.scarce_cpus, "CPU", "CPUs").text);
    find_span(&subject, &chains);
    // In a job with one thread for each rank, it is the ranks that are parallel.
    if (run->members.count <= 1 || subject.use.threads > (int64_t)run->members.count)
        find_serial_code(&subject);
    find_waits(&subject, &waits, false);
    find_waits(&subject, &waits, true);
    return true;
}

bool hd_find_task_limits(struct hd_findings *findings, struct hd_run *run,
                         const struct hd_query *query, struct hd_error *error)
{
    bool has_tasks = false;
    for (size_t id = 1; id < run->functions.count; id++)
        has_tasks |= run->functions.at[id].kind == HD_FUNCTION_TASK;
    struct hd_query but_for_time = *query;
    but_for_time.range = HD_WHOLE_RUN;
    return (!has_tasks || find_small_tasks(findings, run, *query, error)) &&
           (!hd_has_task_steps(run) || hd_query_has_filters(&but_for_time) ||
            find_in_graph(findings, run, query, error));
}
