// From the call stacks that the probe has walked to paths in the run.
#include "base/bytes.h"
#include "base/file.h"
#include "collect/resources/resources.h"

/** It is one more name for malloc. */
static bool is_operator_new(const struct hd_stack_frame *frame)
{
    const char *library = frame->binary ? hd_base_name(frame->binary->path) : "";
    const char *symbol = hd_starts_with(library, "libstdc++.") || hd_starts_with(library, "libc++")
                             ? hd_symbol_in(frame->binary, frame->address)
                             : NULL;
    return symbol && (hd_starts_with(symbol, "_Znw") || hd_starts_with(symbol, "_Zna"));
}

/** The probe follows the frame pointer wherever it has no table. Only JIT code is sure to keep one.
 */
static void take_addresses(struct hd_collector *collector, struct hd_process *process,
                           struct hd_bytes addresses, bool is_whole)
{
    struct hd_sampled_stack *stack = &collector->stack;
    *stack = (struct hd_sampled_stack){
        stack->frames, .ending = is_whole ? HD_STACK_WHOLE
                                 : addresses.size >= HD_DEEPEST_CHAIN * sizeof(uint64_t)
                                     ? HD_STACK_TOO_DEEP
                                     : HD_STACK_BAD_RULE};
    stack->frames.count = 0;
    size_t trusted = 0;
    bool has_left_library = false;
    for (uint64_t word; addresses.size >= sizeof word;
         addresses = hd_after(addresses, sizeof word)) {
        memcpy(&word, addresses.data, sizeof word);
        const uint64_t address = word & ~HD_LACKS_TABLE;
        const struct hd_code code = hd_code_in(collector, process, address);
        const struct hd_stack_frame frame = {
            code.binary, code.binary ? code.site.address + code.site.precedes_trampoline : address,
            .stack_pointer = 0};
        if (!stack->frames.count && addresses.size > sizeof word && is_operator_new(&frame))
            continue;
        // One of an allocator's functions has called another.
        has_left_library |= stack->frames.count && code.binary != stack->frames.at->binary &&
                            !(code.binary && code.binary->is_overhead);
        if (!has_left_library && code.binary && code.binary->is_overhead) {
            stack->frames.count = 0;
            continue;
        }
        if (!code.is_mapped || !HD_PUSH(stack->frames, frame)) {
            stack->ending = HD_STACK_UNKNOWN_CODE;
            break;
        }
        trusted = stack->has_jit_code ? trusted : stack->frames.count;
        const bool is_root = code.site.rule.kind == HD_RULE_ROOT || code.site.precedes_trampoline;
        if (is_root || (word & HD_LACKS_TABLE && code.binary)) {
            stack->ending = is_root ? HD_STACK_WHOLE : HD_STACK_NO_TABLE;
            break;
        }
        stack->has_jit_code |= !code.binary;
        has_left_library |= code.site.rule.is_signal_frame;
    }
    if (stack->ending != HD_STACK_WHOLE)
        stack->frames.count = trusted;
}

void hd_take_chain(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                   const struct hd_event *event)
{
    struct hd_chain_head head;
    memcpy(&head, event->data, sizeof head);
    hd_id_vector *paths = &collector->resources.chain_paths;
    while (head.number < HD_MOST_CHAINS && paths->count <= head.number && HD_PUSH(*paths, 0))
        continue;
    if (!head.number || head.number >= paths->count)
        return;
    hd_perf_rescue(&collector->perf);
    hd_catch_up_with_jit(collector, thread->process, time);
    take_addresses(collector, thread->process,
                   (struct hd_bytes){event->data + sizeof head, event->size - sizeof head},
                   head.is_whole);
    paths->at[head.number] = hd_keep_stack(collector, thread->process, time);
}

uint32_t hd_path_of_chain(struct hd_collector *collector, uint32_t chain)
{
    const hd_id_vector *paths = &collector->resources.chain_paths;
    return chain < paths->count && paths->at[chain] ? paths->at[chain]
                                                    : hd_unknown_stack(collector);
}
