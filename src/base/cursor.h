// cursor.h: checked reads over bytes that came from a file.
//
// The first failure is kept and later reads yield zero or nothing, so a parser may read several
// fields and test once, before it acts on any of them. `what` names the field in the error.
#pragma once
#include "base/buffer.h"
#include "base/error.h"

struct hd_cursor {
    const uint8_t *data; // Borrowed.
    size_t size, pos;    // Invariant: pos <= size.
    struct hd_error *error;
};

static inline struct hd_cursor hd_cursor_over(struct hd_bytes bytes, struct hd_error *error)
{
    return (struct hd_cursor){(const uint8_t *)bytes.data, bytes.size, 0, error};
}

static inline bool hd_cursor_ok(const struct hd_cursor *c) { return c->error->kind == HD_OK; }
static inline size_t hd_cursor_left(const struct hd_cursor *c) { return c->size - c->pos; }
static inline bool hd_cursor_more(const struct hd_cursor *c)
{
    return c->pos < c->size && hd_cursor_ok(c);
}

uint64_t hd_cursor_long_varint(struct hd_cursor *c, const char *what);

/** Reads LEB128. Over 64 bits is HD_CORRUPT. */
static inline uint64_t hd_cursor_varint(struct hd_cursor *c, const char *what)
{
    if (HD_LIKELY(c->pos < c->size && c->data[c->pos] < 0x80))
        return c->data[c->pos++];
    return hd_cursor_long_varint(c, what);
}

static inline int64_t hd_cursor_signed(struct hd_cursor *c, const char *what)
{
    return hd_unzigzag(hd_cursor_varint(c, what));
}

/** A varint that may be at most `largest`. */
uint64_t hd_cursor_bounded(struct hd_cursor *c, uint64_t largest, const char *what);
double hd_cursor_double(struct hd_cursor *c, const char *what);
/** Borrows the next `size` bytes. */
struct hd_bytes hd_cursor_take(struct hd_cursor *c, uint64_t size, const char *what);
/** Borrows bytes that follow their size. */
struct hd_bytes hd_cursor_sized(struct hd_cursor *c, const char *what);
/** Records a failure at the current position and consumes the rest. Returns false. */
bool hd_cursor_fail(struct hd_cursor *c, enum hd_error_kind kind, const char *what,
                    const char *fault);
