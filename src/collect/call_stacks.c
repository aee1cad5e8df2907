// Which stack an address lies on, when calls are traced.
//
// Only makecontext declares a stack. Of any other, what is known is the stretch from its root down
// to the deepest call so far; and nothing tells when it is freed, so it ends when another takes its
// memory, or when the call in whose frame it lay has returned.
#include "collect/calls.h"

enum { USUAL_THREAD_STACK = 8 << 20 };

static bool has_outlived_host(const struct hd_collector *collector, const struct hd_fiber *fiber)
{
    if (!fiber->host_depth)
        return false;
    const struct hd_thread *host = hd_find_thread(&collector->followed, fiber->host_tid);
    if (!host || host->spans.calls.count < fiber->host_depth)
        return true;
    const struct hd_open_call *call = &host->spans.calls.at[fiber->host_depth - 1];
    return call->frame != fiber->host.frame || call->hook != fiber->host.hook;
}

static bool holds_own_call(const struct hd_thread *thread, const struct hd_fiber *fiber)
{
    const size_t depth = hd_calls_above(&thread->spans, fiber->low);
    return depth && thread->spans.calls.at[depth - 1].frame < fiber->high;
}

/** The living fiber that holds an address. Otherwise `above` becomes where the next one starts. */
static struct hd_fiber *fiber_holding(struct hd_collector *collector, struct hd_thread *thread,
                                      int64_t time, uint64_t address, uint64_t *above)
{
    struct hd_process *process = thread->process;
    for (;;) {
        uint64_t low = address;
        *above = address + 1;
        struct hd_fiber *fiber = hd_fiber_find(&process->fibers, &low, above);
        if (!fiber || !(has_outlived_host(collector, fiber) || holds_own_call(thread, fiber)))
            return fiber;
        hd_end_fiber(collector, process, time, fiber);
    }
}

struct hd_place hd_find_frame(struct hd_collector *collector, struct hd_thread *thread,
                              int64_t time, uint64_t frame)
{
    struct hd_place place = {.fiber = thread->fiber};
    if ((place.depth = hd_find_call(hd_spans_of(thread, place.fiber), frame)))
        return place;
    place.fiber = fiber_holding(collector, thread, time, frame - 1, &(uint64_t){0});
    if (place.fiber && (place.depth = hd_find_call(&place.fiber->spans, frame)))
        return place;
    return (struct hd_place){.depth = hd_find_call(&thread->spans, frame)};
}

/** How far below its known part an address lies on the thread's own stack, if it does. */
static uint64_t depth_below_own(const struct hd_thread *thread, uint64_t address)
{
    const uint64_t call = hd_lowest_call(&thread->spans), lowest = call ? call : thread->stack_top;
    return address < lowest ? lowest - address : address <= thread->stack_top ? 0 : UINT64_MAX;
}

bool hd_find_stack(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                   uint64_t address, uint64_t reach, struct hd_fiber **fiber)
{
    uint64_t above;
    // A handler's stack may lie anywhere, and belongs to the stack that it has interrupted.
    if (hd_is_under_handler(hd_spans_of(thread, thread->fiber), address)) {
        *fiber = thread->fiber;
        return true;
    }
    *fiber = fiber_holding(collector, thread, time, address, &above);
    if (*fiber)
        return true;
    const uint64_t below_own = depth_below_own(thread, address);
    if (above != UINT64_MAX && above - address <= reach && above - address < below_own)
        *fiber = fiber_holding(collector, thread, time, above, &(uint64_t){0});
    if (*fiber && (*fiber)->is_declared)
        *fiber = NULL;
    return *fiber || (below_own != UINT64_MAX && below_own <= HD_MAX(reach, USUAL_THREAD_STACK));
}

/** Takes a stretch of memory from the fibers that were thought to have it. */
static void take_over(struct hd_collector *collector, struct hd_process *process, int64_t time,
                      uint64_t low, uint64_t high)
{
    for (struct hd_fiber *other;
         (other = hd_fiber_find(&process->fibers, &(uint64_t){low}, &(uint64_t){high}));) {
        if (!other->is_declared && other->high > high && hd_lowest_call(&other->spans) >= high)
            other->low = high;
        else
            hd_end_fiber(collector, process, time, other);
    }
}

void hd_note_host(struct hd_thread *thread, struct hd_fiber *fiber, uint64_t own_stack_pointer)
{
    // Just below the stack of any thread but the first there may be other memory.
    const bool is_local =
        depth_below_own(thread, fiber->low) <=
            (thread->tid == thread->process->pid ? USUAL_THREAD_STACK : 0) ||
        (own_stack_pointer && fiber->low >= own_stack_pointer && fiber->high <= thread->stack_top);
    const size_t depth = hd_calls_above(&thread->spans, fiber->high - 1);
    if (!is_local || depth <= hd_calls_are_truncated(&thread->spans))
        return;
    fiber->host_tid = thread->tid;
    fiber->host_depth = depth;
    fiber->host = thread->spans.calls.at[depth - 1];
}

struct hd_fiber *hd_fiber_for_root(struct hd_collector *collector, struct hd_thread *thread,
                                   int64_t time, uint64_t low, uint64_t high)
{
    struct hd_process *process = thread->process;
    if (low >= high)
        return NULL;
    struct hd_fiber *known = fiber_holding(collector, thread, time, high - 1, &(uint64_t){0});
    const bool is_declared = known && known->is_declared;
    // A second root means a second life of the stack, unless the first has returned.
    if (known && (is_declared || known->high == high) &&
        (!known->spans.calls.count || hd_calls_are_truncated(&known->spans)))
        return known;
    if (is_declared) {
        low = known->low;
        high = known->high;
    }
    take_over(collector, process, time, low, high);
    struct hd_fiber *fiber = hd_add_fiber(collector, process, low, high);
    if (fiber) {
        fiber->is_declared = is_declared;
        hd_note_host(thread, fiber, 0);
    }
    return fiber;
}

void hd_cover_calls(struct hd_collector *collector, struct hd_thread *thread, int64_t time)
{
    struct hd_fiber *fiber = thread->fiber;
    const uint64_t lowest = fiber && !fiber->is_declared ? hd_lowest_call(&fiber->spans) : 0;
    if (lowest && lowest < fiber->low) {
        take_over(collector, thread->process, time, lowest, fiber->low);
        fiber->low = lowest;
    }
}
