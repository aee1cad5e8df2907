/* One thread calls pthread_exit two frames down, one is cancelled while blocked; both have a
 * cleanup handler. A third thread then gets a recycled stack, and has a key destructor that runs
 * after its start function has returned. */
#include "cf.h"
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static sem_t blocked;
static pthread_key_t key;

FN void work(void) { TICK(); }
FN void on_cleanup(void *arg)
{
    (void)arg;
    TICK();
}
FN void key_destructor(void *arg)
{
    (void)arg;
    work();
    NO_TAIL();
}
FN void exit_inner(void)
{
    work();
    pthread_exit(NULL);
}
FN void exit_outer(void)
{
    exit_inner();
    NO_TAIL();
}
FN void block_inner(void)
{
    work();
    sem_post(&blocked);
    for (;;)
        pause();
}
FN void block_outer(void)
{
    block_inner();
    NO_TAIL();
}

FN void *exiting_thread(void *arg)
{
    pthread_cleanup_push(on_cleanup, NULL);
    exit_outer();
    pthread_cleanup_pop(0);
    return arg;
}

FN void *cancelled_thread(void *arg)
{
    pthread_cleanup_push(on_cleanup, NULL);
    block_outer();
    pthread_cleanup_pop(0);
    return arg;
}

FN void *plain_thread(void *arg)
{
    pthread_setspecific(key, &key);
    work();
    NO_TAIL();
    return arg;
}

int main(void)
{
    pthread_t t;
    void *result;
    sem_init(&blocked, 0, 0);
    pthread_key_create(&key, key_destructor);
    CHECK(!pthread_create(&t, NULL, exiting_thread, NULL));
    pthread_join(t, NULL);
    CHECK(!pthread_create(&t, NULL, cancelled_thread, NULL));
    while (sem_wait(&blocked)) {
    }
    pthread_cancel(t);
    pthread_join(t, &result);
    CHECK(result == PTHREAD_CANCELED);
    CHECK(!pthread_create(&t, NULL, plain_thread, NULL));
    pthread_join(t, NULL);
    FINISH(6);
}
