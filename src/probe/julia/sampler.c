// The timers, and what their signal does.
#include "probe/julia/julia.h"
#include "probe/loaded/walk.h"

#ifdef __x86_64__
#include "probe/registers_x86_64.h"
#else
#include "probe/registers_aarch64.h"
#endif

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/** Beside the timer sampler's, since the process may be recorded as well. */
enum { SIGNAL = 56, DEEPEST = 8192, LEAST_WORK_FOR_COST = 10, SECOND = 1000000000 };

struct thread {
    int timer; // -1 if there is none.
    pid_t tid;
    uint64_t sampled_until;
    struct hd_known_stack known;
    struct hd_julia_sample sample;
    uint64_t addresses[DEEPEST];
};

static struct hd_julia_plan plan;
static struct thread *threads;
static uint64_t used;
static int is_running, handlers_running;

/** As the kernel numbers it. */
static clockid_t cpu_clock_of(pid_t tid) { return (clockid_t)(~(unsigned)tid << 3 | 6); }

static uint64_t cpu_time_of(pid_t tid)
{
    struct timespec time = {0};
    syscall(SYS_clock_gettime, cpu_clock_of(tid), &time);
    return time.tv_sec * (uint64_t)SECOND + time.tv_nsec;
}

static void take_sample(struct thread *thread, const ucontext_t *context)
{
    struct hd_julia_sample *sample = &thread->sample;
    // Timers fire on the kernel's tick, whatever their period, so each sample is weighed.
    const uint64_t now = cpu_time_of(thread->tid), weight = now - thread->sampled_until;
    if (weight < LEAST_WORK_FOR_COST * sample->cost)
        return;
    struct hd_own_walk walk = {
        {.known = HD_ALL_REGISTERS}, true, &thread->known, thread->addresses, .room = DEEPEST};
    hd_copy_registers(context, walk.registers.value);
    hd_walk_own_stack(&walk);
    const void *task = plan.current_task();
    thread->sampled_until = cpu_time_of(thread->tid);
    *sample = (struct hd_julia_sample){walk.depth,      walk.is_whole,
                                       weight,          thread->sampled_until - now,
                                       (uintptr_t)task, task ? plan.current_thread() : -1};
    const uint64_t head = sizeof *sample / sizeof *plan.words, size = head + sample->depth;
    for (uint64_t start = HD_LOAD(used); start + size <= plan.room; start = HD_LOAD(used)) {
        if (__sync_bool_compare_and_swap(&used, start, start + size)) {
            memcpy(plan.words + start, sample, sizeof *sample);
            memcpy(plan.words + start + head, thread->addresses,
                   sample->depth * sizeof *plan.words);
            return;
        }
    }
}

/** It stays installed, since a signal may be on its way when the timers end. */
static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    HD_KEEP_ERRNO;
    HD_INCREASE(handlers_running, 1);
    const unsigned place = info->si_value.sival_int;
    if (HD_LOAD(is_running) && info->si_code == SI_TIMER && place < plan.thread_count &&
        threads[place].tid == syscall(SYS_gettid))
        take_sample(&threads[place], context);
    HD_INCREASE(handlers_running, -1);
}

static void start_timer(int place)
{
    struct thread *thread = &threads[place];
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGNAL, .sigev_value.sival_int = place};
    event._sigev_un._tid = thread->tid = plan.tids[place];
    thread->sampled_until = cpu_time_of(thread->tid);
    const struct timespec period = {plan.period / SECOND, plan.period % SECOND};
    if (syscall(SYS_timer_create, cpu_clock_of(thread->tid), &event, &thread->timer) == 0)
        syscall(SYS_timer_settime, thread->timer, 0, &(struct itimerspec){period, period}, NULL);
    else
        thread->timer = -1;
}

int heddle_julia_start(const struct hd_julia_plan *given)
{
    struct sigaction action;
    if (threads || sigaction(SIGNAL, NULL, &action) != 0 ||
        (action.sa_handler != SIG_DFL && action.sa_sigaction != on_signal))
        return EBUSY;
    action = (struct sigaction){.sa_sigaction = on_signal,
                                .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask); // Julia's handler for Ctrl-C would not return here.
    if (sigaction(SIGNAL, &action, NULL) != 0 ||
        !(threads = calloc(given->thread_count, sizeof *threads)))
        return errno;
    plan = *given;
    used = 0;
    hd_note_loaded_code();
    HD_STORE(is_running, true);
    for (unsigned place = 0; place < plan.thread_count; place++)
        start_timer((int)place);
    return 0;
}

uint64_t heddle_julia_stop(void)
{
    __atomic_store_n(&is_running, false, __ATOMIC_SEQ_CST);
    for (unsigned place = 0; threads && place < plan.thread_count; place++)
        if (threads[place].timer >= 0)
            syscall(SYS_timer_delete, threads[place].timer);
    while (HD_LOAD(handlers_running))
        sched_yield();
    free(threads);
    threads = NULL;
    return used;
}
