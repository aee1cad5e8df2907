#include "patch/plan.h"

#include "patch/assembler.h"
#include "symbols/function_list.h"

enum { BODIES_BETWEEN_BEATS = 256, FARTHEST_REACH = 3 << 29 };

struct fate {
    enum hd_wish wish;
    bool is_continuation; // Traced code jumps into it.
    bool is_done, has_entry_hook, has_unseen_exit;
    uint32_t number;
};

struct plan {
    struct hd_planner *planner;
    struct hd_survey survey;
    struct fate *fates; // By body.
    struct hd_route route;
    struct hd_assembler assembler;
};

/** Where the items of a body start, in a list that is in the order of bodies. */
#define FIRST_OF(list, body) \
    ((body) ? hd_count_at_most((list).at, (list).count, sizeof *(list).at, (body)-1) : 0)

static struct fate *fate_at(const struct plan *plan, uint64_t address)
{
    const struct hd_body *body = hd_body_at(&plan->survey, address);
    return body ? &plan->fates[body - plan->survey.bodies.at] : NULL;
}

/** What is wished for a resolver is meant for the functions whose addresses it takes. */
static void pass_wish_on(struct plan *plan, const struct hd_body *resolver)
{
    const struct hd_survey *survey = &plan->survey;
    const size_t index = resolver - survey->bodies.at;
    const bool is_traced = plan->fates[index].wish == HD_WISH_TRACED;
    plan->fates[index].wish = HD_WISH_UNTOUCHED;
    for (size_t i = FIRST_OF(survey->references, index);
         is_traced && i < survey->references.count && survey->references.at[i].body == index; i++) {
        const uint64_t address = survey->references.at[i].address;
        const struct hd_body *body = hd_body_at(survey, address);
        if (!body || body->start != address || !body->is_function ||
            fate_at(plan, address)->wish != HD_WISH_NOTHING)
            continue;
        fate_at(plan, address)->wish = HD_WISH_TRACED;
        plan->planner->name(plan->planner->state, address, resolver->symbol);
    }
}

static void ask_wishes(struct plan *plan)
{
    const struct hd_planner *planner = plan->planner;
    const struct hd_survey *survey = &plan->survey;
    HD_EACH(body, survey->bodies) {
        const size_t index = body - survey->bodies.at;
        if (index % BODIES_BETWEEN_BEATS == 0)
            planner->beat(planner->state);
        plan->fates[index].wish = body->is_function
                                      ? planner->wish_for(planner->state, body->start, body->symbol)
                                  : body->is_linkage ? HD_WISH_UNTOUCHED
                                                     : HD_WISH_NOTHING;
    }
    HD_EACH(symbol, planner->symbols->symbols) {
        const struct hd_body *body = hd_body_at(survey, symbol->start);
        if (body && body->start == symbol->start && symbol->is_resolver)
            pass_wish_on(plan, body);
        // Sizeless symbols are those of the code that starts and ends a program.
        if (!symbol->size || (body && body->is_linkage) || hd_symbol_is_fragment(symbol->name))
            continue;
        const struct hd_body *own =
            body ? body : hd_body_at(survey, symbol->start + symbol->size - 1);
        if ((!own || own->symbol != symbol->name || !own->is_function) &&
            planner->wish_for(planner->state, symbol->start, symbol->name) == HD_WISH_TRACED)
            planner->leave_alone(planner->state, symbol->start, HD_UNPATCHED_NO_TABLE);
    }
}

static bool is_continued(const struct plan *plan, const struct hd_link *link)
{
    return !link->is_tail_call || plan->fates[link->to].wish == HD_WISH_NOTHING;
}

static void find_continuations(struct plan *plan)
{
    const struct hd_survey *survey = &plan->survey;
    HD_AUTO_VECTOR hd_id_vector pending = {0};
    for (uint32_t i = 0; i < survey->bodies.count; i++)
        if (plan->fates[i].wish == HD_WISH_TRACED)
            HD_PUSH(pending, i);
    while (pending.count) {
        const uint32_t from = pending.at[--pending.count];
        for (size_t i = FIRST_OF(survey->links, from);
             i < survey->links.count && survey->links.at[i].from == from; i++) {
            struct fate *fate = &plan->fates[survey->links.at[i].to];
            const bool is_way_back =
                fate->wish == HD_WISH_TRACED && !survey->bodies.at[from].is_function;
            if (fate->is_continuation || is_way_back || !is_continued(plan, &survey->links.at[i]))
                continue;
            fate->is_continuation = true;
            fate->has_unseen_exit = fate->wish == HD_WISH_UNTOUCHED;
            if (fate->wish == HD_WISH_NOTHING)
                HD_PUSH(pending, survey->links.at[i].to);
        }
    }
}

static bool leaves(void *state, uint64_t target)
{
    const struct plan *plan = state;
    const struct hd_body *body = hd_body_at(&plan->survey, target);
    return !body || body->is_linkage ||
           (target == body->start && body->is_function &&
            fate_at(plan, target)->wish != HD_WISH_NOTHING);
}

