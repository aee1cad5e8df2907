// Uses heddle.h in the way that its argument names. The tests know what each should record.
#define _GNU_SOURCE
#include "sampling/spin.h"

#include <heddle.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static long amount;

static void visit(const char *name)
{
    heddle_begin(name);
    heddle_end(name);
}

static void visit_often(const char *name, long times)
{
    for (long i = 0; i < times; i++)
        visit(name);
}

static void run_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0 || pthread_join(thread, NULL) != 0)
        exit(1);
}

REAL_FRAME static void assemble(void) { spin_ms(30); }
REAL_FRAME static void solve(void) { spin_ms(90); }

/** Prints the least and the most wall time that "solve" can have had, in milliseconds. */
static void phases(void)
{
    heddle_metadata("mesh", "coarse");
    heddle_metadata("mesh", "fine");
    heddle_metadata("sampler", "gibbs");
    HEDDLE_SCOPE("main");
    double within = 0, around = 0;
    for (int step = 0; step < 3; step++) {
        heddle_label("step", (char[]){(char)('0' + step), 0});
        heddle_begin("assemble");
        assemble();
        heddle_end("assemble");
        around -= clock_ms(CLOCK_MONOTONIC);
        heddle_begin("solve");
        within -= clock_ms(CLOCK_MONOTONIC);
        solve();
        heddle_counter("residual", 1.0 / (1 << step));
        heddle_mark("converged");
        within += clock_ms(CLOCK_MONOTONIC);
        heddle_end("solve");
        around += clock_ms(CLOCK_MONOTONIC);
    }
    heddle_label("step", NULL);
    heddle_counter("residual", NAN);
    visit("output");
    printf("%f %f\n", within, around);
}

static void mistakes(void)
{
    heddle_begin("a");
    heddle_begin("b");
    heddle_end("a");
    heddle_end("b");
    heddle_end("never begun");
    for (int i = 0; i < 5; i++) {
        heddle_begin("step");
        heddle_begin("forgotten");
        heddle_end("step");
    }
    visit("after");
    heddle_begin("left open");
    spin_ms(50);
}

