// allocate COUNT: does little but allocate, from 64 call stacks that are about twelve frames deep.
#include <stdint.h>
#include <stdlib.h>

enum { KEPT = 4096, LEVELS = 6 };

static void *kept[KEPT];

static void descend(uint64_t choices, int level);

static __attribute__((noinline)) void go_left(uint64_t choices, int level)
{
    descend(choices / 2, level + 1);
    __asm__ volatile("nop");
}

static __attribute__((noinline)) void go_right(uint64_t choices, int level)
{
    descend(choices / 2, level + 1);
    __asm__ volatile("nop; nop");
}

static inline void descend(uint64_t choices, int level)
{
    if (level < LEVELS) {
        (choices % 2 ? go_left : go_right)(choices, level);
        return;
    }
    free(kept[choices % KEPT]);
    kept[choices % KEPT] = malloc(16 + choices / KEPT % 500);
}

int main(int argc, char **argv)
{
    uint64_t random = 1;
    for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0; count > 0; count--) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        descend(random >> 24, 0);
    }
    return 0;
}
