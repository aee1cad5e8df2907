// protobuf.h: writes the wire format of protocol buffers.
#pragma once
#include "base/buffer.h"

enum { HD_PROTO_VARINT, HD_PROTO_FIXED, HD_PROTO_SIZED };

/** For a field whose absence means something else than zero. Negative numbers take ten bytes. */
static inline void hd_proto_present_number(struct hd_buffer *message, unsigned field,
                                           uint64_t value)
{
    hd_buffer_varint(message, field << 3 | HD_PROTO_VARINT);
    hd_buffer_varint(message, value);
}

/** Zero is every number's default, and is left out. */
static inline void hd_proto_number(struct hd_buffer *message, unsigned field, uint64_t value)
{
    if (value)
        hd_proto_present_number(message, field, value);
}

static inline void hd_proto_fixed(struct hd_buffer *message, unsigned field, uint64_t value)
{
    hd_buffer_varint(message, field << 3 | HD_PROTO_FIXED);
    hd_buffer_append(message, &value, sizeof value);
}

static inline void hd_proto_double(struct hd_buffer *message, unsigned field, double value)
{
    hd_buffer_varint(message, field << 3 | HD_PROTO_FIXED);
    hd_buffer_append(message, &value, sizeof value);
}

static inline void hd_proto_bytes(struct hd_buffer *message, unsigned field, struct hd_bytes bytes)
{
    hd_buffer_varint(message, field << 3 | HD_PROTO_SIZED);
    hd_buffer_sized(message, bytes);
}

/** Appends an inner message or packed numbers, and empties `inner` for the next. */
static inline void hd_proto_inner(struct hd_buffer *message, unsigned field,
                                  struct hd_buffer *inner)
{
    hd_proto_bytes(message, field, hd_buffer_bytes(inner));
    inner->count = 0;
}
