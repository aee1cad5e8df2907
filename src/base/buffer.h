// buffer.h: growing bytes, for encoders and for building text. A zeroed buffer is empty.
//
// Appends that find no memory are dropped; see hd_memory_failed().
#pragma once
#include "base/interner.h"
#include "base/vector.h"

enum { HD_VARINT_MAX = 10 };

struct hd_buffer {
    uint8_t *at;
    size_t count, capacity;
};

#define HD_AUTO_BUFFER HD_AUTO(hd_buffer_deinit)

/** Writes LEB128, and returns the byte after it. */
static inline uint8_t *hd_put_varint(uint8_t *out, uint64_t value)
{
    for (; HD_UNLIKELY(value >= 0x80); value >>= 7)
        *out++ = value | 0x80;
    *out++ = value;
    return out;
}

static inline uint64_t hd_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}
static inline int64_t hd_unzigzag(uint64_t value) { return (int64_t)(value >> 1 ^ -(value & 1)); }

static inline void hd_buffer_varint(struct hd_buffer *buffer, uint64_t value)
{
    if (HD_RESERVE(*buffer, buffer->count + HD_VARINT_MAX))
        buffer->count = hd_put_varint(buffer->at + buffer->count, value) - buffer->at;
}

static inline struct hd_bytes hd_buffer_bytes(const struct hd_buffer *buffer)
{
    return (struct hd_bytes){(const char *)buffer->at, buffer->count};
}

void hd_buffer_append(struct hd_buffer *buffer, const void *bytes, size_t size);
/** The size as a varint, then the bytes. */
void hd_buffer_sized(struct hd_buffer *buffer, struct hd_bytes bytes);
void hd_buffer_print(struct hd_buffer *buffer, const char *format, ...) HD_PRINTF(2, 3);
/** The contents, NUL-terminated; valid until the next append. */
const char *hd_buffer_text(struct hd_buffer *buffer);
void hd_buffer_deinit(struct hd_buffer *buffer);
