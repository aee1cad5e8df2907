// calls WAY [AMOUNT]: small programs for tracing calls, and for the flight recorder.
#define _GNU_SOURCE
#include <heddle.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define CALLED __attribute__((noinline))
#else
#define CALLED __attribute__((noipa))
#endif
#define UNTRACED CALLED __attribute__((no_instrument_function))
#define NO_TAIL() __asm__ volatile("" ::: "memory")

static long amount;
static ucontext_t host, fibers[2];

CALLED void leaf(void) { NO_TAIL(); }

CALLED void twig(long leaves)
{
    while (leaves--)
        leaf();
    NO_TAIL();
}

CALLED void branch(void)
{
    twig(3);
    leaf();
    NO_TAIL();
}

CALLED void nested(void)
{
    for (long i = 0; i < amount; i++)
        branch();
    NO_TAIL();
}

CALLED void begin_solving(void)
{
    heddle_begin("solve");
    NO_TAIL();
}

CALLED void end_solving(void)
{
    heddle_end("solve");
    NO_TAIL();
}

CALLED void nap(int milliseconds)
{
    usleep(milliseconds * 1000);
    NO_TAIL();
}

CALLED void with_regions(void)
{
    HEDDLE_SCOPE("all");
    heddle_label("phase", "\"first\"");
    for (int i = 0; i < 3; i++) {
        begin_solving();
        nap(20);
        heddle_counter("residual", 1.5 * i);
        end_solving();
        heddle_mark("solved");
    }
}

CALLED void switch_recording(int on)
{
    if (on)
        heddle_resume();
    else
        heddle_pause();
    NO_TAIL();
}

CALLED void phase(int on)
{
    nested();
    switch_recording(on);
    nested();
    NO_TAIL();
}

CALLED void with_pauses(void)
{
    for (int i = 0; i < 8; i++)
        phase(i % 4 > 1);
    NO_TAIL();
}

CALLED void fiber_step(int number)
{
    HEDDLE_SCOPE("step");
    nap(10);
    heddle_mark("rested");
    swapcontext(&fibers[number], &host);
}

CALLED void fiber_main(int number)
{
    for (;;)
        fiber_step(number);
}

/** It makes no traced call while the fiber is suspended. */
UNTRACED void *resume_and_rest(void *number)
{
    swapcontext(&host, &fibers[(long)number]);
    usleep(100000);
    return NULL;
}

UNTRACED void make_fiber(int number, void (*function)(int))
{
    static char stacks[2][1 << 16];
    getcontext(&fibers[number]);
    fibers[number].uc_stack = (stack_t){.ss_sp = stacks[number], .ss_size = sizeof *stacks};
    makecontext(&fibers[number], (void (*)(void))function, 1, number);
}

CALLED void in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0 || pthread_join(thread, NULL) != 0)
        exit(1);
}

CALLED void suspension(void)
{
    make_fiber(0, fiber_main);
    for (int i = 0; i < 3; i++)
        in_thread(resume_and_rest, NULL);
    NO_TAIL();
}

/** Makes calls on two fibers and its own stack, each time that a line comes. */
CALLED void busy_step(int number)
{
    twig(amount);
    swapcontext(&fibers[number], &host);
    NO_TAIL();
}

CALLED void busy_fiber(int number)
{
    for (;;)
        busy_step(number);
}

CALLED void round_of_fibers(void)
{
    for (int i = 0; i < 2; i++)
        swapcontext(&host, &fibers[i]);
    branch();
    NO_TAIL();
}

UNTRACED int is_asked_again(void)
{
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}

CALLED void on_demand(void)
{
    make_fiber(0, busy_fiber);
    make_fiber(1, busy_fiber);
    while (is_asked_again())
        round_of_fibers();
    NO_TAIL();
}

CALLED long left(int depth);
CALLED long right(int depth);

