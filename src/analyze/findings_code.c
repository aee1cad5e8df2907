// Findings about where the CPU time went, and about what the samples could not see.
#include "analyze/findings.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "store/comm_graph.h"

enum { MOST_FUNCTIONS = 3, NOTABLE_PERCENT = 5 };

#define LEAST_TELLING_TIME (20 * HD_MILLISECOND)

static bool is_synthetic(const struct hd_call_tree *tree, uint32_t callable, const char *name)
{
    return tree->callables.at[callable].kind == HD_FUNCTION_SYNTHETIC &&
           (!name || strcmp(hd_callable_name(tree, callable), name) == 0);
}

/**
 * ", called from f", naming the nearest caller that is a real call, if one has most of the time.
 */
static const char *main_caller(struct hd_findings *findings, const struct hd_call_tree *tree,
                               const struct hd_call_sum *function)
{
    HD_AUTO_FREE int64_t *shares = hd_allocate(tree->callables.count, sizeof *shares);
    uint32_t best = 0;
    for (size_t id = 1; shares && id < tree->nodes.count; id++) {
        const struct hd_call_node *node = &tree->nodes.at[id],
                                  *caller = &tree->nodes.at[node->parent];
        if (node->callable != function->callable || node->self <= 0 || node->self > function->self)
            continue;
        while (caller->is_inlined || caller->callable == function->callable)
            caller = &tree->nodes.at[caller->parent];
        shares[caller->callable] = hd_add(shares[caller->callable], node->self);
        best = shares[caller->callable] > shares[best] ? caller->callable : best;
    }
    if (!best || is_synthetic(tree, best, NULL) || hd_percent(shares[best], function->self) < 50)
        return "";
    return hd_table_format(findings->table, ", %s%s %s",
                           hd_percent(shares[best], function->self) < 95 ? "mostly " : "",
                           function->is_ever_called ? "called from" : "inlined in",
                           hd_callable_name(tree, best));
}

static bool is_openmp_runtime(const char *module)
{
    return module && (hd_starts_with(module, "libomp.") || hd_starts_with(module, "libgomp") ||
                      hd_starts_with(module, "libiomp"));
}

/** By callable: its own time beneath MPI's functions, where it mostly spins. The caller frees it.
 */
static int64_t *time_within_mpi(const struct hd_call_tree *tree)
{
    int64_t *by_callable = hd_allocate(tree->callables.count, sizeof *by_callable);
    HD_AUTO_FREE bool *is_within = hd_allocate(tree->nodes.count, sizeof *is_within);
    for (size_t id = 1; by_callable && is_within && id < tree->nodes.count; id++) {
        const struct hd_call_node *node = &tree->nodes.at[id];
        is_within[id] =
            is_within[node->parent] || hd_is_mpi_name(hd_callable_name(tree, node->callable));
        if (is_within[id] && tree->selection.run->members.count)
            by_callable[node->callable] = hd_add(by_callable[node->callable], node->self);
    }
    return by_callable;
}

static void find_hot_function(struct hd_findings *findings, const struct hd_call_tree *tree,
                              const struct hd_call_sum *function)
{
    const char *name = hd_callable_name(tree, function->callable),
               *module = hd_callable_module(tree, function->callable);
    const double percent = hd_percent(function->self, tree->selection.total);
    const char *caller = main_caller(findings, tree, function);
    if (is_synthetic(tree, function->callable, HD_KERNEL_NAME)) {
        hd_add_finding(
            findings, "kernel", function->self,
            "The kernel takes %.0f%% of the CPU time (%s), in system calls and page faults%s.",
            percent, hd_time_text(function->self).text, caller)
            ->name = name;
        return;
    }
    const bool unnamed =
        module && hd_starts_with(name, module) && hd_starts_with(name + strlen(module), "+0x");
    hd_add_finding(findings, "hot_function", function->self,
                   "%s takes %.0f%% of the CPU time (%s) in its own code%s.%s", name, percent,
                   hd_time_text(function->self).text, caller,
                   unnamed ? " Debug symbols for that file would name it." : "")
        ->name = name;
}

