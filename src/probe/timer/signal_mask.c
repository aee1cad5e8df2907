// Keeps the timer's signal unblocked, and out of the calls that wait for signals, while the
// program sees the mask that it asked for.
#include "probe/timer/timer.h"

#include <sys/signalfd.h>

typedef int mask_fn(int how, const sigset_t *set, sigset_t *old);

static bool names_signal(const sigset_t *set) { return sigismember(set, HD_TIMER_SIGNAL) == 1; }

static int change_mask(mask_fn *next, int how, const sigset_t *set, sigset_t *old)
{
    struct hd_sampled_thread *thread = hd_sampled;
    if (!thread)
        return next(how, set, old);
    const bool was_blocked = thread->blocks_signal;
    sigset_t without;
    if (set && (how == SIG_BLOCK || how == SIG_SETMASK || how == SIG_UNBLOCK)) {
        // Before the call, which may deliver a signal that was pending.
        if (names_signal(set) || how == SIG_SETMASK)
            thread->blocks_signal = names_signal(set) && how != SIG_UNBLOCK;
        // A program with a handler for it may really use it, and gets what it asks for.
        if (how != SIG_UNBLOCK && !hd_program_handles_timer_signal()) {
            without = *set;
            sigdelset(&without, HD_TIMER_SIGNAL);
            set = &without;
        }
    }
    const int result = next(how, set, old);
    if (result == 0 && old && was_blocked)
        sigaddset(old, HD_TIMER_SIGNAL);
    return result;
}

HD_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(HD_NEXT(sigprocmask), how, set, old);
}

HD_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(HD_NEXT(pthread_sigmask), how, set, old);
}

HD_EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    siginfo_t own;
    info = info ? info : &own;
    // A tick can only be pending as the call begins, so waiting anew hardly stretches the timeout.
    for (;;) {
        const int signal = HD_NEXT(sigtimedwait)(set, info, timeout);
        if (signal != HD_TIMER_SIGNAL || !hd_is_timer_tick(info))
            return signal;
    }
}

HD_EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return sigtimedwait(set, info, NULL);
}

HD_EXPORT int sigwait(const sigset_t *set, int *signal)
{
    HD_KEEP_ERRNO;
    int received;
    do
        received = sigtimedwait(set, NULL, NULL);
    while (received < 0 && errno == EINTR);
    if (received < 0)
        return errno;
    *signal = received;
    return 0;
}

HD_EXPORT int signalfd(int fd, const sigset_t *set, int flags)
{
    // Reads cannot be filtered. A set that lacks the next signal wants this one on purpose.
    sigset_t chosen = *set;
    if (hd_timer_running && sigismember(set, HD_TIMER_SIGNAL + 1) == 1)
        sigdelset(&chosen, HD_TIMER_SIGNAL);
    return HD_NEXT(signalfd)(fd, &chosen, flags);
}

/** These wrappers may be called in signal handlers, where a first look-up would not be safe. */
__attribute__((constructor)) static void look_up_early(void)
{
    sigset_t mask;
    heddle_probe_hide_calls(true);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    sigaction(SIGUSR1, NULL, NULL);
    HD_KEEP_ERRNO;
    signal(0, SIG_DFL);
    heddle_probe_hide_calls(false);
}
