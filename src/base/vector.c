#include "base/vector.h"

#include <string.h>

bool hd_vector_grow(void *address_of_items, size_t *capacity, size_t wanted, size_t item_size)
{
    void *items;
    memcpy(&items, address_of_items, sizeof items);
    const size_t roomy = *capacity + *capacity / 2 + 8;
    const size_t grown = HD_MAX(wanted, roomy);
    items = hd_reallocate(items, grown, item_size);
    if (!items)
        return false;
    memcpy(address_of_items, &items, sizeof items);
    *capacity = grown;
    return true;
}

void hd_vector_shrink(void *address_of_items, size_t *capacity, size_t count, size_t item_size)
{
    void **items = address_of_items, *smaller = count ? realloc(*items, count * item_size) : NULL;
    if (smaller) {
        *items = smaller;
        *capacity = count;
    }
}

size_t hd_count_at_most(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int hd_compare_leading_u64(const void *a, const void *b)
{
    return HD_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
