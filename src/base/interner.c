#include "base/interner.h"

#include "base/hash.h"

static struct hd_hash_slot *probe(const struct hd_interner *interner, struct hd_bytes bytes,
                                  uint32_t hash)
{
    struct hd_hash_slot *slot = hd_hash_index_first(&interner->index, hash);
    for (; slot->id; slot = hd_hash_index_next(&interner->index, slot)) {
        if (slot->hash != hash)
            continue;
        const struct hd_bytes known = hd_interned(interner, slot->id);
        if (known.size == bytes.size && memcmp(known.data, bytes.data, bytes.size) == 0)
            break;
    }
    return slot;
}

uint32_t hd_interner_find(const struct hd_interner *interner, struct hd_bytes bytes)
{
    if (!bytes.size || !interner->items.count)
        return 0;
    return probe(interner, bytes, XXH3_64bits(bytes.data, bytes.size))->id;
}

uint32_t hd_intern(struct hd_interner *interner, struct hd_bytes bytes)
{
    if (!bytes.size || !hd_hash_index_reserve(&interner->index))
        return 0;
    const uint32_t hash = XXH3_64bits(bytes.data, bytes.size);
    struct hd_hash_slot *slot = probe(interner, bytes, hash);
    if (slot->id)
        return slot->id;
    bytes.data = hd_arena_copy(&interner->arena, bytes.data, bytes.size);
    if (!bytes.data || !HD_PUSH(interner->items, bytes))
        return 0;
    *slot = (struct hd_hash_slot){hash, interner->items.count};
    interner->index.count++;
    return slot->id;
}

void hd_interner_deinit(struct hd_interner *interner)
{
    free(interner->items.at);
    hd_hash_index_deinit(&interner->index);
    hd_arena_deinit(&interner->arena);
    *interner = (struct hd_interner){0};
}
