// Tells the collector where the stacks of ucontext fibers lie, and when they are switched to.
//
// A stub calls each of these, and then jumps to the function that it returns.
#include "probe/cpu.h"
#include "probe/next.h"

void *hd_before_makecontext(const ucontext_t *context);
void *hd_before_swapcontext(const ucontext_t *saved, const ucontext_t *context);
void *hd_before_setcontext(const ucontext_t *context);

void *hd_before_makecontext(const ucontext_t *context)
{
    const uint64_t stack[] = {(uintptr_t)context->uc_stack.ss_sp, context->uc_stack.ss_size};
    hd_post(HD_EVENT_STACK, stack, sizeof stack);
    return (void *)HD_NEXT(makecontext);
}

static void post_switch(const ucontext_t *context)
{
    const uint64_t stack_pointer = hd_stack_pointer_of(&context->uc_mcontext);
    hd_post(HD_EVENT_SWITCH, &stack_pointer, sizeof stack_pointer);
}

void *hd_before_swapcontext(const ucontext_t *saved, const ucontext_t *context)
{
    if (saved != context)
        post_switch(context);
    return (void *)HD_NEXT(swapcontext);
}

void *hd_before_setcontext(const ucontext_t *context)
{
    post_switch(context);
    return (void *)HD_NEXT(setcontext);
}
