// How control flows within one body: what leads to each instruction, and which ones leave it.
#include "patch/route.h"

enum { FARTHEST_WRITE = 16 }; // From an indirect jump back to what gives it its target.

/** What the marks on a body's inner instructions say of it. */
struct labels {
    unsigned marks;
    bool has_indirect_jump;
};

static uint32_t step_at(const struct hd_route *route, uint64_t address)
{
    return hd_count_at_most(route->steps.at, route->steps.count, sizeof(struct hd_step), address) -
           1;
}

static bool read_steps(struct hd_route *route, struct labels *labels)
{
    const struct hd_survey *survey = route->survey;
    const struct hd_body *body = route->body;
    struct hd_step step = {.target = HD_NO_STEP, .first_source = HD_NO_STEP};
    for (struct hd_memory code = hd_code_between(survey, body->start, body->end); code.size;
         code = hd_dwarf_reader_at(code, step.is.size).memory) {
        const unsigned marks = hd_marks_at(survey, code.address);
        step.is_entered = marks & HD_MARK_ENTERED || !route->steps.count || hd_is_call(&step.is);
        if (!hd_decode(code, &step.is))
            return false;
        // A sled's address is listed just past the mark for indirect branches.
        if (route->steps.count > (route->steps.count && route->steps.at[0].is.is_branch_mark))
            labels->marks |= marks;
        for (unsigned i = 1; i < step.is.size; i++) {
            const unsigned inner = hd_marks_at(survey, code.address + i);
            step.is.is_fixed |= inner & HD_MARK_ENTERED;
            if (inner & HD_MARK_TAKEN)
                return false;
        }
        labels->has_indirect_jump |= step.is.flow == HD_FLOW_INDIRECT_JUMP;
        if (!HD_PUSH(route->steps, step))
            return false;
    }
    return route->steps.count > 0;
}

/** A jump back to the start is a loop, unless the function has just taken down its frame. */
static bool calls_itself(const struct hd_route *route, const struct hd_step *jump)
{
    if (jump->is.target != route->body->start || !route->body->is_function)
        return false;
    for (const struct hd_step *step = jump;
         step > route->steps.at && step[-1].is.flow == HD_FLOW_ON; step--)
        if (hd_frame_state(route->survey, step[-1].is.address) != HD_FRAME_OF_ENTRY)
            return true;
    return false;
}

static void link_steps(struct hd_route *route)
{
    struct hd_step *steps = route->steps.at;
    HD_EACH(step, route->steps) {
        const uint64_t target = step->is.target;
        if (!hd_is_direct_jump(&step->is) || target < route->body->start ||
            target >= route->body->end)
            continue;
        if ((step->is_exit = calls_itself(route, step)))
            continue;
        struct hd_step *other = &steps[step_at(route, target)];
        if (other->is.address == target) {
            step->target = other - steps;
            step->next_source = other->first_source;
            other->first_source = step - steps;
        } else { // As past the prefix `lock`.
            other->is.is_fixed = other->is_entered = true;
        }
    }
}

static enum hd_register_write source_of_jump(const struct hd_route *route,
                                             const struct hd_step *jump)
{
    if (jump->is.jump_register == HD_NO_REGISTER)
        return HD_WRITES_POINTER;
    for (const struct hd_step *step = jump;
         step > route->steps.at && jump - step < FARTHEST_WRITE && hd_falls_through(&step[-1].is) &&
         !hd_is_call(&step[-1].is);
         step--) {
        const enum hd_register_write write =
            hd_decode_write(hd_code_between(route->survey, step[-1].is.address, step->is.address),
                            jump->is.jump_register);
        if (write != HD_WRITES_NOT)
            return write;
    }
    return HD_WRITES_UNKNOWN;
}

/** A jump whose targets are not known can go to any instruction that has the same frame. */
static void enter_all_like(struct hd_route *route, uint64_t frame_state)
{
    HD_EACH(step, route->steps)
        step->is_entered =
            step->is_entered || hd_frame_state(route->survey, step->is.address) == frame_state;
}

static bool is_own_table(const struct hd_route *route, const struct hd_instruction *jump)
{
    struct hd_dwarf_reader table =
        hd_dwarf_reader_at(hd_code_bytes(route->survey->code, jump->displacement), 0);
    const uint64_t first = jump->is_indexed ? hd_dwarf_unsigned(&table, 8) : 0;
    return first > route->body->start && first < route->body->end;
}

