// Clauses that kill libomp when gcc passes them, or when a tool listens.
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static int cells[2];
    const int none = argc - 1;
    omp_depend_t object;
#pragma omp depobj(object) depend(mutexinoutset : cells[0])
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int round = 0; round < 100; round++) {
#pragma omp task depend(iterator(i = 0 : none), in : cells[i])
#pragma omp atomic
        cells[1]++;
#pragma omp task depend(mutexinoutset : cells[0])
        cells[0]++;
#pragma omp task depend(mutexinoutset : cells[0]) if (0)
        cells[0]++;
#pragma omp task depend(depobj : object) if (0)
        cells[0]++;
#pragma omp taskwait depend(iterator(i = 0 : none), in : cells[i])
    }
    printf("%d %d\n", cells[0], cells[1]);
}
