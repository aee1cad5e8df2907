/* A handler on an alternate stack: five times it returns, five times it leaves by siglongjmp.
 * The alternate stack lies in main's frame, above the interrupted frames. */
#include "cf.h"
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf env;
static volatile sig_atomic_t escape;

FN void work(void) { TICK(); }
FN void handler_work(void) { TICK(); }
FN void handler(int sig)
{
    (void)sig;
    handler_work();
    if (escape)
        siglongjmp(env, 1);
}
FN void interrupted(void)
{
    raise(SIGUSR1);
    work();
    NO_TAIL();
}
FN void outer(void)
{
    if (!sigsetjmp(env, 1))
        interrupted();
    work();
    NO_TAIL();
}

int main(void)
{
    char alt[128 << 10];
    stack_t ss = {.ss_sp = alt, .ss_size = sizeof alt};
    struct sigaction sa = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    CHECK(!sigaltstack(&ss, NULL) && !sigaction(SIGUSR1, &sa, NULL));
    for (int i = 0; i < 10; i++) {
        escape = i >= 5;
        outer();
    }
    ss.ss_flags = SS_DISABLE;
    CHECK(!sigaltstack(&ss, NULL));
    FINISH(25);
}
