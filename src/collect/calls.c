// Entries and exits that take no shortcut.
#include "base/file.h"
#include "collect/patching/patching.h"

/** Two return addresses lie between the stack pointer of __fentry__ and the function's frame. */
enum { FRAME_ABOVE_HOOK = 2 * sizeof(uint64_t) };

static bool is_by_stack_pointer(const struct hd_rule *rule)
{
    return rule->kind == HD_RULE_SIMPLE && rule->base_register == HD_STACK_POINTER;
}

uint64_t hd_frame_by_table(const struct hd_code *code, uint64_t stack_pointer,
                           uint32_t frame_pointer)
{
    const struct hd_rule *rule = &code->site.rule;
    const uint64_t above = (uint32_t)(frame_pointer - stack_pointer);
    if (is_by_stack_pointer(rule))
        return stack_pointer + rule->base_offset;
    if (rule->kind == HD_RULE_SIMPLE && rule->base_register == HD_FRAME_POINTER)
        return stack_pointer + above + rule->base_offset;
    // One that aligns its stack has a frame pointer, which is as steady, and nearly as high.
    return rule->kind == HD_RULE_COMPLEX ? stack_pointer + above + FRAME_ABOVE_HOOK : 0;
}

static bool is_in_function(const struct hd_entry *entry, uint64_t hook, const struct hd_code *code)
{
    const struct hd_code other = hd_code_at(&entry->thread->process->space, hook - 1);
    return other.binary == code->binary && other.site.function_start == code->site.function_start;
}

/** -finstrument-functions calls its hooks for inlined functions too, from their host's frame. */
static struct hd_place place_inlined(const struct hd_entry *entry, bool is_own_code)
{
    struct hd_place place =
        hd_find_frame(entry->collector, entry->thread, entry->time, entry->call.frame);
    const struct hd_open_call *calls = hd_spans_of(entry->thread, place.fiber)->calls.at;
    size_t host = place.depth;
    if (!host || calls[host - 1].return_address != entry->call.return_address)
        return (struct hd_place){0};
    for (; host && calls[host - 1].frame == entry->call.frame; host--)
        if (calls[host - 1].hook == entry->call.hook) // That one was jumped out of.
            place.depth = host - 1;
    const bool is_inlined = place.depth > host &&
                            (!is_own_code || is_in_function(entry, calls[host].hook, &entry->hook));
    return is_inlined ? place : (struct hd_place){0};
}

/** For a caller that keeps its frame address in a register: the nearest call of that function. */
static struct hd_place place_under_function(const struct hd_entry *entry,
                                            const struct hd_code *caller)
{
    enum { MOST_JUMPED_OVER = 64 };
    struct hd_thread *thread = entry->thread;
    struct hd_place place = {.fiber = thread->fiber};
    const struct hd_spans *spans = hd_spans_of(thread, place.fiber);
    const uint64_t frame = entry->call.frame;
    for (place.depth = spans->calls.count; place.depth > hd_ordered_calls(spans); place.depth--) {
        const struct hd_open_call *call = &spans->calls.at[place.depth - 1];
        if (call->frame - frame - 1 < HD_LARGEST_STACK_COPY &&
            is_in_function(entry, call->hook, caller))
            return place;
    }
    if (!hd_find_stack(entry->collector, thread, entry->time, frame, UINT64_MAX, &place.fiber))
        return (struct hd_place){0};
    spans = hd_spans_of(thread, place.fiber);
    place.depth = hd_calls_above(spans, frame);
    for (size_t depth = place.depth; depth && place.depth - depth < MOST_JUMPED_OVER; depth--) {
        if (is_in_function(entry, spans->calls.at[depth - 1].hook, caller)) {
            place.depth = hd_find_call(spans, spans->calls.at[depth - 1].frame);
            return place;
        }
    }
    return (struct hd_place){0};
}

