// tag_filter.h: pprof's way of choosing by labels.
//
// "KEY=A,B" holds if that label's value matches either pattern. "A,B" holds if each pattern matches
// some "key:value". In their place may stand a number, or a range such as "1kb:4kb" or ":10ms".
#pragma once
#include "base/pattern.h"
#include "store/run.h"

/** A zeroed one is unset. */
struct hd_tag_filter {
    char *text;      // Taken apart.
    const char *key; // NULL for any.
    bool is_range;
    int64_t least, most;
    hd_pattern_list patterns;
};

bool hd_tag_filter_init(struct hd_tag_filter *filter, const char *text, struct hd_error *error);
void hd_tag_filter_deinit(struct hd_tag_filter *filter);
bool hd_tag_filter_holds(const struct hd_tag_filter *filter, const struct hd_run *run,
                         uint32_t labels);
