// dict.h: an array of fixed-size entries that can be looked up by their leading bytes.
//
// Entries get ids from 1 in order of insertion. Entry 0 is a zeroed stand-in for "none", and is
// also what a failed insertion yields. Keys are compared as bytes, so they must have no padding.
#pragma once
#include "base/hash_index.h"
#include "base/memory.h"

#include <stdint.h>

struct hd_dict {
    void *entries;
    size_t count, capacity; // Entry 0 included.
    struct hd_hash_index index;
    uint32_t entry_size, key_size;
};

/** A dict whose entries are read as `name.at[id]`. Insertion may move them. */
#define HD_DICT(type)        \
    union {                  \
        struct hd_dict dict; \
        struct {             \
            type *at;        \
            size_t count;    \
        };                   \
    }

/** The key is everything before the member `first_value`. */
#define HD_DICT_INIT(table, first_value) \
    hd_dict_init(&(table).dict, sizeof *(table).at, offsetof(__typeof__(*(table).at), first_value))
/** The key is the whole entry. */
#define HD_SET_INIT(table) hd_dict_init(&(table).dict, sizeof *(table).at, sizeof *(table).at)
#define HD_AUTO_DICT HD_AUTO(hd_dict_deinit_at)

bool hd_dict_init(struct hd_dict *dict, size_t entry_size, size_t key_size);
void hd_dict_deinit(struct hd_dict *dict);
static inline void hd_dict_deinit_at(void *table) { hd_dict_deinit(table); }
void hd_dict_clear(struct hd_dict *dict);

/** The id of the entry with this key, or 0. */
uint32_t hd_dict_find(const struct hd_dict *dict, const void *key);
/** The id of the entry with this key, which is added with a zeroed value if it is new. */
uint32_t hd_dict_put(struct hd_dict *dict, const void *key);
/** Like hd_dict_put, but yields the entry. It stays valid until the next insertion. */
void *hd_dict_entry(struct hd_dict *dict, const void *key);
/** Adds an entry without looking for it, which is far quicker. hd_dict_find misses it until the
 * next put. */
uint32_t hd_dict_append(struct hd_dict *dict, const void *entry);
