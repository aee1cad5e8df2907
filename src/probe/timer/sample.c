// One thread's timer, and what its signal does.
#include "probe/stack_copy.h"
#include "probe/timer/timer.h"

#ifdef __x86_64__
#include "probe/registers_x86_64.h"
#else
#include "probe/registers_aarch64.h"
#endif

#include <sys/prctl.h>
#include <time.h>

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
        hd_copy_stack(data + sizeof sample, stack_pointer, sample.stack_size, own_stack);
    hd_copy_plainly(data, (uintptr_t)&sample, sizeof sample);
    hd_commit(reservation, (const void *)stack_pointer);
    HD_STORE(hd_has_new_samples, true);
}
