#include "stacks/sampled_stack.h"

enum {
    MOST_FRAMES = 32768,
    FIRST_WINDOW = 16 << 10,
    LARGEST_WINDOW = 256 << 10,
    USUAL_FRAME = 2048
};

struct walk {
    const struct hd_address_space *space;
    struct hd_jit_code *jit;
    const struct hd_memory *copy;
    struct hd_registers registers;
    bool is_exact; // The address is where the frame was interrupted, not where a call returns to.
    struct hd_live_memory *live; // May be NULL.
    bool is_late;                // `copy` is now a window of that, and younger than the registers.
};

enum evidence { IMPOSSIBLE, POSSIBLE, CONFIRMED };

/** Judges a guessed caller by the call that it would have made. `target` is set if confirmed. */
static enum evidence judge_caller(const struct walk *walk, uint64_t return_address,
                                  struct hd_stack_frame callee, uint64_t callee_stretch,
                                  uint64_t *target)
{
    const struct hd_mapping *mapping = hd_space_find(walk->space, return_address - 1);
    if (!mapping || !mapping->binary)
        return mapping ? POSSIBLE : IMPOSSIBLE;
    if (!hd_code_follows_call(&mapping->binary->code, return_address - mapping->shift, target))
        return IMPOSSIBLE;
    if (!*target)
        return POSSIBLE;
    return mapping->binary == callee.binary && *target >= callee_stretch &&
                   *target <= callee.address
               ? CONFIRMED
               : IMPOSSIBLE;
}

/** Steps out of code that has no table, if the evidence singles out one way. */
static bool step_by_guess(struct walk *walk, struct hd_stack_frame frame, uint64_t stretch)
{
    // Compilers of JIT code keep frame pointers, and a frame that has made a call is not empty.
    const enum hd_guess first = !frame.binary    ? HD_GUESS_FRAME_POINTER
                                : walk->is_exact ? HD_GUESS_NO_FRAME
                                                 : HD_GUESS_ONE_WORD;
    struct hd_registers chosen = {0};
    uint64_t nearest_target = 0;
    unsigned possible = 0;
    for (enum hd_guess guess = first; guess < HD_GUESS_COUNT; guess++) {
        struct hd_registers caller = walk->registers;
        const struct hd_rule rule = hd_guessed_rule(guess);
        uint64_t target = 0;
        if (!hd_step_simple(&rule, &caller, walk->copy))
            continue;
        const enum evidence evidence =
            judge_caller(walk, caller.value[HD_PROGRAM_COUNTER], frame, stretch, &target);
        const bool same =
            possible && caller.value[HD_STACK_POINTER] == chosen.value[HD_STACK_POINTER];
        // No function starts between the true one and the address, so the nearest target wins.
        if (evidence == CONFIRMED && target >= nearest_target) {
            nearest_target = target;
            chosen = caller;
        } else if (evidence == POSSIBLE && !nearest_target) {
            possible += !same;
            chosen = caller;
        }
    }
    walk->registers = chosen;
    return nearest_target || possible == 1;
}

/** A function that a runtime has told of keeps a frame pointer, but at its very start and end. */
static bool step_out_of_jit_code(struct walk *walk, const struct hd_jit_function *function,
                                 uint64_t address)
{
    const struct hd_rule rule = hd_guessed_rule(
        walk->is_exact ? hd_jit_frame_at(walk->jit, function, address) : HD_GUESS_FRAME_POINTER);
    if (!hd_step_simple(&rule, &walk->registers, walk->copy))
        return false;
    // Whom the caller has called says nothing, since dispatchers jump on.
    const uint64_t return_address = walk->registers.value[HD_PROGRAM_COUNTER];
    const struct hd_mapping *mapping = hd_space_find(walk->space, return_address - 1);
    return !mapping || !mapping->binary ||
           hd_code_follows_call(&mapping->binary->code, return_address - mapping->shift,
                                &(uint64_t){0});
}

