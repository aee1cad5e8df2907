// Threads that share fibers on adjacent stacks. At the end it prints "outer;inner COUNT" lines.
#define _GNU_SOURCE
#include "runtime.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#define OPAQUE __attribute__((noinline))
#define NO_TAIL() __asm__ volatile("" ::: "memory")

enum { STACK = 512 << 10, SPARE = 250 << 10, MOST_PATHS = 1 << 20, DEEPEST = 7 };

struct context {
    ucontext_t saved;
    void *stack_pointer;
};

struct fiber {
    struct strand strand;
    struct context own, *host;
    int lives_left, has_ended;
    struct fiber *next;
};

static struct path {
    const char *name;
    int parent, child, sibling;
    long count;
} paths[MOST_PATHS];
static int path_count = 1;
static struct fiber *first_ready, *last_ready;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread struct strand *running;
static __thread int runs_fiber;

void switch_stacks(void **saved, void *next);
__asm__(".text\n.globl switch_stacks\n.type switch_stacks,@function\nswitch_stacks:\n"
        "push %rbp\npush %rbx\npush %r12\npush %r13\npush %r14\npush %r15\n"
        "mov %rsp,(%rdi)\nmov %rsi,%rsp\n"
        "pop %r15\npop %r14\npop %r13\npop %r12\npop %rbx\npop %rbp\nret\n"
        ".size switch_stacks,.-switch_stacks\n");

int visit(int path, const char *name)
{
    pthread_mutex_lock(&lock);
    int child = paths[path].child;
    while (child && paths[child].name != name)
        child = paths[child].sibling;
    if (!child) {
        if (path_count == MOST_PATHS)
            abort();
        child = path_count++;
        paths[child] = (struct path){name, path, 0, paths[path].child, 0};
        paths[path].child = child;
    }
    paths[child].count++;
    pthread_mutex_unlock(&lock);
    return child;
}

static unsigned next_random(struct strand *strand)
{
    strand->random = strand->random * 6364136223846793005u + 1442695040888963407u;
    return strand->random >> 33;
}

int chance(struct strand *strand, int depth, unsigned times)
{
    const long left = (char *)__builtin_frame_address(0) - strand->stack_end;
    return depth < DEEPEST && left > SPARE && next_random(strand) % times == 0 &&
           strand->fuel-- > 0;
}

step_fn *any_function(struct strand *strand)
{
    return functions[next_random(strand) % function_count];
}

#define APPLY(name, size)                                                 \
    OPAQUE void name(step_fn *function, struct strand *strand, int depth) \
    {                                                                     \
        char room[size];                                                  \
        __asm__ volatile("" : : "r"(room) : "memory");                    \
        function(strand, depth);                                          \
        NO_TAIL();                                                        \
    }
APPLY(apply, 100)
APPLY(apply_large, 20000)
APPLY(apply_huge, 100000)

static OPAQUE void descend(step_fn *function, struct strand *strand, int depth, unsigned levels)
{
    if (levels)
        descend(function, strand, depth, levels - 1);
    else
        apply(function, strand, depth);
    NO_TAIL();
}

void apply_deep(step_fn *function, struct strand *strand, int depth)
{
    descend(function, strand, depth, next_random(strand) % 4 * 30);
}

void apply_catching(step_fn *function, struct strand *strand, int depth)
{
    sigjmp_buf here, *outer = strand->catcher;
    const int path = strand->path;
    strand->catcher = &here;
    if (!sigsetjmp(here, 1)) {
        function(strand, depth);
        strand->catcher = outer;
        return;
    }
    strand->catcher = outer;
    strand->path = path;
    apply_large(function, strand, depth);
}

static void switch_to(struct context *from, struct context *to)
{
    if (uses_ucontext)
        swapcontext(&from->saved, &to->saved);
    else
        switch_stacks(&from->stack_pointer, to->stack_pointer);
}

void yield(struct strand *strand)
{
    struct fiber *fiber = (struct fiber *)strand;
    if (runs_fiber)
        switch_to(&fiber->own, fiber->host);
}

void raise_in(struct strand *strand) { raise(next_random(strand) % 2 ? SIGUSR1 : SIGURG); }

struct strand *running_strand(void) { return running; }

void end_fiber(struct strand *strand)
{
    ((struct fiber *)strand)->has_ended = 1;
    yield(strand);
    abort();
}

static void untraced_root(void)
{
    struct strand *strand = running;
    while (strand->fuel-- > 0)
        apply(any_function(strand), strand, 0);
    end_fiber(strand);
}

static void start_life(struct fiber *fiber)
{
    void (*root)(void) = has_traced_roots ? traced_root : untraced_root;
    char *stack = fiber->strand.stack_end;
    fiber->strand = (struct strand){fiber->strand.random, fuel, 0, stack, NULL};
    fiber->has_ended = 0;
    if (uses_ucontext) {
        getcontext(&fiber->own.saved);
        fiber->own.saved.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
        makecontext(&fiber->own.saved, root, 0);
    } else {
        void **top = (void **)(stack + STACK);
        top[-1] = NULL;
        top[-2] = (void *)root;
        fiber->own.stack_pointer = top - 8;
    }
}

static void make_ready(struct fiber *fiber)
{
    pthread_mutex_lock(&lock);
    fiber->next = NULL;
    *(first_ready ? &last_ready->next : &first_ready) = fiber;
    last_ready = fiber;
    pthread_mutex_unlock(&lock);
}

int run_next_fiber(struct strand *host)
{
    pthread_mutex_lock(&lock);
    struct fiber *fiber = first_ready;
    first_ready = fiber ? fiber->next : NULL;
    pthread_mutex_unlock(&lock);
    if (!fiber)
        return 0;
    struct context here;
    fiber->host = &here;
    running = &fiber->strand;
    runs_fiber = 1;
    switch_to(&here, &fiber->own);
    runs_fiber = 0;
    running = host;
    if (fiber->has_ended && --fiber->lives_left)
        start_life(fiber);
    if (!fiber->has_ended)
        make_ready(fiber);
    return 1;
}

static void *run_thread(void *seed)
{
    char signal_stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct strand strand = {(uintptr_t)seed, fuel * 10L, 0, signal_stack - STACK, NULL};
    running = &strand;
    traced_host(&strand);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    return NULL;
}

static void print_path(int path)
{
    if (paths[path].parent) {
        print_path(paths[path].parent);
        putchar(';');
    }
    fputs(paths[path].name, stdout);
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = traced_handler}, NULL);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = traced_handler, .sa_flags = SA_ONSTACK},
              NULL);
    char *stacks = mmap(NULL, (size_t)fiber_count * STACK, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct fiber *fibers = calloc(fiber_count, sizeof *fibers);
    pthread_t threads[8];
    for (int i = 0; i < fiber_count; i++) {
        fibers[i] = (struct fiber){.strand = {.random = i, .stack_end = stacks + (size_t)i * STACK},
                                   .lives_left = lives};
        start_life(&fibers[i]);
        make_ready(&fibers[i]);
    }
    for (intptr_t i = 1; i < thread_count; i++)
        pthread_create(&threads[i], NULL, run_thread, (void *)i);
    run_thread(NULL);
    for (int i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    for (int path = 1; path < path_count; path++) {
        print_path(path);
        printf(" %ld\n", paths[path].count);
    }
    return 0;
}
