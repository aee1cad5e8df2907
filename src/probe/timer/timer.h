// timer.h: the sampler for machines that deny perf_event, in libheddle-timer.so.
//
// Each thread has a timer on its own CPU clock. The handler copies registers and stack into the
// thread's ring, and the collector unwinds them as it would the kernel's. The program must not
// notice: the signal is hidden from the calls that could reset, block or catch it, and is handled
// on a stack of ours, since the program's may be nearly full.
#pragma once
#include "probe/next.h"

#include <signal.h>

/** Far from SIGRTMIN, where programs count up, and from the top, which Valgrind and Java take. */
enum { HD_TIMER_SIGNAL = 57 };
#define HD_TIMER_SIGNAL_BIT (UINT64_C(1) << (HD_TIMER_SIGNAL - 1))

/** Lies above the thread's signal stack, in one mapping with it. */
struct hd_sampled_thread {
    void *(*start)(void *);
    void *argument;
    int timer;          // -1 if there is none.
    bool blocks_signal; // As the program sees it.
    int64_t sampled_until;
    uintptr_t stack_top; // Of the thread's own stack; there is nothing to copy above it.
};

extern HD_THREAD_LOCAL struct hd_sampled_thread *hd_sampled;
/** Whether this process samples at all. If not, every wrapper just passes the call on. */
extern bool hd_timer_running;
extern uint32_t hd_unloads;
/** Set by each sample; cleared when the collector has read the process's mappings. */
extern bool hd_has_new_samples;

struct hd_sampled_thread *hd_sampled_thread_create(void);
void hd_sampled_thread_destroy(struct hd_sampled_thread *thread);
/** Makes the thread's own signal stack the current one, unless the program has set one. */
void hd_install_signal_stack(struct hd_sampled_thread *thread);

/** Does nothing after the first call. */
void hd_start_sampling(void);
bool hd_prepare_threads(void);
/** Starts sampling the calling thread. `thread` may be NULL if there was no memory for it. */
void hd_begin_thread(struct hd_sampled_thread *thread, uintptr_t stack_top);
void hd_start_timer(struct hd_sampled_thread *thread);
void hd_stop_timer(struct hd_sampled_thread *thread);
void hd_post_thread_state(void);
void hd_take_sample(struct hd_sampled_thread *thread, const ucontext_t *context);

/** libc's own entry: a sanitizer's sigaction would put a handler off until a later moment. */
extern int __sigaction(int signal, const struct sigaction *action, struct sigaction *old);

bool hd_install_handler(void);
/** A child made by vfork shares our memory, and must not change what the parent sees. */
void hd_note_own_pid(void);
/** False in a child of vfork. */
bool hd_is_own_process(void);
bool hd_program_handles_timer_signal(void);

/** sigaction for all signals but the timer's. */
int hd_set_other_action(int signal, const struct sigaction *action, struct sigaction *old);
/** Adapts the handlers that were set before sampling began, or before the program had a signal
 * stack. */
void hd_adopt_handlers(void);
extern bool hd_program_has_signal_stack;

bool hd_is_timer_tick(const siginfo_t *info);
/** What each timer's signal carries, to tell it from any other. */
#define HD_TIMER_COOKIE ((void *)&hd_timer_running)
