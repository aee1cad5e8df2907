// reader.h: bounded reads of DWARF's encodings. After a failure all reads yield zero.
//
// The unwinder is freestanding, so it cannot use the cursor of base/.
#pragma once
#include "unwind/registers.h"

struct hd_dwarf_reader {
    struct hd_memory memory; // Shrinks from the front as it is read.
    bool failed;
};

static inline struct hd_memory hd_dwarf_take(struct hd_dwarf_reader *reader, uint64_t size)
{
    if (reader->failed || size > reader->memory.size) {
        *reader = (struct hd_dwarf_reader){.failed = true};
        return reader->memory;
    }
    const struct hd_memory taken = {reader->memory.bytes, reader->memory.address, size};
    if (size)
        reader->memory = (struct hd_memory){taken.bytes + size, taken.address + size,
                                            reader->memory.size - size};
    return taken;
}

static inline struct hd_dwarf_reader hd_dwarf_reader_at(struct hd_memory memory, uint64_t offset)
{
    struct hd_dwarf_reader reader = {memory, false};
    hd_dwarf_take(&reader, offset);
    return reader;
}

static inline uint64_t hd_dwarf_unsigned(struct hd_dwarf_reader *reader, unsigned size)
{
    const struct hd_memory taken = hd_dwarf_take(reader, size);
    uint64_t value = 0;
    for (unsigned i = 0; i < taken.size; i++)
        value |= (uint64_t)taken.bytes[i] << (8 * i);
    return value;
}

static inline uint64_t hd_sign_extend(uint64_t value, unsigned bits)
{
    return !bits || bits >= 64 ? value : (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

/** Signed values come as their two's complement: unwinding does arithmetic modulo 2^64. */
static inline uint64_t hd_dwarf_signed(struct hd_dwarf_reader *reader, unsigned size)
{
    return hd_sign_extend(hd_dwarf_unsigned(reader, size), 8 * size);
}

static inline uint64_t hd_dwarf_leb(struct hd_dwarf_reader *reader, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned bits = 0; bits < 64; bits += 7) {
        const uint64_t byte = hd_dwarf_unsigned(reader, 1);
        value |= (byte & 0x7f) << bits;
        if (byte < 0x80)
            return is_signed ? hd_sign_extend(value, bits + 7) : value;
    }
    *reader = (struct hd_dwarf_reader){.failed = true};
    return 0;
}

static inline uint64_t hd_dwarf_uleb(struct hd_dwarf_reader *reader)
{
    return hd_dwarf_leb(reader, false);
}
static inline uint64_t hd_dwarf_sleb(struct hd_dwarf_reader *reader)
{
    return hd_dwarf_leb(reader, true);
}