static struct hd_place place_under_caller(const struct hd_entry *entry,
                                          const struct hd_code *caller)
{
    const struct hd_rule *rule = &caller->site.rule;
    if (!caller->binary || !hd_function_site(caller)->is_traced || hd_return_is_planted(caller))
        return (struct hd_place){0};
    const struct hd_place place = is_by_stack_pointer(rule)
                                      ? hd_find_frame(entry->collector, entry->thread, entry->time,
                                                      entry->call.frame + rule->base_offset)
                                      : place_under_function(entry, caller);
    // A copy of the stack may show what lies above.
    const bool may_heal =
        entry->stack.size && hd_calls_are_truncated(hd_spans_of(entry->thread, place.fiber));
    return may_heal ? (struct hd_place){0} : place;
}

static void vouch_for(struct hd_control *control, uint64_t return_address)
{
    uint64_t *known = &control->known_callers[hd_return_address_place(return_address)];
    if (HD_LOAD(*known) != return_address && !HD_LOAD(control->has_lost_calls))
        HD_STORE(*known, return_address);
}

static bool is_muted(const struct hd_collector *collector, const struct hd_code *code)
{
    const struct hd_patched_function *patched =
        collector->calls->muting.has_muted && code->binary
            ? hd_patched_function(code->binary->stubs, code->site.function_start)
            : NULL;
    return patched && HD_LOAD(collector->rings.control->muted[patched->number]);
}

/** The same entry will bring no stack again, though its caller may be muted by then. */
static void keep_as_nested(const struct hd_entry *entry, struct hd_place place)
{
    const struct hd_open_call *parent =
        &hd_spans_of(entry->thread, place.fiber)->calls.at[place.depth - 1];
    if (entry->stack.size && entry->collector->options->muted_below &&
        !entry->evidence.follows_jump)
        hd_keep_origin(&entry->collector->calls->origins, entry->signature,
                       (struct hd_origin){.signature = entry->signature,
                                          .kind = HD_ORIGIN_NESTED,
                                          .address = parent->frame});
}

/** `via` becomes what a shortcut would know the entry by. */
static struct hd_place place_entry(struct hd_entry *entry, bool is_own_code, uint64_t *via)
{
    struct hd_collector *collector = entry->collector;
    collector->calls->unseen.count = 0;
    *via = entry->call.return_address;
    struct hd_place place =
        entry->call.function ? place_inlined(entry, is_own_code) : (struct hd_place){0};
    if (place.depth)
        return place;
    const struct hd_code caller = hd_code_in(collector, entry->thread->process, *via - 1);
    place = place_under_caller(entry, &caller);
    if (place.depth ? !is_muted(collector, &caller) : hd_return_is_planted(&caller))
        vouch_for(collector->rings.control, *via);
    if (place.depth) {
        keep_as_nested(entry, place);
        return place;
    }
    *via = entry->signature;
    return hd_place_by_origin(entry, &caller);
}

static void add_shortcut(const struct hd_entry *entry, const struct hd_spans *spans,
                         uint32_t parent_node, uint64_t via)
{
    const struct hd_pen *pen = &spans->lane->pen;
    if (spans->calls.count < 2)
        return;
    const struct hd_open_call *call = &spans->calls.at[spans->calls.count - 1];
    const uint64_t distance = (call[-1].stack_pointer - call->stack_pointer) / sizeof(uint64_t),
                   frame_size = (call->frame - entry->frame_base) / sizeof(uint64_t);
    const uint32_t lane = spans->lane->serial;
    if (!call->is_handler && (distance | frame_size) <= UINT16_MAX)
        *hd_shortcut_for(entry->collector->calls, lane, parent_node, call->hook, via) =
            (struct hd_shortcut){call->hook,
                                 via,
                                 lane,
                                 parent_node,
                                 pen->current - pen->nodes,
                                 entry->frame_base != call->stack_pointer,
                                 distance,
                                 frame_size};
}

static void doubt(const struct hd_entry *entry, struct hd_lane *lane)
{
    if (!lane->pen.current->guessed)
        hd_builder_problem(
            lane->builder, "guessed_call", HD_NOTE, entry->time, 1,
            "call paths are marked as guessed: the function was entered from untraced code "
            "that could not be unwound to a traced caller, or to the root");
    hd_lane_doubt(lane);
}

