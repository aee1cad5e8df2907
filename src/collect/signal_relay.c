#include "collect/signal_relay.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/** Batch systems signal a job's processes one after the other. */
#define SECOND_COPY_WAIT (20 * HD_MILLISECOND)

static bool take_pending(int signal, int64_t patience)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    const struct timespec timeout = hd_timespec(patience);
    return sigtimedwait(&one, NULL, &timeout) == signal;
}

static _Noreturn void be_witness(int socket)
{
    // A name without "heddle", so that `pkill heddle` does not pass for a signal to the group.
    prctl(PR_SET_NAME, "signal-witness", 0, 0, 0);
    hd_close_other_descriptors(&socket, 1);
    for (int signal; recv(socket, &signal, sizeof signal, 0) == sizeof signal;) {
        const bool got_it = take_pending(signal, SECOND_COPY_WAIT);
        send(socket, &got_it, sizeof got_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

void hd_relay_begin(struct hd_signal_relay *relay)
{
    // Faults are our own, and job control must stop us too, or the shell would not get its turn.
    static const int own[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL, SIGTRAP,
                              SIGSYS,  SIGTSTP, SIGTTIN, SIGTTOU};
    sigfillset(&relay->relayed);
    for (size_t i = 0; i < HD_COUNT(own); i++)
        sigdelset(&relay->relayed, own[i]);
    sigprocmask(SIG_BLOCK, &relay->relayed, &relay->original_mask);
    // If it were ignored, the program's exit status would be thrown away.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &relay->original_child_action);

    int ends[2] = {-1, -1};
    relay->witness = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (relay->witness == 0)
        be_witness(ends[1]);
    hd_close_at(&ends[1]);
    relay->socket = ends[0];
}

void hd_relay_restore(const struct hd_signal_relay *relay)
{
    sigaction(SIGCHLD, &relay->original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &relay->original_mask, NULL);
}

static bool witness_got(const struct hd_signal_relay *relay, int signal)
{
    bool got_it = false;
    return send(relay->socket, &signal, sizeof signal, MSG_NOSIGNAL) == sizeof signal &&
           recv(relay->socket, &got_it, sizeof got_it, 0) == sizeof got_it && got_it;
}

static bool is_ctrl_c(const siginfo_t *info)
{
    return info->si_signo == SIGINT && info->si_code == SI_KERNEL;
}

static void pass_on(struct hd_signal_relay *relay, int program, const siginfo_t *info)
{
    relay->saw_ctrl_c |= is_ctrl_c(info);
    if (info->si_signo == SIGCHLD)
        return;
    if (info->si_signo == relay->diverted_signal) {
        kill(relay->diverted_to, info->si_signo);
        return;
    }
    if (witness_got(relay, info->si_signo)) {
        // `timeout` signals us and then the group. The witness has vouched for both copies.
        if (info->si_signo < SIGRTMIN)
            take_pending(info->si_signo, 0);
        if (getpgid(program) == getpgrp())
            return;
    }
    const bool from_process =
        info->si_code == SI_USER || info->si_code == SI_QUEUE || info->si_code == SI_TKILL;
    if (from_process && (info->si_pid == program || info->si_pid == getpid()))
        return;
    if (info->si_code == SI_QUEUE)
        sigqueue(program, info->si_signo, info->si_value);
    else
        kill(program, info->si_signo);
}

int hd_relay_until_exit(struct hd_signal_relay *relay, int program, struct rusage *usage)
{
    for (;;) {
        int status = 0;
        if (wait4(program, &status, WNOHANG, usage) != 0)
            return status;
        siginfo_t info;
        if (sigwaitinfo(&relay->relayed, &info) > 0)
            pass_on(relay, program, &info);
    }
}

void hd_relay_end(struct hd_signal_relay *relay)
{
    hd_close_at(&relay->socket);
    if (relay->witness > 0 && kill(relay->witness, SIGKILL) == 0)
        waitpid(relay->witness, NULL, 0);
    for (siginfo_t info; sigtimedwait(&relay->relayed, &info, &(struct timespec){0}) > 0;)
        relay->saw_ctrl_c |= is_ctrl_c(&info);
    hd_relay_restore(relay);
}
