/* wavefront [N] [MS]: N x N cells, each after its upper and its left neighbour.
 * Row 0 and column 0 are only read, so those depend items give no edge. */
#include "spin.h"
#include <stdio.h>
#include <stdlib.h>

enum { MAX_N = 512 };
static unsigned cell[MAX_N + 1][MAX_N + 1];

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 4;
    int ms = argc > 2 ? atoi(argv[2]) : 5;
    if (n < 1 || n > MAX_N)
        return 2;
    cell[0][1] = 1;
#pragma omp parallel
#pragma omp single
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++) {
#pragma omp task depend(in : cell[i - 1][j], cell[i][j - 1]) depend(out : cell[i][j]) /* @cell */
            {
                spin_ms(ms);
                cell[i][j] = cell[i - 1][j] + cell[i][j - 1];
            }
        }
    printf("paths=%u\n", cell[n][n]);
    return 0;
}
