#include "analyze/comparison.h"

#include "base/clock.h"
#include "base/units.h"

#include <math.h>

int64_t hd_change(const int64_t amounts[HD_SIDES])
{
    return hd_add(amounts[HD_AFTER], -HD_MAX(amounts[HD_BEFORE], -INT64_MAX));
}

static int64_t rounded(double amount) { return llround(fmax(fmin(amount, 0x1p62), -0x1p62)); }

int64_t hd_noise(const struct hd_comparison *comparison, const int64_t amounts[HD_SIDES],
                 double deviations)
{
    double variance = 0;
    for (int side = 0; side < HD_SIDES; side++) {
        const double weight = comparison->weights[side], amount = fabs((double)amounts[side]),
                     all = fabs((double)comparison->unfiltered_totals[side]);
        if (!weight)
            return -1;
        variance += weight * (amount * (amount < all ? 1 - amount / all : 0) + weight);
    }
    return rounded(deviations * sqrt(variance));
}

enum hd_verdict hd_judge(const struct hd_comparison *comparison, const int64_t amounts[HD_SIDES],
                         double deviations)
{
    const int64_t change = hd_change(amounts), noise = hd_noise(comparison, amounts, deviations);
    return !change                                               ? HD_SAME
           : noise >= 0 && hd_size_of(change) <= (uint64_t)noise ? HD_WITHIN_NOISE
           : change > 0                                          ? HD_GREW
                                                                 : HD_SHRANK;
}

/** Where the file does not count its samples, the amounts of a time or a count are multiples of
 * one. */
