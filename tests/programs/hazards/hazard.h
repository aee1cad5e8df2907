/* Shared by all hazard programs. The region calls are weak, so one binary runs
 * with no profiler, with a preloaded one, or linked against one. */
#ifndef HAZARD_H
#define HAZARD_H
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef CALI_MARK_BEGIN
extern void cali_begin_region(const char *) __attribute__((weak));
extern void cali_end_region(const char *) __attribute__((weak));
#endif

#define BEGIN(name)                  \
    do {                             \
        if (cali_begin_region)       \
            cali_begin_region(name); \
    } while (0)
#define END(name)                  \
    do {                           \
        if (cali_end_region)       \
            cali_end_region(name); \
    } while (0)
#define VISIT(name)  \
    do {             \
        BEGIN(name); \
        END(name);   \
    } while (0)

#define CHECK(cond)                                                    \
    do {                                                               \
        if (!(cond)) {                                                 \
            dprintf(1, "FAIL %s:%d: %s\n", __FILE__, __LINE__, #cond); \
            _exit(1);                                                  \
        }                                                              \
    } while (0)

static inline void pass(const char *name) { dprintf(1, "ok %s\n", name); }

static inline double clock_ms(clockid_t clock)
{
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

/* Use about this much CPU time, so that a sampler has something to hit. Not by the thread's CPU
 * clock: reading that lets a busy kernel end each turn before the tick that drives CPU timers. */
static inline void burn(double ms)
{
    const double longest_step = 0.25; /* any more was spent off the CPU */
    while (ms > 0) {
        const double began = clock_ms(CLOCK_MONOTONIC);
        for (volatile int i = 0; i < 20000; i++) {
        }
        const double step = clock_ms(CLOCK_MONOTONIC) - began;
        ms -= step < longest_step ? step : longest_step;
    }
}

static inline int wait_for(pid_t pid)
{
    int status = -1;
    while (waitpid(pid, &status, 0) < 0)
        CHECK(errno == EINTR);
    return status;
}

/* Run this program again with up to two arguments; return its wait status. */
static inline int run_self(char *self, char *a, char *b)
{
    char *args[] = {self, a, b, NULL};
    pid_t pid;
    CHECK(posix_spawn(&pid, self, NULL, NULL, args, environ) == 0);
    return wait_for(pid);
}
#endif
