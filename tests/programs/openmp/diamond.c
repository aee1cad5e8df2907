/* A chain, a diamond and one unrelated task (ms in brackets):
 *
 *   A(10) -> B(20) -+-> C(40) -+-> E(10) -> F(10)        G(60)
 *                   +-> D(10) -+
 *
 * G is the longest task and is not on the critical path. */
#include "spin.h"
#include <stdio.h>

static int a, b, c, d, e;

int main(void)
{
#pragma omp parallel
#pragma omp single
    {
#pragma omp task depend(out : a) /* @A */
        {
            spin_ms(10);
            a = 1;
        }
#pragma omp task depend(in : a) depend(out : b) /* @B */
        {
            spin_ms(20);
            b = a + 1;
        }
#pragma omp task depend(in : b) depend(out : c) /* @C */
        {
            spin_ms(40);
            c = b * 10;
        }
#pragma omp task depend(in : b) depend(out : d) /* @D */
        {
            spin_ms(10);
            d = b * 100;
        }
#pragma omp task depend(in : c, d) depend(out : e) /* @E */
        {
            spin_ms(10);
            e = c + d;
        }
#pragma omp task depend(inout : e) /* @F */
        {
            spin_ms(10);
            e++;
        }
#pragma omp task /* @G */
        spin_ms(60);
    }
    printf("e=%d\n", e);
    return e != 221;
}
