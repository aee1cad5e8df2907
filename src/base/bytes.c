#include "base/bytes.h"

static struct hd_bytes past_space(struct hd_bytes text)
{
    while (text.size && hd_is_space(*text.data))
        text = hd_after(text, 1);
    return text;
}

struct hd_bytes hd_trimmed(struct hd_bytes text)
{
    while (text.size && hd_is_space(text.data[text.size - 1]))
        text.size--;
    return past_space(text);
}

struct hd_bytes hd_take_until(struct hd_bytes *text, char separator)
{
    const char *end = memchr(text->data, separator, text->size);
    const struct hd_bytes head = {text->data, end ? (size_t)(end - text->data) : text->size};
    *text = hd_after(*text, head.size + (end != NULL));
    return head;
}

bool hd_cut_last(struct hd_bytes *text, char separator, struct hd_bytes *tail)
{
    const char *last = memrchr(text->data, separator, text->size);
    if (last) {
        *tail = hd_after(*text, last + 1 - text->data);
        text->size = last - text->data;
    }
    return last != NULL;
}

struct hd_bytes hd_take_word(struct hd_bytes *text)
{
    *text = past_space(*text);
    struct hd_bytes word = {text->data, 0};
    while (word.size < text->size && !hd_is_space(word.data[word.size]))
        word.size++;
    *text = hd_after(*text, word.size);
    return word;
}

static unsigned value_of(char digit)
{
    const char letter = (char)(digit | ' ');
    return hd_is_digit(digit)               ? digit - '0'
           : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10
                                            : 16;
}

bool hd_take_number(struct hd_bytes *text, unsigned base, uint64_t *number)
{
    struct hd_bytes rest = past_space(*text);
    if (base == 16)
        hd_take(&rest, "0x");
    uint64_t value = 0;
    size_t size = 0;
    for (unsigned digit; size < rest.size && (digit = value_of(rest.data[size])) < base; size++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    if (size) {
        *text = hd_after(rest, size);
        *number = value;
    }
    return size > 0;
}

/** Takes digits into `value` while it has room. Returns how many, and counts the others. */
static int64_t take_digits(struct hd_bytes *text, unsigned __int128 *value, int64_t *dropped)
{
    const char *next = text->data, *const end = next + text->size;
    unsigned __int128 sum = *value;
    for (; next < end && hd_is_digit(*next) && sum <= UINT64_MAX; next++)
        sum = sum * 10 + (*next - '0');
    const int64_t kept = next - text->data;
    for (; next < end && hd_is_digit(*next); next++)
        ++*dropped;
    *value = sum;
    *text = hd_after(*text, next - text->data);
    return kept;
}

static int64_t take_exponent(struct hd_bytes *text)
{
    enum { BEYOND_ALL = 1 << 30 };
    struct hd_bytes rest = *text;
    if (!hd_take(&rest, "e") && !hd_take(&rest, "E"))
        return 0;
    const bool is_negative = !hd_take(&rest, "+") && hd_take(&rest, "-");
    uint64_t size;
    if (!rest.size || !hd_is_digit(*rest.data) || !hd_take_number(&rest, 10, &size))
        return 0;
    *text = rest;
    return (is_negative ? -1 : 1) * (int64_t)HD_MIN(size, BEYOND_ALL);
}

bool hd_take_decimal(struct hd_bytes *text, int shift, int64_t *number)
{
    struct hd_bytes rest = past_space(*text);
    const bool is_negative = hd_take(&rest, "-");
    unsigned __int128 value = 0; // With a digit more than any result, for rounding.
    int64_t power = shift;
    const int64_t whole = take_digits(&rest, &value, &power);
    const int64_t fraction = hd_take(&rest, ".") ? take_digits(&rest, &value, &(int64_t){0}) : 0;
    if (!whole && !fraction)
        return false;
    power += take_exponent(&rest) - fraction;
    for (; value && value <= INT64_MAX && power > 0; power--)
        value *= 10;
    for (; value && power < 0; power++)
        value = value / 10 + (power == -1 && value % 10 >= 5);
    if (value > INT64_MAX)
        return false;
    *number = is_negative ? -(int64_t)value : (int64_t)value;
    *text = rest;
    return true;
}
