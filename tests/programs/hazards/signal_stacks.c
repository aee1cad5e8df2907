/* Signal handlers that a sampler's own signal stack could upset. Argument: big, a handler with a
 * large frame that asks for a signal stack and has none; small, one that works on a tight signal
 * stack of its own; masked, one that works with all signals blocked; suspend, a wait for each
 * real-time signal in sigsuspend; guard, work below a guard page within the stack. */
#include "hazard.h"

#include <sys/syscall.h>

enum { TIMERS_SIGNAL = 57 };

static volatile sig_atomic_t caught;

static void with_big_frame(int number)
{
    volatile char frame[400 << 10];
    for (size_t i = sizeof frame; i > 0; i -= 1024)
        frame[i - 1] = (char)number;
    caught++;
}

static void working(int number)
{
    volatile char frame[2048] = {(char)number};
    burn(100);
    caught += frame[0] == number;
}

static void counting(int number) { caught += number > 0; }

static void raise_with(void (*handler)(int), int flags, int block_all)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, read_back;
    (block_all ? sigfillset : sigemptyset)(&action.sa_mask);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &read_back) == 0);
    CHECK((read_back.sa_flags & SA_ONSTACK) == flags);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        CHECK(sigismember(&read_back.sa_mask, number) == block_all);
    CHECK(raise(SIGUSR1) == 0 && caught == 1);
}

static void on_small_stack(void)
{
    const size_t page = getpagesize(), size = sysconf(_SC_MINSIGSTKSZ) + 4096;
    char *memory =
        mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory, page, PROT_NONE) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory + page, .ss_size = size}, NULL) == 0);
    raise_with(working, SA_ONSTACK, 0);
}

static void suspend(void)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        caught = 0;
        if (number == TIMERS_SIGNAL) { // Blocked past any wrapper, so that a tick queues up first.
            CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof(long)) == 0);
            burn(15);
        }
        CHECK(signal(number, counting) != SIG_ERR && raise(number) == 0 && caught == 0);
        sigsuspend(&none);
        CHECK(caught == 1);
    }
}

static void below_guard(void)
{
    char array[3 << 12];
    char *guard = array + (-(size_t)array & 4095);
    burn(30);
    CHECK(mprotect(guard, 4096, PROT_NONE) == 0);
    burn(30);
    CHECK(mprotect(guard, 4096, PROT_READ | PROT_WRITE) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    BEGIN("main");
    if (strcmp(argv[1], "big") == 0)
        raise_with(with_big_frame, SA_ONSTACK, 0);
    else if (strcmp(argv[1], "small") == 0)
        on_small_stack();
    else if (strcmp(argv[1], "masked") == 0)
        raise_with(working, 0, 1);
    else if (strcmp(argv[1], "suspend") == 0)
        suspend();
    else
        below_guard();
    END("main");
    pass("signal_stacks");
    return 0;
}
