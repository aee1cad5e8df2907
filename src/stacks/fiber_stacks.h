// fiber_stacks.h: the stacks that a process has given to fibers, by address. Zeroed is empty.
#pragma once
#include "stacks/regions.h"

struct hd_fiber {
    uint64_t low, high;
    uint32_t track; // 0 until it has a region.
    struct hd_regions regions;
    void *runner; // The thread that it was last seen on, while it has open regions there.
};

struct hd_fiber_stacks {
    void *tree;
};

/** A fiber whose stack overlaps [*low, *high). If none does, the two widen to the free stretch. */
struct hd_fiber *hd_fiber_find(const struct hd_fiber_stacks *stacks, uint64_t *low, uint64_t *high);
/** The stack must overlap no other. */
void hd_fiber_add(struct hd_fiber_stacks *stacks, uint64_t low, uint64_t high);
void hd_fiber_remove(struct hd_fiber_stacks *stacks, struct hd_fiber *fiber);
