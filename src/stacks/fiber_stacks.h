// fiber_stacks.h: the stacks that a process has given to fibers, by address. Zeroed is empty.
#pragma once
#include "stacks/regions.h"

struct hd_fiber {
    uint64_t low, high;
    bool is_declared; // Otherwise only the part that calls were seen in is known.
    uint32_t track;   // 0 until it has a span.
    struct hd_spans spans;
    void *runner; // The thread that it was last seen on, while it has open spans there.
    // If its stack is a local array: the call of a thread that has it, and that call's depth.
    int host_tid;
    size_t host_depth;
    struct hd_open_call host;
};

struct hd_fiber_stacks {
    void *tree;
};

/** A fiber whose stack overlaps [*low, *high). If none does, the two widen to the free stretch. */
struct hd_fiber *hd_fiber_find(const struct hd_fiber_stacks *stacks, uint64_t *low, uint64_t *high);
/** The fiber with the next higher stack, or with the lowest if `fiber` is NULL. */
struct hd_fiber *hd_fiber_next(const struct hd_fiber_stacks *stacks, const struct hd_fiber *fiber);
/** The stack must overlap no other. NULL when memory runs out. */
struct hd_fiber *hd_fiber_add(struct hd_fiber_stacks *stacks, uint64_t low, uint64_t high);
void hd_fiber_remove(struct hd_fiber_stacks *stacks, struct hd_fiber *fiber);
