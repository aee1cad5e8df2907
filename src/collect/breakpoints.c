// Triggers on functions that have no hooks: hardware breakpoints, set as their code is mapped.
#include "collect/calls.h"

#include <errno.h>
#include <unistd.h>

static bool is_set(const struct hd_triggers *triggers, const struct hd_breakpoint *wanted)
{
    HD_EACH(known, triggers->breakpoints)
        if (known->pid == wanted->pid && known->address == wanted->address &&
            known->binary == wanted->binary)
            return true;
    return false;
}

/** Returns 0, or the errno of a failure. */
static int set_in_threads(struct hd_collector *collector, const struct hd_process *process,
                          uint64_t address)
{
    for (const struct hd_thread *thread = process->threads; thread; thread = thread->next) {
        for (size_t cpu = 0; !thread->has_ended && cpu < collector->perf.cpus; cpu++) {
            const int fd = hd_perf_break_at(&collector->perf.rings.at[cpu], thread->tid, address);
            if (fd < 0 && errno != ESRCH)
                return errno;
            if (fd >= 0 && !HD_PUSH(collector->triggers.descriptors, fd))
                close(fd);
        }
    }
    return 0;
}

static void set_breakpoint(struct hd_collector *collector, const struct hd_process *process,
                           struct hd_breakpoint breakpoint)
{
    if (is_set(&collector->triggers, &breakpoint) ||
        !HD_PUSH(collector->triggers.breakpoints, breakpoint))
        return;
    const int failure = set_in_threads(collector, process, breakpoint.address);
    if (failure)
        hd_builder_problem(
            collector->builder, "no_trigger", HD_NOTE, collector->now, 1,
            "the trigger '%.200s' could not be set everywhere: %s", breakpoint.trigger->name,
            failure == ENOSPC
                ? "the CPU has too few breakpoints; name one overload, with its parameters"
                : strerror(failure));
}

void hd_set_breakpoints(struct hd_collector *collector, struct hd_process *process,
                        const struct hd_mapping *mapping)
{
    struct hd_binary *binary = mapping->binary;
    if (!binary || !collector->wants_breakpoints)
        return;
    HD_EACH(trigger, collector->options->triggers) {
        HD_EACH(symbol, hd_functions_of(binary)->table.symbols) {
            const uint64_t address = symbol->start + mapping->shift;
            if (trigger->longest || address < mapping->start || address >= mapping->end ||
                hd_symbol_is_fragment(symbol->name) ||
                !hd_symbol_is_named(symbol->name, trigger->name))
                continue;
            hd_note_trigger_found(collector, trigger);
            if (!collector->calls || !hd_has_entry_hook(binary, symbol->start))
                set_breakpoint(collector, process,
                               (struct hd_breakpoint){process->pid, address, binary, trigger});
        }
    }
}

void hd_hit_breakpoint(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                       uint64_t address)
{
    // Other code may have come to lie there, after exec or dlclose.
    const struct hd_mapping *mapping = hd_space_find(&thread->process->space, address);
    HD_EACH(known, collector->triggers.breakpoints) {
        if (mapping && known->address == address && known->binary == mapping->binary) {
            hd_fire_at_entry(collector, thread, time, known->trigger);
            return;
        }
    }
}

void hd_clear_breakpoints(struct hd_collector *collector)
{
    HD_EACH(fd, collector->triggers.descriptors)
        close(*fd);
    collector->triggers.descriptors.count = 0;
    collector->wants_breakpoints = false;
    if (collector->rings.control)
        HD_STORE(collector->rings.control->awaits_triggers, 0);
}
