/* Blocks all signals and takes them with sigtimedwait, sigwait and signalfd, between spells of
 * work. It must get exactly those that it sends itself. */
#include "hazard.h"
#include <sys/signalfd.h>

static sigset_t all;

static void *work(void *unused)
{
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        CHECK(sigismember(&mask, number));
    for (int i = 0; i < 20; i++) {
        BEGIN("work");
        burn(5);
        END("work");
        CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
    }
    return unused;
}

int main(void)
{
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    work(NULL);
    pthread_join(thread, NULL);

    const int fd = signalfd(-1, &all, SFD_NONBLOCK);
    struct signalfd_siginfo info;
    burn(20);
    CHECK(read(fd, &info, sizeof info) < 0 && errno == EAGAIN);
    for (int number = SIGRTMIN, received; number <= SIGRTMAX; number++) {
        CHECK(kill(getpid(), number) == 0);
        CHECK(sigwait(&all, &received) == 0 && received == number);
    }
    pass("sigwait");
    return 0;
}
