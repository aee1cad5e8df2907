// Begins a recording from within the program, and waits at its exit for the host to finish.
#include "probe/state.h"
#include "wire/futex.h"
#include "wire/hosting.h"

#include <signal.h>
#include <stdio.h>

/** The host goes on when the program stops waiting for it. */
enum { LONGEST_WAIT_IN_SECONDS = 600 };

/** The process that is starting a recording, or 0. A forked child may find its parent here. */
static uint32_t starting;
static long hosted_pid;

int __cxa_atexit(void (*handler)(void *), void *argument, void *library);

bool heddle_probe_start(const char *const *arguments)
{
    HD_KEEP_ERRNO;
    static bool has_failed;
    const uint32_t pid = syscall(SYS_getpid);
    const uint64_t mask = hd_change_signal_mask(SIG_BLOCK, UINT64_MAX);
    while (__atomic_exchange_n(&starting, pid, __ATOMIC_ACQUIRE) == pid)
        hd_futex_wait(&starting, pid, NULL);
    static char segment[HD_LONGEST_REPLY];
    const bool is_new =
        !heddle_probe_control() && !has_failed && !hosted_pid &&
        !(has_failed = !heddle_probe_run_heddle(arguments, segment) || !hd_attach(segment));
    if (is_new) {
        hosted_pid = pid;
        hd_admit_reader(heddle_probe_control());
    }
    HD_STORE(starting, 0);
    hd_futex_wake(&starting);
    hd_change_signal_mask(SIG_SETMASK, mask);
    return is_new;
}

void hd_start_if_asked(void)
{
    if (!HD_LOAD(hd_awaits_start))
        return;
    heddle_probe_start((const char *[]){HD_HOST_COMMAND, NULL});
    HD_STORE(hd_awaits_start, false);
}

int64_t heddle_probe_cut(void)
{
    HD_KEEP_ERRNO;
    struct hd_control *control = heddle_probe_control();
    if (!control)
        return -1;
    const uint32_t number = HD_INCREASE(control->cuts_asked, 1);
    for (struct hd_patience patience = {0};;) {
        const uint32_t heartbeat = HD_LOAD(control->heartbeat);
        if ((int32_t)(HD_LOAD(control->cuts_made) - number) >= 0)
            return HD_LOAD(control->cut_time);
        if (!hd_wait_for_pass(control, &patience, heartbeat))
            return -1;
    }
}

void heddle_probe_flush_stdout(void)
{
    HD_KEEP_ERRNO;
    if (ftrylockfile(stdout) == 0) {
        fflush_unlocked(stdout);
        funlockfile(stdout);
    }
}

static void await_host(void *unused)
{
    (void)unused;
    HD_KEEP_ERRNO;
    struct hd_control *control = hd_attached_control();
    heddle_probe_flush_stdout();
    HD_STORE(control->is_exiting, 1);
    hd_futex_wake(&control->is_exiting);
    struct timespec deadline;
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LONGEST_WAIT_IN_SECONDS;
    pthread_mutex_timedlock(&control->host_lifeline, &deadline);
}

/** A handler that is added now runs after all destructors, which may have regions too. */
__attribute__((destructor)) static void end_recording(void)
{
    if (hosted_pid == syscall(SYS_getpid) && __cxa_atexit(await_host, NULL, NULL) != 0)
        await_host(NULL);
}
