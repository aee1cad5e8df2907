#include "base/radix.h"

#include <string.h>

enum { BITS = 11, DIGITS = 1 << BITS };

static inline uint64_t key_of(const char *item)
{
    uint64_t key;
    memcpy(&key, item, sizeof key);
    return key;
}

static void sort_by_digit(const char *from, char *to, size_t count, size_t item_size,
                          uint64_t least, unsigned shift)
{
    size_t next[DIGITS + 1] = {0};
    const char *end = from + count * item_size;
    for (const char *item = from; item < end; item += item_size)
        next[((key_of(item) - least) >> shift) % DIGITS + 1] += item_size;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (const char *item = from; item < end; item += item_size) {
        size_t *place = &next[((key_of(item) - least) >> shift) % DIGITS];
        for (size_t i = 0; i < item_size; i += sizeof(uint64_t)) // Quicker than one call for all.
            memcpy(to + *place + i, item + i, sizeof(uint64_t));
        *place += item_size;
    }
}

bool hd_radix_sort(void *items, size_t count, size_t item_size)
{
    uint64_t least = UINT64_MAX, most = 0;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of((char *)items + i * item_size);
        is_sorted &= key >= most;
        least = HD_MIN(least, key);
        most = HD_MAX(most, key);
    }
    HD_AUTO_FREE char *spare = is_sorted ? NULL : hd_reallocate(NULL, count, item_size);
    if (!spare)
        return is_sorted;
    char *sides[] = {items, spare};
    unsigned passes = 0;
    for (; passes * BITS < 64 && (most - least) >> passes * BITS; passes++)
        sort_by_digit(sides[passes % 2], sides[!(passes % 2)], count, item_size, least,
                      passes * BITS);
    if (passes % 2)
        memcpy(items, spare, count * item_size);
    return true;
}
