// One thread's timer, and what its signal does.
#include "probe/timer/timer.h"

#ifdef __x86_64__
#include "probe/timer/registers_x86_64.h"
#else
#include "probe/timer/registers_aarch64.h"
#endif

#include <sys/prctl.h>
#include <sys/uio.h>
#include <time.h>

enum { PAGE = 4096 };

bool hd_has_new_samples;

static struct hd_thread_state own_state(void)
{
    struct timespec used = {0};
    syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
    struct hd_thread_state state = {.cpu_time = used.tv_sec * INT64_C(1000000000) + used.tv_nsec};
    syscall(SYS_prctl, PR_GET_NAME, state.name, 0, 0, 0);
    return state;
}

void hd_post_thread_state(void)
{
    const struct hd_thread_state state = own_state();
    hd_post(HD_EVENT_THREAD, &state, sizeof state);
}

void hd_start_timer(struct hd_sampled_thread *thread)
{
    struct hd_control *control = heddle_probe_control();
    if (!control)
        return;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = HD_TIMER_SIGNAL,
                             .sigev_value.sival_ptr = HD_TIMER_COOKIE};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (!thread ||
        syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer) != 0) {
        HD_INCREASE(control->threads_without_timer, 1);
        return;
    }
    const struct timespec period = {control->timer_period / 1000000000,
                                    control->timer_period % 1000000000};
    thread->sampled_until = own_state().cpu_time;
    syscall(SYS_timer_settime, thread->timer, 0, &(struct itimerspec){period, period}, NULL);
}

void hd_stop_timer(struct hd_sampled_thread *thread)
{
    if (thread->timer >= 0)
        syscall(SYS_timer_delete, thread->timer);
    thread->timer = -1;
}

/** The kernel reads the new mask before it looks at the mode, which is invalid here. */
static bool is_readable(uintptr_t address)
{
    return syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != 0 && errno == EINVAL;
}

/** Byte moves of our own: a sanitizer's memcpy would take offence at the stack's red zones. */
static void copy_plainly(char *to, uintptr_t from, size_t size)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) word;
    for (size_t i = 0; i + sizeof(word) <= size; i += sizeof(word))
        *(volatile word *)(to + i) = *(const word *)(from + i);
}

/** Any page may be a guard, even within the stack, so the kernel does the copying where it will. */
static size_t copy_stack(char *to, uintptr_t stack_pointer, size_t size, bool is_own_stack)
{
    const struct iovec local = {to, size}, remote = {(void *)stack_pointer, size};
    const long copied =
        syscall(SYS_process_vm_readv, syscall(SYS_gettid), &local, 1, &remote, 1, 0);
    if (copied > 0)
        return copied;
    // Where a stack's end is not known, the next page could be another thread's to unmap.
    const uintptr_t first_page = stack_pointer & -(uintptr_t)PAGE,
                    end = is_own_stack ? stack_pointer + size : first_page + PAGE;
    uintptr_t readable = first_page;
    while (readable < end && is_readable(readable))
        readable += PAGE;
    size = readable < stack_pointer ? 0 : (readable < end ? readable : end) - stack_pointer;
    copy_plainly(to, stack_pointer, size);
    return size;
}

void hd_take_sample(struct hd_sampled_thread *thread, const ucontext_t *context)
{
    struct hd_timer_sample sample = {.thread = own_state(), .unloads = HD_LOAD(hd_unloads)};
    // Timers fire on the kernel's tick, whatever their period, so each sample is weighed.
    sample.weight = sample.thread.cpu_time - thread->sampled_until;
    thread->sampled_until = sample.thread.cpu_time;
    const uintptr_t stack_pointer = hd_copy_registers(context, sample.registers);
    const bool own_stack = thread->stack_top - stack_pointer - 1 < HD_LARGEST_STACK_COPY;
    sample.stack_size = own_stack ? thread->stack_top - stack_pointer : HD_LARGEST_STACK_COPY;

    const struct hd_reservation reservation =
        heddle_probe_reserve(HD_EVENT_SAMPLE, sizeof sample + sample.stack_size);
    if (!reservation.slot)
        return;
    char *data = hd_slot_data(reservation.slot);
    sample.stack_size =
        copy_stack(data + sizeof sample, stack_pointer, sample.stack_size, own_stack);
    copy_plainly(data, (uintptr_t)&sample, sizeof sample);
    hd_commit(reservation, (const void *)stack_pointer);
    HD_STORE(hd_has_new_samples, true);
}
