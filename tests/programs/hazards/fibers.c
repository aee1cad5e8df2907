/* Two ucontext fibers on one thread yield with a region open, so regions nest
 * per fiber but not per thread. A right profile has fiber_a and fiber_b 50
 * times each, neither inside the other, and "after" once. */
#include "hazard.h"
#include <ucontext.h>

static ucontext_t scheduler, fiber[2];
static int steps;

static void body(int id)
{
    for (int i = 0; i < 50; i++) {
        BEGIN(id ? "fiber_b" : "fiber_a");
        burn(0.5);
        swapcontext(&fiber[id], &scheduler);
        END(id ? "fiber_b" : "fiber_a");
        steps++;
    }
}

int main(void)
{
    static char stack[2][65536];
    BEGIN("main");
    for (volatile int id = 0; id < 2; id++) {
        getcontext(&fiber[id]);
        fiber[id].uc_stack = (stack_t){.ss_sp = stack[id], .ss_size = sizeof stack[id]};
        fiber[id].uc_link = &scheduler;
        makecontext(&fiber[id], (void (*)(void))body, 1, id);
    }
    for (volatile int turn = 0; turn < 102; turn++)
        swapcontext(&scheduler, &fiber[turn & 1]);
    CHECK(steps == 100);
    VISIT("after");
    END("main");
    pass("fibers");
    return 0;
}
