// A process to attach to. It prints "ready", runs until its input ends, and then prints "ok" if
// nothing has disturbed it.
//
//   running busy|churn|sleep|epoll|handler|cramped [THREADS]
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))
#define KEEP(x) __asm__ volatile("" : "+r"(x) : : "memory")
#define CHECK(condition) ((condition) ? (void)0 : (void)(puts("failed: " #condition), exit(1)))

static volatile int is_over;

CALLED uint64_t leaf(uint64_t x)
{
    x = x * 6364136223846793005u + 1442695040888963407u;
    KEEP(x);
    return x;
}

CALLED uint64_t twig(uint64_t x)
{
    for (int i = 0; i < 7; i++) {
        x = leaf(x);
        KEEP(x);
    }
    return x;
}

CALLED void incident(void) { __asm__ volatile(""); }

/** Keeps errno and a number in a vector register alive across many calls. */
CALLED uint64_t round_of(uint64_t x)
{
    errno = EDOM;
    double sum = 0;
    for (int i = 0; i < 10000; i++) {
        x = twig(x);
        for (int j = 0; j < 8; j++)
            sum += j;
    }
    CHECK(*(volatile int *)&errno == EDOM && sum == 280000);
    incident();
    return x;
}

static uint64_t expected;

CALLED void *once(void *unused)
{
    CHECK(round_of(1) == expected);
    return unused;
}

CALLED void *work(void *unused)
{
    while (!is_over)
        once(unused);
    return NULL;
}

CALLED void *churn(void *unused)
{
    for (pthread_t thread; !is_over;)
        CHECK(!pthread_create(&thread, NULL, once, unused) && !pthread_join(thread, NULL));
    return NULL;
}

/** Less of its stack is left than saving all vector registers would take. */
CALLED void *work_cramped(void *unused)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    CHECK(!pthread_getattr_np(pthread_self(), &attributes) &&
          !pthread_attr_getstack(&attributes, &bottom, &size));
    char *filler = alloca((char *)__builtin_frame_address(0) - (char *)bottom - 1536);
    KEEP(filler);
    work(unused);
    KEEP(filler);
    return NULL;
}

static int has_input(void) { return poll(&(struct pollfd){.events = POLLIN}, 1, 0) > 0; }

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

CALLED void doze(void)
{
    const double began = now();
    CHECK(nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL) == 0 && now() - began >= 0.2);
}

CALLED void await_input(void)
{
    const int watcher = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(watcher, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    CHECK(epoll_wait(watcher, &event, 1, -1) == 1);
}

CALLED void on_alarm(int signal) { CHECK(twig(signal) == twig(SIGALRM)); }

CALLED void work_until_input(void)
{
    while (!has_input())
        once(NULL);
}

int main(int argc, char **argv)
{
    const char *way = argv[1];
    const long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    pthread_t threads[64];
    expected = round_of(1);
    for (long i = 0; i < count; i++)
        CHECK(!pthread_create(&threads[i], NULL,
                              !strcmp(way, "churn")     ? churn
                              : !strcmp(way, "cramped") ? work_cramped
                                                        : work,
                              NULL));
    if (strcmp(way, "handler") == 0) {
        signal(SIGALRM, on_alarm);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    }
#ifndef IS_STATIC
    CHECK(!dlopen("libnone.so", RTLD_NOW));
#endif
    puts("ready");
    fflush(stdout);
    if (strcmp(way, "sleep") == 0)
        while (!has_input())
            doze();
    else if (strcmp(way, "epoll") == 0)
        await_input();
    else
        work_until_input();
#ifndef IS_STATIC
    CHECK(dlerror());
#endif
    is_over = 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
