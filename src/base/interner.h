// interner.h: one id for each distinct run of bytes. Id 0 is the empty string.
//
// A zeroed interner is empty. Texts are NUL-terminated and keep their addresses.
#pragma once
#include "base/arena.h"
#include "base/hash_index.h"
#include "base/vector.h"

#include <string.h>

struct hd_bytes {
    const char *data;
    size_t size;
};

static inline struct hd_bytes hd_bytes_of(const char *text)
{
    return text ? (struct hd_bytes){text, strlen(text)} : (struct hd_bytes){"", 0};
}

struct hd_interner {
    HD_VECTOR(struct hd_bytes) items; // Item i has id i + 1.
    struct hd_hash_index index;
    struct hd_arena arena;
};

uint32_t hd_intern(struct hd_interner *interner, struct hd_bytes bytes);
/** The id if the bytes were interned before, else 0. */
uint32_t hd_interner_find(const struct hd_interner *interner, struct hd_bytes bytes);
void hd_interner_deinit(struct hd_interner *interner);

static inline struct hd_bytes hd_interned(const struct hd_interner *interner, uint32_t id)
{
    return id ? interner->items.at[id - 1] : (struct hd_bytes){"", 0};
}
