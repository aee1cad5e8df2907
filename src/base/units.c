#include "base/units.h"

#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    double size;
};

/** Parsed by hand: strtod would take "nan", "0x1p3" and the locale's comma. */
static bool parse_quantity(const char *text, const struct unit *units, size_t count, int64_t *value)
{
    long double number = 0, divisor = 1;
    bool any_digit = false, in_fraction = false;
    for (; (*text >= '0' && *text <= '9') || (*text == '.' && !in_fraction); text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        any_digit = true;
        number = number * 10 + (*text - '0');
        divisor *= in_fraction ? 10 : 1;
    }
    text += *text == ' ';
    for (size_t i = 0; any_digit && i < count; i++) {
        if (strcasecmp(text, units[i].name) != 0 && (*text || number != 0))
            continue;
        const long double scaled = number * units[i].size / divisor;
        if (!(scaled < 0x1p62))
            return false;
        *value = llroundl(scaled);
        return true;
    }
    return false;
}

bool hd_parse_time(const char *text, int64_t *nanoseconds)
{
    static const struct unit units[] = {{"ns", 1},  {"us", 1e3}, {"µs", 1e3},   {"ms", 1e6},
                                        {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    return parse_quantity(text, units, HD_COUNT(units), nanoseconds);
}

bool hd_parse_size(const char *text, int64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10}, {"KiB", 0x1p10},
        {"M", 0x1p20},   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},  {"GB", 0x1p30},
        {"GiB", 0x1p30}, {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40}};
    return parse_quantity(text, units, HD_COUNT(units), bytes);
}

bool hd_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value)
{
    char *end;
    errno = 0;
    const long long number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < least || number > most)
        return false;
    *value = number;
    return true;
}

/** In the first unit that keeps the number under 1,000. */
static struct hd_short_text scaled_text(int64_t value, const struct unit *units, size_t count)
{
    size_t i = 0;
    while (i + 1 < count && fabs((double)value) / units[i].size >= 999.5)
        i++;
    const double number = (double)value / units[i].size, size = fabs(number);
    const int decimals = i == 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    struct hd_short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, number, units[i].name);
    return out;
}

struct hd_short_text hd_time_text(int64_t nanoseconds)
{
    static const struct unit units[] = {{"ns", 1},  {"us", 1e3},   {"ms", 1e6},
                                        {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}};
    if (!nanoseconds)
        return (struct hd_short_text){"0"};
    return scaled_text(nanoseconds, units, HD_COUNT(units));
}

struct hd_short_text hd_size_text(int64_t bytes)
{
    static const struct unit units[] = {
        {"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    return scaled_text(bytes, units, HD_COUNT(units));
}

struct hd_short_text hd_count_text(int64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    struct hd_short_text out;
    char *next = out.text;
    for (int i = 0; i < length; i++) {
        *next++ = digits[i];
        if (digits[i] != '-' && i + 1 < length && (length - i - 1) % 3 == 0)
            *next++ = ',';
    }
    *next = '\0';
    return out;
}

struct hd_short_text hd_quantity_text(int64_t value, const char *unit)
{
    if (strcmp(unit, "ns") == 0)
        return hd_time_text(value);
    return strcmp(unit, "bytes") == 0 ? hd_size_text(value) : hd_count_text(value);
}

struct hd_short_text hd_plural(int64_t count, const char *one, const char *many)
{
    struct hd_short_text out = hd_count_text(count);
    const size_t used = strlen(out.text);
    snprintf(out.text + used, sizeof out.text - used, " %s", count == 1 ? one : many);
    return out;
}
