// Gives each new thread its timer, and takes it away at the end.
#include "probe/timer/timer.h"

/** Room for the frames that start a thread: those of libc, and maybe of a sanitizer. */
enum { OUTER_FRAMES = 2048 };

HD_THREAD_LOCAL struct hd_sampled_thread *hd_sampled;

static pthread_key_t end_of_thread;

static void end_thread(void *state)
{
    HD_KEEP_ERRNO;
    struct hd_sampled_thread *thread = state;
    hd_stop_timer(thread);
    hd_sampled = NULL;
    hd_post_thread_state();
    hd_sampled_thread_destroy(thread);
}

bool hd_prepare_threads(void) { return pthread_key_create(&end_of_thread, end_thread) == 0; }

void hd_begin_thread(struct hd_sampled_thread *thread, uintptr_t stack_top)
{
    HD_KEEP_ERRNO;
    hd_post_thread_state();
    if (thread) {
        thread->stack_top = stack_top;
        hd_sampled = thread;
        pthread_setspecific(end_of_thread, thread);
        hd_install_signal_stack(thread);
        thread->blocks_signal |=
            (hd_change_signal_mask(SIG_UNBLOCK, HD_TIMER_SIGNAL_BIT) & HD_TIMER_SIGNAL_BIT) != 0;
    }
    hd_start_timer(thread);
}

/** Ends in a jump, so it leaves no frame of ours on the thread's stack. */
static void *run_thread(void *state)
{
    struct hd_sampled_thread *thread = state;
    // glibc keeps the thread's descriptor at the top of its stack, and any TLS below that.
    const uintptr_t here = (uintptr_t)__builtin_dwarf_cfa(), descriptor = (uintptr_t)pthread_self();
    hd_begin_thread(thread, descriptor - here < OUTER_FRAMES ? descriptor : here + OUTER_FRAMES);
    return thread->start(thread->argument);
}

/** NULL if the thread is to start as it is. */
static struct hd_sampled_thread *prepare_thread(void *(*start)(void *), void *argument)
{
    HD_KEEP_ERRNO;
    hd_start_sampling(); // Libraries such as OpenBLAS start threads before our constructor has run.
    struct hd_sampled_thread *thread = hd_timer_running ? hd_sampled_thread_create() : NULL;
    if (thread) {
        thread->start = start;
        thread->argument = argument;
        thread->blocks_signal = hd_sampled && hd_sampled->blocks_signal;
    }
    return thread;
}

HD_EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes,
                             void *(*start)(void *), void *argument)
{
    struct hd_sampled_thread *thread = prepare_thread(start, argument);
    const int failure = HD_NEXT(pthread_create)(id, attributes, thread ? run_thread : start,
                                                thread ? thread : argument);
    if (failure && thread)
        hd_sampled_thread_destroy(thread);
    return failure;
}

// C11's threads bypass pthread_create. Their function returns an int, but in the same register.
// Declared here because older C libraries have no <threads.h>.
HD_EXPORT int thrd_create(pthread_t *id, void *(*start)(void *), void *argument);

int thrd_create(pthread_t *id, void *(*start)(void *), void *argument)
{
    struct hd_sampled_thread *thread = prepare_thread(start, argument);
    const int failure =
        HD_NEXT(thrd_create)(id, thread ? run_thread : start, thread ? thread : argument);
    if (failure && thread)
        hd_sampled_thread_destroy(thread);
    return failure;
}
