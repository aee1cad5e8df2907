// Allocations whose figures are known.
#define _GNU_SOURCE
#include "check.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { MIB = 1 << 20, HANDED = 100000 };

static REAL void *take(size_t size)
{
    void *block = malloc(size);
    KEEP(block);
    return block;
}

static void *take_for_a_moment(void *size)
{
    free(take((size_t)size));
    return NULL;
}

static void regions(void)
{
    heddle_begin("outer");
    void *base = take(MIB);
    heddle_begin("spike");
    take_for_a_moment((void *)(size_t)(8 * MIB));
    heddle_end("spike");
    heddle_begin("quiet");
    heddle_end("quiet");
    heddle_begin("team");
    pthread_t thread;
    pthread_create(&thread, NULL, take_for_a_moment, (void *)(size_t)(4 * MIB));
    pthread_join(thread, NULL);
    heddle_end("team");
    heddle_end("outer");
    free(base);
    heddle_pause();
    take(32 * MIB);
    heddle_resume();
}

static void *_Atomic handed[64];

static void *consume(void *unused)
{
    for (int i = 0; i < HANDED; i++) {
        void *block;
        while (!(block = handed[i % 64]))
            sched_yield();
        handed[i % 64] = NULL;
        free(block);
    }
    return unused;
}

/** Each address comes back soon, after another thread has freed it. */
static void handover(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, consume, NULL);
    for (int i = 0; i < HANDED; i++) {
        while (handed[i % 64])
            sched_yield();
        handed[i % 64] = take(2000);
    }
    pthread_join(thread, NULL);
}

static void failures(void)
{
    void *block = take(100);
    volatile size_t too_much = SIZE_MAX / 2;
    errno = 0;
    CHECK(!realloc(block, too_much) && errno == ENOMEM && !take(too_much) && !calloc(too_much, 4));
    errno = EDOM;
    // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): glibc frees the block.
    CHECK(!realloc(take(7), 0) && take(0) && errno == EDOM);
}

static void children(void)
{
    void *block = take(1000);
    if (fork() == 0) {
        free(block);
        take(20);
        _exit(0);
    }
    if (fork() == 0) {
        take(300);
        execl("/bin/true", "true", NULL);
    }
    while (wait(NULL) > 0)
        continue;
    take(4);
    raise(SIGKILL);
}

static REAL void in_fiber(void) { KEEP(take(11)); }

static REAL void in_handler(int signal) { KEEP(take(signal)); }

static REAL void descend(int depth)
{
    char pad[100];
    KEEP(pad);
    if (depth)
        descend(depth - 1);
    else
        KEEP(take(13));
    KEEP(pad);
}

static void odd_stacks(void)
{
    static char stack[64 << 10];
    static ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &back;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&back, &fiber);
    signal(SIGUSR2, in_handler);
    raise(SIGUSR2);
    descend(3000);
}

/** The second library comes to lie where the first was. */
static void plugins(void)
{
    for (int i = 1; i <= 2; i++) {
        void *library = dlopen(i == 1 ? "./libone.so" : "./libtwo.so", RTLD_NOW);
        CHECK(library);
        KEEP(((void *(*)(size_t))dlsym(library, i == 1 ? "one" : "two"))(i * 1000));
        dlclose(library);
    }
    _exit(0);
}

static REAL void many_small(void)
{
    for (int i = 0; i < 400000; i++)
        free(take(100));
}

static REAL void few_large(void)
{
    for (int i = 0; i < 20000; i++)
        KEEP(take(1000));
}

static void sampled(void)
{
    many_small();
    few_large();
    KEEP(0);
}

int main(int argc, char **argv)
{
    return run_way(argc, argv,
                   (struct way[]){{"regions", regions},
                                  {"handover", handover},
                                  {"failures", failures},
                                  {"children", children},
                                  {"odd_stacks", odd_stacks},
                                  {"plugins", plugins},
                                  {"sampled", sampled},
                                  {0}});
}
