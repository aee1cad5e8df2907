#include "base/heap.h"

bool hd_heap_push(hd_heap *heap, int64_t time, void *item)
{
    if (!HD_RESERVE(*heap, heap->count + 1))
        return false;
    size_t place = heap->count++;
    for (; place && heap->at[(place - 1) / 2].time > time; place = (place - 1) / 2)
        heap->at[place] = heap->at[(place - 1) / 2];
    heap->at[place] = (struct hd_heap_entry){time, item};
    return true;
}

void *hd_heap_pop(hd_heap *heap)
{
    struct hd_heap_entry *at = heap->at;
    const size_t count = --heap->count;
    const struct hd_heap_entry first = at[0], last = at[count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && at[child + 1].time < at[child].time;
        if (at[child].time >= last.time)
            break;
        at[place] = at[child];
    }
    at[place] = last;
    return first.item;
}