/** Each length, ending at the very end of mapped memory and with rubbish after it elsewhere. */
static void names(void)
{
    char *page = mmap(NULL, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
         *end = page + (1 << 16);
    if (page == MAP_FAILED || mprotect(end, 1 << 16, PROT_NONE) != 0)
        exit(1);
    for (int round = 0; round < 300; round++) {
        for (int length = 1; length <= 130; length++) {
            char *at_edge = end - length - 1, *within = page + 100 + round;
            memset(within, 0x80 + round % 4, 200);
            within[length] = at_edge[length] = '\0';
            memset(within, 'x', length);
            memset(at_edge, 'x', length);
            heddle_begin(round % 3 ? within : at_edge);
            heddle_end(round % 5 ? within : at_edge);
        }
    }
    memset(page, 'y', 5000);
    page[5000] = '\0';
    const char *odd[] = {
        page, "", NULL, "größe 温度", "\"quoted\", with;all\n", "=1+1", "\033[31mred", "bad\xff"};
    for (size_t i = 0; i < sizeof odd / sizeof *odd; i++)
        visit(odd[i]);
}

static pthread_barrier_t turn;

static void *visit_in_turns(void *unused)
{
    for (int i = 0; i < 3; i++) {
        pthread_barrier_wait(&turn);
        visit_often(i == 1 ? "unseen" : "seen", 100);
        pthread_barrier_wait(&turn);
    }
    return unused;
}

REAL_FRAME static void while_paused(void) { spin_ms(100); }

static void pausing(void)
{
    pthread_t thread;
    if (pthread_barrier_init(&turn, NULL, 2) != 0 ||
        pthread_create(&thread, NULL, visit_in_turns, NULL) != 0)
        exit(1);
    HEDDLE_SCOPE("main");
    for (int i = 0; i < 3; i++) {
        if (i == 1) {
            heddle_pause();
            while_paused();
            heddle_mark("unseen");
        } else if (i == 2) {
            heddle_begin("begun in the pause");
            heddle_resume();
            assemble();
            heddle_end("begun in the pause");
        }
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
    }
    pthread_join(thread, NULL);
}

REAL_FRAME static void start_up(void) { spin_ms(100); }

static void late_start(void)
{
    HEDDLE_SCOPE("main");
    heddle_begin("start-up");
    start_up();
    heddle_end("start-up");
    usleep(amount * 1000);
    heddle_begin("solve");
    solve();
    heddle_end("solve");
}

/** Visits until a line or the end comes on stdin, saying now and then how often and how late. */
static void steady(void)
{
    const double start = clock_ms(CLOCK_MONOTONIC);
    long visits = 0;
    for (fd_set input;;) {
        visit_often("step", amount);
        visits += amount;
        printf("%ld %.0f\n", visits, clock_ms(CLOCK_MONOTONIC) - start);
        fflush(stdout);
        FD_ZERO(&input);
        FD_SET(STDIN_FILENO, &input);
        if (select(1, &input, NULL, NULL, &(struct timeval){.tv_usec = 20000}) > 0)
            return;
    }
}

static void *flood_thread(void *unused)
{
    HEDDLE_SCOPE("flood");
    visit_often("step", amount);
    return unused;
}

static void flood(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        if (pthread_create(&threads[i], NULL, flood_thread, NULL) != 0)
            exit(1);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static void flood_and_die(void)
{
    flood_thread(NULL);
    raise(SIGKILL);
}

static volatile long handled;

static double in_handler_ms;

static void on_alarm(int number)
{
    heddle_begin("timed");
    const double start = clock_ms(CLOCK_MONOTONIC);
    churn(3000);
    in_handler_ms += clock_ms(CLOCK_MONOTONIC) - start;
    heddle_end("timed");
    visit(number == SIGALRM && handled % 2 ? "a handler with a name too long for one slot"
                                           : "handler");
    handled++;
}

static void in_handlers(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    visit_often("step", amount);
    signal(SIGALRM, SIG_IGN);
    printf("%ld %f\n", handled, in_handler_ms);
}

static void recursion(void)
{
    for (long depth = 0; depth < amount; depth++)
        heddle_begin("descend");
    visit("bottom");
    for (long depth = 0; depth < amount; depth++)
        heddle_end("descend");
    visit("after");
}

static void many_labels(void)
{
    for (long i = 0; i < amount; i++) {
        char value[24];
        snprintf(value, sizeof value, "%ld", i);
        heddle_label("item", value);
        visit("step");
    }
}

/** The second child comes from the bare system call, which runs no fork handler. */
static void forks(void)
{
    heddle_label("role", "inherited");
    HEDDLE_SCOPE("main");
    for (int bare = 0; bare < 2; bare++) {
        const pid_t child = bare ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
        visit_often(child ? "parent" : bare ? "bare child" : "child", 100000);
        if (!child)
            _exit(0);
        waitpid(child, NULL, 0);
    }
}

static void *exec_again(void *unused)
{
    heddle_begin("before exec");
    spin_ms(200);
    execl("/proc/self/exe", "regions", "late_start", "300", (char *)NULL);
    return unused;
}

static void exec_in_thread(void) { run_thread(exec_again, NULL); }

static ucontext_t host, fiber;

static void do_nothing(void) {}

REAL_FRAME static void run_local_fiber(void)
{
    char stack[1 << 16];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &host;
    makecontext(&fiber, do_nothing, 0);
    swapcontext(&host, &fiber);
}

REAL_FRAME static void visit_further_down(void)
{
    volatile char frame[4096] = {0};
    visit(frame[0] ? "" : "inner");
    KEEP_FRAME();
}

static void after_local_fiber(void)
{
    HEDDLE_SCOPE("outer");
    run_local_fiber();
    visit_further_down();
}

static void fiber_body(int a, int b, int c, int d, int e, int f, int g, int h)
{
    HEDDLE_SCOPE(a + b + c + d + e + f + g + h == 36 ? "fiber" : "wrong arguments");
    swapcontext(&fiber, &host);
    visit("resumed");
}

static void *run_fiber(void *unused)
{
    HEDDLE_SCOPE("host");
    swapcontext(&host, &fiber);
    visit("suspended");
    usleep(100000);
    return unused;
}

static void migration(void)
{
    static char stack[1 << 16];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &host;
    makecontext(&fiber, (void (*)(void))fiber_body, 8, 1, 2, 3, 4, 5, 6, 7, 8);
    run_thread(run_fiber, NULL);
    run_thread(run_fiber, NULL);
}

static void yield_for_ever(void)
{
    HEDDLE_SCOPE("fiber");
    for (;;) {
        swapcontext(&fiber, &host);
        visit("resumed");
    }
}

/** Most of its time lies within swapcontext. */
static void switching(void)
{
    static char stack[1 << 16];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, yield_for_ever, 0);
    for (int i = 0; i < 200000; i++) {
        swapcontext(&host, &fiber);
        visit("suspended");
    }
}

/** Its fibers come back by uc_link, of which nothing tells. */
static void short_fibers(void)
{
    static char stack[1 << 16];
    for (int i = 0; i < 1500; i++) {
        heddle_begin("dispatch");
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        fiber.uc_link = &host;
        makecontext(&fiber, do_nothing, 0);
        swapcontext(&host, &fiber);
        heddle_end("dispatch");
        HEDDLE_SCOPE("compute");
        for (volatile int step = 0; step < 400000; step++)
            continue;
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"phases", phases},
        {"mistakes", mistakes},
        {"names", names},
        {"pausing", pausing},
        {"late_start", late_start},
        {"steady", steady},
        {"flood", flood},
        {"flood_and_die", flood_and_die},
        {"in_handlers", in_handlers},
        {"recursion", recursion},
        {"many_labels", many_labels},
        {"forks", forks},
        {"migration", migration},
        {"switching", switching},
        {"short_fibers", short_fibers},
        {"exec_in_thread", exec_in_thread},
        {"after_local_fiber", after_local_fiber},
    };
    amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    }
    return 2;
}
