/* longjmp out of three frames, then out of a recursion into an outer level of the same function.
 * after_jump is called with a large frame in between, so that its stack pointer is lower than
 * those of the frames that were skipped. */
#include "cf.h"
#include <setjmp.h>

static jmp_buf env;

FN void work(void) { TICK(); }
FN void after_jump(void) { TICK(); }
FN void level3(void)
{
    work();
    longjmp(env, 1);
}
FN void level2(void)
{
    level3();
    NO_TAIL();
}
FN void level1(void)
{
    level2();
    NO_TAIL();
}
FN void big_frame(void)
{
    volatile char pad[2048];
    pad[0] = 0;
    after_jump();
    pad[1] = pad[0];
}
FN void attempt(void)
{
    if (!setjmp(env))
        level1();
    else
        big_frame();
    NO_TAIL();
}

FN void nest(int depth)
{
    if (depth == 2 && setjmp(env)) {
        after_jump();
        NO_TAIL();
        return;
    }
    if (depth == 4)
        longjmp(env, 1);
    nest(depth + 1);
    NO_TAIL();
}

int main(void)
{
    for (int i = 0; i < 10; i++)
        attempt();
    nest(1);
    work();
    FINISH(22);
}
