// Entries from code that is not traced: callbacks, signal handlers, and the roots of stacks.
#include "collect/calls.h"

/** How far below its innermost call a fiber is taken to reach, when the unwinding stops short. */
enum { REACH_PAST_COPY = 256 << 10, REACH_WITHOUT_TABLE = 2 << 10 };

/** A handler within another lies at least so far below it. */
enum { ROOM_FOR_SIGNAL = 1 << 10 };

static const struct hd_sampled_stack *unwind(const struct hd_entry *entry)
{
    struct hd_registers registers = {0};
    hd_register_set(&registers, HD_STACK_POINTER, entry->evidence.stack_pointer);
    hd_register_set(&registers, HD_PROGRAM_COUNTER, entry->evidence.program_counter);
    hd_register_set(&registers, HD_FRAME_POINTER, entry->evidence.frame_pointer);
    return hd_unwind_in(entry->collector, entry->thread->process, registers, &entry->stack);
}

static bool is_traced(const struct hd_entry *entry, const struct hd_code *code)
{
    struct hd_collector *collector = entry->collector;
    // One that is patched may have been running since before.
    const struct hd_patched_function *patched =
        code->binary ? hd_patched_function(code->binary->stubs, code->site.function_start) : NULL;
    if (patched)
        return !HD_LOAD(collector->rings.control->muted[patched->number]);
    if (!code->binary || hd_function_site(code)->is_traced)
        return code->binary != NULL;
    // Its first entry may have been lost too, or have come before we did.
    const uint64_t start = code->site.function_start;
    return (HD_LOAD(collector->rings.control->has_lost_calls) || collector->options->attaches) &&
           hd_has_entry_hook(code->binary, start) &&
           hd_symbol_is_chosen(collector->options, hd_symbol_in(code->binary, start));
}

static void note_unseen(const struct hd_entry *entry, const struct hd_code *code,
                        const struct hd_stack_frame *frame, const struct hd_stack_frame *caller)
{
    struct hd_collector *collector = entry->collector;
    const struct hd_open_call call = {.stack_pointer = frame->stack_pointer,
                                      .frame = caller->stack_pointer,
                                      .return_address = caller->program_counter,
                                      .hook = frame->program_counter};
    HD_PUSH(collector->calls->unseen,
            (struct hd_unseen_call){
                call, hd_namer_locate(collector->namer, code->binary, hd_function_site(code))});
}

/** Goes up to the nearest open call. Those under [truncated] count only if `trusts_all`. */
static struct hd_origin trace_back(const struct hd_entry *entry,
                                   const struct hd_sampled_stack *stack, bool trusts_all)
{
    struct hd_thread *thread = entry->thread;
    entry->collector->calls->unseen.count = 0;
    // The first frame is the entry's own, unless it was interrupted.
    for (size_t i = !entry->evidence.handler_frame; i < stack->frames.count; i++) {
        const struct hd_stack_frame *frame = &stack->frames.at[i];
        const struct hd_stack_frame *caller =
            i + 1 < stack->frames.count ? frame + 1 : &stack->beyond;
        const struct hd_code code =
            hd_code_at(&thread->process->space, frame->program_counter - !frame->is_exact);
        if (code.site.rule.is_signal_frame && !code.binary->is_probe)
            return (struct hd_origin){.kind = HD_ORIGIN_HANDLER};
        if (hd_starts_thread(&code))
            return (struct hd_origin){.kind = HD_ORIGIN_THREAD};
        if (code.site.rule.kind == HD_RULE_ROOT ||
            (!frame->is_exact && hd_return_is_planted(&code)))
            return (struct hd_origin){.kind = HD_ORIGIN_FIBER, .address = frame->stack_pointer};
        if (caller->stack_pointer <= frame->stack_pointer)
            break;
        const struct hd_place place =
            hd_find_frame(entry->collector, thread, entry->time, caller->stack_pointer);
        const struct hd_spans *spans = hd_spans_of(thread, place.fiber);
        const bool is_function = is_traced(entry, &code);
        // A frame that was jumped out of may have lain at the same address.
        if (place.depth && (trusts_all || !hd_calls_are_truncated(spans)) &&
            (is_function ||
             spans->calls.at[place.depth - 1].return_address == caller->program_counter))
            return (struct hd_origin){.kind = place.depth == spans->calls.count ? HD_ORIGIN_NESTED
                                                                                : HD_ORIGIN_PARENT,
                                      .address = caller->stack_pointer,
                                      .below_parent = frame->stack_pointer};
        if (is_function)
            note_unseen(entry, &code, frame, caller);
    }
    const uint64_t address = HD_MAX(stack->beyond.stack_pointer, entry->evidence.stack_pointer + 1);
    const bool has_ended = stack->ending == HD_STACK_WHOLE ||
                           (stack->ending == HD_STACK_UNKNOWN_CODE && stack->frames.count &&
                            hd_is_no_code(entry->collector, stack->beyond.program_counter));
    return (struct hd_origin){.kind = has_ended                            ? HD_ORIGIN_FIBER
                                      : stack->ending == HD_STACK_TOO_DEEP ? HD_ORIGIN_TOO_DEEP
                                                                           : HD_ORIGIN_NO_TABLE,
                              .address = address};
}

