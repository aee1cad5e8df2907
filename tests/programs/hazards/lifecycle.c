/* Regions before main, after main and while a thread is being torn down.
 * A full profile has lib_ctor, ctor, main, worker (8), key_dtor (24: three
 * rounds per thread), at_exit, dtor and lib_dtor. The library prints "ok". */
#include "hazard.h"

extern int library_loaded;
static pthread_key_t key;

static void at_exit(void) { VISIT("at_exit"); }
__attribute__((constructor)) static void ctor(void)
{
    atexit(at_exit);
    VISIT("ctor");
}
__attribute__((destructor)) static void dtor(void) { VISIT("dtor"); }

static void key_dtor(void *rounds)
{
    VISIT("key_dtor");
    if ((long)rounds > 1)
        pthread_setspecific(key, (void *)((long)rounds - 1));
}

static void *worker(void *arg)
{
    pthread_setspecific(key, (void *)3);
    VISIT("worker");
    if (arg)
        pthread_exit(NULL);
    return NULL;
}

int main(void)
{
    CHECK(library_loaded && pthread_key_create(&key, key_dtor) == 0);
    BEGIN("main");
    for (long i = 0; i < 8; i++) {
        pthread_t t;
        CHECK(pthread_create(&t, NULL, worker, (void *)(i & 1)) == 0);
        pthread_join(t, NULL);
    }
    END("main");
    return 0;
}
