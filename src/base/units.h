// units.h: quantities as people write and read them.
#pragma once
#include <stdbool.h>
#include <stdint.h>

/** Short text returned by value, for use within one expression. */
struct hd_short_text {
    char text[48];
};

/** "1.5s", "200ms", "2m"; a bare number only if it is 0. */
bool hd_parse_time(const char *text, int64_t *nanoseconds);
/** "4096", "64K", "1.5G", "10MB", "2GiB"; the multiples are powers of 1024. */
bool hd_parse_size(const char *text, int64_t *bytes);
/** A whole number within [least, most]. */
bool hd_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value);

static inline double hd_ratio(int64_t part, int64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}
static inline double hd_percent(int64_t part, int64_t whole) { return 100 * hd_ratio(part, whole); }

/** Three significant digits: "2.90 s", "41.0 ms", "12 ns". */
struct hd_short_text hd_time_text(int64_t nanoseconds);
struct hd_short_text hd_size_text(int64_t bytes);
/** "1,234,567". */
struct hd_short_text hd_count_text(int64_t count);
/** By unit: "ns" as a time, "bytes" as a size, anything else as a count. */
struct hd_short_text hd_quantity_text(int64_t value, const char *unit);
/** "1 thread", "1,100 threads". */
struct hd_short_text hd_plural(int64_t count, const char *one, const char *many);