static struct hd_origin origin_in_copy(const struct hd_entry *entry)
{
    const struct hd_sampled_stack *stack = unwind(entry);
    const struct hd_origin origin = trace_back(entry, stack, false);
    // If the root is out of sight, what is known under [truncated] is the best there is.
    return origin.kind >= HD_ORIGIN_TOO_DEEP ? trace_back(entry, stack, true) : origin;
}

static struct hd_place root_of_fiber(const struct hd_entry *entry, uint64_t top)
{
    return (struct hd_place){
        .fiber = hd_fiber_for_root(entry->collector, entry->thread, entry->time,
                                   entry->call.is_handler ? entry->evidence.stack_pointer
                                                          : entry->call.stack_pointer,
                                   top)};
}

static struct hd_place guess(const struct hd_entry *entry, uint64_t address, uint64_t reach)
{
    struct hd_place place = {0};
    if (!hd_find_stack(entry->collector, entry->thread, entry->time, address - 1, reach,
                       &place.fiber)) {
        place = root_of_fiber(entry, address);
        place.is_guess = true;
    }
    const struct hd_spans *spans = hd_spans_of(entry->thread, place.fiber);
    place.depth = hd_is_under_handler(spans, address - 1) ? spans->calls.count
                                                          : hd_calls_above(spans, address);
    place.is_truncated = !place.depth && (entry->collector->calls->unseen.count ||
                                          HD_LOAD(entry->collector->rings.control->has_lost_calls));
    place.is_guess |= spans->calls.count > hd_calls_are_truncated(spans);
    return place;
}

static struct hd_place place_nested(const struct hd_entry *entry, uint64_t parent)
{
    struct hd_thread *thread = entry->thread;
    struct hd_place place = hd_find_frame(entry->collector, thread, entry->time, parent);
    if (place.depth && place.depth == hd_spans_of(thread, place.fiber)->calls.count)
        return place;
    // The same callback, for another caller than the first time.
    place = guess(entry, entry->call.frame, REACH_PAST_COPY);
    place.is_guess = place.depth != hd_spans_of(thread, place.fiber)->calls.count || !place.depth;
    return place;
}