/** Before the last resort it is all or nothing, so that padding goes to its own body first. */
static void patch_body(struct plan *plan, size_t index)
{
    struct hd_planner *planner = plan->planner;
    struct hd_route *route = &plan->route;
    struct fate *fate = &plan->fates[index];
    route->body = &plan->survey.bodies.at[index];
    const bool is_traced = fate->wish == HD_WISH_TRACED,
               is_readable = hd_read_flow(route, leaves, plan),
               has_entry = is_readable && is_traced && hd_route_entry(route);
    bool is_whole = is_readable && has_entry == is_traced, has_exits = is_readable;
    for (uint32_t i = 0; is_readable && i < route->steps.count; i++)
        if (route->steps.at[i].is_exit && (has_entry || fate->is_continuation) &&
            (route->is_last_resort || (is_whole && has_exits)))
            has_exits &= hd_route_exit(route, i);
    if (is_readable && !(is_whole && has_exits) && !route->is_last_resort) {
        hd_route_undo(route);
        return;
    }
    fate->is_done = true;
    fate->has_entry_hook = has_entry;
    fate->has_unseen_exit = !has_exits || route->has_unseen_exit;
    if (has_entry && !fate->is_continuation && planner->next_number < HD_MOST_MUTED)
        fate->number = planner->next_number++;
    if (is_readable && route->changes.count)
        hd_assemble(&plan->assembler, route, fate->number);
    if (is_traced && !has_entry)
        planner->leave_alone(planner->state, route->body->start,
                             is_readable ? HD_UNPATCHED_NO_ROOM : HD_UNPATCHED_UNREADABLE);
}

static void patch_bodies(struct plan *plan, bool is_last_resort)
{
    plan->route.is_last_resort = is_last_resort;
    for (size_t i = 0; i < plan->survey.bodies.count; i++) {
        const struct fate *fate = &plan->fates[i];
        if (i % BODIES_BETWEEN_BEATS == 0)
            plan->planner->beat(plan->planner->state);
        if (!fate->is_done && (fate->wish == HD_WISH_TRACED ||
                               (fate->wish == HD_WISH_NOTHING && fate->is_continuation)))
            patch_body(plan, i);
    }
}

static void list_functions(struct plan *plan, struct hd_stubs *stubs)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        HD_EACH(link, plan->survey.links) {
            struct fate *from = &plan->fates[link->from];
            if (!from->has_unseen_exit && is_continued(plan, link) &&
                plan->fates[link->to].has_unseen_exit)
                has_changed = from->has_unseen_exit = true;
        }
    }
    for (size_t i = 0; i < plan->survey.bodies.count; i++) {
        const struct fate *fate = &plan->fates[i];
        if (fate->has_entry_hook)
            HD_PUSH(stubs->functions,
                    (struct hd_patched_function){plan->survey.bodies.at[i].start, fate->number,
                                                 fate->has_unseen_exit});
    }
}

static const char *read_segments(const struct hd_code_file *code, struct hd_patch_order *order)
{
    GElf_Phdr header;
    struct hd_door *doors = (struct hd_door *)hd_order_doors(order);
    order->low = UINT64_MAX;
    for (int i = 0; gelf_getphdr(code->file.elf, i, &header); i++) {
        if (header.p_type == PT_LOAD) {
            order->low = HD_MIN(order->low, header.p_vaddr);
            order->high = HD_MAX(order->high, header.p_vaddr + header.p_memsz);
            const size_t count = hd_count_at_most(doors, order->door_count, sizeof *doors,
                                                  header.p_vaddr + header.p_memsz - 1);
            if (count)
                doors[count - 1].is_last = true;
        }
    }
    return order->high - order->low > FARTHEST_REACH ? "it takes over 1.5 GiB of addresses" : NULL;
}

const char *hd_plan_patches(struct hd_planner *planner, struct hd_stubs *stubs,
                            struct hd_buffer *order)
{
    struct plan plan = {planner,
                        .survey = {planner->code, .beat = planner->beat, .state = planner->state},
                        .assembler = {.stubs = stubs}};
    plan.route.survey = &plan.survey;
    const char *fault = hd_survey(&plan.survey, planner->symbols);
    if (!fault && (plan.fates = hd_allocate(plan.survey.bodies.count, sizeof *plan.fates))) {
        ask_wishes(&plan);
        find_continuations(&plan);
        patch_bodies(&plan, false);
        patch_bodies(&plan, true);
        list_functions(&plan, stubs);
    }
    if (stubs->functions.count)
        hd_finish_order(&plan.assembler, order);
    if (hd_memory_failed())
        fault = "memory ran out";
    else if (order->count)
        fault = read_segments(planner->code, (struct hd_patch_order *)order->at);
    hd_assembler_deinit(&plan.assembler);
    hd_survey_deinit(&plan.survey);
    free(plan.fates);
    free(plan.route.steps.at);
    free(plan.route.changes.at);
    return fault;
}
