#include "import/json/json.h"

static void look_at_window(struct hd_json *json)
{
    const struct hd_bytes rest = hd_stream_rest(&json->intake->stream);
    json->at = rest.data;
    json->end = rest.data + rest.size;
}

void hd_json_init(struct hd_json *json, struct hd_intake *intake)
{
    *json = (struct hd_json){.intake = intake};
    if (hd_begins(hd_stream_rest(&intake->stream), HD_BYTE_ORDER_MARK))
        intake->stream.taken += strlen(HD_BYTE_ORDER_MARK);
    look_at_window(json);
}

void hd_json_deinit(struct hd_json *json) { hd_buffer_deinit(&json->text); }

uint64_t hd_json_offset(const struct hd_json *json)
{
    const struct hd_stream *stream = &json->intake->stream;
    return stream->origin + stream->window.count - (json->end - json->at);
}

static __attribute__((cold)) bool fail(struct hd_json *json, const char *fault)
{
    if (!json->state) {
        json->state = fault ? HD_JSON_DAMAGED : HD_JSON_CUT;
        json->fault = fault;
    }
    return false;
}

/** Keeps what has not been read. */
static bool refill(struct hd_json *json)
{
    struct hd_stream *stream = &json->intake->stream;
    const size_t left = json->end - json->at;
    if (left >= HD_LARGEST_RECORD)
        return fail(json, "a value is longer than 64 MiB");
    stream->taken = stream->window.count - left;
    const bool has_more = !hd_memory_failed() && hd_stream_want(stream, left + 1);
    look_at_window(json);
    return has_more;
}

char hd_json_peek_slowly(struct hd_json *json)
{
    while (!json->state) {
        while (json->at < json->end && hd_is_space(*json->at))
            json->at++;
        if (json->at < json->end)
            return *json->at || fail(json, "there is a zero byte") ? *json->at : '\0';
        if (!refill(json))
            break;
    }
    return '\0';
}

static uint32_t take_code_unit(struct hd_bytes *text)
{
    uint64_t unit;
    if (text->size < 4 || hd_is_space(*text->data) || text->data[1] == 'x' ||
        !hd_is_number((struct hd_bytes){text->data, 4}, 16, &unit))
        return 0xfffd;
    *text = hd_after(*text, 4);
    return unit;
}

static void take_unicode_escape(struct hd_bytes *text, struct hd_buffer *out)
{
    uint32_t character = take_code_unit(text);
    struct hd_bytes further = *text;
    const uint32_t low =
        character >> 10 == 0xd800 >> 10 && hd_take(&further, "\\u") ? take_code_unit(&further) : 0;
    if (low >> 10 == 0xdc00 >> 10) {
        character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
        *text = further;
    } else if (!character || character >> 11 == 0xd800 >> 11) {
        character = 0xfffd;
    }
    const int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    HD_PUSH(*out, (uint8_t)((more ? 0xff80 >> more : 0) | character >> 6 * more));
    for (int i = more; i-- > 0;)
        HD_PUSH(*out, (uint8_t)(0x80 | (character >> 6 * i & 0x3f)));
}

static struct hd_bytes unescaped(struct hd_json *json, struct hd_bytes text)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    json->text.count = 0;
    while (text.size) {
        const struct hd_bytes plain = hd_take_until(&text, '\\');
        hd_buffer_append(&json->text, plain.data, plain.size);
        if (hd_take(&text, "u")) {
            take_unicode_escape(&text, &json->text);
        } else if (text.size) {
            const char *letter = memchr(letters, *text.data, sizeof letters - 1);
            hd_buffer_append(&json->text, letter ? &meanings[letter - letters] : text.data, 1);
            text = hd_after(text, 1);
        }
    }
    return (struct hd_bytes){hd_buffer_text(&json->text), json->text.count};
}

static __attribute__((noinline)) bool take_string_slowly(struct hd_json *json,
                                                         struct hd_bytes *text)
{
    for (size_t size = 1;;) {
        const char *special = hd_json_find_special(json->at + size, json->end);
        size = special - json->at;
        if (special == json->end || (*special == '\\' && special + 1 == json->end)) {
            if (!refill(json))
                return fail(json, NULL);
        } else if (*special == '\\') {
            size += 2;
        } else if (*special == '"') {
            *text = unescaped(json, (struct hd_bytes){json->at + 1, size - 1});
            json->at = special + 1;
            return true;
        } else {
            return fail(json, "a string goes on past the end of its line");
        }
    }
}

static inline bool take_string(struct hd_json *json, struct hd_bytes *text)
{
    const char *end = hd_json_find_special(json->at + 1, json->end);
    if (HD_UNLIKELY(end == json->end || *end != '"'))
        return take_string_slowly(json, text);
    *text = (struct hd_bytes){json->at + 1, end - json->at - 1};
    json->at = end + 1;
    return true;
}

static inline bool is_in_word(char c)
{
    return (uint8_t)(c - '+') <= '9' - '+' ? c != ',' && c != '/' : (uint8_t)((c | ' ') - 'a') < 26;
}

