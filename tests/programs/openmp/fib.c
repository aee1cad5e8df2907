/* fib [N]: two tasks and one taskwait for each call with n >= 2, no cut-off.
 * The tasks are nearly empty, so the time per task is pure overhead. */
#include "spin.h"
#include <stdio.h>
#include <stdlib.h>

static long fib(int n)
{
    long a, b;
    if (n < 2)
        return n;
#pragma omp task shared(a) /* @left */
    a = fib(n - 1);
#pragma omp task shared(b) /* @right */
    b = fib(n - 2);
#pragma omp taskwait
    return a + b;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 10;
    long value = 0, f = 0, g = 1;
    long long ns = 0;
#pragma omp parallel
#pragma omp single
    {
        ns = now_ns();
        value = fib(n);
        ns = now_ns() - ns;
    }
    for (int i = 0; i < n; i++) {
        long h = f + g;
        f = g;
        g = h;
    }
    long tasks = 2 * (g - 1);
    printf("fib(%d)=%ld tasks=%ld\n", n, value, tasks);
    if (tasks)
        fprintf(stderr, "ns_per_task=%.1f\n", (double)ns / tasks);
    return value != f;
}
