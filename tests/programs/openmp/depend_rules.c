/* The rules that turn depend clauses into edges, all on the one variable x. */
#include "spin.h"
#include <stdio.h>

static int x, seen[3];

int main(void)
{
#pragma omp parallel
#pragma omp single
    {
#pragma omp task depend(out : x) /* @W1 */
        x = 1;
        spin_ms(30);            /* W1 has usually ended by now; its edges still count */
#pragma omp task depend(in : x) /* @R1 */
        {
            spin_ms(5);
            seen[0] = x;
        }
#pragma omp task depend(in : x) /* @R2 */
        {
            spin_ms(5);
            seen[1] = x;
        }                        /* two readers: no edge between them */
#pragma omp task depend(out : x) /* @W2 */
        {
            spin_ms(5);
            x = 2;
        }                        /* a writer follows both readers */
#pragma omp task depend(out : x) /* @W3 */
        {
            spin_ms(5);
            x = 3;
        }                        /* a writer follows a writer */
#pragma omp task                 /* @P */
        {                        /* same address, other parent: ordered only with each other */
#pragma omp task depend(out : x) /* @K1 */
            spin_ms(5);
#pragma omp task depend(in : x) /* @K2 */
            spin_ms(5);
#pragma omp taskwait
        }
#pragma omp task depend(in : x) if (0) /* @U */
        seen[2] = x;                   /* undeferred, and still after W3 */
    }
    printf("seen=%d,%d,%d\n", seen[0], seen[1], seen[2]);
    return !(seen[0] == 1 && seen[1] == 1 && seen[2] == 3);
}