/** Moves on to the process's own memory, if the step would go past what is at hand. */
static void read_on(struct hd_sampled_stack *stack, struct walk *walk, const struct hd_rule *rule)
{
    const uint64_t *value = walk->registers.value;
    const bool is_simple =
        rule->kind == HD_RULE_SIMPLE && hd_register_known(&walk->registers, rule->base_register);
    uint64_t low = value[HD_STACK_POINTER],
             end = is_simple ? value[rule->base_register] + rule->base_offset : low + USUAL_FRAME;
    if (walk->copy && end <= walk->copy->address + walk->copy->size)
        return;
    if (is_simple && end - low > INT16_MAX) // Saved registers are no further from the end.
        low = end - INT16_MAX / 8 * 8;
    const bool was_live = walk->copy == &walk->live->window;
    if (!hd_read_live(walk->live, low,
                      HD_MIN(was_live ? 4 * walk->copy->size : 0, LARGEST_WINDOW) +
                          HD_MIN(end - low, INT16_MAX) + FIRST_WINDOW) &&
        walk->copy)
        return;
    if (walk->copy && !was_live) {
        walk->is_late = true;
        stack->copied_frames = stack->frames.count;
    }
    walk->copy = &walk->live->window;
}

/** With only a leaf in the copy there is nothing to compare, so its caller must name it. */
static bool is_credible_late_caller(const struct hd_sampled_stack *stack, const struct walk *walk,
                                    struct hd_stack_frame frame, const struct hd_site *site)
{
    const uint64_t return_address = walk->registers.value[HD_PROGRAM_COUNTER];
    const struct hd_mapping *mapping = hd_space_find(walk->space, return_address - 1);
    uint64_t target;
    if (stack->frames.count == 1)
        return judge_caller(walk, return_address, frame, site->function_start, &target) ==
               CONFIRMED;
    if (!mapping || !mapping->binary || site->rule.is_signal_frame ||
        hd_code_follows_call(&mapping->binary->code, return_address - mapping->shift, &target))
        return true;
    const struct hd_site *caller = hd_site_at(mapping->binary, return_address - 1 - mapping->shift);
    return caller->rule.is_signal_frame || caller->precedes_trampoline;
}

/**
 * Of a blocked thread only the stack pointer is known. The function's prologue suggests where its
 * frame pointer is; failing that, it is the nearest that gives a caller which names the function.
 */
static void seek_frame_pointer(struct walk *walk, struct hd_stack_frame frame,
                               const struct hd_site *site)
{
    const struct hd_memory code = hd_code_bytes(&frame.binary->code, site->function_start);
    const uint64_t low = walk->registers.value[HD_STACK_POINTER],
                   suggested = hd_likely_frame_pointer(
                       code.bytes, HD_MIN(code.size, frame.address - site->function_start), low,
                       site->rule.saved_count);
    if (suggested + USUAL_FRAME > walk->copy->address + walk->copy->size)
        hd_read_live(walk->live, low, HD_MIN(suggested - low, 16 * LARGEST_WINDOW) + FIRST_WINDOW);
    for (uint64_t place = low - 8, target; place < walk->copy->address + walk->copy->size;
         place += 8) {
        struct hd_registers caller = walk->registers;
        const uint64_t tried = place < low ? suggested : place;
        hd_register_set(&caller, HD_FRAME_POINTER, tried);
        if (!hd_step_simple(&site->rule, &caller, walk->copy))
            continue;
        const uint64_t return_address = caller.value[HD_PROGRAM_COUNTER];
        const struct hd_mapping *mapping = hd_space_find(walk->space, return_address - 1);
        if (place < low ? mapping && mapping->binary &&
                              hd_code_follows_call(&mapping->binary->code,
                                                   return_address - mapping->shift, &target)
                        : judge_caller(walk, return_address, frame, site->function_start,
                                       &target) == CONFIRMED) {
            hd_register_set(&walk->registers, HD_FRAME_POINTER, tried);
            return;
        }
    }
}

static bool step_by_rule(struct walk *walk, struct hd_stack_frame frame, const struct hd_rule *rule)
{
    struct hd_frame_entry entry;
    if (rule->kind == HD_RULE_SIMPLE)
        return hd_step_simple(rule, &walk->registers, walk->copy);
    return hd_code_find_entry(&frame.binary->code, frame.address, &entry) &&
           hd_step_complex(&entry, frame.address, &walk->registers, walk->copy);
}

