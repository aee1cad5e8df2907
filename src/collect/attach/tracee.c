#include "collect/attach/tracee.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define LONGEST_WAIT (5 * HD_SECOND)

/** What the kernel keeps as the result of a system call that it may start again. */
enum { RESTART = 512, RESTART_UNLESS_HANDLED = 514, RESTART_WITH_TIME_LEFT = 516 };
/** PTRACE_EVENT_STOP, which glibc has had only since 2.26. */
enum { EVENT_STOP = 128 };

int hd_await_stop(struct hd_collector *collector, int tid)
{
    const int64_t began = hd_now();
    for (int64_t waited = 0; waited < LONGEST_WAIT; waited = hd_now() - began) {
        int status;
        const int found = waitpid(tid, &status, __WALL | WNOHANG);
        if (found > 0 && WIFSTOPPED(status))
            return status;
        if (found) {
            errno = ESRCH;
            return -1;
        }
        hd_rings_beat(&collector->rings);
        const struct timespec nap = hd_timespec(HD_MIN(waited / 4, HD_MILLISECOND));
        nanosleep(&nap, NULL);
    }
    errno = ETIMEDOUT;
    return -1;
}

bool hd_interrupt(struct hd_collector *collector, struct hd_tracee *tracee, bool is_stopped)
{
    // Any stop uses the request up, and a signal may come first.
    for (long signal = 0;; is_stopped = true) {
        if (ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL) != 0 ||
            (is_stopped && ptrace(PTRACE_CONT, tracee->tid, NULL, signal) != 0))
            return false;
        const int status = hd_await_stop(collector, tracee->tid);
        if (status < 0)
            return false;
        signal = WSTOPSIG(status);
        tracee->is_job_stopped = signal != SIGTRAP;
        if (status >> 16 == EVENT_STOP)
            return true;
    }
}

bool hd_stop_thread(struct hd_collector *collector, int tid, struct hd_tracee *tracee)
{
    *tracee = (struct hd_tracee){.tid = tid};
    struct user_regs_struct *registers = &tracee->registers;
    if (ptrace(PTRACE_SEIZE, tid, NULL, (long)PTRACE_O_TRACESYSGOOD) != 0 ||
        !hd_interrupt(collector, tracee, false) ||
        ptrace(PTRACE_GETREGS, tid, NULL, registers) != 0)
        return false;
    // epoll_wait and a few others fail at a stop, though no handler has run.
    if ((long)registers->orig_rax >= 0 && registers->orig_rax != SYS_close &&
        (long)registers->rax == -EINTR) {
        registers->rax = -RESTART_UNLESS_HANDLED;
        ptrace(PTRACE_SETREGS, tid, NULL, registers);
    }
    return true;
}

void hd_resume_thread(const struct hd_tracee *tracee)
{
    ptrace(PTRACE_SETREGS, tracee->tid, NULL, &tracee->registers);
    ptrace(PTRACE_DETACH, tracee->tid, NULL, NULL);
}

bool hd_is_blocked(const struct hd_tracee *tracee)
{
    const long result = -(long)tracee->registers.rax;
    return (long)tracee->registers.orig_rax >= 0 && result >= RESTART &&
           result <= RESTART_WITH_TIME_LEFT;
}

struct user_regs_struct hd_registers_to_retry(const struct hd_tracee *tracee)
{
    struct user_regs_struct registers = tracee->registers;
    if (hd_is_blocked(tracee)) {
        registers.rax = registers.orig_rax;
        registers.rip -= sizeof HD_SYSTEM_CALL - 1;
    }
    registers.orig_rax = -1;
    return registers;
}

const struct hd_sampled_stack *hd_unwind_tracee(struct hd_collector *collector,
                                                struct hd_process *process,
                                                const struct hd_tracee *tracee)
{
    const struct user_regs_struct *from = &tracee->registers;
    const uint64_t values[] = {from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi,
                               from->rbp, from->rsp, from->r8,  from->r9,  from->r10, from->r11,
                               from->r12, from->r13, from->r14, from->r15, from->rip};
    struct hd_registers registers = {0};
    for (unsigned number = 0; number < HD_COUNT(values); number++)
        hd_register_set(&registers, number, values[number]);
    collector->live.tid = tracee->tid;
    hd_unwind_live(&collector->stack, &process->space, &process->jit, registers, NULL,
                   &collector->live);
    return &collector->stack;
}
