#include "collect/stay.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/running.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define NAP (20 * HD_MILLISECOND)

bool hd_check_running(int pid, struct hd_error *error)
{
    const int64_t group = hd_status_number(pid, "Tgid"), user = hd_user_of(pid);
    if (group < 0 && kill(pid, 0) != 0 && errno == EPERM)
        return hd_fail(error, HD_SYSTEM,
                       "process %d is another user's, and /proc hides it (its option hidepid)",
                       pid);
    if (group < 0)
        return hd_fail(error, HD_SYSTEM, "there is no process %d", pid);
    if (group != pid)
        return hd_fail(error, HD_SYSTEM, "%d is a thread; its process is %d", pid, (int)group);
    if (hd_has_ended(pid))
        return hd_fail(error, HD_SYSTEM,
                       "process %d has ended, or at least its first thread, without which heddle "
                       "cannot attach",
                       pid);
    HD_AUTO_FREE char *path = hd_format("/proc/%d/maps", pid);
    HD_AUTO_CLOSE int maps = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (maps >= 0)
        return true;
    if (user != geteuid())
        return hd_fail(
            error, HD_SYSTEM,
            "process %d belongs to user %d; attaching needs that user, or CAP_SYS_PTRACE", pid,
            (int)user);
    return hd_fail(error, HD_SYSTEM,
                   "process %d is not dumpable: it is setuid, has capabilities, or has used "
                   "prctl(PR_SET_DUMPABLE); attaching needs CAP_SYS_PTRACE",
                   pid);
}

static sigset_t held_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, HD_SNAPSHOT_SIGNAL};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < HD_COUNT(numbers); i++) {
        struct sigaction action;
        if (numbers[i] != SIGHUP ||
            (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
            sigaddset(&signals, numbers[i]); // nohup is heeded.
    }
    return signals;
}

void hd_hold_signals(void)
{
    const sigset_t signals = held_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

void hd_stay(int pid, int64_t duration, int collector)
{
    const sigset_t signals = held_signals();
    const int64_t end = duration ? hd_add(hd_now(), duration) : INT64_MAX;
    for (int64_t now; (now = hd_now()) < end && hd_is_running(pid) && hd_is_running(collector);) {
        const struct timespec nap = hd_timespec(HD_MIN(end - now, NAP));
        const int signal = sigtimedwait(&signals, NULL, &nap);
        if (signal == HD_SNAPSHOT_SIGNAL)
            kill(collector, signal);
        else if (signal > 0)
            break;
    }
}
