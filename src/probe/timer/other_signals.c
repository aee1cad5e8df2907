// Adapts the program's handlers of other signals to the timer, and reports them back unchanged.
//
// A handler that asks for a signal stack where the program has set none runs on the thread's own,
// and must not land on ours. One that runs on the program's signal stack must not be sampled, since
// that stack may be too small for two frames. Any other is sampled even if it blocks all signals.
#include "probe/timer/timer.h"

bool hd_program_has_signal_stack;

/** For each signal: the handler that was adapted, and what the program had asked for. */
static struct {
    sighandler_t handler;
    bool wants_stack, blocks_timer;
} asked[NSIG];

static void set_both(struct sigaction *action, bool on_stack, bool blocks_timer)
{
    action->sa_flags = on_stack ? action->sa_flags | SA_ONSTACK : action->sa_flags & ~SA_ONSTACK;
    (blocks_timer ? sigaddset : sigdelset)(&action->sa_mask, HD_TIMER_SIGNAL);
}

static bool is_function(sighandler_t handler) { return handler != SIG_DFL && handler != SIG_IGN; }

typedef int action_fn(int signal, const struct sigaction *action, struct sigaction *old);

static int set_adapted(action_fn *set, int signal, const struct sigaction *action,
                       struct sigaction *old)
{
    const __typeof__(*asked) before = asked[signal];
    __typeof__(*asked) now = {0};
    struct sigaction adapted;
    if (action && is_function(action->sa_handler) && hd_is_own_process()) {
        adapted = *action;
        now.handler = action->sa_handler;
        now.wants_stack = action->sa_flags & SA_ONSTACK;
        now.blocks_timer = sigismember(&action->sa_mask, HD_TIMER_SIGNAL) == 1;
        const bool on_stack = now.wants_stack && HD_LOAD(hd_program_has_signal_stack);
        set_both(&adapted, on_stack, on_stack);
    }
    if (set(signal, now.handler ? &adapted : action, old) != 0)
        return -1;
    if (now.handler)
        asked[signal] = now;
    if (old && before.handler && old->sa_handler == before.handler)
        set_both(old, before.wants_stack, before.blocks_timer);
    return 0;
}

int hd_set_other_action(int signal, const struct sigaction *action, struct sigaction *old)
{
    action_fn *next = HD_NEXT(sigaction);
    return hd_timer_running && signal > 0 && signal < NSIG ? set_adapted(next, signal, action, old)
                                                           : next(signal, action, old);
}

void hd_adopt_handlers(void)
{
    stack_t stack;
    if (!hd_sampled && syscall(SYS_sigaltstack, NULL, &stack) == 0 &&
        !(stack.ss_flags & SS_DISABLE))
        HD_STORE(hd_program_has_signal_stack, true);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (signal != HD_TIMER_SIGNAL && set_adapted(__sigaction, signal, NULL, &action) == 0 &&
            is_function(action.sa_handler) && action.sa_flags & SA_ONSTACK)
            set_adapted(__sigaction, signal, &action, NULL);
    }
}
