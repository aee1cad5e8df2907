/* early_exit [exit|abort]: five tasks complete, then the process ends from inside
 * the parallel region, so the runtime has no orderly shutdown. */
#include "spin.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int use_abort = argc > 1 && !strcmp(argv[1], "abort");
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        for (int i = 0; i < 5; i++) {
#pragma omp task /* @step */
            spin_ms(2);
        }
#pragma omp taskwait
        puts("leaving");
        fflush(stdout);
        if (use_abort)
            abort();
        exit(3);
    }
    return 0;
}
