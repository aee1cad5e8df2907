/* 2000 short threads with 32 KiB stacks, one after another, one region each.
 * Resident memory may grow by 32 MiB (16 KiB per dead thread) and no more. */
#include "hazard.h"

static void *worker(void *arg)
{
    VISIT("worker");
    return arg;
}

static long resident_kib(void)
{
    long pages = 0;
    FILE *f = fopen("/proc/self/statm", "r");
    CHECK(f && fscanf(f, "%*s %ld", &pages) == 1);
    fclose(f);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

int main(void)
{
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    long least = sysconf(_SC_THREAD_STACK_MIN);
    CHECK(pthread_attr_setstacksize(&attr, least > 32768 ? least : 32768) == 0);
    BEGIN("main");
    long before = resident_kib();
    for (int i = 0; i < 2000; i++) {
        pthread_t t;
        CHECK(pthread_create(&t, &attr, worker, NULL) == 0);
        pthread_join(t, NULL);
        long grown = resident_kib() - before;
        if (grown >= 32768)
            dprintf(1, "grew by %ld KiB in %d threads\n", grown, i + 1);
        CHECK(grown < 32768);
    }
    END("main");
    pass("thread_churn");
    return 0;
}
