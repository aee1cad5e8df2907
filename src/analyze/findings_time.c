// Findings about wall time: in regions, and off the CPU.
#include "analyze/findings.h"
#include "base/clock.h"
#include "base/units.h"
#include "store/activities.h"

enum { MOST_REGIONS = 2, NOTABLE_PERCENT = 10 };

const char *hd_timed_things(const struct hd_call_tree *tree)
{
    static const char *const names[2][2][2] = {
        {{"regions", "tasks"}, {"regions", "regions and tasks"}},
        {{"calls", "calls and tasks"}, {"calls and regions", "calls, regions and tasks"}}};
    bool has[HD_FUNCTION_KIND_COUNT] = {0};
    for (size_t id = 1; id < tree->callables.count; id++)
        if (tree->callables.at[id].kind < HD_FUNCTION_KIND_COUNT)
            has[tree->callables.at[id].kind] = true;
    if (has[HD_FUNCTION_MPI] && !has[HD_FUNCTION_CODE] && !has[HD_FUNCTION_REGION] &&
        !has[HD_FUNCTION_TASK])
        return "MPI calls";
    return names[has[HD_FUNCTION_CODE] || has[HD_FUNCTION_MPI]][has[HD_FUNCTION_REGION]]
                [has[HD_FUNCTION_TASK]];
}

void hd_find_slow_regions(struct hd_findings *findings, const struct hd_call_tree *tree)
{
    HD_AUTO_VECTOR hd_call_sums regions = hd_sum_functions(tree);
    hd_find_counted_overhead(findings, tree, &regions);
    size_t named = 0;
    bool is_largest = !hd_has_activities(tree->selection.run);
    HD_EACH(region, regions) {
        const char *name = hd_callable_name(tree, region->callable);
        const double percent = hd_percent(region->self, tree->selection.total);
        if (tree->callables.at[region->callable].kind == HD_FUNCTION_SYNTHETIC) {
            if (percent >= 1 && strcmp(name, HD_OVERHEAD_NAME) == 0)
                hd_add_finding(
                    findings, "overhead", region->self,
                    "Threads spent %s waiting for heddle, or copying stacks for it. That is shown "
                    "as " HD_OVERHEAD_NAME ", and not charged to their %s.",
                    hd_time_text(region->self).text, hd_timed_things(tree));
            if (percent >= NOTABLE_PERCENT && strcmp(name, HD_KERNEL_NAME) == 0)
                hd_add_finding(findings, "kernel", region->self,
                               "The kernel takes %.0f%% of the time (%s), in system calls, page "
                               "faults and interrupts.",
                               percent, hd_time_text(region->self).text)
                    ->name = name;
            continue;
        }
        // The graph says more of tasks, of MPI, and of their waits.
        const bool is_notable = is_largest || percent >= NOTABLE_PERCENT;
        is_largest = false;
        if (tree->callables.at[region->callable].kind >= HD_FUNCTION_TASK ||
            named == MOST_REGIONS || !is_notable)
            continue;
        named++;
        const bool is_region = tree->callables.at[region->callable].kind == HD_FUNCTION_REGION;
        const char *each = region->count > 1
                               ? hd_table_format(findings->table, " of %s each",
                                                 hd_time_text(region->self / region->count).text)
                               : "";
        hd_add_finding(findings, is_region ? "slow_region" : "slow_call", region->self,
                       "%s%s takes %.0f%% of the time in %s (%s%s), in %s%s.",
                       is_region ? "Region " : "", name, percent, hd_timed_things(tree),
                       hd_time_text(region->self).text,
                       region->self < region->total ? ", without those within it" : "",
                       region->count ? hd_plural(region->count, is_region ? "visit" : "call",
                                                 is_region ? "visits" : "calls")
                                           .text
                                     : "what had begun earlier",
                       each)
            ->name = name;
    }
}

void hd_find_idle_time(struct hd_findings *findings, const struct hd_selection *tracks)
{
    const struct hd_run *run = tracks->run;
    const int64_t duration = run->duration, cpu = tracks->total;
    const char *cpus_text = hd_run_metadata(run, "cpus"),
               *true_cpu_text = hd_run_metadata(run, "cpu_time");
    int64_t cpus = 0, true_cpu = 0;
    // These compare with the wall time of one whole job, of which a pause would leave a part out.
    if (run->members.count > 1 || run->snapshots.count ||
        hd_query_has_filters(tracks->filter.query) || duration < 100 * HD_MILLISECOND ||
        !true_cpu_text || !hd_parse_integer(true_cpu_text, 0, INT64_MAX, &true_cpu) ||
        hd_percent(cpu, true_cpu) < 90)
        return;
    if (hd_percent(cpu, duration) < 70) {
        hd_add_finding(
            findings, "off_cpu", duration - cpu,
            "For at least %s of the run's %s no thread was on a CPU: it slept, or waited for "
            "input, locks or a free core. %s shows where.",
            hd_time_text(duration - cpu).text, hd_time_text(duration).text,
            hd_has_off_cpu(run) ? "--metric blocked" : "`heddle record --blocked`");
        return;
    }
    const struct hd_selected *busiest = NULL;
    for (size_t id = 1; id < tracks->rows.count; id++)
        if (!busiest || tracks->rows.at[id].amount.value > busiest->amount.value)
            busiest = &tracks->rows.at[id];
    if (!busiest || findings->knows_waits)
        return;
    // Helpers that hardly run are no part of the team.
    int64_t working = 0;
    for (size_t id = 1; id < tracks->rows.count; id++)
        working += hd_percent(tracks->rows.at[id].amount.value, busiest->amount.value) >=
                       NOTABLE_PERCENT &&
                   run->tracks.at[tracks->rows.at[id].item].kind == HD_TRACK_THREAD;
    if (working < 2 || !cpus_text || !hd_parse_integer(cpus_text, 2, INT32_MAX, &cpus))
        return;
    const int64_t even_share = cpu / HD_MIN(working, cpus),
                  excess = busiest->amount.value - even_share;
    const struct hd_track *thread = &run->tracks.at[busiest->item];
    if (hd_percent(excess, duration) >= NOTABLE_PERCENT && thread->kind == HD_TRACK_THREAD)
        hd_add_finding(
            findings, "imbalance", excess,
            "The work is uneven: thread %lld (%s) used %s of CPU time, where an even share is %s. "
            "On average %.1f of %lld CPUs were busy.",
            (long long)thread->number, hd_run_text(run, thread->name),
            hd_time_text(busiest->amount.value).text, hd_time_text(even_share).text,
            (double)cpu / (double)duration, (long long)cpus);
}
