/* cholesky [T]: the task graph of a tiled Cholesky factorisation on T x T tiles.
 * No arithmetic: the four kernels spin for 2, 6, 6 and 12 ms. */
#include "spin.h"
#include <stdio.h>
#include <stdlib.h>

enum { MAX_TILES = 32 };
static char tile[MAX_TILES][MAX_TILES];

int main(int argc, char **argv)
{
    int t = argc > 1 ? atoi(argv[1]) : 4, made = 0;
    if (t < 1 || t > MAX_TILES)
        return 2;
#pragma omp parallel
#pragma omp single
    for (int k = 0; k < t; k++) {
#pragma omp task depend(inout : tile[k][k]) /* @potrf */
        spin_ms(2);
        made++;
        for (int i = k + 1; i < t; i++, made++) {
#pragma omp task depend(in : tile[k][k]) depend(inout : tile[i][k]) /* @trsm */
            spin_ms(6);
        }
        for (int i = k + 1; i < t; i++, made++) {
#pragma omp task depend(in : tile[i][k]) depend(inout : tile[i][i]) /* @syrk */
            spin_ms(6);
            for (int j = k + 1; j < i; j++, made++) {
#pragma omp task depend(in : tile[i][k], tile[j][k]) depend(inout : tile[i][j]) /* @gemm */
                spin_ms(12);
            }
        }
    }
    printf("tasks=%d\n", made);
    return 0;
}
