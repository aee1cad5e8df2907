// Where a thread has come to, when that is not the caller of its innermost frame.
#include "import/branches/strands.h"

enum {
    SHORTEST_CALL = 2,
    LONGEST_CALL = 9,
    FARTHEST_LOOK = 1 << 14, // Ahead, in branches; and outward, in frames.
    MOST_RETURNS = 16,
    NOWHERE = -1,
};

uint64_t hd_site_before(const struct hd_replay *replay, uint64_t address)
{
    const struct hd_branches *branches = replay->branches;
    struct hd_call_site site = {.pid = branches->threads.at[replay->branch->thread].pid};
    for (uint64_t length = SHORTEST_CALL; length <= LONGEST_CALL; length++) {
        site.address = address - length;
        if (hd_dict_find(&branches->sites.dict, &site))
            return site.address;
    }
    return 0;
}

size_t hd_floor_of(const struct hd_strand *strand)
{
    size_t depth = strand->frames.count;
    while (depth && strand->frames.at[depth - 1].kind < HD_FRAME_KERNEL)
        depth--;
    return depth;
}

/** The depth of the innermost frame that fits, or 0. `others` is set if a further one does. */
static size_t find_frame(const struct hd_strand *strand, struct hd_traced_frame like, bool *others)
{
    size_t found = 0;
    *others = false;
    for (size_t depth = strand->frames.count;
         depth && strand->frames.count - depth < FARTHEST_LOOK && !*others; depth--) {
        const struct hd_traced_frame *frame = &strand->frames.at[depth - 1];
        if (frame->kind >= HD_FRAME_KERNEL)
            break;
        if ((like.site && frame->site == like.site) ||
            (like.landing && frame->landing == like.landing) ||
            (like.function && frame->function == like.function)) {
            *others = found;
            found = found ? found : depth;
        }
    }
    return found;
}

/** To the frame that fits, or with a `site` to its caller. */
static bool unwind_to(struct hd_replay *replay, struct hd_traced_frame like)
{
    bool is_ambiguous;
    const size_t depth = find_frame(hd_running(replay), like, &is_ambiguous);
    if (!depth)
        return false;
    hd_pop_frames(replay, depth - (like.site != 0));
    if (is_ambiguous)
        hd_doubt(replay);
    return true;
}

void hd_locate(struct hd_replay *replay, uint32_t function)
{
    const struct hd_strand *strand = hd_running(replay);
    if (!function)
        return;
    if (!strand->frames.count) {
        hd_push_caller(replay, function, false);
        return;
    }
    const struct hd_traced_frame *top = hd_top(strand);
    const bool is_first_inside = top->kind >= HD_FRAME_KERNEL;
    if (!is_first_inside && (top->function == function ||
                             unwind_to(replay, (struct hd_traced_frame){.function = function})))
        return;
    hd_push_frame(replay, (struct hd_traced_frame){.function = function}, false);
    if (!is_first_inside)
        hd_doubt(replay);
}

/** The calls that the thread will return from next, beyond those that it makes meanwhile. */
static size_t look_ahead(const struct hd_replay *replay, uint64_t sites[MOST_RETURNS])
{
    const struct hd_branch *next = replay->branch + 1,
                           *end = replay->branches->all.at + replay->branches->all.count;
    size_t count = 0, depth = 0;
    for (; next < end && next - replay->branch < FARTHEST_LOOK && count < MOST_RETURNS; next++) {
        if (next->thread != replay->branch->thread || hd_is_kernel_address(next->from))
            continue;
        const bool is_call = next->kind == HD_BRANCH_CALL,
                   is_return = next->kind == HD_BRANCH_RETURN;
        if (next->kind == HD_BRANCH_GAP || (is_return && next->is_to_start) ||
            (!is_call && hd_roles(replay, next->source) & (HD_SWITCHES_STACKS | HD_JUMPS_OUT) &&
             next->kind <= HD_BRANCH_JUMP))
            break;
        if (is_return && !depth)
            sites[count++] = hd_site_before(replay, next->to);
        else
            depth += (size_t)is_call - is_return;
    }
    return count;
}

static bool bears_out(const struct hd_strand *strand, const uint64_t *sites, size_t count)
{
    for (size_t i = 0; i < count && i + 1 < strand->frames.count; i++) {
        const uint64_t site = strand->frames.at[strand->frames.count - 2 - i].site;
        if (site && site != sites[i])
            return false;
    }
    return true;
}

/** Resumes the stack that is parked in a call from `site`. Of several that fit, the oldest. */
static bool resume_at(struct hd_replay *replay, uint64_t site)
{
    const int64_t pid = hd_running(replay)->pid;
    uint64_t sites[MOST_RETURNS];
    size_t count = SIZE_MAX, fitting = 0;
    ptrdiff_t chosen = NOWHERE, foreign = NOWHERE;
    for (size_t place = 0; site && place < replay->parked.count && fitting < 2; place++) {
        const struct hd_strand *strand = &replay->strands.at[replay->parked.at[place]];
        if (strand->pid != pid || !strand->frames.count || hd_top(strand)->site != site)
            continue;
        count = count == SIZE_MAX ? look_ahead(replay, sites) : count;
        if (!bears_out(strand, sites, count) && !strand->is_unsure)
            continue;
        // What another thread began on is likely its own stack.
        if (strand->owner && strand->owner != replay->branch->thread &&
            !replay->facts.at[replay->parked.at[place]].has_moved)
            foreign = foreign == NOWHERE ? (ptrdiff_t)place : foreign;
        else if (!fitting++)
            chosen = (ptrdiff_t)place;
    }
    if (chosen == NOWHERE && foreign == NOWHERE)
        return false;
    hd_resume_strand(replay, chosen == NOWHERE ? foreign : chosen);
    hd_pop_frames(replay, hd_running(replay)->frames.count - 1);
    if (fitting != 1) {
        replay->uncertain_resumes++;
        hd_doubt(replay);
    }
    return true;
}

