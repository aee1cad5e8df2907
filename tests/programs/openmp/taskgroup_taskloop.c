/* Three stages, one after the other:
 *   1. taskwait waits for the child only, so its grandchild runs on;
 *   2. taskgroup waits for the child and the grandchild;
 *   3. taskloop makes 4 tasks of 2 iterations, inside its own taskgroup. */
#include "spin.h"
#include <stdio.h>

static int done[8];

int main(void)
{
    int sum = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task /* @child1 */
        {
            spin_ms(10);
#pragma omp task /* @grandchild1 */
            spin_ms(30);
        }
#pragma omp taskwait

#pragma omp taskgroup
        {
#pragma omp task /* @child2 */
            {
                spin_ms(10);
#pragma omp task /* @grandchild2 */
                spin_ms(30);
            }
        }

#pragma omp taskloop num_tasks(4) /* @chunk */
        for (int i = 0; i < 8; i++) {
            spin_ms(5);
            done[i] = 1;
        }
    }
    for (int i = 0; i < 8; i++)
        sum += done[i];
    printf("iterations=%d\n", sum);
    return sum != 8;
}
