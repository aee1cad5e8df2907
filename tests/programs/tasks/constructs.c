// constructs CASE: the parts of OpenMP that the programs in ../openmp leave out.
#include "../openmp/spin.h"

#include <heddle.h>
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void serial(void)
{
    for (int round = 0; round < 2; round++) {
#pragma omp parallel num_threads(2)
        spin_ms(5);
        spin_ms(50);
    }
}

/** The other thread has to wait, however late it comes. */
static void hold(const atomic_int *comers)
{
    while (*comers < 2)
        sched_yield();
    spin_ms(40);
}

static void locks(void)
{
    static atomic_int comers[2];
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
        comers[0]++;
#pragma omp critical // @critical
        hold(&comers[0]);
#pragma omp barrier
        comers[1]++;
        omp_set_lock(&lock); // @lock
        hold(&comers[1]);
        omp_unset_lock(&lock);
    }
}

#ifdef __clang__ // Built by gcc, a program that has these stays on libgomp.
static void doacross(void)
{
#pragma omp parallel for ordered(1) num_threads(2)
    for (int i = 0; i < 4; i++) {
#pragma omp ordered depend(sink : i - 1)
        spin_ms(1);
#pragma omp ordered depend(source)
    }
}

static void undeferred_and_detached(void)
{
    omp_event_handle_t event = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task if (0) detach(event)
        spin_ms(20);
        spin_ms(20);
        omp_fulfill_event(event);
    }
}

static void on_helpers(void)
{
#pragma omp target nowait
    usleep(1000);
#pragma omp taskwait
    usleep(200000);
}

static void null_dependence(void)
{
    static int *volatile nothing;
    int *optional = nothing;
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 2; i++) {
#pragma omp task depend(in : optional[0])
        spin_ms(1);
    }
}

static void detached(void)
{
    static int token;
    omp_event_handle_t event = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task detach(event) depend(out : token)
        spin_ms(5);
#pragma omp task depend(in : token)
        spin_ms(20);
#pragma omp task shared(event)
        {
            spin_ms(40);
            omp_fulfill_event(event);
        }
    }
}
#endif

static __attribute__((noinline)) void in_task(void)
{
    HEDDLE_SCOPE("inner");
    spin_ms(30);
}

static void regions(void)
{
    HEDDLE_SCOPE("outer");
#pragma omp parallel num_threads(2)
    {
        heddle_begin("share");
        heddle_end("share");
#pragma omp single
        for (int i = 0; i < 4; i++) {
#pragma omp task // @regions
            in_task();
        }
    }
}

struct pair {
    int first, second;
};

static void variables(void)
{
    int outside = 0, *heap = calloc(1, sizeof *heap);
    static struct pair pairs[2];
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        int inside = 0;
#pragma omp task depend(out : outside, inside, heap[0], pairs[1].second) shared(inside)
        outside = inside = *heap = pairs[1].second = 1;
#pragma omp task depend(in : outside)
        printf("%d", outside);
#pragma omp task depend(in : inside) shared(inside)
        printf("%d", inside);
#pragma omp task depend(in : heap[0])
        printf("%d", *heap);
#pragma omp task depend(in : pairs[1].second)
        printf("%d", pairs[1].second);
#pragma omp taskwait
    }
    free(heap);
}

static __attribute__((noinline)) void make_tasks(int count)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < count; i++) {
#pragma omp task // @counted
        spin_ms(1);
    }
}

static void paused(void)
{
    make_tasks(3);
    heddle_pause();
    make_tasks(5);
    heddle_resume();
    make_tasks(4);
}

static void forked(void)
{
    make_tasks(3);
    if (fork() == 0) {
        make_tasks(5);
        _exit(0);
    }
    wait(NULL);
    make_tasks(4);
}

static void crash(void)
{
#pragma omp parallel num_threads(1)
    {
#pragma omp task
        spin_ms(1);
#pragma omp task
        abort();
    }
}

static void cancelled(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskgroup
    for (int i = 0; i < 50; i++) {
#pragma omp task
        {
            spin_ms(1);
#pragma omp cancel taskgroup
        }
    }
}

#ifdef __clang__ // With `teams`, a build by gcc would stay on libgomp.
static void lone_team(void)
{
    for (int i = 0; i < 2; i++) {
#pragma omp teams distribute parallel for num_teams(1)
        for (int piece = 0; piece < 2; piece++)
            spin_ms(5);
        spin_ms(30);
    }
}
#endif

static void restarted(void)
{
    make_tasks(3);
    omp_pause_resource_all(omp_pause_hard);
    make_tasks(4);
}

static void undeferred_loop(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskloop if (0) num_tasks(4)
    for (int i = 0; i < 4; i++)
        spin_ms(2);
}

static void region_in_task(void)
{
#pragma omp task
#pragma omp parallel num_threads(2)
    spin_ms(omp_get_thread_num() ? 0 : 50);
#pragma omp taskwait
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
#ifdef __clang__
        {"detached", detached},
        {"doacross", doacross},
        {"undeferred_and_detached", undeferred_and_detached},
        {"on_helpers", on_helpers},
        {"null_dependence", null_dependence},
        {"lone_team", lone_team},
#endif
        {"serial", serial},
        {"locks", locks},
        {"regions", regions},
        {"variables", variables},
        {"paused", paused},
        {"forked", forked},
        {"crash", crash},
        {"cancelled", cancelled},
        {"region_in_task", region_in_task},
        {"restarted", restarted},
        {"undeferred_loop", undeferred_loop},
    };
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
