// Carries a thread's state over a fork. The child may be seen only after its parent has moved on.
#include "collect/collector.h"

/** A fork that fails leaves its inheritance unclaimed, so the oldest are dropped. */
enum { MOST_UNCLAIMED = 256 };

void hd_inheritance_deinit(struct hd_inheritance *inheritance)
{
    free(inheritance->regions.at);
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
                                         .labels = parent->labels,
                                         .is_paused = process->is_paused,
                                         .pid_is_ours = process->pid_is_ours,
                                         .unloads = process->unloads};
    const struct hd_lane *lane = hd_regions_at(collector, parent, time, fork->stack_pointer)->lane;
    for (struct hd_open_span span = lane ? hd_lane_innermost(lane) : (struct hd_open_span){0};
         span.node && inheritance.regions.count < HD_DEEPEST_SPAN;
         span = hd_lane_outward(lane, span))
        HD_PUSH(inheritance.regions, *span.node);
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

    const struct hd_regions *regions =
        found->regions.count ? hd_regions_to_change(collector, child, time, 0) : NULL;
    for (size_t i = found->regions.count; regions && i-- > 0;)
        hd_lane_inherit(regions->lane, found->regions.at[i].key, found->regions.at[i].location);
    drop(collector, found);
}
