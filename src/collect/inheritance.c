// Carries a thread's state over a fork. The child may be seen only after its parent has moved on.
#include "collect/collector.h"
#include "stacks/calls.h"

/** A fork that fails leaves its inheritance unclaimed, so the oldest are dropped. */
enum { MOST_UNCLAIMED = 256 };

void hd_inheritance_deinit(struct hd_inheritance *inheritance)
{
    free(inheritance->spans.at);
    free(inheritance->calls.at);
    hd_space_clear(&inheritance->space);
}

static void drop(struct hd_collector *collector, struct hd_inheritance *inheritance)
{
    hd_inheritance_deinit(inheritance);
    const struct hd_inheritance *end = collector->inheritances.at + --collector->inheritances.count;
    memmove(inheritance, inheritance + 1, (end - inheritance) * sizeof *inheritance);
}

void hd_bequeath(struct hd_collector *collector, struct hd_thread *parent, int64_t time,
                 const struct hd_event *fork)
{
    const struct hd_process *process = parent->process;
    struct hd_inheritance inheritance = {.fork_ticks = fork->ticks,
                                         .stack_top = parent->stack_top,
                                         .labels = parent->labels,
                                         .is_paused = process->is_paused,
                                         .pid_is_ours = process->pid_is_ours,
                                         .unloads = process->unloads};
    const struct hd_spans *spans = hd_spans_at(collector, parent, time, fork->stack_pointer);
    const struct hd_lane *lane = spans->lane;
    for (struct hd_open_span span = lane ? hd_lane_innermost(lane) : (struct hd_open_span){0};
         span.node && inheritance.spans.count < HD_DEEPEST_REGION + spans->calls.count;
         span = hd_lane_outward(lane, span))
        HD_PUSH(inheritance.spans, *span.node);
    HD_EACH(call, spans->calls)
        HD_PUSH(inheritance.calls, *call);
    if (!hd_uses_perf(collector))
        hd_space_copy(&inheritance.space, &process->space);

    if (collector->inheritances.count == MOST_UNCLAIMED)
        drop(collector, collector->inheritances.at);
    if (!HD_PUSH(collector->inheritances, inheritance))
        hd_inheritance_deinit(&inheritance);
}

void hd_inherit(struct hd_collector *collector, struct hd_thread *child, int64_t time,
                uint64_t fork_ticks)
{
    struct hd_inheritance *found = NULL;
    HD_EACH(inheritance, collector->inheritances)
        if (inheritance->fork_ticks == fork_ticks)
            found = inheritance;
    if (!found)
        return;
    struct hd_process *process = child->process;
    process->is_paused = found->is_paused;
    process->pid_is_ours = found->pid_is_ours && process->pid != 1; // The first in a new namespace.
    process->unloads = found->unloads;
    if (!hd_uses_perf(collector))
        hd_space_copy(&process->space, &found->space);
    hd_set_labels(child, time, found->labels);

    child->stack_top = found->stack_top;

    struct hd_spans *spans = found->spans.count ? hd_switch_to(collector, child, time, NULL) : NULL;
    for (size_t i = found->spans.count, calls = 0; spans && i-- > 0;) {
        const struct hd_span_node *node = &found->spans.at[i];
        if (hd_key_is_region(&node->key))
            hd_lane_resume(spans->lane, time, node->key, node->location);
        else if (calls < found->calls.count)
            hd_call_resume(spans, time, found->calls.at[calls++], node->location);
        spans->lane->pen.current->inherited = true;
    }
    drop(collector, found);
}
