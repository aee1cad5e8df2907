#include "stacks/fiber_stacks.h"

#include <search.h>

struct query {
    struct hd_fiber range; // First, so that a query can stand for a fiber.
    uint64_t *free_low, *free_high;
};

static int compare_stacks(const void *a, const void *b)
{
    const struct hd_fiber *one = a, *other = b;
    return one->high <= other->low ? -1 : one->low >= other->high;
}

/** A search passes both neighbours of what it looks for, and so learns the free stretch. */
static int compare_and_narrow(const void *key, const void *node)
{
    const struct query *query = key;
    const struct hd_fiber *fiber = node;
    const int order = compare_stacks(key, node);
    if (order < 0)
        *query->free_high = fiber->low;
    else if (order > 0)
        *query->free_low = fiber->high;
    return order;
}

struct hd_fiber *hd_fiber_find(const struct hd_fiber_stacks *stacks, uint64_t *low, uint64_t *high)
{
    uint64_t free_low = 0, free_high = UINT64_MAX;
    const struct query query = {{.low = *low, .high = *high}, &free_low, &free_high};
    struct hd_fiber **found = tfind(&query, &stacks->tree, compare_and_narrow);
    if (found)
        return *found;
    *low = free_low;
    *high = free_high;
    return NULL;
}

struct hd_fiber *hd_fiber_next(const struct hd_fiber_stacks *stacks, const struct hd_fiber *fiber)
{
    uint64_t low = fiber ? fiber->high : 0, high = low + 1;
    struct hd_fiber *next = low == UINT64_MAX ? NULL : hd_fiber_find(stacks, &low, &high);
    return next || !high || high == UINT64_MAX
               ? next
               : hd_fiber_find(stacks, &(uint64_t){high}, &(uint64_t){high + 1});
}

struct hd_fiber *hd_fiber_add(struct hd_fiber_stacks *stacks, uint64_t low, uint64_t high)
{
    struct hd_fiber *fiber = hd_allocate(1, sizeof *fiber);
    if (!fiber)
        return NULL;
    *fiber = (struct hd_fiber){.low = low, .high = high};
    if (!tsearch(fiber, &stacks->tree, compare_stacks)) {
        hd_memory_note_failure();
        free(fiber);
        return NULL;
    }
    return fiber;
}

void hd_fiber_remove(struct hd_fiber_stacks *stacks, struct hd_fiber *fiber)
{
    tdelete(fiber, &stacks->tree, compare_stacks);
    free(fiber);
}