/** The deepest call that holds most of the time, if the work spreads out beneath it. */
static void find_hot_call(struct hd_findings *findings, const struct hd_call_tree *tree,
                          uint32_t hottest)
{
    const struct hd_call_node *deepest = NULL;
    HD_EACH(id, tree->order) {
        const struct hd_call_node *node = &tree->nodes.at[*id];
        const bool leads_to_hottest =
            hd_percent(node->self, node->total) > 50 && node->callable == hottest;
        if (hd_percent(node->total, tree->selection.total) <= 50 || leads_to_hottest)
            break; // The order goes down the heaviest path first.
        if (tree->selection.run->members.count &&
            hd_is_mpi_name(hd_callable_name(tree, node->callable)))
            return;
        if (!node->is_inlined && !is_synthetic(tree, node->callable, NULL))
            deepest = node;
    }
    const char *name = deepest ? hd_callable_name(tree, deepest->callable) : "main";
    const char *module = deepest ? hd_callable_module(tree, deepest->callable) : NULL;
    const bool is_start_up = deepest && deepest->depth < 3 &&
                             (!deepest->depth || (module && hd_starts_with(module, "libc.so")));
    if (strcmp(name, "main") == 0 || is_start_up ||
        hd_percent(deepest->total, tree->selection.total) > 97 ||
        hd_percent(deepest->self, deepest->total) > 50)
        return;
    // It is no news if one finding about a function says the same.
    HD_EACH(finding, findings->all)
        if (hd_percent(finding->total, deepest->total) >
            (strcmp(finding->kind, "own_work") == 0 ? 50 : 90))
            return;
    hd_add_finding(
        findings, "hot_call", deepest->total, "%.0f%% of the CPU time (%s) is spent within %s.",
        hd_percent(deepest->total, tree->selection.total), hd_time_text(deepest->total).text, name)
        ->name = name;
}

static const char *why_unsampled(const struct hd_run *run)
{
    const char *sampler = hd_run_metadata(run, "sampler"),
               *kernel = hd_run_metadata(run, "samples_kernel");
    if (hd_run_find_problem(run, "lost_samples"))
        return "Samples were lost.";
    if (sampler && strcmp(sampler, "timer") == 0)
        return hd_run_find_problem(run, "no_probe")
                   ? "Programs ran without the timer probe."
                   : "A timer misses the start and the end of each thread, and time with all "
                     "signals blocked.";
    if (kernel && strcmp(kernel, "no") == 0)
        return "This user may not sample the kernel, and very short threads are missed too.";
    return "Samples miss very short threads, the last moments of every other, and the kernel's "
           "switches between threads.";
}

static void find_blind_spot(struct hd_findings *findings, const struct hd_call_tree *tree,
                            const struct hd_call_sum *root)
{
    const double percent = hd_percent(root->total, tree->selection.total);
    if (percent >= 2 && is_synthetic(tree, root->callable, HD_UNSAMPLED_NAME))
        hd_add_finding(findings, "unsampled", root->total,
                       "No sample saw %.0f%% of the CPU time (%s), shown as " HD_UNSAMPLED_NAME
                       ". %s",
                       percent, hd_time_text(root->total).text, why_unsampled(tree->selection.run));
    if (percent >= 1 && is_synthetic(tree, root->callable, HD_TRUNCATED_NAME))
        hd_add_finding(findings, "truncated", root->total,
                       "Stacks with %.0f%% of the CPU time (%s) did not reach their root, and hang "
                       "under " HD_TRUNCATED_NAME "; their outer callers' totals are too low.",
                       percent, hd_time_text(root->total).text)
            ->name = HD_TRUNCATED_NAME;
}

