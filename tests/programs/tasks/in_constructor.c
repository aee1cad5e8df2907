// While a library's constructor runs, no other thread can look a symbol up.
#include <omp.h>
#include <stdio.h>

__attribute__((constructor)) static void start(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num())
        printf("%d\n", omp_get_wtime() > 0);
}
