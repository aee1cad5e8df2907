// pattern.h: unanchored regular expressions, as users of pprof write them.
//
// The syntax is POSIX extended, plus \d, \D, \w, \s, (?:…) and a leading (?i). A pattern also
// matches its own text, so that a name such as "f(int)" can be pasted from a report.
#pragma once
#include "base/error.h"
#include "base/vector.h"

#include <regex.h>

/** A zeroed pattern is unset, and matches nothing. */
struct hd_pattern {
    bool set, is_exact;
    regex_t compiled;
    const char *text; // Borrowed.
};

typedef HD_VECTOR(struct hd_pattern) hd_pattern_list;

bool hd_pattern_init(struct hd_pattern *pattern, const char *text, struct hd_error *error);
/** One that matches nothing but that very text. */
static inline struct hd_pattern hd_exact_pattern(const char *text)
{
    return (struct hd_pattern){.set = true, .is_exact = true, .text = text};
}
void hd_pattern_deinit(struct hd_pattern *pattern);
bool hd_pattern_matches(const struct hd_pattern *pattern, const char *text);
/** Whether one from a file is safe to use: it has no counted repeats or references back, and few
 * groups. */
bool hd_pattern_is_tame(const char *text);
/** What pprof's drop_frames and prune_from look at: a function's name up to its arguments. */
size_t hd_length_without_arguments(const char *name);
