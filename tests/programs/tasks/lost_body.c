// A directive whose body has no code. Only a current gcc merges bodies, so here dead code loses
// one.
#include "../openmp/spin.h"

#ifndef KEEPS_ALL
#define KEEPS_ALL 0
#endif

static inline __attribute__((always_inline)) void spawn_if(int is_wanted)
{
    if (is_wanted) {
#pragma omp task
        spin_ms(1);
    }
}

int main(void)
{
    spawn_if(KEEPS_ALL);
#pragma omp task
    spin_ms(2);
#pragma omp taskwait
    return 0;
}
