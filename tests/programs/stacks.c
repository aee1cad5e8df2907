// Spends its time in the kind of frame that its argument names.
#define _GNU_SOURCE
#include "sampling/spin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

REAL_FRAME static void leaf(void) { spin_ms(150); }

REAL_FRAME static void handler(int number)
{
    (void)number;
    leaf();
    KEEP_FRAME();
}

REAL_FRAME static void in_signal(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    KEEP_FRAME();
}

/** An aligned frame of variable size needs DWARF expressions. */
REAL_FRAME static void realigned(size_t size)
{
    _Alignas(64) char aligned[64];
    char *variable = __builtin_alloca(size);
    __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
    leaf();
    KEEP_FRAME();
}

REAL_FRAME static void in_vdso(void)
{
    for (const double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + 150;
         clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 10000; i++)
            clock_ms(CLOCK_MONOTONIC);
}

REAL_FRAME static void fiber_entry(void)
{
    leaf();
    KEEP_FRAME();
}

static void on_fiber(void)
{
    static char stack[1 << 16];
    static ucontext_t host, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &host;
    makecontext(&fiber, fiber_entry, 0);
    swapcontext(&host, &fiber);
}

REAL_FRAME static void in_kernel(void)
{
    for (const double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + 300;
         clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;) {
        char bytes[256];
        if (getentropy(bytes, sizeof bytes) != 0)
            exit(1);
    }
}

REAL_FRAME static void with_signals_blocked(void)
{
    const uint64_t all = UINT64_MAX, none = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    leaf();
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
}

static void *do_nothing(void *unused) { return unused; }

REAL_FRAME static void make_threads(void)
{
    pthread_t thread;
    for (int i = 0; i < 5000; i++)
        if (pthread_create(&thread, NULL, do_nothing, NULL) != 0 || pthread_join(thread, NULL) != 0)
            exit(1);
}

/** Each library is unloaded before the next is loaded, likely at the same address. */
REAL_FRAME static void in_plugins(char **paths)
{
    for (; *paths; paths++) {
        void *plugin = dlopen(*paths, RTLD_NOW);
        void (*run)(void) = plugin ? (void (*)(void))dlsym(plugin, "run") : NULL;
        if (!run)
            exit(1);
        run();
        dlclose(plugin);
    }
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    if (strcmp(way, "signal") == 0)
        in_signal();
    else if (strcmp(way, "realigned") == 0)
        realigned(strlen(way));
    else if (strcmp(way, "vdso") == 0)
        in_vdso();
    else if (strcmp(way, "fiber") == 0)
        on_fiber();
    else if (strcmp(way, "kernel") == 0)
        in_kernel();
    else if (strcmp(way, "blocked") == 0)
        with_signals_blocked();
    else if (strcmp(way, "threads") == 0)
        make_threads();
    else if (strcmp(way, "plugins") == 0)
        in_plugins(argv + 2);
    else
        return 2;
    KEEP_FRAME();
    return 0;
}
