// box.h: what the timeline draws: one thing, or several in a row that are too small to tell apart.
//
// The index's leaves, the server's tiles and the HTML export all hold boxes in the same code, which
// viewer/boxes.js reads too: the gap since the box before; the length; then four times the look,
// plus the flags below. All are varints, but for the doubles of readings.
#pragma once
#include "base/buffer.h"

enum { HD_BOX_HAS_BUSY = 1, HD_BOX_HAS_COUNT = 2, HD_BOX_FLAG_BITS = 2 };
enum { HD_LONGEST_BOX_CODE = 6 * HD_VARINT_MAX };

struct hd_box {
    int64_t start, end;
    union {
        struct {
            int64_t busy;    // The time that its things take up.
            int64_t longest; // That of the one whose look it has.
        };
        struct {
            double least, most;
        };
    };
    uint64_t count;
    uint32_t look; // 0 for readings of a counter.
};

static inline struct hd_box hd_one_box(int64_t start, int64_t end, int64_t busy, uint32_t look)
{
    return (struct hd_box){start, end, {{busy, busy}}, 1, look};
}

/** `next` comes later. */
static inline void hd_box_add(struct hd_box *box, const struct hd_box *next)
{
    if (!box->count) {
        *box = *next;
        return;
    }
    box->end = next->end;
    box->count += next->count;
    if (!box->look) {
        box->least = HD_MIN(box->least, next->least);
        box->most = HD_MAX(box->most, next->most);
        return;
    }
    box->busy = (int64_t)((uint64_t)box->busy + (uint64_t)next->busy);
    if (next->longest > box->longest) {
        box->longest = next->longest;
        box->look = next->look;
    }
}

/** `reached` is the end of the box before, or 0. */
static inline __attribute__((always_inline)) void
hd_put_box(struct hd_buffer *buffer, const struct hd_box *box, int64_t reached)
{
    if (!HD_RESERVE(*buffer, buffer->count + HD_LONGEST_BOX_CODE))
        return;
    const int64_t length = box->end - box->start;
    const unsigned flags = (box->look && box->busy != length ? HD_BOX_HAS_BUSY : 0) |
                           (box->count > 1 ? HD_BOX_HAS_COUNT : 0);
    uint8_t *out = hd_put_varint(buffer->at + buffer->count, box->start - reached);
    out = hd_put_varint(out, length);
    out = hd_put_varint(out, (uint64_t)box->look << HD_BOX_FLAG_BITS | flags);
    if (flags & HD_BOX_HAS_BUSY)
        out = hd_put_varint(out, box->busy);
    if (flags & HD_BOX_HAS_COUNT)
        out = hd_put_varint(out, box->count);
    if (!box->look)
        out = mempcpy(out, &(double){box->least}, sizeof(double));
    if (!box->look && box->count > 1)
        out = mempcpy(out, &(double){box->most}, sizeof(double));
    buffer->count = out - buffer->at;
}

/** Only for what hd_put_box has written. */
static inline uint64_t hd_take_own_varint(const uint8_t **in)
{
    uint64_t value = *(*in)++;
    if (value < 0x80)
        return value;
    value &= 0x7f;
    for (unsigned shift = 7; (*in)[-1] >= 0x80; shift += 7)
        value |= (uint64_t)(*(*in)++ & 0x7f) << shift;
    return value;
}

static inline struct hd_box hd_take_box(const uint8_t **in, int64_t reached)
{
    const int64_t start = reached + (int64_t)hd_take_own_varint(in);
    const int64_t length = (int64_t)hd_take_own_varint(in);
    const uint64_t code = hd_take_own_varint(in);
    const int64_t busy = code & HD_BOX_HAS_BUSY ? (int64_t)hd_take_own_varint(in) : length;
    struct hd_box box = hd_one_box(start, start + length, busy, code >> HD_BOX_FLAG_BITS);
    if (code & HD_BOX_HAS_COUNT)
        box.count = hd_take_own_varint(in);
    if (!box.look) {
        memcpy(&box.least, *in, sizeof box.least);
        *in += box.count > 1 ? sizeof box.least : 0;
        memcpy(&box.most, *in, sizeof box.most);
        *in += sizeof box.most;
    }
    return box;
}
