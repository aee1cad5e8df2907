// Findings about an MPI job: the rank that holds up the others, and where they wait.
#include "analyze/comm_waits.h"
#include "analyze/findings.h"
#include "analyze/graph_view.h"
#include "analyze/rank_excess.h"
#include "base/clock.h"
#include "base/units.h"

/** The summary ends every recording, so past this it goes by the totals alone. */
enum { MOST_STEP_BYTES = 32 << 20 };
enum { NOTABLE_PERCENT = 5 };

struct subject {
    struct hd_findings *findings;
    struct hd_run *run;
    struct hd_range range;
    struct hd_rank_list ranks;
    int64_t elapsed, all_time; // The second is that of all ranks together.
};

static void subject_deinit(struct subject *subject) { hd_rank_list_deinit(&subject->ranks); }

static const char *where_excess(const struct subject *subject, int64_t rank)
{
    struct hd_table *table = subject->findings->table;
    const char *code =
        hd_code_of_excess(table, subject->run, &subject->ranks, rank, subject->range);
    return code ? hd_table_format(table, " It spent longer than the others in %s.", code) : "";
}

static size_t place_of(const struct subject *subject, int64_t rank)
{
    return hd_count_at_most(subject->ranks.numbers.at, subject->ranks.numbers.count, sizeof rank,
                            rank);
}

static int compare_largest_first(const void *a, const void *b)
{
    const struct hd_comm_wait *one = a, *other = b;
    return one->total != other->total ? HD_COMPARE(other->total, one->total)
                                      : memcmp(one, other, offsetof(struct hd_comm_wait, total));
}

/** The sum, by one of their keys, that is largest. With a rank, only of the waits for that one. */
static struct hd_comm_wait largest_sum(const hd_comm_waits *waits, int64_t cause_rank)
{
    HD_AUTO_DICT HD_DICT(struct hd_comm_wait) sums;
    struct hd_comm_wait largest = {0};
    if (!HD_DICT_INIT(sums, total))
        return largest;
    HD_EACH(wait, *waits) {
        if (cause_rank != HD_NO_RANK && wait->cause_rank != cause_rank)
            continue;
        struct hd_comm_wait *sum =
            hd_dict_entry(&sums.dict, cause_rank == HD_NO_RANK
                                          ? &(struct hd_comm_wait){.state = wait->state,
                                                                   .path = wait->path,
                                                                   .line = wait->line}
                                          : &(struct hd_comm_wait){.path = wait->cause_site});
        sum->total = hd_add(sum->total, wait->total);
        sum->site = wait->site;
        sum->cause_site = wait->cause_site;
        if (compare_largest_first(sum, &largest) < 0)
            largest = *sum;
    }
    return largest;
}

/** A rank that waits itself only passes a delay on, so that is taken from what it has caused. */
static void find_slow_rank(const struct subject *subject, const hd_comm_waits *waits,
                           int64_t waited)
{
    HD_AUTO_FREE struct blame {
        int64_t caused, suffered;
    } *blames = hd_allocate(subject->ranks.numbers.count + 1, sizeof *blames);
    if (!blames)
        return;
    HD_EACH(wait, *waits) {
        struct blame *cause = &blames[place_of(subject, wait->cause_rank)],
                     *victim = &blames[place_of(subject, wait->rank)];
        cause->caused = hd_add(cause->caused, wait->total);
        victim->suffered = hd_add(victim->suffered, wait->total);
    }
    size_t slowest = 1;
    for (size_t i = 2; i <= subject->ranks.numbers.count; i++)
        if (blames[i].caused - blames[i].suffered >
            blames[slowest].caused - blames[slowest].suffered)
            slowest = i;
    const struct blame blame = blames[slowest];
    if (hd_percent(blame.caused - blame.suffered, subject->elapsed) < NOTABLE_PERCENT ||
        blame.caused / 3 * 2 < blame.suffered)
        return;
    const int64_t rank = subject->ranks.numbers.at[slowest - 1];
    hd_add_finding(
        subject->findings, "slow_rank", hd_add(subject->all_time, 1),
        "Rank %lld is the slow one: it kept others waiting for %s, %.0f%% of all waiting, most of "
        "all before its %s.%s",
        (long long)rank, hd_time_text(blame.caused).text, hd_percent(blame.caused, waited),
        hd_run_text(subject->run,
                    hd_call_site_text(subject->run, "", largest_sum(waits, rank).cause_site)),
        where_excess(subject, rank))
        ->rank = rank;
}

static void find_waits(const struct subject *subject, const hd_comm_waits *waits, int64_t waited,
                       int64_t in_mpi)
{
    static const char *const causes[] = {[HD_LATE_SENDER] = "for a late sender",
                                         [HD_LATE_RECEIVER] = "for a late receiver",
                                         [HD_AT_COLLECTIVE] = "for late ranks",
                                         [HD_AT_BARRIER] = "for late ranks"};
    const struct hd_comm_wait worst = largest_sum(waits, HD_NO_RANK);
    struct hd_table *table = subject->findings->table;
    hd_add_finding(
        subject->findings, "mpi", HD_MAX(in_mpi, waited),
        "Between MPI_Init and MPI_Finalize, ranks spent %.0f%% of their time in MPI calls (%s)%s",
        hd_percent(in_mpi, subject->all_time), hd_time_text(in_mpi).text,
        !worst.total
            ? "."
            : hd_table_format(
                  table, " and waited %s for each other. The largest wait is in %s, %s: %s.",
                  hd_time_text(waited).text,
                  hd_run_text(subject->run, hd_call_site_text(subject->run, "", worst.site)),
                  causes[worst.state], hd_time_text(worst.total).text));
}

