// Waits for dependences, again and again. On libomp 14 alone, about one run in three dies.
#include <stdio.h>

int main(void)
{
    long cells[2] = {0}, sum = 0;
#pragma omp parallel num_threads(4)
#pragma omp single
    for (int i = 0; i < 100000; i++) {
#pragma omp task depend(out : cells[0]) shared(cells)
        cells[0]++;
#pragma omp task depend(mutexinoutset : cells[1]) shared(cells)
        cells[1]++;
#pragma omp task depend(mutexinoutset : cells[1]) shared(cells) if (0)
        cells[1]++;
#pragma omp taskwait depend(in : cells[0])
        sum += cells[0];
    }
    printf("%ld %ld\n", sum, cells[1]);
}
