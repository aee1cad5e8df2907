/* Four untied tasks, each in three 5 ms pieces with a taskyield between pieces.
 * A task may go on in another thread; it is still one task of 15 ms. */
#include "spin.h"
#include <stdio.h>

static int finished[4];

int main(void)
{
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 4; i++) {
#pragma omp task untied /* @worker */
        {
            spin_ms(5);
#pragma omp taskyield
            spin_ms(5);
#pragma omp taskyield
            spin_ms(5);
            finished[i] = 1;
        }
    }
    int n = finished[0] + finished[1] + finished[2] + finished[3];
    printf("finished=%d\n", n);
    return n != 4;
}