void hd_find_hot_code(struct hd_findings *findings, const struct hd_call_tree *tree)
{
    if (tree->selection.total < 0)
        return;
    if (tree->selection.total < LEAST_TELLING_TIME) {
        hd_add_finding(findings, "few_samples", tree->selection.total,
                       "%s of CPU time is too little for samples to tell where it went.",
                       hd_time_text(tree->selection.total).text);
        return;
    }
    HD_AUTO_VECTOR hd_call_sums functions = hd_sum_functions(tree);
    size_t named = 0;
    uint32_t hottest = 0;
    int64_t in_runtime = 0;
    HD_AUTO_FREE int64_t *within_mpi = time_within_mpi(tree);
    HD_EACH(function, functions) {
        // MPI calls are timed, which says more of them.
        if (!within_mpi || hd_percent(within_mpi[function->callable], function->self) > 50 ||
            hd_is_own_work(tree, function->callable))
            continue;
        if (is_openmp_runtime(hd_callable_module(tree, function->callable))) {
            in_runtime = hd_add(in_runtime, function->self);
            continue;
        }
        const bool notable =
            named < MOST_FUNCTIONS && function->self > 0 &&
            hd_percent(function->self, tree->selection.total) >= (named ? NOTABLE_PERCENT : 1);
        if (notable && !is_synthetic(tree, function->callable, HD_UNSAMPLED_NAME)) {
            hottest = named++ ? hottest : function->callable;
            find_hot_function(findings, tree, function);
        }
    }
    if (hd_percent(in_runtime, tree->selection.total) >= NOTABLE_PERCENT)
        hd_add_finding(findings, "openmp_runtime", in_runtime,
                       "The OpenMP runtime takes %.0f%% of the CPU time (%s), managing tasks, or "
                       "spinning while threads wait.",
                       hd_percent(in_runtime, tree->selection.total),
                       hd_time_text(in_runtime).text);
    hd_find_sampled_overhead(findings, tree, &functions);
    find_hot_call(findings, tree, hottest);
    HD_EACH(function, functions)
        find_blind_spot(findings, tree, function);
}

void hd_find_costly_code(struct hd_findings *findings, const struct hd_call_tree *tree)
{
    const struct hd_selection *selection = &tree->selection;
    HD_AUTO_VECTOR hd_call_sums functions = hd_sum_functions(tree);
    for (size_t i = 0; i < HD_MIN(functions.count, MOST_FUNCTIONS); i++) {
        const struct hd_call_sum *function = &functions.at[i];
        const double percent = hd_percent(function->self, selection->total);
        if (tree->callables.at[function->callable].kind == HD_FUNCTION_CODE && function->self > 0 &&
            percent >= (i ? NOTABLE_PERCENT : 1) && percent <= 100)
            hd_add_finding(findings, "hot_function", function->self,
                           "%s has %.0f%% of %s (%s) in its own code%s.",
                           hd_callable_name(tree, function->callable), percent,
                           selection->metric_name,
                           hd_quantity_text(function->self, selection->unit).text,
                           main_caller(findings, tree, function))
                ->name = hd_callable_name(tree, function->callable);
    }
}

void hd_list_other_metrics(struct hd_findings *findings, const struct hd_run *run,
                           const char *shown)
{
    enum { LONGEST_LIST = 300 };
    HD_AUTO_BUFFER struct hd_buffer names = {0};
    for (size_t id = 1; id < run->metrics.count && names.count < LONGEST_LIST; id++) {
        const char *name = hd_run_text(run, run->metrics.at[id].name);
        if ((run->metrics.at[id].kind == HD_METRIC_SAMPLED ||
             run->metrics.at[id].kind == HD_METRIC_STRETCHES) &&
            strcmp(name, shown) != 0 && strcmp(name, HD_CPU_METRIC) != 0 &&
            strcmp(name, HD_SAMPLES_METRIC) != 0)
            hd_buffer_print(&names, "%s%s", names.count ? ", " : "", name);
    }
    if (names.count)
        hd_add_finding(findings, "other_metrics", 0, "--metric also shows %s.",
                       hd_buffer_text(&names));
}
