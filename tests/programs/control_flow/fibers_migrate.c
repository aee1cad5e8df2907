/* Four ucontext fibers shared by two kernel threads. The threads take turns, and on a turn a
 * thread resumes every fiber once, so each frame that waits is entered on one kernel thread and
 * left on the other. */
#include "cf.h"
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { FIBERS = 4, TASKS = 5, TURNS = 3, STACK = 256 << 10 };
static ucontext_t host[2], fiber[FIBERS];
static sem_t turn[2];
static volatile int current, current_host, moves;

FN void execute_point(void) { TICK(); }
FN void host_work(void) { TICK(); }

FN void wait_event(void)
{
    long before = syscall(SYS_gettid);
    swapcontext(&fiber[current], &host[current_host]);
    moves += syscall(SYS_gettid) != before;
}

FN void execute_task(void)
{
    execute_point();
    wait_event();
    execute_point();
    NO_TAIL();
}
FN void scheduler_loop(void)
{
    for (int i = 0; i < TASKS; i++)
        execute_task();
    NO_TAIL();
}
FN void fiber_entry(void)
{
    scheduler_loop();
    setcontext(&host[current_host]);
    abort();
}

FN void switch_to(int me, int i)
{
    current = i;
    current_host = me;
    swapcontext(&host[me], &fiber[i]);
    host_work();
    NO_TAIL();
}

FN void *host_thread(void *arg)
{
    int me = arg != NULL;
    for (int t = 0; t < TURNS; t++) {
        while (sem_wait(&turn[me])) {
        }
        for (int i = 0; i < FIBERS; i++)
            switch_to(me, i);
        sem_post(&turn[!me]);
    }
    return NULL;
}

int main(void)
{
    pthread_t t[2];
    for (int i = 0; i < FIBERS; i++) {
        getcontext(&fiber[i]);
        fiber[i].uc_stack.ss_sp = malloc(STACK);
        fiber[i].uc_stack.ss_size = STACK;
        fiber[i].uc_link = NULL;
        makecontext(&fiber[i], fiber_entry, 0);
    }
    sem_init(&turn[0], 0, 1);
    sem_init(&turn[1], 0, 0);
    CHECK(!pthread_create(&t[0], NULL, host_thread, NULL));
    CHECK(!pthread_create(&t[1], NULL, host_thread, t));
    pthread_join(t[0], NULL);
    pthread_join(t[1], NULL);
    CHECK(moves == FIBERS * TASKS);
    FINISH(40 + 24);
}