/** HD_STACK_WHOLE if it goes on. */
static enum hd_stack_ending step_out(struct hd_sampled_stack *stack, struct walk *walk,
                                     struct hd_stack_frame frame, const struct hd_site *site,
                                     uint64_t address)
{
    if (walk->live)
        read_on(stack, walk, &site->rule);
    if (walk->live && !walk->is_late && walk->copy == &walk->live->window &&
        site->rule.kind == HD_RULE_SIMPLE && site->rule.base_register == HD_FRAME_POINTER &&
        !hd_register_known(&walk->registers, HD_FRAME_POINTER)) {
        stack->has_guess = stack->has_sought_frame = true;
        seek_frame_pointer(walk, frame, site);
    }
    const struct hd_jit_function *compiled =
        frame.binary ? NULL : hd_jit_function_at(walk->jit, address);
    if (compiled) {
        stack->has_jit_code = true;
        if (!step_out_of_jit_code(walk, compiled, address))
            return HD_STACK_NO_TABLE;
    } else if (site->rule.kind == HD_RULE_NONE) {
        stack->has_guess = true;
        if (!step_by_guess(walk, frame, site->function_start))
            return HD_STACK_NO_TABLE;
    } else if (!step_by_rule(walk, frame, &site->rule)) {
        const bool past_copy =
            walk->registers.value[HD_STACK_POINTER] - walk->copy->address > walk->copy->size;
        return past_copy ? HD_STACK_TOO_DEEP : HD_STACK_BAD_RULE;
    }
    return walk->is_late && !is_credible_late_caller(stack, walk, frame, site) ? HD_STACK_BAD_RULE
                                                                               : HD_STACK_WHOLE;
}

/** A thread in a stub, or on its way there, is taken back to the instruction that this stands for.
 */
static void leave_stub(struct hd_sampled_stack *stack, struct walk *walk)
{
    uint64_t *value = walk->registers.value;
    const uint64_t found_at = value[HD_PROGRAM_COUNTER];
    value[HD_PROGRAM_COUNTER] = hd_space_pass_door(walk->space, found_at);
    stack->has_handler_at_door |= stack->frames.count && value[HD_PROGRAM_COUNTER] != found_at;
    const struct hd_stub_area *area = hd_space_find_stubs(walk->space, value[HD_PROGRAM_COUNTER]);
    const struct hd_stub_spot *spot =
        area ? hd_stub_spot_at(area->binary->stubs, value[HD_PROGRAM_COUNTER] - area->start) : NULL;
    if (spot) {
        value[HD_PROGRAM_COUNTER] = spot->address + area->shift;
        value[HD_STACK_POINTER] += spot->pushed;
    }
}

/** `trusted` becomes the number of frames that were found before the first guess. */
static enum hd_stack_ending walk_up(struct hd_sampled_stack *stack, struct walk *walk,
                                    size_t *trusted)
{
    while (stack->frames.count < MOST_FRAMES) {
        if (walk->is_exact && walk->space->stub_areas.count)
            leave_stub(stack, walk);
        const uint64_t address = walk->registers.value[HD_PROGRAM_COUNTER] - !walk->is_exact;
        const struct hd_mapping *mapping = hd_space_find(walk->space, address);
        if (!mapping)
            return HD_STACK_UNKNOWN_CODE;
        struct hd_stack_frame frame = {mapping->binary, address - mapping->shift,
                                       walk->registers.value[HD_STACK_POINTER],
                                       walk->registers.value[HD_PROGRAM_COUNTER], walk->is_exact};
        const struct hd_site site =
            frame.binary ? *hd_site_at(frame.binary, frame.address) : (struct hd_site){0};
        // makecontext plants the start of a function as a fiber's outermost return address.
        const bool starts_fiber = !walk->is_exact && site.precedes_trampoline && !stack->has_guess;
        frame.address += starts_fiber;
        if (!HD_PUSH(stack->frames, frame))
            break;
        if (!stack->has_guess)
            *trusted = stack->frames.count;
        // Go plants the second byte of one, and a new thread has the system call's result, zero.
        const bool starts_goroutine =
            !walk->is_exact && !stack->has_guess && site.rule.kind != HD_RULE_NONE &&
            !site.rule.is_signal_frame && frame.address == site.function_start;
        const bool starts_thread =
            site.is_in_clone && hd_register_known(&walk->registers, 0) && !walk->registers.value[0];
        if (starts_fiber || starts_goroutine || starts_thread || site.rule.kind == HD_RULE_ROOT)
            return HD_STACK_WHOLE;

        const enum hd_stack_ending ending = step_out(stack, walk, frame, &site, address);
        if (ending != HD_STACK_WHOLE)
            return ending;
        walk->is_exact = site.rule.is_signal_frame;
    }
    return HD_STACK_TOO_DEEP;
}

