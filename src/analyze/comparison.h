// comparison.h: two runs side by side, by the names of functions, or by paths of names.
//
// Samples come at a steady rate, so a run's total is exact to about one sample, and what is left to
// chance is how it divides. A part of share p that has n samples varies by the root of n(1 - p).
#pragma once
#include "analyze/call_tree.h"

enum { HD_BEFORE, HD_AFTER, HD_SIDES };
enum hd_verdict { HD_SAME, HD_WITHIN_NOISE, HD_GREW, HD_SHRANK };

struct hd_compared {
    uint32_t parent, name; // The name is among the comparison's own.
    int64_t self[HD_SIDES], total[HD_SIDES], count[HD_SIDES];
    uint32_t depth;
};

struct hd_comparison {
    struct hd_query query;
    struct hd_call_tree trees[HD_SIDES];
    struct hd_interner names;
    HD_DICT(struct hd_compared) rows;
    hd_id_vector order; // The largest change first; by path, parents before children.
    int64_t totals[HD_SIDES], unfiltered_totals[HD_SIDES];
    double weights[HD_SIDES]; // Of one sample; 0 if the metric is not sampled.
    double deviations;        // How many it takes for a row's change to be believed.
    bool is_by_path;
};

#define HD_AUTO_COMPARISON HD_AUTO(hd_comparison_deinit)

/** With `normalizes` the first is scaled to the total of the second. Needs deinit even if it fails.
 */
bool hd_compare_runs(struct hd_comparison *comparison, struct hd_run *const runs[HD_SIDES],
                     const struct hd_query *query, bool by_path, bool normalizes,
                     struct hd_error *error);
void hd_comparison_deinit(struct hd_comparison *comparison);

int64_t hd_change(const int64_t amounts[HD_SIDES]);
/** How much of a change chance can explain; -1 if that is not known. */
int64_t hd_noise(const struct hd_comparison *comparison, const int64_t amounts[HD_SIDES],
                 double deviations);
enum hd_verdict hd_judge(const struct hd_comparison *comparison, const int64_t amounts[HD_SIDES],
                         double deviations);
/** For one question, where `deviations` is for many. */
#define HD_DEVIATIONS_OF_TOTAL 2.0

/** The table must not outlive it. */
void hd_fill_comparison(const struct hd_comparison *comparison, struct hd_table *table);