static struct hd_place place_from(struct hd_entry *entry, struct hd_origin origin)
{
    struct hd_thread *thread = entry->thread;
    struct hd_place place = {0};
    switch (origin.kind) {
    case HD_ORIGIN_NESTED: return place_nested(entry, origin.address);
    case HD_ORIGIN_HANDLER:
        entry->collector->calls->unseen.count = 0;
        entry->call.is_handler = true;
        return (struct hd_place){.fiber = thread->fiber,
                                 .depth = hd_spans_of(thread, thread->fiber)->calls.count};
    case HD_ORIGIN_PARENT:
        place = hd_find_frame(entry->collector, thread, entry->time, origin.address);
        return place.depth ? place : guess(entry, origin.below_parent, REACH_PAST_COPY);
    case HD_ORIGIN_THREAD: return place;
    case HD_ORIGIN_FIBER: return root_of_fiber(entry, origin.address);
    case HD_ORIGIN_TOO_DEEP: return guess(entry, origin.address, REACH_PAST_COPY);
    case HD_ORIGIN_NO_TABLE: break;
    }
    return guess(entry, origin.address, REACH_WITHOUT_TABLE);
}

static struct hd_place place_handler(struct hd_entry *entry)
{
    if (!entry->stack.size || entry->evidence.handler_frame != entry->call.frame) {
        struct hd_place place = place_from(entry, (struct hd_origin){.kind = HD_ORIGIN_HANDLER});
        // A handler that was jumped out of may have lain where this one does.
        const struct hd_spans *spans = hd_spans_of(entry->thread, place.fiber);
        if (hd_is_under_handler(spans, entry->call.stack_pointer - ROOM_FOR_SIGNAL) &&
            !hd_is_under_handler(spans, entry->call.frame + ROOM_FOR_SIGNAL))
            place.depth = hd_ordered_calls(spans);
        place.is_guess = true;
        return place;
    }
    const struct hd_origin origin = trace_back(entry, unwind(entry), true);
    // It may have come before a function's entry hook, or after its exit hook.
    entry->collector->calls->unseen.count = 0;
    entry->call.is_handler = true;
    if (origin.kind == HD_ORIGIN_NO_TABLE) // As in a switch of stacks.
        return guess(entry, entry->evidence.stack_pointer + 1, REACH_PAST_COPY);
    if (origin.kind != HD_ORIGIN_FIBER)
        return place_from(entry, origin);
    // Tables are often wrong within a switch, so this root must not end a fiber that lives.
    struct hd_place place = guess(entry, origin.address, 0);
    place.is_guess = place.depth > 0;
    return place;
}

/** Has the probe send a copy of the stack the next time. */
static void forget_caller(const struct hd_entry *entry)
{
    uint64_t *known = entry->collector->rings.control->known_callers;
    __sync_bool_compare_and_swap(&known[hd_return_address_place(entry->call.return_address)],
                                 entry->call.return_address, 0);
    __sync_bool_compare_and_swap(&known[hd_signature_place(entry->signature)], entry->signature, 0);
}

struct hd_place hd_place_by_origin(struct hd_entry *entry, const struct hd_code *caller)
{
    struct hd_call_tracer *tracer = entry->collector->calls;
    if (caller->site.rule.is_signal_frame)
        return place_handler(entry);
    if (hd_return_is_planted(caller) ||
        (!caller->is_mapped && hd_is_no_code(entry->collector, entry->call.return_address)))
        return root_of_fiber(entry, entry->call.frame);

    if (entry->stack.size) {
        struct hd_origin origin = origin_in_copy(entry);
        // Calls that had to be rebuilt may have to be again.
        origin.signature = tracer->unseen.count ? 0 : entry->signature;
        if (!entry->evidence.follows_jump)
            hd_keep_origin(&tracer->origins, entry->signature, origin);
        return place_from(entry, origin);
    }
    const struct hd_origin *known = hd_recall_origin(&tracer->origins, entry->signature);
    if (known)
        return place_from(entry, *known);
    forget_caller(entry);
    struct hd_place place = guess(entry, entry->call.frame, REACH_PAST_COPY);
    place.is_truncated |= !place.depth && caller->binary && hd_function_site(caller)->is_traced;
    return place;
}
