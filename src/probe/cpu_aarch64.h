// The two steps of the fast path that depend on the CPU.
#pragma once
#include "wire/event.h"

#include <stdbool.h>

static inline uint64_t hd_advance_head(uint64_t *head, uint64_t slots)
{
    return __atomic_fetch_add(head, slots, __ATOMIC_RELAXED);
}

typedef struct {
    char bytes[HD_SHORT_NAME];
} hd_short_name;

/** False if the name is longer than 15 bytes. Byte by byte: tagged memory forbids reading on. */
static inline bool hd_load_short_name(const char *name, hd_short_name *padded)
{
    *padded = (hd_short_name){{0}};
    for (size_t i = 0; i < HD_SHORT_NAME; i++)
        if (!(padded->bytes[i] = name[i]))
            return true;
    return false;
}
