// Findings about how much of the run was heddle's own work inside the program.
#include "analyze/findings.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"

enum { HEAVY_PERCENT = 20 };

bool hd_is_own_work(const struct hd_call_tree *tree, uint32_t callable)
{
    const char *name = hd_callable_name(tree, callable),
               *module = hd_callable_module(tree, callable);
    if (tree->callables.at[callable].kind == HD_FUNCTION_SYNTHETIC)
        return strcmp(name, HD_OVERHEAD_NAME) == 0;
    return module && hd_starts_with(module, "libheddle.so") &&
           (strcmp(name, "__fentry__") == 0 || strcmp(name, "__return__") == 0 ||
            hd_starts_with(name, "__cyg_profile_func_"));
}

static const char *advice(const struct hd_run *run, double percent)
{
    if (percent < HEAVY_PERCENT)
        return "";
    for (size_t id = 1; id < run->metadata.count && !hd_run_find_problem(run, "muted"); id++)
        if (hd_starts_with(hd_run_text(run, run->metadata.at[id].key), HD_PATCHED_PREFIX))
            return " --mute-hot or --skip-calls would leave out the tiny, hot functions.";
    return " --skip-calls would leave out hot functions.";
}

void hd_find_sampled_overhead(struct hd_findings *findings, const struct hd_call_tree *tree,
                              const hd_call_sums *functions)
{
    const struct hd_run *run = tree->selection.run;
    int64_t own = 0;
    HD_EACH(function, *functions)
        own = hd_add(own, hd_is_own_work(tree, function->callable) ? function->total : 0);
    const double percent = hd_percent(own, tree->selection.total);
    const bool traces_calls = hd_run_metadata(run, HD_CALL_COST_KEY);
    if (percent >= 1)
        hd_add_finding(findings, "own_work", own,
                       "heddle's own hooks take %.0f%% of the CPU time (%s)%s.%s", percent,
                       hd_time_text(own).text,
                       traces_calls ? ", which the times of calls include" : "",
                       traces_calls ? advice(run, percent) : "");
    else if (traces_calls)
        hd_add_finding(findings, "own_work", own,
                       "heddle's own hooks take under 1%% of the CPU time.");
}

void hd_find_counted_overhead(struct hd_findings *findings, const struct hd_call_tree *tree,
                              const hd_call_sums *functions)
{
    const struct hd_run *run = tree->selection.run;
    const char *text = hd_run_metadata(run, HD_CALL_COST_KEY);
    int64_t cost, calls = 0;
    if (hd_run_find_metric(run, HD_CPU_METRIC) || !text ||
        !hd_parse_integer(text, 1, HD_SECOND, &cost))
        return;
    HD_EACH(function, *functions)
        if (tree->callables.at[function->callable].kind == HD_FUNCTION_CODE)
            calls = hd_add(calls, function->count);
    const int64_t own = HD_MIN(calls, tree->selection.total / cost) * cost;
    const double percent = hd_percent(own, tree->selection.total);
    if (own > 0)
        hd_add_finding(findings, "own_work", own,
                       "heddle's own hooks take at least %.0f%% of the time in calls (%s): %s, "
                       "each with %s of reading the clock.%s",
                       percent, hd_time_text(own).text, hd_plural(calls, "call", "calls").text,
                       hd_time_text(cost).text, advice(run, percent));
}
