// The timer's signal handler, and the program's own idea of what that signal does.
//
// The program may set any action for the signal. It is remembered, reported back, and applied to
// every such signal that does not come from our timers.
#include "probe/timer/timer.h"

static struct sigaction program_action;
static pid_t own_pid;

void hd_note_own_pid(void) { own_pid = (pid_t)syscall(SYS_getpid); }

bool hd_is_own_process(void) { return syscall(SYS_getpid) == own_pid; }

bool hd_program_handles_timer_signal(void)
{
    return program_action.sa_handler != SIG_DFL && program_action.sa_handler != SIG_IGN;
}

bool hd_is_timer_tick(const siginfo_t *info)
{
    return info->si_signo == HD_TIMER_SIGNAL && info->si_code == SI_TIMER &&
           info->si_value.sival_ptr == HD_TIMER_COOKIE;
}

/** Really blocks the signal, as the program asked, and leaves it pending. */
static void put_back(siginfo_t *info, ucontext_t *context)
{
    sigaddset(&context->uc_sigmask, HD_TIMER_SIGNAL);
    if (info->si_code == SI_TKILL)
        syscall(SYS_rt_tgsigqueueinfo, own_pid, syscall(SYS_gettid), HD_TIMER_SIGNAL, info);
    else if (syscall(SYS_rt_sigqueueinfo, own_pid, HD_TIMER_SIGNAL, info) != 0)
        syscall(SYS_kill, own_pid, HD_TIMER_SIGNAL);
}

static uint64_t outer_mask_of(const ucontext_t *context)
{
    uint64_t mask;
    memcpy(&mask, &context->uc_sigmask, sizeof mask);
    return mask;
}

static void deliver_to_program(siginfo_t *info, ucontext_t *context)
{
    const struct sigaction action = program_action;
    // If it comes though it is really blocked, a call such as sigsuspend has let it in.
    if (hd_sampled && hd_sampled->blocks_signal &&
        !(outer_mask_of(context) & HD_TIMER_SIGNAL_BIT)) {
        put_back(info, context);
    } else if (action.sa_handler == SIG_DFL) {
        __sigaction(HD_TIMER_SIGNAL, &action, NULL);
        sigdelset(&context->uc_sigmask, HD_TIMER_SIGNAL);
        syscall(SYS_tgkill, own_pid, syscall(SYS_gettid), HD_TIMER_SIGNAL);
    } else if (action.sa_handler != SIG_IGN) {
        uint64_t handler_mask;
        memcpy(&handler_mask, &action.sa_mask, sizeof handler_mask);
        hd_change_signal_mask(SIG_SETMASK,
                              outer_mask_of(context) | handler_mask | HD_TIMER_SIGNAL_BIT);
        if (action.sa_flags & SA_RESETHAND)
            program_action = (struct sigaction){.sa_handler = SIG_DFL};
        if (action.sa_flags & SA_SIGINFO)
            action.sa_sigaction(HD_TIMER_SIGNAL, info, context);
        else
            action.sa_handler(HD_TIMER_SIGNAL);
    }
}

/**
 * A tick that sigsuspend has let in ends that wait, and blocks the signal again. One of the
 * program's own that had queued up behind it must not be left there.
 */
static void deliver_next(ucontext_t *context)
{
    const uint64_t timers = HD_TIMER_SIGNAL_BIT;
    siginfo_t next;
    while (syscall(SYS_rt_sigtimedwait, &timers, &next, &(struct timespec){0}, sizeof timers) > 0) {
        if (!hd_is_timer_tick(&next)) {
            deliver_to_program(&next, context);
            return;
        }
    }
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    HD_KEEP_ERRNO;
    if (!hd_is_timer_tick(info)) {
        deliver_to_program(info, context);
        return;
    }
    if (hd_sampled && heddle_probe_control())
        hd_take_sample(hd_sampled, context);
    else if (hd_sampled)
        hd_stop_timer(hd_sampled);
    if (outer_mask_of(context) & HD_TIMER_SIGNAL_BIT)
        deliver_next(context);
}

bool hd_install_handler(void)
{
    hd_note_own_pid();
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    // With glibc's own signals too: a cancellation must not cut a sample in two.
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    return __sigaction(HD_TIMER_SIGNAL, &action, &program_action) == 0;
}

static bool is_hidden(int signal)
{
    return signal == HD_TIMER_SIGNAL && hd_timer_running && hd_is_own_process();
}

static void set_program_action(const struct sigaction *action)
{
    program_action = *action;
    if (hd_program_handles_timer_signal() && hd_sampled && hd_sampled->blocks_signal)
        hd_change_signal_mask(SIG_BLOCK, HD_TIMER_SIGNAL_BIT);
}

HD_EXPORT int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    if (!is_hidden(signal))
        return hd_set_other_action(signal, action, old);
    const struct sigaction before = program_action;
    if (action)
        set_program_action(action);
    if (old)
        *old = before;
    return 0;
}

static sighandler_t swap_handler(sighandler_t handler, int flags)
{
    const sighandler_t before = program_action.sa_handler;
    set_program_action(&(struct sigaction){.sa_handler = handler, .sa_flags = flags});
    return before;
}

// libc's other ways to set an action call its sigaction directly, so each needs a wrapper.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define WRAP_SIGNAL(name, flags)                                                                  \
    HD_EXPORT sighandler_t name(int number, sighandler_t handler);                                \
    sighandler_t name(int number, sighandler_t handler)                                           \
    {                                                                                             \
        return is_hidden(number) ? swap_handler(handler, flags) : HD_NEXT(name)(number, handler); \
    }

WRAP_SIGNAL(signal, SA_RESTART)
WRAP_SIGNAL(bsd_signal, SA_RESTART)
WRAP_SIGNAL(ssignal, SA_RESTART)
WRAP_SIGNAL(sysv_signal, SA_RESETHAND | SA_NODEFER)
WRAP_SIGNAL(__sysv_signal, SA_RESETHAND | SA_NODEFER)

HD_EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    if (!is_hidden(number))
        return HD_NEXT(sigset)(number, handler);
    return handler == SIG_HOLD ? program_action.sa_handler : swap_handler(handler, 0);
}

HD_EXPORT int sigignore(int number)
{
    if (!is_hidden(number))
        return HD_NEXT(sigignore)(number);
    swap_handler(SIG_IGN, 0);
    return 0;
}
