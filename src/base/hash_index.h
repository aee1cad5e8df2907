// hash_index.h: an open-addressed index from hashes to ids. The owner keeps and compares the keys.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct hd_hash_slot {
    uint32_t hash, id; // Id 0 marks a free slot.
};

struct hd_hash_index {
    struct hd_hash_slot *slots;
    uint32_t mask, count;
};

/** Makes room for one more id. */
bool hd_hash_index_reserve(struct hd_hash_index *index);
void hd_hash_index_clear(struct hd_hash_index *index);
void hd_hash_index_deinit(struct hd_hash_index *index);

static inline struct hd_hash_slot *hd_hash_index_first(const struct hd_hash_index *index,
                                                       uint32_t hash)
{
    return &index->slots[hash & index->mask];
}

static inline struct hd_hash_slot *hd_hash_index_next(const struct hd_hash_index *index,
                                                      const struct hd_hash_slot *slot)
{
    return &index->slots[(slot - index->slots + 1) & index->mask];
}
