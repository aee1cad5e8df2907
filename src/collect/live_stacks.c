// Stacks that are read from the running process: that of a blocked thread, and the rest of one that
// is deeper than a sample's copy.
//
// The second comes late. It is kept only if the end of the copy is still as it was, each return
// address follows a call, and it reaches a root. The thread may yet have come back to the same
// place by another way. Where that has been seen to happen, one way must last for a while to be
// believed.
#include "base/clock.h"
#include "base/hash.h"
#include "collect/collector.h"

#include <errno.h>

#define LONGEST_LAG (50 * HD_MILLISECOND)
enum { COMPARED_FRAMES = 8, READINGS_AFTER_CHANGE = 16 };

void hd_tell_unreadable_stacks(struct hd_collector *collector)
{
    if (!collector->has_told_of_unreadable_stacks)
        hd_builder_problem(collector->builder, "unreadable_stack", HD_NOTE, collector->now, 1,
                           "a process's memory could not be read, so blocked time and very deep "
                           "samples lack their stacks. It needs kernel.yama.ptrace_scope of at "
                           "most 1, process_vm_readv, and a program that is dumpable");
    collector->has_told_of_unreadable_stacks = true;
}

static bool is_end_unchanged(struct hd_live_memory *live, const struct hd_sampled_stack *stack,
                             const struct hd_memory *copy)
{
    const struct hd_stack_frame *last = &stack->frames.at[stack->copied_frames - 1],
                                *first = last - HD_MIN(stack->copied_frames - 1, COMPARED_FRAMES);
    const uint64_t end = HD_MIN(last->stack_pointer, copy->address + copy->size);
    if (first->stack_pointer >= end ||
        !hd_read_live(live, first->stack_pointer, end - first->stack_pointer))
        return first == last;
    for (uint64_t place = first->stack_pointer, then, now; place < end; place += sizeof place)
        for (const struct hd_stack_frame *frame = first + 1;
             frame <= last && hd_memory_word(copy, place, &then); frame++)
            if (then == frame->program_counter &&
                (!hd_memory_word(&live->window, place, &now) || now != then))
                return false;
    return true;
}

static bool has_lasted(struct hd_collector *collector, const struct hd_thread *thread)
{
    const struct hd_sampled_stack *stack = &collector->stack;
    const struct hd_stack_frame *junction = &stack->frames.at[stack->copied_frames - 1];
    const uint64_t key = XXH3_64bits_withSeed(junction, sizeof *junction, thread->track),
                   way = XXH3_64bits(junction + 1, (stack->frames.count - stack->copied_frames) *
                                                       sizeof *junction);
    struct hd_junction *known = &collector->junctions[key % HD_COUNT(collector->junctions)];
    if (known->key != key || known->way != way)
        *known = (struct hd_junction){key, way, known->key == key ? READINGS_AFTER_CHANGE : 0,
                                      collector->pass};
    known->doubts -= known->doubts && known->pass != collector->pass;
    known->pass = collector->pass;
    return !known->doubts;
}

void hd_deepen_stack(struct hd_collector *collector, struct hd_thread *thread,
                     const struct hd_raw_sample *sample)
{
    struct hd_process *process = thread->process;
    struct hd_sampled_stack *stack = &collector->stack;
    struct hd_live_memory *live = &collector->live;
    if (stack->ending != HD_STACK_TOO_DEEP || !(hd_uses_perf(collector) || process->pid_is_ours) ||
        hd_now() - collector->timebase.origin - sample->time > LONGEST_LAG)
        return;
    hd_stay_alert(collector);
    live->tid = thread->tid;
    hd_unwind_live(stack, &process->space, &process->jit, sample->registers, &sample->stack, live);
    if (live->failure == EPERM)
        hd_tell_unreadable_stacks(collector);
    if (stack->ending != HD_STACK_WHOLE ||
        (stack->copied_frames &&
         (!is_end_unchanged(live, stack, &sample->stack) || !has_lasted(collector, thread))))
        hd_unwind(stack, &process->space, &process->jit, sample->registers, &sample->stack);
}

uint32_t hd_stack_of_blocked(struct hd_collector *collector, struct hd_thread *thread,
                             uint64_t address, uint64_t stack_pointer)
{
    struct hd_process *process = thread->process;
    struct hd_live_memory *live = &collector->live;
    struct hd_registers registers = {0};
    hd_register_set(&registers, HD_PROGRAM_COUNTER, address);
    hd_register_set(&registers, HD_STACK_POINTER, stack_pointer);
    live->tid = thread->tid;
    hd_catch_up_with_jit(collector, process, collector->now);
    hd_unwind_live(&collector->stack, &process->space, &process->jit, registers, NULL, live);
    if (collector->stack.ending == HD_STACK_UNKNOWN_CODE &&
        hd_look_for_new_code(collector, process))
        hd_unwind_live(&collector->stack, &process->space, &process->jit, registers, NULL, live);
    if (live->failure == EPERM)
        hd_tell_unreadable_stacks(collector);
    return hd_keep_stack(collector, process, collector->now);
}
