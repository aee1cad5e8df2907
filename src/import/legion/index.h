// index.h: records by their ids. It never grows, since all have been counted before. A zeroed one
// is empty.
#pragma once
#include "base/memory.h"

#include <stdint.h>

struct hd_legion_index {
    struct hd_legion_entry {
        uint64_t id; // Never 0.
        void *record;
    } * entries;
    size_t size;
};

static inline bool hd_legion_index_init(struct hd_legion_index *index, size_t count)
{
    const size_t size = count + count / 2 + 1;
    index->entries = hd_allocate(size, sizeof *index->entries);
    index->size = index->entries ? size : 0;
    return index->entries != NULL;
}

static inline struct hd_legion_entry *hd_legion_home(const struct hd_legion_index *index,
                                                     uint64_t id)
{
    const uint64_t mixed = (id ^ id >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return &index->entries[(unsigned __int128)mixed * index->size >> 64];
}

/** The entry of an id, or the free one that it would get. */
static inline struct hd_legion_entry *hd_legion_entry(const struct hd_legion_index *index,
                                                      uint64_t id)
{
    struct hd_legion_entry *entry = hd_legion_home(index, id);
    while (entry->id && entry->id != id)
        entry = entry + 1 < index->entries + index->size ? entry + 1 : index->entries;
    return entry;
}

static inline void *hd_legion_find(const struct hd_legion_index *index, uint64_t id)
{
    return index->size ? hd_legion_entry(index, id)->record : NULL;
}

/** Returns the record that has the id already, which keeps it; or NULL. */
static inline void *hd_legion_add(struct hd_legion_index *index, uint64_t id, void *record)
{
    struct hd_legion_entry *entry = id && index->size ? hd_legion_entry(index, id) : NULL;
    if (!entry || entry->id)
        return entry ? entry->record : NULL;
    *entry = (struct hd_legion_entry){id, record};
    return NULL;
}
