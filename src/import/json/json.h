// json.h: reads JSON of any size a value at a time, with exact numbers.
//
// The first failure sticks, and from then on every object and array seems to have ended. A value of
// another type than is asked for is skipped, and is no failure. Texts are valid until the next
// call.
#pragma once
#include "import/intake.h"

enum { HD_DEEPEST_JSON = 256 };

struct hd_json {
    struct hd_intake *intake;
    const char *at, *end; // In the stream's window.
    enum { HD_JSON_FINE, HD_JSON_CUT, HD_JSON_DAMAGED } state;
    const char *fault;
    struct hd_buffer text;
};

void hd_json_init(struct hd_json *json, struct hd_intake *intake);
void hd_json_deinit(struct hd_json *json);
uint64_t hd_json_offset(const struct hd_json *json);

char hd_json_peek_slowly(struct hd_json *json);
/** The next byte that is no white space; 0 at the end, or after a failure. */
static inline char hd_json_peek(struct hd_json *json)
{
    json->at += json->at < json->end && *json->at == ' ';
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

/** A string's content, or a number, true or false as it is written. Null is none. */
bool hd_json_scalar(struct hd_json *json, struct hd_bytes *text);
/** Times 10 to the power `shift`. It may be in quotes. */
bool hd_json_number(struct hd_json *json, int shift, int64_t *number);
/** A scalar as the builder's string; 0 if there is none. */
uint32_t hd_json_string(struct hd_json *json);

/** Says what has failed, if anything has. `what` begins at `offset`. */
void hd_json_tell_failure(struct hd_json *json, uint64_t offset, const char *what);
/** After damage: goes on at the next object that seems to be an element. False if there is none. */
bool hd_json_recover(struct hd_json *json);
