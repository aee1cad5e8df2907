// filter.h: a query's filters, applied to one run. Answers are worked out once and remembered.
#pragma once
#include "analyze/query.h"

typedef HD_VECTOR(uint8_t) hd_verdicts;

struct hd_filter {
    const struct hd_run *run;
    const struct hd_query *query;
    hd_verdicts functions, paths, tracks,
        label_sets; // By id; each grows as far as it is asked about.
};

void hd_filter_deinit(struct hd_filter *filter);

bool hd_filter_keeps_track(struct hd_filter *filter, uint32_t track);
/** By --rank, --thread and labels. */
bool hd_filter_keeps_context(struct hd_filter *filter, const struct hd_context *context);
/** By --focus and --ignore, and whether --hide and --show leave any frame. */
bool hd_filter_keeps_path(struct hd_filter *filter, uint32_t path);
/** By both of the above. */
bool hd_filter_keeps(struct hd_filter *filter, const struct hd_context *context);
bool hd_filter_hides(struct hd_filter *filter, uint32_t function);
bool hd_filter_shows_from(struct hd_filter *filter, uint32_t function);
bool hd_filter_prunes_from(struct hd_filter *filter, uint32_t function);

/** The path up to and with its innermost frame of a kind; 0 if it has none. */
uint32_t hd_innermost(const struct hd_run *run, uint32_t path, enum hd_function_kind kind);
/** The string of a label's value in a set, or -1 if the set lacks the label. */
int64_t hd_label_value(const struct hd_run *run, uint32_t set, struct hd_bytes key);
