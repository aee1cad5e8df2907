/* 100,000 real frames, on a thread with a stack large enough for any hook. */
#include "cf.h"
#include <pthread.h>

FN void bottom(void) { TICK(); }
FN void work(void) { TICK(); }
FN void descend(int n)
{
    if (n > 1)
        descend(n - 1);
    else
        bottom();
    NO_TAIL();
}
FN void *deep_thread(void *arg)
{
    descend(100000);
    work();
    NO_TAIL();
    return arg;
}

int main(void)
{
    pthread_t t;
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 64 << 20);
    CHECK(!pthread_create(&t, &attr, deep_thread, NULL));
    pthread_join(t, NULL);
    FINISH(2);
}