/** A number, or a word such as true. One that the file ends in may have been cut. */
static inline bool take_word(struct hd_json *json, struct hd_bytes *text)
{
    for (;;) {
        const char *end = json->at;
        while (end < json->end && is_in_word(*end))
            end++;
        if (HD_LIKELY(end < json->end)) {
            *text = (struct hd_bytes){json->at, end - json->at};
            json->at = end;
            return text->size || fail(json, "a value is missing");
        }
        if (!refill(json))
            return fail(json, NULL);
    }
}

bool hd_json_member(struct hd_json *json, struct hd_bytes *key)
{
    char next = hd_json_peek(json);
    if (next == ',') {
        json->at++;
        next = hd_json_peek(json);
    }
    if (next != '"') {
        json->at += next == '}';
        return next != '}' && fail(json, next ? "a key is missing" : NULL);
    }
    if (!take_string(json, key))
        return false;
    if (HD_UNLIKELY(json->at == json->end || *json->at != ':')) {
        if (key->data != (const char *)json->text.at) { // The window may move.
            json->text.count = 0;
            hd_buffer_append(&json->text, key->data, key->size);
            *key = (struct hd_bytes){hd_buffer_text(&json->text), json->text.count};
        }
        if ((next = hd_json_peek(json)) != ':')
            return fail(json, next ? "a colon is missing" : NULL);
    }
    json->at++;
    return true;
}

bool hd_json_element(struct hd_json *json)
{
    char next = hd_json_peek(json);
    if (next == ',') {
        json->at++;
        next = hd_json_peek(json);
    }
    json->at += next == ']';
    return next ? next != ']' : fail(json, NULL);
}

static void skip_within(struct hd_json *json, int depth)
{
    struct hd_bytes text;
    const char next = hd_json_peek(json);
    if (next == '"') {
        take_string(json, &text);
    } else if (next != '{' && next != '[') {
        if (next || fail(json, NULL))
            take_word(json, &text);
    } else if (depth == HD_DEEPEST_JSON) {
        fail(json, "values nest deeper than 256");
    } else {
        for (json->at++; next == '{' ? hd_json_member(json, &text) : hd_json_element(json);)
            skip_within(json, depth + 1);
    }
}

void hd_json_skip(struct hd_json *json) { skip_within(json, 0); }

bool hd_json_scalar_slowly(struct hd_json *json, struct hd_bytes *text)
{
    const char next = hd_json_peek(json);
    if (next == '"')
        return take_string(json, text);
    if (next && next != '{' && next != '[')
        return take_word(json, text) && !hd_is(*text, "null");
    hd_json_skip(json);
    return false;
}

bool hd_json_number_slowly(struct hd_json *json, int shift, int64_t *number)
{
    struct hd_bytes text;
    return hd_json_scalar(json, &text) && hd_take_decimal(&text, shift, number) && !text.size;
}

uint32_t hd_json_string(struct hd_json *json)
{
    static const uint64_t masks[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    struct hd_bytes text = hd_bytes_of("");
    uint64_t words[4], hash = 0, difference = 0;
    if (!hd_json_scalar(json, &text))
        return 0;
    const bool is_in_window =
        text.data + text.size + 1 == json->at && json->end - text.data >= (ptrdiff_t)sizeof words;
    if (!is_in_window || text.size > sizeof words)
        return hd_builder_string(json->intake->builder, text);
#pragma GCC unroll 4
    for (size_t i = 0; i < HD_COUNT(words); i++) {
        uint64_t mask;
        memcpy(&words[i], text.data + 8 * i, sizeof *words);
        memcpy(&mask, (const char *)(masks + 4 + i) - text.size, sizeof mask);
        hash += (words[i] &= mask) * (UINT64_C(0x9e3779b97f4a7c15) + 2 * i);
    }
    struct hd_known_string *known = &json->known[hash >> 54];
#pragma GCC unroll 4
    for (size_t i = 0; i < HD_COUNT(words); i++)
        difference |= known->words[i] ^ words[i];
    if (difference)
        *known = (struct hd_known_string){{words[0], words[1], words[2], words[3]},
                                          hd_builder_string(json->intake->builder, text)};
    return known->id;
}

void hd_json_tell_failure(struct hd_json *json, uint64_t offset, const char *what)
{
    if (json->state == HD_JSON_CUT)
        hd_tell_cut(json->intake, offset, what);
    else if (json->state)
        hd_flaw(json->intake, "corrupt", HD_ERROR, (int64_t)hd_json_offset(json),
                "the JSON is damaged within %s: %s", what, json->fault);
}

bool hd_json_recover(struct hd_json *json)
{
    if (json->state != HD_JSON_DAMAGED)
        return false;
    json->state = HD_JSON_FINE;
    for (bool may_begin = true; json->at < json->end || refill(json); json->at++) {
        if (may_begin && *json->at == '{')
            return true;
        may_begin = *json->at == ',' || *json->at == '\n' || (may_begin && hd_is_space(*json->at));
    }
    return false;
}