/** The slow rank is the one that the others spend their time in MPI for. */
static void find_slow_rank_by_totals(const struct subject *subject, const int64_t *by_rank,
                                     int64_t in_mpi)
{
    const size_t count = subject->ranks.numbers.count;
    HD_AUTO_FREE int64_t *idle = hd_allocate(count, sizeof *idle);
    if (!idle || count < 2)
        return;
    memcpy(idle, by_rank, count * sizeof *idle);
    const int64_t end = HD_MIN(hd_parallel_part(subject->run).end, subject->range.end);
    HD_EACH(member, subject->run->members) { // One that is done early waits in MPI_Finalize.
        const size_t place = place_of(subject, member->rank);
        const int64_t early = member->finishing == HD_NO_TIME
                                  ? 0
                                  : hd_overlap(subject->range, member->finishing, end);
        if (place)
            idle[place - 1] = hd_add(idle[place - 1], early);
        in_mpi = hd_add(in_mpi, early);
    }
    size_t slowest = 0;
    for (size_t i = 1; i < count; i++)
        slowest = idle[i] < idle[slowest] ? i : slowest;
    const int64_t excess = hd_add(in_mpi, -idle[slowest]) / (int64_t)(count - 1) - idle[slowest],
                  rank = subject->ranks.numbers.at[slowest];
    if (hd_percent(excess, subject->elapsed) >= NOTABLE_PERCENT)
        hd_add_finding(subject->findings, "slow_rank", hd_add(subject->all_time, 1),
                       "Rank %lld is the slow one: it worked %s longer outside MPI than the others "
                       "did on average.%s",
                       (long long)rank, hd_time_text(excess).text, where_excess(subject, rank))
            ->rank = rank;
}

static bool has_whole_log(const struct hd_run *run)
{
    return hd_has_comm_steps(run) && hd_comm_bytes(run) <= MOST_STEP_BYTES &&
           !hd_run_find_problem(run, "timeline_full");
}

bool hd_find_slow_ranks(struct hd_findings *findings, struct hd_run *run,
                        const struct hd_query *query, struct hd_error *error)
{
    struct hd_query but_for_time = *query;
    but_for_time.range = HD_WHOLE_RUN;
    if (!run->members.count || run->snapshots.count || hd_query_has_filters(&but_for_time))
        return true;
    HD_AUTO(hd_filter_deinit) struct hd_filter filter = {.run = run, .query = query};
    HD_AUTO(subject_deinit)
    struct subject subject = {findings, run, query->range, hd_list_ranks(&filter), 0, 0};
    HD_AUTO_COMM_GRAPH struct hd_comm_graph graph = {0};
    HD_AUTO(hd_groups_deinit) struct hd_groups groups = {0};
    if (!subject.ranks.numbers.count || !hd_groups_init(&groups, run, query) ||
        (has_whole_log(run) && !hd_comm_graph_init(&graph, run, INT64_MAX, UINT64_MAX, error)))
        return hd_check_memory(error);
    const struct hd_range parallel = hd_parallel_part(run);
    subject.elapsed = hd_overlap(query->range, parallel.start, parallel.end);
    HD_EACH(member, run->members)
        subject.all_time =
            hd_add(subject.all_time, hd_overlap(query->range, member->started, parallel.end));
    HD_AUTO_FREE int64_t *by_rank = hd_time_in_mpi(run, &subject.ranks, query->range);
    int64_t in_mpi = 0, waited = 0;
    for (size_t i = 0; by_rank && i < subject.ranks.numbers.count; i++)
        in_mpi = hd_add(in_mpi, by_rank[i]);
    HD_AUTO_VECTOR hd_comm_waits waits =
        hd_sum_comm_waits(&graph, query->range, &filter, &groups, &waited);
    if (!by_rank || !hd_check_memory(error) || !subject.elapsed)
        return hd_check_memory(error);
    if (graph.calls.count)
        find_slow_rank(&subject, &waits, waited);
    else if (subject.ranks.numbers.count > 1)
        find_slow_rank_by_totals(&subject, by_rank, in_mpi);
    if (subject.ranks.numbers.count > 1 || hd_percent(in_mpi, subject.all_time) >= NOTABLE_PERCENT)
        find_waits(&subject, &waits, waited, in_mpi);
    const char *doubt = hd_doubt_about_waits(&graph, query->range, findings->table);
    if (doubt)
        hd_add_finding(findings, "unknown_waits", HD_MAX(in_mpi, waited), "%s", doubt);
    return true;
}