static double weight_of(const struct hd_selection *selection)
{
    if (selection->has_counts)
        return 0;
    if (selection->unfiltered_count > 0)
        return fabs(hd_ratio(selection->unfiltered_total, selection->unfiltered_count));
    if (strcmp(selection->metric_name, HD_SAMPLES_METRIC) != 0)
        return 0;
    enum { UNLIKELY_SAMPLES = 10000 }; // On every stack. Such amounts are periods that vary.
    uint64_t divisor = 0, least = UINT64_MAX;
    for (size_t id = 1; id < selection->rows.count; id++) {
        const struct hd_selected *row = &selection->rows.at[id];
        least = row->amount.value ? HD_MIN(least, hd_size_of(row->amount.value)) : least;
        for (uint64_t rest = hd_size_of(row->amount.value);
             rest && selection->run->paths.at[row->item].parent;) {
            const uint64_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
    }
    return selection->rows.count > 8 && divisor
               ? (double)(least >= UNLIKELY_SAMPLES ? least : divisor)
               : 1;
}

static uint32_t add_row(struct hd_comparison *comparison, int side, uint32_t parent,
                        uint32_t callable, const int64_t amounts[3], double scale)
{
    const uint32_t key[] = {
        parent, hd_intern(&comparison->names,
                          hd_bytes_of(hd_callable_name(&comparison->trees[side], callable)))};
    const uint32_t id = hd_dict_put(&comparison->rows.dict, key);
    struct hd_compared *row = &comparison->rows.at[id];
    row->self[side] =
        hd_add(row->self[side], scale == 1 ? amounts[0] : rounded((double)amounts[0] * scale));
    row->total[side] =
        hd_add(row->total[side], scale == 1 ? amounts[1] : rounded((double)amounts[1] * scale));
    row->count[side] = hd_add(row->count[side], amounts[2]);
    row->depth = parent ? comparison->rows.at[parent].depth + 1 : 0;
    return id;
}

static void add_side(struct hd_comparison *comparison, int side, double scale)
{
    const struct hd_call_tree *tree = &comparison->trees[side];
    HD_AUTO_VECTOR hd_call_sums sums =
        comparison->is_by_path ? (hd_call_sums){0} : hd_sum_functions(tree);
    HD_AUTO_FREE uint32_t *rows = hd_allocate(tree->nodes.count, sizeof *rows);
    HD_EACH(sum, sums)
        add_row(comparison, side, 0, sum->callable, (int64_t[]){sum->self, sum->total, sum->count},
                scale);
    for (size_t id = 1; rows && id < tree->nodes.count; id++) {
        const struct hd_call_node *node = &tree->nodes.at[id];
        rows[id] = add_row(comparison, side, rows[node->parent], node->callable,
                           (int64_t[]){node->self, node->total, node->count}, scale);
    }
    comparison->totals[side] =
        scale == 1 ? tree->selection.total : rounded((double)tree->selection.total * scale);
    comparison->unfiltered_totals[side] =
        scale == 1 ? tree->selection.unfiltered_total
                   : rounded((double)tree->selection.unfiltered_total * scale);
    comparison->weights[side] = weight_of(&tree->selection) * fabs(scale);
}

static int compare_rows(const void *a, const void *b, void *state)
{
    const struct hd_comparison *comparison = state;
    const struct hd_compared *one = &comparison->rows.at[*(const uint32_t *)a],
                             *other = &comparison->rows.at[*(const uint32_t *)b];
    const uint64_t own[] = {hd_size_of(hd_change(one->self)), hd_size_of(hd_change(other->self))};
    const uint64_t whole[] = {hd_size_of(hd_change(one->total)),
                              hd_size_of(hd_change(other->total))};
    if (one->parent != other->parent)
        return HD_COMPARE(one->parent, other->parent);
    if (!comparison->is_by_path && !comparison->query.sorts_by_total && own[0] != own[1])
        return HD_COMPARE(own[1], own[0]);
    return whole[0] != whole[1] ? HD_COMPARE(whole[1], whole[0])
                                : strcmp(hd_interned(&comparison->names, one->name).data,
                                         hd_interned(&comparison->names, other->name).data);
}

static uint32_t parent_of(const void *comparison, uint32_t row)
{
    return ((const struct hd_comparison *)comparison)->rows.at[row].parent;
}

/** The second run's own, unless only the first one's is in both. */
static const char *shared_metric(struct hd_run *const runs[HD_SIDES])
{
    for (int side = HD_AFTER; side >= HD_BEFORE; side--)
        if (hd_run_find_metric(runs[!side], hd_default_metric(runs[side])))
            return hd_default_metric(runs[side]);
    for (size_t id = 1; id < runs[HD_AFTER]->metrics.count; id++) {
        const struct hd_metric *metric = &runs[HD_AFTER]->metrics.at[id];
        if (!hd_has_readings(metric->kind) &&
            hd_run_find_metric(runs[HD_BEFORE], hd_run_text(runs[HD_AFTER], metric->name)))
            return hd_run_text(runs[HD_AFTER], metric->name);
    }
    return NULL;
}

bool hd_compare_runs(struct hd_comparison *comparison, struct hd_run *const runs[HD_SIDES],
                     const struct hd_query *query, bool by_path, bool normalizes,
                     struct hd_error *error)
{
    *comparison = (struct hd_comparison){.query = *query, .is_by_path = by_path};
    const char *metric = comparison->query.metric =
        query->metric ? query->metric : shared_metric(runs);
    if (!metric && !normalizes)
        return hd_fail(error, HD_WRONG_CALL,
                       "the two have no metric in common: one has %.100s, and the other %.100s; "
                       "--normalize compares their shares",
                       hd_default_metric(runs[HD_BEFORE]), hd_default_metric(runs[HD_AFTER]));
    for (int side = 0; metric && side < HD_SIDES; side++)
        if (!hd_run_find_metric(runs[side], metric))
            return hd_fail(error, HD_WRONG_CALL, "the %s input has no metric '%.100s'",
                           side == HD_BEFORE ? "first" : "second", metric);
    if (metric && !query->metric && !normalizes && strcmp(metric, HD_SAMPLES_METRIC) == 0 &&
        strcmp(hd_default_metric(runs[HD_BEFORE]), hd_default_metric(runs[HD_AFTER])) != 0)
        hd_run_problem(runs[HD_AFTER], "other_metric", HD_NOTE, NULL, HD_NO_OFFSET,
                       "only the numbers of samples are in both, and those compare only if they "
                       "were taken at one rate; --normalize compares shares");
    for (int side = 0; side < HD_SIDES; side++)
        if (!hd_call_tree_open(&comparison->trees[side], runs[side], &comparison->query,
                               HD_SELECT_PATHS, error) ||
            (by_path && !hd_call_tree_grow(&comparison->trees[side], error)))
            return false;
    const struct hd_selection *before = &comparison->trees[HD_BEFORE].selection,
                              *after = &comparison->trees[HD_AFTER].selection;
    if (strcmp(before->unit, after->unit) != 0 && !normalizes)
        return hd_fail(
            error, HD_WRONG_CALL,
            "one has %.100s in %.20s, and the other in %.20s; --normalize compares their shares",
            metric, before->unit, after->unit);
    if (!HD_DICT_INIT(comparison->rows, self))
        return hd_check_memory(error);
    add_side(comparison, HD_BEFORE,
             normalizes && before->unfiltered_total
                 ? hd_ratio(after->unfiltered_total, before->unfiltered_total)
                 : 1);
    add_side(comparison, HD_AFTER, 1);
    // So that among all rows, chance alone marks one in about one comparison of twenty.
    comparison->deviations = fmax(3, sqrt(2 * log(4 * (double)comparison->rows.count)));
    if (!hd_memory_failed())
        comparison->order =
            hd_order_tree(comparison->rows.count - 1, parent_of, compare_rows, comparison);
    return hd_check_memory(error);
}

void hd_comparison_deinit(struct hd_comparison *comparison)
{
    for (int side = 0; side < HD_SIDES; side++)
        hd_call_tree_deinit(&comparison->trees[side]);
    hd_interner_deinit(&comparison->names);
    hd_dict_deinit(&comparison->rows.dict);
    free(comparison->order.at);
}