#define BRANCH_OUT(name)                                                       \
    long name(int depth)                                                       \
    {                                                                          \
        const long calls = depth ? left(depth - 1) + right(depth - 1) + 1 : 1; \
        NO_TAIL();                                                             \
        return calls;                                                          \
    }
BRANCH_OUT(left)
BRANCH_OUT(right)

/** Every call has a path of its own. */
CALLED void explosion(void)
{
    printf("%ld\n", left((int)amount));
    branch();
    NO_TAIL();
}

static volatile long alarms;

CALLED void on_alarm(int signal)
{
    alarms++;
    twig(1);
    NO_TAIL();
}

CALLED void with_alarms(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    nested();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%ld\n", alarms);
}

static sigjmp_buf timeout;

CALLED void on_timeout(int signal)
{
    char room[2000];
    __asm__ volatile("" : : "r"(room) : "memory");
    alarms++;
    siglongjmp(timeout, 1);
}

CALLED void with_timeouts(void)
{
    signal(SIGALRM, on_timeout);
    sigsetjmp(timeout, 1);
    if (alarms == amount)
        return;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL);
    for (;;)
        leaf();
}

CALLED void switch_to_fiber(void)
{
    swapcontext(&host, &fibers[0]);
    NO_TAIL();
}

CALLED void make_mapped_fiber(void)
{
    getcontext(&fibers[0]);
    fibers[0].uc_stack = (stack_t){
        .ss_sp = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .ss_size = 1 << 20};
    makecontext(&fibers[0], (void (*)(void))busy_fiber, 1, 0);
    NO_TAIL();
}

CALLED void *run_mapped_fiber(void *unused)
{
    make_mapped_fiber();
    for (int i = 0; i < 10; i++)
        switch_to_fiber();
    return unused;
}

/** The fiber's stack will lie just below the thread's. */
CALLED void on_small_stack(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    pthread_setattr_default_np(&attributes);
    in_thread(run_mapped_fiber, NULL);
    NO_TAIL();
}

CALLED void before(void) { NO_TAIL(); }
CALLED void after(void) { NO_TAIL(); }
CALLED void rare(void) { NO_TAIL(); }

CALLED void *incident(void *unused)
{
    twig(amount);
    before();
    rare();
    after();
    twig(amount);
    return unused;
}

CALLED void in_late_thread(void)
{
    in_thread(incident, NULL);
    NO_TAIL();
}

CALLED void in_child(void)
{
    if (fork() == 0)
        _exit(incident(NULL) != NULL);
    wait(NULL);
}

CALLED void incidents(void)
{
    while (is_asked_again())
        incident(NULL);
    NO_TAIL();
}

CALLED void request(int milliseconds)
{
    HEDDLE_SCOPE("handling");
    HEDDLE_SCOPE("handling a request with a long name");
    if (milliseconds)
        nap(milliseconds);
    twig(10);
}

CALLED void requests(void)
{
    for (long i = 0; i < amount; i++)
        request(i == amount / 2 ? 400 : 0);
    heddle_snapshot("all were served");
}

CALLED void crash(void)
{
    twig(amount);
    before();
    abort();
}

CALLED void *work_briefly(void *unused)
{
    twig(1000);
    // The next thread ends this fiber, by taking its stack.
    make_fiber(0, busy_fiber);
    switch_to_fiber();
    return unused;
}

CALLED void many_threads(void)
{
    for (long i = 0; i < amount; i++)
        in_thread(work_briefly, NULL);
    NO_TAIL();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"nested", nested},
                {"with_regions", with_regions},
                {"suspension", suspension},
                {"on_demand", on_demand},
                {"with_alarms", with_alarms},
                {"in_late_thread", in_late_thread},
                {"in_child", in_child},
                {"incidents", incidents},
                {"requests", requests},
                {"crash", crash},
                {"with_pauses", with_pauses},
                {"explosion", explosion},
                {"with_timeouts", with_timeouts},
                {"on_small_stack", on_small_stack},
                {"many_threads", many_threads}};
    amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    }
    return 2;
}
