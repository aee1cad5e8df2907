// json.h: reads JSON of any size a value at a time, with exact numbers.
//
// The first failure sticks, and from then on every object and array seems to have ended. A value of
// another type than is asked for is skipped, and is no failure. Texts are valid until the next
// call.
#pragma once
#include "import/intake.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { HD_DEEPEST_JSON = 256 };

struct hd_json {
    struct hd_intake *intake;
    const char *at, *end; // In the stream's window.
    enum { HD_JSON_FINE, HD_JSON_CUT, HD_JSON_DAMAGED } state;
    const char *fault;
    struct hd_buffer text;
    struct hd_known_string {
        uint64_t words[4]; // With zeros after its end.
        uint32_t id;
    } known[1024]; // The latest short ones, by a hash. Most are names that come again and again.
};

void hd_json_init(struct hd_json *json, struct hd_intake *intake);
void hd_json_deinit(struct hd_json *json);
uint64_t hd_json_offset(const struct hd_json *json);

/** By a branch, which is predicted. Adding the comparison's result would make each load wait for
 * the one before. */
static inline const char *hd_json_past(const char *text, char optional)
{
    if (*text == optional) {
        __asm__ volatile("");
        text++;
    }
    return text;
}

char hd_json_peek_slowly(struct hd_json *json);
/** The next byte that is no white space; 0 at the end, or after a failure. */
static inline char hd_json_peek(struct hd_json *json)
{
    if (json->end - json->at > 2)
        json->at = hd_json_past(hd_json_past(json->at, '\n'), ' ');
    return HD_LIKELY(json->at<json->end && * json->at> ' ' && !json->state)
               ? *json->at
               : hd_json_peek_slowly(json);
}

void hd_json_skip(struct hd_json *json);

/** Goes into an object or an array, by its opening bracket. */
static inline bool hd_json_enter(struct hd_json *json, char bracket)
{
    const bool is_right = hd_json_peek(json) == bracket;
    if (is_right)
        json->at++;
    else
        hd_json_skip(json);
    return is_right;
}

/** False once the object has ended. Otherwise its value is to be read next. */
bool hd_json_member(struct hd_json *json, struct hd_bytes *key);
/** The same for an array. */
bool hd_json_element(struct hd_json *json);

#define HD_EACH_MEMBER(key, json) \
    if (hd_json_enter(json, '{')) \
        for (struct hd_bytes key; hd_json_member(json, &key);)
#define HD_EACH_ELEMENT(json)     \
    if (hd_json_enter(json, '[')) \
        while (hd_json_element(json))

/** The first quote, backslash or line ending, or the end. */
static inline const char *hd_json_find_special(const char *next, const char *end)
{
#ifdef __SSE2__
    for (; end - next >= 16; next += 16) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)next);
        const int found = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                                            _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')) |
                                            _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')));
        if (found)
            return next + __builtin_ctz(found);
    }
#endif
    while (next < end && *next != '"' && *next != '\\' && *next != '\n')
        next++;
    return next;
}

bool hd_json_scalar_slowly(struct hd_json *json, struct hd_bytes *text);
bool hd_json_number_slowly(struct hd_json *json, int shift, int64_t *number);

/** Where the next token starts, if it is near and `room` bytes can be read from there without a
 * check; else NULL. */
static inline const char *hd_json_near(const struct hd_json *json, ptrdiff_t room)
{
    return HD_LIKELY(json->end - json->at > room && !json->state) ? hd_json_past(json->at, ' ')
                                                                  : NULL;
}

/** A string's content, or a number, true or false as it is written. Null is none. */
static inline bool hd_json_scalar(struct hd_json *json, struct hd_bytes *text)
{
    const char *start = hd_json_near(json, 1),
               *end =
                   start && *start == '"' ? hd_json_find_special(start + 1, json->end) : json->end;
    if (end == json->end || *end != '"')
        return hd_json_scalar_slowly(json, text);
    *text = (struct hd_bytes){start + 1, end - start - 1};
    json->at = end + 1;
    return true;
}

/** Takes up to eight digits at once, with no branch that depends on how many there are. Returns how
 * many. */
static inline unsigned hd_json_digits(const char **text, uint64_t *value)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word;
    memcpy(&word, *text, sizeof word);
    word ^= '0' * ones;
    const uint64_t others = (word | (word + (0x80 - 10) * ones)) & 0x80 * ones;
    const unsigned count = others ? __builtin_ctzll(others) / 8 : 8;
    word = count ? word << (64 - 8 * count) : 0;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *value = (uint32_t)(word * 10000 + (word >> 32));
    *text += count;
    return count;
}

/** Takes a number of the usual kind, times 10 to the power `shift`, which is at most 3. False, with
 * nothing taken, for anything else. */
static inline __attribute__((always_inline)) bool
hd_json_plain_number(struct hd_json *json, unsigned shift, int64_t *number)
{
    static const uint64_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const char *next = hd_json_near(json, 32);
    uint64_t value, more;
    if (!next || !hd_json_digits(&next, &value))
        return false;
    if (hd_is_digit(*next)) {
        const unsigned count = hd_json_digits(&next, &more);
        value = value * powers[count] + more;
    }
    value *= powers[shift];
    if (*next == '.') {
        next++;
        const unsigned count = hd_json_digits(&next, &more);
        if (count > shift)
            return false;
        value += more * powers[shift - count];
    }
    if ((*next != ',' && *next != '}' && *next != ']') || value > INT64_MAX)
        return false;
    json->at = next;
    *number = (int64_t)value;
    return true;
}

/** The same for any number. It may be in quotes. */
static inline __attribute__((always_inline)) bool hd_json_number(struct hd_json *json, int shift,
                                                                 int64_t *number)
{
    return hd_json_plain_number(json, shift, number) || hd_json_number_slowly(json, shift, number);
}

/** A scalar as the builder's string; 0 if there is none. */
uint32_t hd_json_string(struct hd_json *json);

/** Says what has failed, if anything has. `what` begins at `offset`. */
void hd_json_tell_failure(struct hd_json *json, uint64_t offset, const char *what);
/** After damage: goes on at the next object that seems to be an element. False if there is none. */
bool hd_json_recover(struct hd_json *json);
