// Built by gcc, each part of this gives another result on a bare libomp, or dies there.
#include <fenv.h>
#include <omp.h>
#include <stdio.h>

static volatile int hundred = 100;

static void shared_loops(void)
{
    const size_t n = hundred;
    size_t sum = 0, last = 0, order = 0, inner = 0;
#pragma omp parallel
    {
#pragma omp for schedule(dynamic) reduction(+ : sum) lastprivate(last)
        for (size_t i = n; i > 3; i -= 3) {
            sum += last = i;
#pragma omp parallel for schedule(guided) reduction(+ : sum)
            for (size_t j = 0; j < i; j++)
                sum += j;
        }
#pragma omp for schedule(runtime) reduction(+ : inner)
        for (size_t i = 0; i < n; i++)
            inner += i;
#pragma omp for schedule(guided) ordered
        for (size_t i = n; i > 0; i--) {
#pragma omp ordered
            order = order * 31 + i;
        }
    }
    printf("loops %zu %zu %zu %zu\n", sum, last, order, inner);
}

/** For each iteration, prints how many its task has run before it. */
#define SHOW_CHUNKS(clauses, loop)                              \
    {                                                           \
        int before = 0, places[32] = {0}, last = -1;            \
        _Pragma(clauses) loop places[last = (int)i] = ++before; \
        for (int i = 0; i < 32; i++)                            \
            printf("%d ", places[i]);                           \
        printf("last %d\n", last);                              \
    }
#define TASKLOOP(clauses, loop)                                                                    \
    SHOW_CHUNKS(SPELL(omp taskloop firstprivate(before) shared(places) lastprivate(last) clauses), \
                loop)
#define SPELL(...) #__VA_ARGS__

static void taskloops(void)
{
    const int n = hundred / 4 - 3;
    long sum = 0;
    TASKLOOP(, for (int i = n; i > 0; i--))
    TASKLOOP(grainsize(4), for (size_t i = n; i > 2; i -= 2))
    TASKLOOP(num_tasks(5) if (0), for (unsigned i = 1; i < (unsigned)n; i += 3))
    TASKLOOP(num_tasks(50), for (long i = 0; i < n; i++))
#ifndef __clang__
    TASKLOOP(grainsize(strict : 4), for (int i = 0; i < n; i++))
#endif
    for (int end = -1; end < n; end += n) {
#pragma omp taskloop reduction(+ : sum)
        for (int i = 1; i < end; i++)
            sum += i;
        printf("sum %ld\n", sum);
    }
}

static void rounding(void)
{
    int modes[2][3];
    fesetround(FE_UPWARD);
#pragma omp parallel num_threads(3)
    {
        modes[0][omp_get_thread_num()] = fegetround();
        fesetround(omp_get_thread_num() ? FE_DOWNWARD : FE_TOWARDZERO);
    }
#pragma omp parallel num_threads(3)
    modes[1][omp_get_thread_num()] = fegetround();
    fesetround(FE_TONEAREST);
    for (int i = 0; i < 6; i++)
        printf("mode %d\n", modes[i / 3][i % 3]);
}

static void routines(void)
{
    static omp_lock_t lock; // Never initialised.
    static omp_nest_lock_t nested;
    int count = 0;
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < 3000; i++) {
        omp_set_lock(&lock);
        omp_set_nest_lock(&nested);
        count++;
        omp_unset_nest_lock(&nested);
        omp_unset_lock(&lock);
    }
    printf("count %d, places %d, clock fits a float: %d\n", count, omp_get_num_places(),
           omp_get_wtime() < 1e9);
}

int main(void)
{
    rounding();
    shared_loops();
#pragma omp parallel num_threads(3)
#pragma omp single
    taskloops();
    routines();
}
