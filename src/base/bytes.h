// bytes.h: taking text apart where it lies. What takes something moves the start past it.
#pragma once
#include "base/interner.h"

#define HD_BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool hd_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static inline bool hd_is_digit(char c) { return c >= '0' && c <= '9'; }

static inline bool hd_begins(struct hd_bytes text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static inline bool hd_ends(struct hd_bytes text, const char *suffix)
{
    const size_t size = strlen(suffix);
    return text.size >= size && memcmp(text.data + text.size - size, suffix, size) == 0;
}

static inline bool hd_is(struct hd_bytes text, const char *word)
{
    return text.size == strlen(word) && memcmp(text.data, word, strlen(word)) == 0;
}

static inline bool hd_holds(struct hd_bytes text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

static inline struct hd_bytes hd_after(struct hd_bytes text, size_t count)
{
    return (struct hd_bytes){text.data + count, text.size - count};
}

static inline bool hd_take(struct hd_bytes *text, const char *prefix)
{
    const bool is_there = hd_begins(*text, prefix);
    if (is_there)
        *text = hd_after(*text, strlen(prefix));
    return is_there;
}

struct hd_bytes hd_trimmed(struct hd_bytes text);
/** What comes before the first separator, or all if there is none. It is taken too. */
struct hd_bytes hd_take_until(struct hd_bytes *text, char separator);
/** What comes after the last separator, which the text then ends before. False if there is none. */
bool hd_cut_last(struct hd_bytes *text, char separator, struct hd_bytes *tail);

// These pass over white space first.
struct hd_bytes hd_take_word(struct hd_bytes *text);
/** In base 10 or 16, where "0x" may come first. False, with nothing taken, if there is none or it
 * is too large. */
bool hd_take_number(struct hd_bytes *text, unsigned base, uint64_t *number);
/** A number with sign, fraction and exponent, times 10 to the power `shift`, rounded exactly. */
bool hd_take_decimal(struct hd_bytes *text, int shift, int64_t *number);

/** Whether it is a number and nothing else. */
static inline bool hd_is_number(struct hd_bytes text, unsigned base, uint64_t *number)
{
    return hd_take_number(&text, base, number) && !text.size;
}
