#include "analyze/listing.h"

#include "base/clock.h"

/** The instructions of a function may come from several files. */
static int compare_functions(const struct hd_listing *listing, const struct hd_callable *one,
                             const struct hd_callable *other)
{
    return one->name != other->name                   ? HD_COMPARE(one->name, other->name)
           : listing->query.granularity == HD_BY_LINE ? HD_COMPARE(one->file, other->file)
                                                      : HD_COMPARE(one->module, other->module);
}

static int compare_places(const void *a, const void *b, void *listing)
{
    const struct hd_callable *one = hd_listed(listing, a), *other = hd_listed(listing, b);
    return compare_functions(listing, one, other)
               ?: one->address != other->address ? HD_COMPARE(one->address, other->address)
                                                 : HD_COMPARE(one->line, other->line);
}

static int compare_costliest_first(const void *a, const void *b)
{
    const struct hd_listed_function *one = a, *other = b;
    return one->self != other->self               ? HD_COMPARE(other->self, one->self)
           : one->most_total != other->most_total ? HD_COMPARE(other->most_total, one->most_total)
                                                  : HD_COMPARE(one->sums, other->sums);
}

bool hd_listing_init(struct hd_listing *listing, struct hd_run *run, const struct hd_query *query,
                     enum hd_granularity granularity, struct hd_table *table,
                     struct hd_error *error)
{
    *listing = (struct hd_listing){.query = *query};
    listing->query.granularity = granularity;
    listing->query.skips_inlined |= granularity == HD_BY_ADDRESS;
    if (query->split_count)
        return hd_fail(error, HD_WRONG_CALL,
                       "a listing cannot be split; choose a part with --thread, --rank or --where");
    if (!hd_call_tree_open(&listing->tree, run, &listing->query, HD_SELECT_PATHS, error))
        return false;
    listing->sums = hd_sum_functions(&listing->tree);
    if (listing->sums.count)
        qsort_r(listing->sums.at, listing->sums.count, sizeof *listing->sums.at, compare_places,
                listing);
    struct hd_listed_function *last = NULL;
    HD_EACH(sum, listing->sums) {
        const struct hd_callable *place = hd_listed(listing, sum);
        if ((granularity == HD_BY_LINE ? !place->file : !place->module) ||
            (query->listed.set &&
             !hd_pattern_matches(&query->listed, hd_run_text(run, place->name)))) {
            last = NULL;
            continue;
        }
        if (!last || compare_functions(listing, hd_listed(listing, last->sums), place) != 0) {
            if (!HD_PUSH(listing->functions, (struct hd_listed_function){.sums = sum}))
                break;
            last = &listing->functions.at[listing->functions.count - 1];
        }
        last->count++;
        last->self = hd_add(last->self, sum->self);
        last->most_total = HD_MAX(last->most_total, sum->total);
    }
    HD_SORT(listing->functions, compare_costliest_first);
    table->why_empty =
        query->listed.set ? "No function that matches has any of this, or its place is not known. "
                            "Code from a JIT has lines, but no instructions."
        : granularity == HD_BY_LINE ? "No source lines are known. They need a build with -g, and "
                                      "in the text of perf, `-F +srcline`."
                                    : "No addresses are known.";
    hd_selection_describe(&listing->tree.selection, table);
    return hd_check_memory(error);
}

void hd_listing_deinit(struct hd_listing *listing)
{
    hd_call_tree_deinit(&listing->tree);
    free(listing->sums.at);
    free(listing->functions.at);
}

size_t hd_shown_functions(const struct hd_listing *listing)
{
    const size_t most = listing->query.most_listed;
    return most ? HD_MIN(most, listing->functions.count) : listing->functions.count;
}
