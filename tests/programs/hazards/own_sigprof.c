/* The program profiles itself: own SIGPROF handler, own ITIMER_PROF, own
 * alternate stack with a guard page. It must get its ticks and no others. */
#include "hazard.h"
#include <sys/time.h>

enum { PAGE = 4096, STACK = 32768 };
static char *stack;
static volatile sig_atomic_t ticks, off_stack;

static void tick(int sig)
{
    char *frame = __builtin_frame_address(0);
    off_stack |= frame < stack || frame >= stack + STACK;
    ticks += sig == SIGPROF;
}

int main(int argc, char **argv)
{
    if (argc == 1) /* with an argument the handler comes before the first region */
        VISIT("before");
    stack = mmap(NULL, PAGE + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stack != MAP_FAILED && mprotect(stack, PAGE, PROT_NONE) == 0);
    stack += PAGE;
    stack_t ss = {.ss_sp = stack, .ss_size = STACK};
    struct sigaction sa = {.sa_handler = tick, .sa_flags = SA_ONSTACK | SA_RESTART};
    CHECK(sigaltstack(&ss, NULL) == 0 && sigaction(SIGPROF, &sa, NULL) == 0);

    BEGIN("main");
    struct itimerval on = {{0, 5000}, {0, 5000}}, off = {{0, 0}, {0, 0}};
    CHECK(setitimer(ITIMER_PROF, &on, NULL) == 0);
    burn(150);
    CHECK(setitimer(ITIMER_PROF, &off, NULL) == 0);
    CHECK(ticks >= 5 && !off_stack);
    burn(5);
    ticks = 0;
    burn(100);
    int foreign_ticks = ticks;
    CHECK(foreign_ticks == 0);
    CHECK(sigaction(SIGPROF, NULL, &sa) == 0 && sa.sa_handler == tick);
    CHECK(sigaltstack(NULL, &ss) == 0 && ss.ss_sp == stack);
    END("main");
    pass("own_sigprof");
    return 0;
}
