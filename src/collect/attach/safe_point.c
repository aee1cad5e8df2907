// Finds a thread that can call dlopen: one that holds no lock of the allocator or of the dynamic
// linker, is in no signal handler, and has room on its stack.
#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/running.h"
#include "collect/attach/tracee.h"
#include "collect/patching/patching.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define LONGEST_SEARCH (3 * HD_SECOND)

enum { EPOLL_PWAIT2 = 441 }; // Older headers lack it.

bool hd_explain_ptrace_refusal(int pid, int cause, struct hd_error *error)
{
    const int64_t scope = hd_ptrace_scope();
    const int64_t tracer = hd_status_number(pid, "TracerPid");
    if (cause == ESRCH)
        return hd_fail(error, HD_SYSTEM, "process %d has ended", pid);
    if (cause == ETIMEDOUT)
        return hd_fail(
            error, HD_SYSTEM,
            "a thread of process %d did not stop within 5 s; it may be waiting for a disk", pid);
    if (tracer > 0)
        return hd_fail(
            error, HD_SYSTEM,
            "--calls needs ptrace, but process %d is being traced already, by process %d", pid,
            (int)tracer);
    if (scope > 0 && (geteuid() || scope > 2))
        return hd_fail(error, HD_SYSTEM,
                       "--calls needs ptrace, which is denied: kernel.yama.ptrace_scope is %d (%s)",
                       (int)scope,
                       scope > 2 ? "only a reboot can lower that"
                                 : "root may, and with 0 anyone may");
    return hd_fail(error, HD_SYSTEM,
                   "--calls needs ptrace, which is denied by a seccomp filter or a security policy "
                   "(%s); with Docker or Podman, --cap-add SYS_PTRACE allows it",
                   strerror(cause));
}

/** Before Linux 5.1, ptrace loses the signal mask that such a call is to put back. */
static bool keeps_mask(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "5.1") >= 0;
}

static bool is_waiting_function(const char *function)
{
    return function && (strstr(function, "mutex_lock") || strstr(function, "barrier_wait") ||
                        hd_starts_with(function, "syscall"));
}

/** `function` is the one of the C library that the program has called. */
static bool is_idle(const struct hd_tracee *tracee, const char *function)
{
    const struct user_regs_struct *registers = &tracee->registers;
    if (!hd_is_blocked(tracee))
        return false;
    switch (registers->orig_rax) {
    case SYS_futex: // The C library's own locks wait in the plainest way.
        return (registers->rsi & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
               is_waiting_function(function);
    case SYS_restart_syscall: return true; // None of those has a timeout.
    case SYS_ppoll: return !registers->r10 || keeps_mask();
    case SYS_pselect6: return !registers->r9 || keeps_mask();
    case EPOLL_PWAIT2:
    case SYS_epoll_pwait: return !registers->r8 || keeps_mask();
    case SYS_rt_sigsuspend: return keeps_mask();
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_pause:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_msgrcv:
    case SYS_mq_timedreceive:
    case SYS_io_getevents:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_flock:
    case SYS_wait4:
    case SYS_waitid: return true;
    default: return false;
    }
}

static bool is_in_c_library(const struct hd_stack_frame *frame)
{
    return frame->binary && hd_is_c_library(frame->binary);
}

static bool is_safe_stack(const struct hd_sampled_stack *stack, const struct hd_tracee *tracee)
{
    const struct hd_stack_frame *first = stack->frames.at, *end = first + stack->frames.count;
    if (stack->ending != HD_STACK_WHOLE || stack->has_guess || !end[-1].binary ||
        !hd_starts_thread(
            &(struct hd_code){end[-1].binary, true, *hd_site_at(end[-1].binary, end[-1].address)}))
        return false;
    for (const struct hd_stack_frame *frame = first + 1; frame < end; frame++)
        if (frame->is_exact)
            return false;
    // Outermost are the frames that start a thread, and innermost those of a call that waits.
    for (end--; end > first && is_in_c_library(end - 1);)
        end--;
    const char *function = NULL;
    for (; first < end && is_in_c_library(first); first++)
        function = hd_symbol_in(first->binary, first->address);
    const bool is_waiting = is_idle(tracee, function);
    if (!is_waiting && (first > stack->frames.at || first == end))
        return false;
    for (const struct hd_binary *last = NULL; first < end; last = first++->binary) {
        struct hd_binary *binary = first->binary;
        if (binary && binary != last &&
            (hd_is_c_library(binary) || hd_starts_with(hd_base_name(binary->path), "ld-") ||
             (binary->is_probe && !is_waiting) ||
             (!is_waiting && hd_defines(hd_functions_of(binary), "malloc"))))
            return false;
    }
    return true;
}

static bool has_room(int pid, uint64_t stack_pointer)
{
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (struct hd_bytes rest = hd_read_maps(pid, &text); rest.size;) {
        struct hd_bytes line = hd_take_until(&rest, '\n');
        uint64_t start, end;
        if (hd_take_number(&line, 16, &start) && hd_take(&line, "-") &&
            hd_take_number(&line, 16, &end) && stack_pointer >= start && stack_pointer < end)
            return stack_pointer - start >= HD_STACK_FOR_CALL || hd_ends(line, "[stack]");
    }
    return false;
}

/** A stop may start a timeout anew, so a thread that waits is tried only once in each place. */
static bool is_as_before(struct hd_interner *tried, int pid, uint32_t tid)
{
    HD_AUTO_FREE char *path = hd_format("/proc/%d/task/%u/syscall", pid, tid);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    if (!path || !hd_read_file(path, &text) || !text.count || !hd_is_digit((char)*text.at))
        return false;
    const size_t known = tried->items.count;
    return hd_intern(tried, hd_buffer_bytes(&text)) <= known;
}

bool hd_stop_at_safe_point(struct hd_collector *collector, struct hd_process *process,
                           struct hd_tracee *tracee, struct hd_error *error)
{
    const int64_t began = hd_now();
    HD_AUTO(hd_interner_deinit) struct hd_interner tried = {0};
    for (int64_t waited = 0; waited < LONGEST_SEARCH; waited = hd_now() - began) {
        HD_AUTO_VECTOR hd_id_vector threads = hd_list_threads(process->pid);
        if (!threads.count)
            return hd_explain_ptrace_refusal(process->pid, ESRCH, error);
        HD_EACH(tid, threads) {
            if (is_as_before(&tried, process->pid, *tid))
                continue;
            if (!hd_stop_thread(collector, (int)*tid, tracee)) {
                const int cause = errno;
                if (cause == ESRCH || hd_has_ended((int)*tid))
                    continue;
                return hd_explain_ptrace_refusal((int)*tid, cause, error);
            }
            if (!tracee->is_job_stopped &&
                is_safe_stack(hd_unwind_tracee(collector, process, tracee), tracee) &&
                has_room(tracee->tid, tracee->registers.rsp))
                return true;
            hd_resume_thread(tracee);
            if (tracee->is_job_stopped)
                return hd_fail(error, HD_SYSTEM,
                               "process %d is stopped; `kill -CONT` lets it go on", process->pid);
        }
        const struct timespec nap = hd_timespec(waited / 16);
        nanosleep(&nap, NULL);
    }
    return hd_fail(
        error, HD_SYSTEM,
        "for 3 s no thread of process %d came to a point where it could safely load "
        "heddle's probe: all were on fibers, in signal handlers, or busy in the C library or an "
        "allocator; or it has called exec. Samples need no probe: leave out --calls",
        process->pid);
}
