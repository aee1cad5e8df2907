/* Resets every signal, in each way that libc offers, as daemons and shells do. It must live on,
 * and read back what it set. */
#include "hazard.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static volatile sig_atomic_t caught;
static void count_it(int number) { caught += number > 0; }

static int is_settable(int number)
{
    return number != SIGKILL && number != SIGSTOP && (number < 32 || number >= SIGRTMIN);
}

static void reset_all(int way)
{
    for (int number = 1; number <= SIGRTMAX; number++) {
        if (!is_settable(number))
            continue;
        struct sigaction action = {.sa_handler = SIG_DFL};
        if (way == 0)
            CHECK(sigaction(number, &action, NULL) == 0);
        else
            CHECK((way == 1   ? signal
                   : way == 2 ? sysv_signal
                              : sigset)(number, SIG_DFL) != SIG_ERR);
        CHECK(sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    }
}

int main(void)
{
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE);
    for (int way = 0; way < 4; way++) {
        BEGIN("round");
        reset_all(way);
        burn(40);
        END("round");
    }
    /* With a handler on each real-time signal, it gets those that it raises and no others. */
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        CHECK(signal(number, count_it) == SIG_DFL);
    burn(40);
    CHECK(caught == 0);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        CHECK(raise(number) == 0);
    CHECK(caught == SIGRTMAX - SIGRTMIN + 1);
    pass("reset_signals");
    return 0;
}