static void end_calls(struct hd_collector *collector, struct hd_thread *thread,
                      struct hd_spans *spans, int64_t time, size_t depth)
{
    while (spans->calls.count > depth) {
        const struct hd_span_key ended = hd_call_end(spans, time);
        if (spans->timed.count)
            hd_watch_end(collector, thread, spans, time, ended);
    }
}

void hd_end_left_calls(struct hd_collector *collector, struct hd_thread *thread,
                       struct hd_spans *spans, int64_t time, uint64_t stack_pointer)
{
    const size_t depth = hd_calls_above(spans, stack_pointer);
    struct hd_fiber *fiber;
    if (depth < spans->calls.count && hd_ordered_calls(spans) == spans->calls.count &&
        hd_find_stack(collector, thread, time, stack_pointer, HD_LARGEST_STACK_COPY, &fiber) &&
        hd_spans_of(thread, fiber) == spans)
        end_calls(collector, thread, spans, time, depth);
}

/** The stack with the parent as its innermost call, or NULL when memory runs out. */
static struct hd_spans *go_to_parent(const struct hd_entry *entry, struct hd_place place)
{
    struct hd_call_tracer *tracer = entry->collector->calls;
    struct hd_spans *spans =
        hd_switch_to(entry->collector, entry->thread, entry->time, place.fiber);
    if (!spans)
        return NULL;
    end_calls(entry->collector, entry->thread, spans, entry->time, place.depth);
    if (place.is_truncated)
        hd_calls_truncate(spans, entry->time);
    for (size_t i = tracer->unseen.count; i-- > 0;) {
        hd_call_resume(spans, entry->time, tracer->unseen.at[i].call,
                       tracer->unseen.at[i].location);
        if (place.is_guess && i + 1 == tracer->unseen.count)
            doubt(entry, spans->lane);
    }
    return spans;
}

static void begin_call(struct hd_entry *entry, const struct hd_code *function, bool is_own_code)
{
    struct hd_collector *collector = entry->collector;
    struct hd_site *site =
        function->binary ? hd_site_at(function->binary, function->site.address) : NULL;
    const uint32_t location = site ? hd_namer_locate(collector->namer, function->binary, site)
                                   : hd_builder_synthetic(collector->builder, HD_UNKNOWN_NAME);
    if (site)
        site->is_traced |= is_own_code;
    uint64_t via;
    const struct hd_place place = place_entry(entry, is_own_code, &via);
    struct hd_spans *spans = go_to_parent(entry, place);
    if (!spans)
        return;
    const uint32_t parent_node = spans->lane->pen.current - spans->lane->pen.nodes;
    hd_call_begin(spans, entry->time, entry->call, location);
    if (place.is_guess && !collector->calls->unseen.count)
        doubt(entry, spans->lane);
    hd_cover_calls(collector, entry->thread, entry->time);
    const bool is_repeatable = via == entry->call.return_address || !entry->evidence.follows_jump;
    if (!hd_watch_call(collector, entry->thread, spans, entry->time, function) && is_repeatable)
        add_shortcut(entry, spans, parent_node, via);
    if (entry->patched)
        hd_note_patched_call(collector, spans->lane, entry->patched);
}

