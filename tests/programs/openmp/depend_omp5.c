/* OpenMP 5.0 forms: mutexinoutset, and a taskwait with a depend clause. */
#include "spin.h"
#include <stdio.h>

static int x, total;

int main(void)
{
#pragma omp parallel
#pragma omp single
    {
#pragma omp task depend(out : x) /* @W */
        {
            spin_ms(10);
            x = 1;
        }
#pragma omp task depend(mutexinoutset : x) /* @M1 */
        {
            spin_ms(5);
            x += 10;
        }
#pragma omp task depend(mutexinoutset : x) /* @M2 */
        {
            spin_ms(5);
            x += 100;
        }                          /* never beside M1, in either order */
#pragma omp task depend(inout : x) /* @Z */
        {
            spin_ms(5);
            x *= 2;
        }
#pragma omp taskwait depend(in : x)
        total = x;
    }
    printf("total=%d\n", total);
    return total != 222;
}
