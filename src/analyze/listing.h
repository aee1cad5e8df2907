// listing.h: the lines or the addresses of a selection, function by function.
#pragma once
#include "analyze/call_tree.h"

struct hd_listed_function {
    const struct hd_call_sum *sums; // By line, or by address.
    size_t count;
    int64_t self, most_total;
};

struct hd_listing {
    struct hd_query query;
    struct hd_call_tree tree;
    hd_call_sums sums;
    HD_VECTOR(struct hd_listed_function) functions; // The costliest first.
};

#define HD_AUTO_LISTING HD_AUTO(hd_listing_deinit)

/** It describes the table. Needs deinit even if it fails. */
bool hd_listing_init(struct hd_listing *listing, struct hd_run *run, const struct hd_query *query,
                     enum hd_granularity granularity, struct hd_table *table,
                     struct hd_error *error);
void hd_listing_deinit(struct hd_listing *listing);

static inline const struct hd_callable *hd_listed(const struct hd_listing *listing,
                                                  const struct hd_call_sum *sum)
{
    return &listing->tree.callables.at[sum->callable];
}

/** How many functions people are shown. */
size_t hd_shown_functions(const struct hd_listing *listing);
