// Triggers on functions that have no hooks: hardware breakpoints, set as their code is mapped.
#include "collect/calls.h"

#include <errno.h>
#include <unistd.h>

static void remove_breakpoint(struct hd_triggers *triggers, size_t index)
{
    struct hd_breakpoint *breakpoint = &triggers->breakpoints.at[index];
    HD_EACH(fd, breakpoint->descriptors)
        close(*fd);
    free(breakpoint->descriptors.at);
    *breakpoint = triggers->breakpoints.at[--triggers->breakpoints.count];
}

static bool lives_on(const struct hd_followed *followed, uint64_t lineage)
{
    for (const struct hd_process *process = followed->processes; process; process = process->next)
        for (const struct hd_thread *thread = process->threads;
             thread && process->lineage == lineage; thread = thread->next)
            if (!thread->has_ended)
                return true;
    return false;
}

void hd_sweep_breakpoints(struct hd_collector *collector)
{
    for (size_t i = collector->triggers.breakpoints.count; i-- > 0;)
        if (!lives_on(&collector->followed, collector->triggers.breakpoints.at[i].lineage))
            remove_breakpoint(&collector->triggers, i);
}

/**
 * False if it is set already. Nothing tells of dlclose, but that the function turns up elsewhere.
 */
static bool make_way_for(struct hd_triggers *triggers, const struct hd_breakpoint *wanted)
{
    for (size_t i = triggers->breakpoints.count; i-- > 0;) {
        const struct hd_breakpoint *known = &triggers->breakpoints.at[i];
        if (known->pid != wanted->pid || known->binary != wanted->binary ||
            known->own_address != wanted->own_address)
            continue;
        if (known->address == wanted->address && known->lineage == wanted->lineage)
            return false;
        remove_breakpoint(triggers, i);
    }
    return true;
}

/** Returns 0, or the errno of a failure. */
static int set_in_threads(struct hd_collector *collector, const struct hd_process *process,
                          struct hd_breakpoint *breakpoint)
{
    for (const struct hd_thread *thread = process->threads; thread; thread = thread->next) {
        for (size_t cpu = 0; !thread->has_ended && cpu < collector->perf.cpus; cpu++) {
            const int fd =
                hd_perf_break_at(&collector->perf.rings.at[cpu], thread->tid, breakpoint->address);
            if (fd < 0 && errno != ESRCH)
                return errno;
            if (fd >= 0 && !HD_PUSH(breakpoint->descriptors, fd))
                close(fd);
        }
    }
    return 0;
}

static void set_breakpoint(struct hd_collector *collector, const struct hd_process *process,
                           struct hd_breakpoint breakpoint)
{
    struct hd_triggers *triggers = &collector->triggers;
    hd_sweep_breakpoints(collector);
    if (!make_way_for(triggers, &breakpoint) || !HD_PUSH(triggers->breakpoints, breakpoint))
        return;
    const int failure = set_in_threads(collector, process,
                                       &triggers->breakpoints.at[triggers->breakpoints.count - 1]);
    if (failure)
        hd_builder_problem(
            collector->builder, "no_trigger", HD_NOTE, collector->now, 1,
            "the trigger '%.200s' could not be set everywhere: %s", breakpoint.trigger->name,
            failure == ENOSPC
                ? "the CPU has too few breakpoints; name one overload, with its parameters"
                : strerror(failure));
}

/** A breakpoint on a function whose entries are seen would fire each of them twice. */
static bool is_traced(struct hd_collector *collector, const struct hd_process *process,
                      struct hd_binary *binary, uint64_t start)
{
    if (!collector->calls || !hd_file_is_chosen(collector->options, binary->path))
        return false;
    HD_EACH(area, process->space.stub_areas)
        if (area->binary == binary && hd_patched_function(binary->stubs, start))
            return true;
    return hd_has_entry_hook(binary, start);
}

void hd_revise_breakpoints(struct hd_collector *collector, const struct hd_process *process)
{
    struct hd_triggers *triggers = &collector->triggers;
    for (size_t i = triggers->breakpoints.count; i-- > 0;) {
        const struct hd_breakpoint *known = &triggers->breakpoints.at[i];
        const struct hd_mapping *mapping = hd_space_find(&process->space, known->address);
        if (known->pid == process->pid && mapping && mapping->binary == known->binary &&
            is_traced(collector, process, mapping->binary, known->own_address))
            remove_breakpoint(triggers, i);
    }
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
            if (!is_traced(collector, process, binary, symbol->start))
                set_breakpoint(collector, process,
                               (struct hd_breakpoint){process->pid,
                                                      process->lineage,
                                                      address,
                                                      symbol->start,
                                                      binary,
                                                      trigger,
                                                      {0}});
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
    while (collector->triggers.breakpoints.count)
        remove_breakpoint(&collector->triggers, 0);
    collector->wants_breakpoints = false;
    if (collector->rings.control)
        HD_STORE(collector->rings.control->awaits_triggers, 0);
}
