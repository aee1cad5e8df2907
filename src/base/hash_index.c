#include "base/hash_index.h"

#include "base/memory.h"

#include <string.h>

bool hd_hash_index_reserve(struct hd_hash_index *index)
{
    const uint64_t size = index->slots ? (uint64_t)index->mask + 1 : 0;
    if (((uint64_t)index->count + 1) * 8 <= size * 5)
        return true;
    if (size >= 1u << 31) {
        hd_memory_note_failure();
        return false;
    }
    const uint32_t grown_size = size ? size * 2 : 8;
    struct hd_hash_index grown = {hd_allocate(grown_size, sizeof *grown.slots), grown_size - 1,
                                  index->count};
    if (!grown.slots)
        return false;
    for (uint64_t i = 0; i < size; i++) {
        if (!index->slots[i].id)
            continue;
        struct hd_hash_slot *slot = hd_hash_index_first(&grown, index->slots[i].hash);
        while (slot->id)
            slot = hd_hash_index_next(&grown, slot);
        *slot = index->slots[i];
    }
    free(index->slots);
    *index = grown;
    return true;
}

void hd_hash_index_clear(struct hd_hash_index *index)
{
    if (index->count)
        memset(index->slots, 0, ((size_t)index->mask + 1) * sizeof *index->slots);
    index->count = 0;
}

void hd_hash_index_deinit(struct hd_hash_index *index)
{
    free(index->slots);
    *index = (struct hd_hash_index){0};
}