/** Returns the state of its frame if it may go anywhere, else 0. */
static uint64_t judge_indirect_jump(struct hd_route *route, struct hd_step *jump, unsigned labels)
{
    const enum hd_register_write source = source_of_jump(route, jump);
    const uint64_t state = hd_frame_state(route->survey, jump->is.address);
    const bool may_add_to_label = labels & HD_MARK_TAKEN && source != HD_WRITES_POINTER,
               has_pointers = labels & (HD_MARK_POINTED | HD_MARK_TAKEN),
               is_switch = (source == HD_WRITES_SUM && labels & HD_MARK_CASE) ||
                           is_own_table(route, &jump->is);
    if (state == HD_FRAME_OF_ENTRY && !is_switch) {
        jump->is_exit =
            !has_pointers && (source == HD_WRITES_POINTER ||
                              (source == HD_WRITES_UNKNOWN && !(labels & HD_MARK_CASE)));
        route->has_unseen_exit |= !jump->is_exit;
    } else if (!is_switch && !has_pointers && !(labels & HD_MARK_CASE)) {
        route->has_unseen_exit = true; // As in longjmp.
    }
    return may_add_to_label || (source == HD_WRITES_SUM && !is_switch) ? state : 0;
}

static void reach_from(struct hd_route *route, uint32_t first)
{
    struct hd_step *steps = route->steps.at;
    HD_AUTO_VECTOR hd_id_vector pending = {0};
    for (HD_PUSH(pending, first); pending.count;) {
        for (uint32_t i = pending.at[--pending.count];
             i < route->steps.count && !steps[i].is_reached; i++) {
            steps[i].is_reached = true;
            if (steps[i].target != HD_NO_STEP)
                HD_PUSH(pending, steps[i].target);
            if (!hd_falls_through(&steps[i].is))
                break;
        }
    }
}

/** False if some instruction that is no filler is not reached in any known way. */
static bool reach_all(struct hd_route *route)
{
    HD_EACH(step, route->steps)
        if (step->is_entered && !step->is_reached)
            reach_from(route, step - route->steps.at);
    HD_EACH(step, route->steps)
        if (!step->is_reached && !step->is.is_filler && step->is.flow != HD_FLOW_TRAP)
            return false;
    return true;
}

static void judge_indirect_jumps(struct hd_route *route, unsigned labels)
{
    const bool is_understood = reach_all(route);
    uint64_t last = 0;
    HD_EACH(step, route->steps) {
        if (step->is.flow != HD_FLOW_INDIRECT_JUMP)
            continue;
        uint64_t state = judge_indirect_jump(route, step, labels);
        if (!is_understood)
            state = hd_frame_state(route->survey, step->is.address);
        if (state && state != last)
            enter_all_like(route, last = state);
    }
}

static void settle_steps(struct hd_route *route, bool keeps_faults_in_place)
{
    bool is_dead = false;
    HD_EACH(step, route->steps) {
        is_dead = is_dead && !step->is_reached && step->is.is_filler && !step->is.is_fixed;
        step->is_padding = is_dead;
        for (unsigned i = 0; is_dead && i < step->is.size; i++)
            hd_mark(route->survey, step->is.address + i, HD_MARK_PADDING);
        is_dead |= step->is_reached && !hd_falls_through(&step->is);
        step->is.is_fixed |= !step->is_reached || (keeps_faults_in_place && step->is.may_fault) ||
                             (hd_is_call(&step->is) && step->is.uses_stack);
    }
}

bool hd_read_flow(struct hd_route *route, bool (*leaves)(void *state, uint64_t target), void *state)
{
    const struct hd_survey *survey = route->survey;
    const struct hd_body *body = route->body;
    struct labels labels = {0};
    route->steps.count = route->changes.count = 0;
    route->entry = HD_NO_STEP;
    route->has_unseen_exit = false;
    // An inner address that is taken, and not jumped to, may be that of data.
    if (body->is_unreadable || !read_steps(route, &labels) ||
        (labels.marks & HD_MARK_TAKEN && !labels.has_indirect_jump))
        return false;
    link_steps(route);
    if (labels.has_indirect_jump)
        judge_indirect_jumps(route, labels.marks);
    reach_all(route);
    HD_EACH(step, route->steps) {
        const bool is_outward = hd_is_direct_jump(&step->is) &&
                                (step->is.target < body->start || step->is.target >= body->end);
        step->is_exit |=
            step->is.flow == HD_FLOW_RETURN || (is_outward && leaves(state, step->is.target));
    }
    const struct hd_step *last = &route->steps.at[route->steps.count - 1];
    route->has_unseen_exit |=
        body->ends_open && last->is_reached && !hd_is_call(&last->is) && !last->is.is_filler;
    // The kernel restarts a sequence, and some programs mend a fault, by its address in a table.
    const bool is_listed =
        labels.marks & HD_MARK_POINTED && !labels.has_indirect_jump && !survey->has_fixed_addresses;
    settle_steps(route, survey->throws_from_faults || is_listed);
    return !hd_memory_failed();
}
