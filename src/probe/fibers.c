// Tells the collector where the stacks of ucontext fibers lie, so that regions can follow them.
#include "probe/next.h"

#include <ucontext.h>

/** Called by the makecontext stub, which then jumps to the function that this returns. */
void *hd_before_makecontext(const ucontext_t *context);

void *hd_before_makecontext(const ucontext_t *context)
{
    const uint64_t stack[] = {(uintptr_t)context->uc_stack.ss_sp, context->uc_stack.ss_size};
    hd_post(HD_EVENT_STACK, stack, sizeof stack);
    return (void *)HD_NEXT(makecontext);
}
