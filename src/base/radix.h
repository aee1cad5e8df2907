// radix.h: a stable sort in linear time, for long lists.
#pragma once
#include "base/vector.h"

/** By the uint64_t that each item starts with. False when memory runs out. */
bool hd_radix_sort(void *items, size_t count, size_t item_size);

#define HD_RADIX_SORT(vector) hd_radix_sort((vector).at, (vector).count, sizeof *(vector).at)
