/* Three static loops on 2 threads: thread 0 works 20 ms, thread 1 works 60 ms. */
#include "spin.h"
#include <omp.h>
#include <stdio.h>

int main(void)
{
    omp_set_dynamic(0);
    for (int round = 0; round < 3; round++) {
#pragma omp parallel for num_threads(2) schedule(static)
        for (int i = 0; i < 4; i++)
            spin_ms(i < 2 ? 10 : 30);
    }
    puts("rounds=3");
    return 0;
}
