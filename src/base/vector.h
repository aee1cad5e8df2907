// vector.h: typed growable arrays. A zeroed vector is empty.
#pragma once
#include "base/memory.h"

#include <stdint.h>

#define HD_VECTOR(type)         \
    struct {                    \
        type *at;               \
        size_t count, capacity; \
    }

/** Makes room for `wanted` items in all. False when memory runs out. */
#define HD_RESERVE(vector, wanted)    \
    ((wanted) <= (vector).capacity || \
     hd_vector_grow(&(vector).at, &(vector).capacity, (wanted), sizeof(__typeof__(*(vector).at))))

/** Appends a value. False when memory runs out. */
#define HD_PUSH(vector, ...)                                 \
    ({                                                       \
        bool room_ = HD_RESERVE(vector, (vector).count + 1); \
        if (room_) {                                         \
            (vector).at[(vector).count] = (__VA_ARGS__);     \
            (vector).count++;                                \
        }                                                    \
        room_;                                               \
    })

/** Gives back the room that it does not use. */
#define HD_SHRINK(vector)                                              \
    hd_vector_shrink(&(vector).at, &(vector).capacity, (vector).count, \
                     sizeof(__typeof__(*(vector).at)))

/** Loops with `item` pointing at each element. The vector must not grow meanwhile. */
#define HD_EACH(item, vector)                          \
    for (__typeof__(*(vector).at) *item = (vector).at; \
         item && item < (vector).at + (vector).count; item++)

#define HD_SORT(vector, compare)                                                         \
    ((vector).count > 1                                                                  \
         ? qsort((vector).at, (vector).count, sizeof(__typeof__(*(vector).at)), compare) \
         : (void)0)

/** For local vectors: frees the items, whose pointer is the first member. */
#define HD_AUTO_VECTOR HD_AUTO(hd_free_at)

typedef HD_VECTOR(uint32_t) hd_id_vector;

bool hd_vector_grow(void *address_of_items, size_t *capacity, size_t wanted, size_t item_size);
void hd_vector_shrink(void *address_of_items, size_t *capacity, size_t count, size_t item_size);

/**
 * In `count` items of `item_size` bytes that each start with a uint64_t and are sorted by it,
 * the number whose key is at most `key`.
 */
size_t hd_count_at_most(const void *items, size_t count, size_t item_size, uint64_t key);
/** For qsort: orders items by the uint64_t that they start with. */
int hd_compare_leading_u64(const void *a, const void *b);
