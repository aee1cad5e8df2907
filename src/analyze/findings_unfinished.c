// Findings about a job that hung or was killed: what each rank was in, and for whom it waited.
#include "analyze/findings.h"
#include "analyze/last_calls.h"
#include "base/clock.h"
#include "base/units.h"
#include "store/comm_graph.h"
#include "store/source.h"

#include <ctype.h>

enum { MOST_SENTENCES = 8 };
/** Ranks that have waited for each other so long are not just passing. */
#define LONG_WAIT (200 * HD_MILLISECOND)

static const char *capitalised(struct hd_table *table, const char *text)
{
    return hd_table_format(table, "%c%s", toupper(*text), text + (*text != 0));
}

static bool are_alike(const struct hd_last_place *one, const struct hd_last_place *other)
{
    return one->call->site == other->call->site && one->call->is_inside == other->call->is_inside &&
           (one->waits_for && other->waits_for ? strcmp(one->waits_for, other->waits_for) == 0
                                               : one->waits_for == other->waits_for);
}

/** Of a rank that had a file of its own. A launcher ends the others, so only the first tells much.
 */
static const char *ending_of(struct hd_table *table, const struct hd_run *run,
                             const struct hd_last_place *place)
{
    const struct hd_source *source = run->sources.at[run->tracks.at[place->call->track].source];
    if (run->sources.count == 1 || place->call->is_inside || !source->exit_status)
        return "";
    return source->exit_signal ? hd_table_format(table, " It was ended by a signal (%s).",
                                                 hd_run_text(run, source->exit_signal))
                               : hd_table_format(table, " It exited with status %s.",
                                                 hd_run_text(run, source->exit_status));
}

/** Tells of a place and all that are like it, and marks those. */
static void tell(struct hd_findings *findings, struct hd_run *run, const hd_last_places *places,
                 const struct hd_last_place *place, bool *is_told)
{
    struct hd_table *table = findings->table;
    HD_AUTO_VECTOR HD_VECTOR(int64_t) ranks = {0};
    int64_t longest = 0;
    for (const struct hd_last_place *other = place; other < places->at + places->count; other++) {
        if (!are_alike(place, other))
            continue;
        is_told[other - places->at] = true;
        HD_PUSH(ranks, other->rank);
        longest = HD_MAX(longest, other->length);
    }
    const bool are_several = ranks.count && ranks.at[0] != ranks.at[ranks.count - 1];
    const char *who = capitalised(table, hd_ranks_text(table, ranks.at, ranks.count)),
               *verb = are_several ? "were" : "was",
               *call = hd_run_text(run, hd_call_site_text(run, "", place->call->site)),
               *about = are_several ? "up to " : "";
    if (place->call->is_inside)
        hd_add_finding(findings, "unfinished", run->duration, "%s %s in %s for %s%s%s%s.", who,
                       verb, call, about, hd_time_text(longest).text,
                       place->waits_for ? ", waiting for " : "",
                       place->waits_for ? place->waits_for : "");
    else
        hd_add_finding(findings, "unfinished", run->duration, "%s %s outside MPI, %s%s after %s.%s",
                       who, verb, about, hd_time_text(longest).text, call,
                       are_several ? "" : ending_of(table, run, place));
}

static const struct hd_last_place *awaited_by(const hd_last_places *places,
                                              const struct hd_last_place *place)
{
    size_t low = 0;
    for (size_t high = places->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (places->at[middle].rank < place->awaited_rank)
            low = middle + 1;
        else
            high = middle;
    }
    const bool is_alone = low < places->count && places->at[low].rank == place->awaited_rank &&
                          !places->at[low].has_company;
    return is_alone && place->is_held_up && place->length >= LONG_WAIT ? &places->at[low] : NULL;
}

/** The ranks of one circle in which each waits for the next, or NULL. */
static const char *find_circle(struct hd_table *table, const hd_last_places *places)
{
    HD_AUTO_FREE size_t *reached_from = hd_allocate(places->count, sizeof *reached_from);
    for (size_t start = 1; reached_from && start <= places->count; start++) {
        const struct hd_last_place *place = &places->at[start - 1];
        for (; place && !reached_from[place - places->at]; place = awaited_by(places, place))
            reached_from[place - places->at] = start;
        if (!place || reached_from[place - places->at] != start)
            continue;
        HD_AUTO_VECTOR HD_VECTOR(int64_t) ranks = {0};
        for (const struct hd_last_place *member = place;
             member && HD_PUSH(ranks, member->rank) &&
             (member = awaited_by(places, member)) != place;)
            continue;
        HD_SORT(ranks, hd_compare_leading_u64);
        return hd_table_format(table, " It was in a deadlock: %s waited for %s.",
                               hd_ranks_text(table, ranks.at, ranks.count),
                               ranks.count > 1 ? "each other" : "itself");
    }
    return NULL;
}

bool hd_find_unfinished(struct hd_findings *findings, struct hd_run *run, struct hd_error *error)
{
    HD_AUTO_TRAFFIC struct hd_traffic traffic = {0};
    if (!hd_job_is_unfinished(run))
        return true;
    if (!hd_traffic_init(&traffic, run, error))
        return false;
    HD_AUTO_VECTOR hd_last_places places = hd_find_last_places(&traffic, findings->table);
    HD_AUTO_FREE bool *is_told = hd_allocate(places.count, sizeof *is_told);
    if (!is_told || !places.count)
        return hd_check_memory(error);
    const char *circle = find_circle(findings->table, &places);
    hd_add_finding(findings, "unfinished", run->duration, "%s%s",
                   hd_run_find_problem(run, "recording") ? "The job is still running."
                   : hd_run_find_problem(run, "truncated")
                       ? "The run ends before the job has come through MPI_Finalize."
                       : "The job did not come through MPI_Finalize.",
                   circle ? circle : "");
    size_t sentences = 0, untold = 0;
    // Those outside MPI first: they are what the others wait for.
    for (int inside = 0; inside < 2; inside++) {
        for (size_t i = 0; i < places.count; i++) {
            if (is_told[i] || places.at[i].call->is_inside != inside)
                continue;
            if (sentences < MOST_SENTENCES / (inside ? 1 : 2) && ++sentences)
                tell(findings, run, &places, &places.at[i], is_told);
            else
                untold++;
        }
    }
    if (untold)
        hd_add_finding(findings, "unfinished", run->duration, "--view unfinished has %s.",
                       hd_plural((int64_t)untold, "more rank", "more ranks").text);
    return true;
}