/** For stacks that are switched by setjmp and longjmp. */
static bool resume_at_landing(struct hd_replay *replay, uint64_t site)
{
    const struct hd_traced_frame like = {.landing = site};
    bool ignored;
    ptrdiff_t chosen = NOWHERE;
    size_t fitting = 0;
    for (size_t place = 0; site && place < replay->parked.count && fitting < 2; place++) {
        const struct hd_strand *strand = &replay->strands.at[replay->parked.at[place]];
        if (strand->pid == hd_running(replay)->pid && find_frame(strand, like, &ignored) &&
            !fitting++)
            chosen = (ptrdiff_t)place;
    }
    if (chosen == NOWHERE)
        return false;
    hd_resume_strand(replay, chosen);
    unwind_to(replay, like);
    if (fitting > 1) {
        replay->uncertain_resumes++;
        hd_doubt(replay);
    }
    return true;
}

static void switch_to_unknown(struct hd_replay *replay)
{
    const struct hd_branch *branch = replay->branch;
    if (hd_begin_strand(replay, branch->is_to_start))
        hd_push_caller(replay, branch->target, branch->is_to_start);
}

static void learn_switch(struct hd_replay *replay)
{
    struct hd_traced_function *function = &replay->branches->functions.at[replay->branch->source];
    // The last pass must do just as the one before.
    if (replay->is_writing || function->roles || !replay->branch->source)
        return;
    function->is_seen_to_switch = replay->has_learned = true;
}

/** A function that sets a landing and then jumps itself is more likely to yield than to loop. */
static bool jumps_from_landing(const struct hd_replay *replay, uint64_t site)
{
    const struct hd_strand *strand = hd_running(replay);
    size_t depth = strand->frames.count;
    while (depth > 1 && hd_roles(replay, strand->frames.at[depth - 1].function) & HD_JUMPS_OUT)
        depth--;
    return strand->frames.at[depth - 1].landing == site;
}

static void jump_out(struct hd_replay *replay, uint64_t site)
{
    const struct hd_branch *branch = replay->branch;
    if ((jumps_from_landing(replay, site) && resume_at_landing(replay, site)) ||
        unwind_to(replay, (struct hd_traced_frame){.landing = site}) ||
        resume_at_landing(replay, site) ||
        unwind_to(replay, (struct hd_traced_frame){.function = branch->target}))
        return;
    if (branch->is_to_start) {
        switch_to_unknown(replay);
    } else { // To a frame from before the trace.
        hd_pop_frames(replay, 0);
        hd_locate(replay, branch->target);
    }
}

bool hd_land(struct hd_replay *replay)
{
    const struct hd_branch *branch = replay->branch;
    const struct hd_strand *strand = hd_running(replay);
    const unsigned roles = hd_roles(replay, branch->source);
    const uint64_t site = branch->is_to_start ? 0 : hd_site_before(replay, branch->to);
    const struct hd_traced_frame called = {.site = site}, same = {.function = branch->target};
    const bool is_return = branch->kind == HD_BRANCH_RETURN;
    if (hd_is_kernel_address(branch->from))
        return unwind_to(replay, called);
    if (roles & HD_SWITCHES_STACKS) {
        if (resume_at(replay, site))
            return true;
        // It has switched to itself, or to a stack that was parked just there before the trace.
        uint64_t sites[MOST_RETURNS];
        if (site && hd_top(strand)->site == site &&
            bears_out(strand, sites, look_ahead(replay, sites))) {
            unwind_to(replay, called);
            replay->uncertain_resumes++;
            hd_doubt(replay);
        } else {
            switch_to_unknown(replay);
        }
        return true;
    }
    if (roles & HD_JUMPS_OUT) {
        jump_out(replay, site);
        return true;
    }
    if (strand->is_unsure && unwind_to(replay, called))
        return true;
    if (resume_at(replay, site)) {
        learn_switch(replay);
        return true;
    }
    if (unwind_to(replay, called))
        return true;
    if (!(hd_roles(replay, branch->target) & HD_IS_NAMELESS) &&
        (!is_return || hd_top(strand)->site) && !branch->is_to_start && unwind_to(replay, same)) {
        if (is_return) // Branches are missing, or it is another stack that runs the same code.
            hd_doubt(replay);
        return true;
    }
    if (!is_return || !hd_top(strand)->site || (strand->is_unsure && !branch->is_to_start))
        return false;
    learn_switch(replay);
    switch_to_unknown(replay);
    return true;
}
