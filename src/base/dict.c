#include "base/dict.h"

#include "base/hash.h"
#include "base/vector.h"

#include <string.h>

bool hd_dict_init(struct hd_dict *dict, size_t entry_size, size_t key_size)
{
    *dict = (struct hd_dict){.entry_size = entry_size, .key_size = key_size};
    dict->entries = hd_allocate(1, entry_size);
    if (!dict->entries || !hd_hash_index_reserve(&dict->index))
        return false;
    dict->count = dict->capacity = 1;
    return true;
}

void hd_dict_deinit(struct hd_dict *dict)
{
    free(dict->entries);
    hd_hash_index_deinit(&dict->index);
    *dict = (struct hd_dict){0};
}

void hd_dict_clear(struct hd_dict *dict)
{
    dict->count = 1;
    hd_hash_index_clear(&dict->index);
}

static void *entry_at(const struct hd_dict *dict, uint32_t id)
{
    return (char *)dict->entries + (size_t)id * dict->entry_size;
}

/** The slot that holds the key, or the free one where it belongs. */
static struct hd_hash_slot *probe(const struct hd_dict *dict, const void *key, uint32_t hash)
{
    struct hd_hash_slot *slot = hd_hash_index_first(&dict->index, hash);
    while (slot->id &&
           (slot->hash != hash || memcmp(entry_at(dict, slot->id), key, dict->key_size) != 0))
        slot = hd_hash_index_next(&dict->index, slot);
    return slot;
}

uint32_t hd_dict_find(const struct hd_dict *dict, const void *key)
{
    return probe(dict, key, XXH3_64bits(key, dict->key_size))->id;
}

static __attribute__((cold)) void index_appended(struct hd_dict *dict)
{
    while (dict->index.count + 1 < dict->count && hd_hash_index_reserve(&dict->index)) {
        const uint32_t id = ++dict->index.count;
        const uint32_t hash = XXH3_64bits(entry_at(dict, id), dict->key_size);
        struct hd_hash_slot *slot = probe(dict, entry_at(dict, id), hash);
        if (!slot->id)
            *slot = (struct hd_hash_slot){hash, id};
    }
}

static bool has_room(struct hd_dict *dict)
{
    return dict->count < dict->capacity ||
           hd_vector_grow(&dict->entries, &dict->capacity, dict->count + 1, dict->entry_size);
}

uint32_t hd_dict_append(struct hd_dict *dict, const void *entry)
{
    if (dict->count >= INT32_MAX || !has_room(dict)) {
        hd_memory_note_failure();
        return 0;
    }
    memcpy(entry_at(dict, dict->count), entry, dict->entry_size);
    return dict->count++;
}

uint32_t hd_dict_put(struct hd_dict *dict, const void *key)
{
    if (HD_UNLIKELY(dict->index.count + 1 < dict->count))
        index_appended(dict);
    const uint32_t hash = XXH3_64bits(key, dict->key_size);
    const uint32_t known = probe(dict, key, hash)->id;
    if (known)
        return known;
    if (!hd_hash_index_reserve(&dict->index) || !has_room(dict))
        return 0;

    const uint32_t id = dict->count++;
    *probe(dict, key, hash) = (struct hd_hash_slot){hash, id};
    dict->index.count++;
    char *entry = entry_at(dict, id);
    memcpy(entry, key, dict->key_size);
    memset(entry + dict->key_size, 0, dict->entry_size - dict->key_size);
    return id;
}

void *hd_dict_entry(struct hd_dict *dict, const void *key)
{
    const uint32_t id = hd_dict_put(dict, key);
    return entry_at(dict, id);
}