void hd_unwind(struct hd_sampled_stack *stack, const struct hd_address_space *space,
               struct hd_jit_code *jit, struct hd_registers registers, const struct hd_memory *copy)
{
    hd_unwind_live(stack, space, jit, registers, copy, NULL);
}

void hd_unwind_live(struct hd_sampled_stack *stack, const struct hd_address_space *space,
                    struct hd_jit_code *jit, struct hd_registers registers,
                    const struct hd_memory *copy, struct hd_live_memory *live)
{
    stack->frames.count = stack->copied_frames = 0;
    stack->has_guess = stack->has_jit_code = stack->has_sought_frame = stack->has_handler_at_door =
        false;
    size_t trusted = 0;
    struct walk walk = {space, jit, copy, registers, true, live, false};
    stack->ending = walk_up(stack, &walk, &trusted);
    stack->beyond =
        (struct hd_stack_frame){.stack_pointer = walk.registers.value[HD_STACK_POINTER],
                                .program_counter = walk.registers.value[HD_PROGRAM_COUNTER]};
    if (stack->ending != HD_STACK_WHOLE && stack->has_guess) {
        stack->frames.count = trusted;
        stack->ending = HD_STACK_NO_TABLE;
        stack->beyond = stack->frames.at[trusted - 1];
    }
}

/** Whether a frame is the hook of a stub, and no signal has come within it. */
static bool is_stub_hook(const struct hd_sampled_stack *stack, size_t index)
{
    const struct hd_stack_frame *frames = stack->frames.at;
    if (!frames[index].binary || !frames[index].binary->is_probe ||
        index + 1 == stack->frames.count || !frames[index + 1].is_exact)
        return false;
    for (size_t i = index; i > 0; i--)
        if (frames[i].is_exact)
            return false;
    return true;
}

uint32_t hd_stack_path(const struct hd_sampled_stack *stack, struct hd_builder *builder,
                       struct hd_namer *namer, struct hd_jit_code *jit)
{
    uint32_t path = stack->ending == HD_STACK_WHOLE
                        ? 0
                        : hd_builder_synthetic_path(builder, 0, HD_TRUNCATED_NAME);
    if (!stack->frames.count)
        return hd_builder_synthetic_path(builder, path, HD_UNKNOWN_NAME);
    for (size_t i = stack->frames.count; i-- > 0;) {
        const struct hd_stack_frame *frame = &stack->frames.at[i];
        if (i && frame->binary && frame->binary->is_wrapper)
            continue;
        if (is_stub_hook(stack, i))
            return hd_builder_synthetic_path(builder, path, HD_OVERHEAD_NAME);
        const uint32_t location =
            frame->binary
                ? hd_namer_locate(namer, frame->binary, hd_site_at(frame->binary, frame->address))
                : hd_locate_jit_code(jit, builder, frame->address);
        path = hd_builder_path(builder, path,
                               frame->binary && frame->binary->is_overhead
                                   ? hd_builder_synthetic(builder, HD_OVERHEAD_NAME)
                                   : location);
        if (i + 1 == stack->copied_frames)
            hd_builder_flag_path(builder, path, HD_PATH_GUESSED);
    }
    return path;
}
