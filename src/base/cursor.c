#include "base/cursor.h"

bool hd_cursor_fail(struct hd_cursor *c, enum hd_error_kind kind, const char *what,
                    const char *fault)
{
    if (hd_cursor_ok(c))
        c->error->offset = c->pos;
    c->pos = c->size;
    return hd_fail(c->error, kind, "%s %s", what, fault);
}

/** The low seven bits of each byte, without a branch on how many there are. */
static uint64_t join_septets(uint64_t word)
{
    word = (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
    word = (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
    return (word & UINT32_MAX) | (word >> 32) << 28;
}

uint64_t hd_cursor_long_varint(struct hd_cursor *c, const char *what)
{
    uint64_t word = UINT64_MAX; // Little-endian, as store/format.h demands.
    if (hd_cursor_left(c) >= sizeof word)
        memcpy(&word, c->data + c->pos, sizeof word);
    const uint64_t ends = ~word & UINT64_C(0x8080808080808080);
    if (HD_LIKELY(ends)) {
        c->pos += __builtin_ctzll(ends) / 8 + 1;
        return join_septets(word & (ends ^ (ends - 1)));
    }
    uint64_t value = 0;
    for (size_t i = 0; i < hd_cursor_left(c); i++) {
        const uint8_t byte = c->data[c->pos + i];
        if (i == HD_VARINT_MAX - 1 && byte > 1)
            return hd_cursor_fail(c, HD_CORRUPT, what, "has more than 64 bits");
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            c->pos += i + 1;
            return value;
        }
    }
    return hd_cursor_fail(c, HD_TRUNCATED, what, "is cut short");
}

uint64_t hd_cursor_bounded(struct hd_cursor *c, uint64_t largest, const char *what)
{
    const uint64_t value = hd_cursor_varint(c, what);
    return value <= largest ? value : hd_cursor_fail(c, HD_CORRUPT, what, "is out of range");
}

struct hd_bytes hd_cursor_take(struct hd_cursor *c, uint64_t size, const char *what)
{
    if (size > hd_cursor_left(c))
        hd_cursor_fail(c, HD_TRUNCATED, what, "is cut short");
    if (!size || !hd_cursor_ok(c))
        return hd_bytes_of("");
    c->pos += size;
    return (struct hd_bytes){(const char *)c->data + c->pos - size, size};
}

struct hd_bytes hd_cursor_sized(struct hd_cursor *c, const char *what)
{
    return hd_cursor_take(c, hd_cursor_varint(c, what), what);
}

double hd_cursor_double(struct hd_cursor *c, const char *what)
{
    double value = 0;
    const struct hd_bytes bytes = hd_cursor_take(c, sizeof value, what);
    memcpy(&value, bytes.data, bytes.size);
    return value;
}
