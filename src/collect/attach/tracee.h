// tracee.h: a thread of a running process, stopped by ptrace for a moment. For x86-64.
#pragma once
#include "collect/collector.h"

#include <sys/user.h>

struct hd_tracee {
    int tid;
    bool is_job_stopped; // By SIGSTOP or the like, before we came.
    struct user_regs_struct registers;
};

/** False with errno, which is ESRCH if it has ended, and ETIMEDOUT if it does not stop. */
bool hd_stop_thread(struct hd_collector *collector, int tid, struct hd_tracee *tracee);
/** It goes on with `registers`. A system call that the stop has cut short is made again. */
void hd_resume_thread(const struct hd_tracee *tracee);
/** Whether it was waiting in a system call. */
bool hd_is_blocked(const struct hd_tracee *tracee);
/** Into the collector's `stack`. */
const struct hd_sampled_stack *hd_unwind_tracee(struct hd_collector *collector,
                                                struct hd_process *process,
                                                const struct hd_tracee *tracee);
/** Waits for its next stop, and returns the status of that; or -1 with errno. */
int hd_await_stop(struct hd_collector *collector, int tid);
/** Stops one that is ours already. It is let go on first if it `is_stopped`. */
bool hd_interrupt(struct hd_collector *collector, struct hd_tracee *tracee, bool is_stopped);
/** The registers with which it would enter its system call again. */
struct user_regs_struct hd_registers_to_retry(const struct hd_tracee *tracee);

// safe_point.c
/** Stops some thread at a point from which it can load a library. */
bool hd_stop_at_safe_point(struct hd_collector *collector, struct hd_process *process,
                           struct hd_tracee *tracee, struct hd_error *error);
bool hd_explain_ptrace_refusal(int pid, int cause, struct hd_error *error);

// remote_call.c
enum { HD_LARGEST_ARGUMENT = 4096, HD_STACK_FOR_CALL = 64 << 10 };

struct hd_remote_call {
    uint64_t function;
    void *data; // The first argument points to a copy, which is read back.
    size_t size;
    uint64_t second_argument;
};

/** Has the thread make a call, and stops it as it was. After a failure it is no longer ours. */
bool hd_call_in(struct hd_collector *collector, struct hd_process *process,
                struct hd_tracee *tracee, struct hd_remote_call call, struct hd_error *error);
/** The address of a function in the first file that `fits` and has it, or 0. */
uint64_t hd_find_function(const struct hd_process *process, bool (*fits)(const struct hd_binary *),
                          const char *name);
