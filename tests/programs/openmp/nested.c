/* A team of 2; each member opens a team of 2; each inner member makes one task. */
#include "spin.h"
#include <omp.h>
#include <stdio.h>

int main(void)
{
    int ran = 0;
    omp_set_dynamic(0);
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
#pragma omp parallel num_threads(2)
        {
#pragma omp task /* @leaf */
            {
                spin_ms(10);
#pragma omp atomic
                ran++;
            }
        }
    }
    printf("tasks=%d\n", ran);
    return ran != 4;
}