void hd_take_entry(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                   const struct hd_event *event)
{
    struct hd_call call = {0};
    memcpy(&call, event->data, HD_MIN(event->size, sizeof call));
    const uint64_t stack_pointer = event->stack_pointer;
    struct hd_entry entry = {
        .collector = collector,
        .thread = thread,
        .time = time,
        .call = {stack_pointer, stack_pointer + FRAME_ABOVE_HOOK, call.return_address, call.hook,
                 call.function, false},
        .frame_base = stack_pointer,
        .signature = hd_call_signature(thread->call_trail, stack_pointer, call.return_address),
        .hook = hd_code_in(collector, thread->process, call.hook - 1)};
    const size_t before_stack = sizeof call + sizeof entry.evidence;
    if (event->size > before_stack) {
        memcpy(&entry.evidence, event->data + sizeof call, sizeof entry.evidence);
        entry.stack = (struct hd_memory){(const uint8_t *)event->data + before_stack,
                                         entry.evidence.copied_from,
                                         HD_MIN(event->split, event->size - before_stack)};
    }
    thread->call_trail = hd_entry_trail(call.hook, stack_pointer);

    struct hd_code function = entry.hook;
    if (call.function) {
        const uint64_t frame = hd_frame_by_table(&entry.hook, stack_pointer, call.frame_pointer);
        entry.call.frame = frame ? frame : entry.call.frame;
        if (frame && !is_by_stack_pointer(&entry.hook.site.rule))
            entry.frame_base = call.frame_pointer;
        function = hd_code_in(collector, thread->process, call.function);
    } else if (function.binary && hd_lacks_exit_hooks(function.binary)) {
        if (!function.binary->has_warned_of_hooks)
            hd_builder_problem(
                collector->builder, "no_calls", HD_NOTE, time, 1,
                "calls in %s were not traced, because it has hooks on entries but none on "
                "exits; `heddle flags` prints the flags that give both",
                hd_base_name(function.binary->path));
        function.binary->has_warned_of_hooks = true;
        return;
    } else if (function.binary) {
        function.site = *hd_function_site(&function);
        entry.patched = hd_patched_function(function.binary->stubs, function.site.address);
    }
    if (entry.patched && hd_is_own_call(&entry))
        return;
    collector->calls->entries++;
    begin_call(&entry, &function,
               !call.function || (function.binary == entry.hook.binary &&
                                  function.site.address == entry.hook.site.function_start));
}

static struct hd_place place_of_return(struct hd_collector *collector, struct hd_thread *thread,
                                       int64_t time, uint64_t stack_pointer,
                                       struct hd_return leaving)
{
    const struct hd_code code = hd_code_at(&thread->process->space, leaving.hook - 1);
    const uint64_t frame = leaving.hook
                               ? hd_frame_by_table(&code, stack_pointer, leaving.frame_pointer)
                               : stack_pointer;
    struct hd_place place =
        hd_find_frame(collector, thread, time, frame ? frame : stack_pointer + FRAME_ABOVE_HOOK);
    const struct hd_spans *spans = hd_spans_of(thread, place.fiber);
    for (size_t depth = place.depth;
         depth && spans->calls.at[depth - 1].frame == spans->calls.at[place.depth - 1].frame;
         depth--) {
        const uint32_t function = spans->calls.at[depth - 1].function;
        // One that was rebuilt after a gap has no `function`, and is never an inlined one.
        if (function == leaving.function ||
            (!function &&
             (!leaving.hook || leaving.function == (uint32_t)(leaving.hook - 1 - code.site.address +
                                                              code.site.function_start))))
            return (struct hd_place){.fiber = place.fiber, .depth = depth};
    }
    // Without a table, or with one that is not simple, the entry had another frame address.
    spans = hd_spans_of(thread, thread->fiber);
    const size_t depth = spans->calls.count;
    const bool is_innermost = depth && spans->calls.at[depth - 1].function == leaving.function;
    return (struct hd_place){.fiber = thread->fiber, .depth = is_innermost ? depth : 0};
}

void hd_take_exit(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                  const struct hd_event *event)
{
    struct hd_return leaving;
    memcpy(&leaving, event->data, sizeof leaving);
    thread->call_trail = event->stack_pointer;
    if (event->stack_pointer + FRAME_ABOVE_HOOK >= thread->own_call)
        thread->own_call = 0;
    const struct hd_place place =
        event->kind == HD_EVENT_EXIT
            ? hd_find_frame(collector, thread, time, event->stack_pointer + FRAME_ABOVE_HOOK)
            : place_of_return(collector, thread, time, event->stack_pointer, leaving);
    struct hd_spans *spans =
        place.depth ? hd_switch_to(collector, thread, time, place.fiber) : NULL;
    if (!spans) // Its entry was lost.
        return;
    end_calls(collector, thread, spans, time, place.depth - 1);
    if (!hd_lane_depth(spans->lane))
        hd_leave_fiber(thread, time);
}
