// The steps that write an event, in plain C.
#pragma once
#include "wire/control.h"
#include "wire/ticks.h"

#include <stdbool.h>

static inline uint64_t hd_advance_head(uint64_t *head, uint64_t slots)
{
    return __atomic_fetch_add(head, slots, __ATOMIC_RELAXED);
}

typedef struct {
    char bytes[HD_SHORT_NAME];
} hd_short_name;

static inline hd_short_name hd_two_words(uint64_t first, uint64_t second)
{
    hd_short_name words;
    __builtin_memcpy(&words, (uint64_t[]){first, second}, sizeof words);
    return words;
}

/** Byte by byte, since tagged memory forbids reading past the end. */
static inline bool hd_load_name(const char *name, char *copy, size_t size)
{
    __builtin_memset(copy, 0, size);
    for (size_t i = 0; name && i < size; i++) {
        copy[i] = name[i];
        if (!name[i])
            return true;
    }
    return false;
}

/** False if the name is NULL, or longer than 15 bytes. */
static inline bool hd_load_short_name(const char *name, hd_short_name *copy)
{
    return hd_load_name(name, (char *)copy, HD_SHORT_NAME);
}
/** The same for 47 bytes. */
static inline bool hd_load_wide_name(const char *name, hd_short_name parts[3])
{
    return hd_load_name(name, (char *)parts, HD_WIDE_NAME);
}

static inline size_t hd_text_size(const char *text)
{
    size_t size = 0;
    while (size <= HD_LONGEST_NAME && text[size])
        size++;
    return size;
}

typedef uint64_t hd_raw_ticks;

static inline hd_raw_ticks hd_read_raw_ticks(void) { return hd_cpu_ticks(); }

static inline void hd_write_short_event(struct hd_ring *ring, uint64_t position,
                                        enum hd_event_kind kind, hd_raw_ticks ticks,
                                        hd_short_name name, const void *stack_pointer)
{
    struct hd_slot *slot = hd_ring_slot(ring, position);

    __builtin_memcpy(slot->name, &name, sizeof name);
    slot->ticks = ticks;
    HD_STORE(slot->header, hd_event_header(hd_lap_tag(position), kind, (uintptr_t)stack_pointer));
}
