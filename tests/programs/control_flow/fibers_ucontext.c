/* Three ucontext fibers on one kernel thread, round robin. Two of them run the same code and
 * all yield through the same function, so neither names nor return addresses tell them apart. */
#include "cf.h"
#include <ucontext.h>

enum { FIBERS = 3, STEPS = 5, STACK = 256 << 10 };
static ucontext_t sched, fiber[FIBERS];
static int current, done[FIBERS];

FN void work(void) { TICK(); }
FN void sched_work(void) { TICK(); }
FN void fiber_yield(void)
{
    swapcontext(&fiber[current], &sched);
    NO_TAIL();
}
FN void step_a(void)
{
    work();
    fiber_yield();
    work();
    NO_TAIL();
}
FN void inner_b(void)
{
    fiber_yield();
    work();
    NO_TAIL();
}
FN void step_b(void)
{
    inner_b();
    NO_TAIL();
}
FN void fiber_a(void)
{
    for (int i = 0; i < STEPS; i++)
        step_a();
    done[current] = 1;
}
FN void fiber_b(void)
{
    for (int i = 0; i < STEPS; i++)
        step_b();
    done[current] = 1;
}
FN void resume(int i)
{
    current = i;
    swapcontext(&sched, &fiber[i]);
    sched_work();
    NO_TAIL();
}

FN void scheduler(void)
{
    for (int live = FIBERS; live;)
        for (int i = 0; i < FIBERS; i++)
            if (!done[i]) {
                resume(i);
                live -= done[i];
            }
}

int main(void)
{
    for (int i = 0; i < FIBERS; i++) {
        getcontext(&fiber[i]);
        fiber[i].uc_stack.ss_sp = malloc(STACK);
        fiber[i].uc_stack.ss_size = STACK;
        fiber[i].uc_link = &sched;
        makecontext(&fiber[i], i == 1 ? fiber_b : fiber_a, 0);
    }
    scheduler();
    FINISH(25 + 18);
}
