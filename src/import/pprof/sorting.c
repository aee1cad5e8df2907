// A radix quicksort of stacks. It finds their common parts with far fewer cache misses than a table
// of paths would.
#include "import/pprof/profile.h"

struct part {
    struct hd_profile_stack *stacks;
    size_t count, depth; // They are equal up to the depth.
};

static uint32_t location_at(const struct hd_profile_stack *stack, size_t depth)
{
    return depth < stack->depth ? stack->locations[depth] : 0;
}

static void swap(struct hd_profile_stack *one, struct hd_profile_stack *other)
{
    const struct hd_profile_stack kept = *one;
    *one = *other;
    *other = kept;
}

static void sort_part(struct part all, uint64_t *random)
{
    enum { AHEAD = 12 };
    while (all.count > 1) {
        *random = *random * 6364136223846793005u + 1442695040888963407u;
        const uint32_t pivot =
            location_at(&all.stacks[(*random >> 32) * all.count >> 32], all.depth);
        size_t lower = 0,
               others = 0; // The lower, then the equal, then the higher, then those not yet seen.
        for (size_t next = 0; next < all.count; next++) {
            if (next + AHEAD < all.count)
                __builtin_prefetch((const void *)((uintptr_t)all.stacks[next + AHEAD].locations +
                                                  all.depth * sizeof pivot));
            const uint32_t location = location_at(&all.stacks[next], all.depth);
            if (location <= pivot)
                swap(&all.stacks[others++], &all.stacks[next]);
            if (location < pivot)
                swap(&all.stacks[lower++], &all.stacks[others - 1]);
        }
        const struct part parts[] = {
            {all.stacks, lower, all.depth},
            {all.stacks + lower, pivot ? others - lower : 0, all.depth + 1},
            {all.stacks + others, all.count - others, all.depth}};
        // Only the smaller parts recurse, so the depth is at most the logarithm.
        size_t largest = parts[1].count > parts[0].count;
        largest = parts[2].count > parts[largest].count ? 2 : largest;
        for (size_t i = 0; i < HD_COUNT(parts); i++)
            if (i != largest)
                sort_part(parts[i], random);
        all = parts[largest];
    }
}

void hd_sort_stacks(struct hd_profile_stack *stacks, size_t count)
{
    sort_part((struct part){stacks, count, 0}, &(uint64_t){1});
}
