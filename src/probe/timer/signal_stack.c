// The stack that the timer's signal is handled on. The program sees only its own, if it has one.
#include "probe/timer/timer.h"

#include <sys/auxv.h>

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

enum {
    // Ours needs little. But where only some threads have a signal stack of the program's, its
    // handlers land here on the others. Untouched pages cost nothing.
    MAPPING_SIZE = 256 << 10,
    STACK_SIZE = MAPPING_SIZE - 256,
    HANDLER_NEEDS = 1536,
    USUAL_SIGNAL_FRAME = 4096,
};

_Static_assert(sizeof(struct hd_sampled_thread) <= MAPPING_SIZE - STACK_SIZE,
               "no room for the state");

static void *stack_of(struct hd_sampled_thread *thread) { return (char *)thread - STACK_SIZE; }

static bool is_current(struct hd_sampled_thread *thread)
{
    stack_t current;
    return syscall(SYS_sigaltstack, NULL, &current) == 0 && current.ss_sp == stack_of(thread);
}

struct hd_sampled_thread *hd_sampled_thread_create(void)
{
    char *memory = hd_map_memory(MAPPING_SIZE);
    if (!memory)
        return NULL;
    struct hd_sampled_thread *thread = (struct hd_sampled_thread *)(memory + STACK_SIZE);
    thread->timer = -1;
    return thread;
}

void hd_sampled_thread_destroy(struct hd_sampled_thread *thread)
{
    HD_KEEP_ERRNO;
    if (!is_current(thread) ||
        syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        syscall(SYS_munmap, stack_of(thread), MAPPING_SIZE);
}

void hd_install_signal_stack(struct hd_sampled_thread *thread)
{
    stack_t current;
    if (syscall(SYS_sigaltstack, NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        syscall(SYS_sigaltstack, &(stack_t){.ss_sp = stack_of(thread), .ss_size = STACK_SIZE},
                NULL);
}

static bool holds_our_handler(const stack_t *stack)
{
    const size_t frame = getauxval(AT_MINSIGSTKSZ);
    return stack->ss_size >=
           (frame && frame < USUAL_SIGNAL_FRAME ? frame : USUAL_SIGNAL_FRAME) + HANDLER_NEEDS;
}

HD_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    struct hd_sampled_thread *thread = hd_sampled;
    const int result = (int)syscall(SYS_sigaltstack, stack, old);
    if (result != 0)
        return result;
    HD_KEEP_ERRNO;
    if (stack && !(stack->ss_flags & SS_DISABLE) &&
        !__atomic_exchange_n(&hd_program_has_signal_stack, true, __ATOMIC_SEQ_CST) &&
        hd_timer_running)
        hd_adopt_handlers();
    if (!thread)
        return 0;
    if (old && old->ss_sp == stack_of(thread))
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (!stack)
        return 0;
    const bool is_disabled = stack->ss_flags & SS_DISABLE;
    if (is_disabled)
        hd_install_signal_stack(thread);
    if (!is_disabled && !holds_our_handler(stack))
        hd_stop_timer(thread); // A sample would overflow it. The time shows as unsampled.
    else if (thread->timer < 0)
        hd_start_timer(thread);
    return 0;
}
