// Built by gcc, this crashes on libomp.
#include <omp.h>
#include <stdio.h>

int main(void)
{
    omp_event_handle_t event = 0;
    int value = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task detach(event) shared(value)
        value = 7;
        omp_fulfill_event(event);
    }
    printf("value=%d\n", value);
}
