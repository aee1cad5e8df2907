// heap.h: a queue of pointers that yields the earliest first. A zeroed heap is empty.
#pragma once
#include "base/vector.h"

struct hd_heap_entry {
    int64_t time;
    void *item;
};

/** The earliest is `at[0]`. */
typedef HD_VECTOR(struct hd_heap_entry) hd_heap;

/** False when memory runs out. */
bool hd_heap_push(hd_heap *heap, int64_t time, void *item);
/** The heap must not be empty. */
void *hd_heap_pop(hd_heap *heap);
