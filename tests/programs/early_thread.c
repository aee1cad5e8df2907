// A library that does its work on a thread which its constructor starts, as OpenBLAS does.
#include "sampling/spin.h"

#include <pthread.h>
#include <stdlib.h>

REAL_FRAME static void *pool_worker(void *unused)
{
    spin_ms(150);
    return unused;
}

__attribute__((constructor)) static void start_pool(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, pool_worker, NULL) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}
