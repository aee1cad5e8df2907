// Follows each thread's branches, and keeps its frames.
#include "base/radix.h"
#include "import/branches/strands.h"

enum { MOST_LEARNING_PASSES = 3 };

static void replace_top(struct hd_replay *replay, uint32_t function, enum hd_frame_kind kind)
{
    const struct hd_strand *strand = hd_running(replay);
    const struct hd_traced_frame frame = {hd_top(strand)->site, 0, function, kind};
    hd_pop_frames(replay, strand->frames.count - 1);
    hd_push_frame(replay, frame, true);
}

static void take_call(struct hd_replay *replay)
{
    const struct hd_branch *branch = replay->branch;
    const unsigned roles = hd_roles(replay, branch->target);
    if (hd_roles(replay, branch->source) & HD_IS_THUNK || !branch->target)
        return;
    if (roles & HD_SETS_LANDING && !(hd_roles(replay, branch->source) & HD_SETS_LANDING))
        hd_top(hd_running(replay))->landing = branch->from;
    hd_push_frame(replay,
                  (struct hd_traced_frame){.site = branch->from, .function = branch->target}, true);
}

static void take_jump(struct hd_replay *replay)
{
    const struct hd_branch *branch = replay->branch;
    const struct hd_traced_frame *top = hd_top(hd_running(replay));
    const unsigned from = hd_roles(replay, branch->source), to = hd_roles(replay, branch->target);
    if (branch->source == branch->target || !branch->target || top->kind >= HD_FRAME_KERNEL ||
        to & HD_IS_THUNK)
        return;
    // One routine that switches or jumps out may hand over to another, as its stub in the PLT does.
    const bool starts_fiber = from & HD_SWITCHES_STACKS && !(to & HD_SWITCHES_STACKS);
    if (branch->is_to_start && !starts_fiber && branch->target != top->function)
        replace_top(replay, branch->target, top->kind);
    else if (!branch->is_to_start ? branch->target != top->function : starts_fiber)
        hd_land(replay); // If it finds nothing, the call goes on in the other's code.
}

static void take_return(struct hd_replay *replay)
{
    const struct hd_branch *branch = replay->branch;
    const struct hd_strand *strand = hd_running(replay);
    const struct hd_traced_frame *top = hd_top(strand);
    const unsigned roles = hd_roles(replay, branch->source);
    const bool fits = top->site && top->site == hd_site_before(replay, branch->to),
               is_root = strand->is_new && strand->frames.count == 1;
    if (top->kind >= HD_FRAME_KERNEL || !branch->target)
        return;
    if (fits && !(roles & HD_SWITCHES_STACKS)) {
        hd_pop_frames(replay, strand->frames.count - 1);
    } else if (top->kind == HD_FRAME_HANDLER && !(roles & HD_JUMPS_OUT)) {
        replace_top(replay, branch->target, HD_FRAME_RESTORER);
    } else if (branch->is_to_start && (roles & HD_IS_THUNK || (is_root && !roles))) {
        replace_top(replay, branch->target, top->kind);
    } else if (!hd_land(replay)) {
        hd_pop_frames(replay, strand->frames.count - 1);
        hd_locate(replay, branch->target);
    }
}

static void go_away(struct hd_replay *replay)
{
    const struct hd_branch *branch = replay->branch;
    const struct hd_strand *strand = hd_running(replay);
    const enum hd_frame_kind kind = branch->kind == HD_BRANCH_GAP ? HD_FRAME_GAP
                                    : branch->source              ? HD_FRAME_KERNEL
                                                                  : HD_FRAME_UNTRACED;
    if (!strand->frames.count || (kind != HD_FRAME_KERNEL && hd_top(strand)->kind == HD_FRAME_GAP))
        return;
    hd_push_frame(replay, (struct hd_traced_frame){branch->from, 0, branch->source, kind},
                  kind == HD_FRAME_KERNEL);
    if (branch->target)
        hd_push_frame(replay, (struct hd_traced_frame){.function = branch->target}, true);
}

/** Ends what lies between the thread and its own code. Returns the outermost such frame. */
static struct hd_traced_frame surface(struct hd_replay *replay, bool is_only_one)
{
    struct hd_strand *strand = hd_running(replay);
    struct hd_traced_frame left = {0};
    while (strand->open_floors) {
        const size_t floor = hd_floor_of(strand);
        const struct hd_traced_frame frame = strand->frames.at[floor - 1];
        if (is_only_one && frame.kind == HD_FRAME_KERNEL && !hd_is_kernel_address(frame.site))
            break;
        hd_pop_frames(replay, floor - 1);
        strand->is_unsure |= frame.kind == HD_FRAME_GAP;
        left = frame;
        if (is_only_one)
            break;
    }
    return left;
}

static void come_back(struct hd_replay *replay, uint64_t address, uint32_t function, bool is_start)
{
    const struct hd_strand *strand = hd_running(replay);
    const bool is_in_kernel = hd_is_kernel_address(address);
    if (!strand->frames.count) {
        if (function)
            hd_push_caller(replay, function, is_start);
        return;
    }
    const struct hd_traced_frame left = surface(replay, is_in_kernel);
    if (is_in_kernel && !strand->open_floors && !hd_is_kernel_address(left.site) &&
        !strand->began_in_kernel)
        hd_push_frame(replay, (struct hd_traced_frame){.kind = HD_FRAME_KERNEL}, false);
    if (!is_in_kernel && strand->began_in_kernel) {
        hd_running(replay)->began_in_kernel = false;
        hd_pop_frames(replay, 0);
    } else if (!is_in_kernel && hd_top(strand)->kind == HD_FRAME_RESTORER &&
               function != hd_top(strand)->function) {
        hd_pop_frames(replay, strand->frames.count - 1);
    }
    const bool was_entered =
        is_start && address != left.site && strand->frames.count &&
        (left.kind == HD_FRAME_UNTRACED || (left.kind == HD_FRAME_KERNEL && !is_in_kernel));
    if (was_entered)
        hd_push_frame(replay,
                      (struct hd_traced_frame){
                          .function = function,
                          .kind = left.kind == HD_FRAME_KERNEL ? HD_FRAME_HANDLER : HD_FRAME_CALL},
                      true);
    else if (left.kind != HD_FRAME_KERNEL || left.function != function || !strand->frames.count)
        hd_locate(replay, function);
}

static void take_branch(struct hd_replay *replay)
{
    const struct hd_branch *branch = replay->branch;
    if (!replay->running[branch->thread] && !hd_begin_strand(replay, false))
        return;
    struct hd_strand *strand = hd_running(replay);
    const bool has_source = branch->source && branch->kind != HD_BRANCH_BACK;
    if (!strand->frames.count)
        strand->began_in_kernel = hd_is_kernel_address(has_source ? branch->from : branch->to);
    // The trace may go on after a gap, or after the kernel, with no word of that.
    if (has_source && (!strand->frames.count || hd_top(strand)->kind >= HD_FRAME_KERNEL ||
                       (strand->open_floors && !hd_is_kernel_address(branch->from))))
        come_back(replay, branch->from, branch->source, false);
    if (branch->kind == HD_BRANCH_BACK) {
        if (branch->target)
            come_back(replay, branch->to, branch->target, branch->is_to_start);
    } else if (branch->kind >= HD_BRANCH_AWAY) {
        go_away(replay);
    } else if (strand->frames.count) {
        (branch->kind == HD_BRANCH_CALL   ? take_call
         : branch->kind == HD_BRANCH_JUMP ? take_jump
                                          : take_return)(replay);
    }
}

static void pass(struct hd_replay *replay)
{
    struct hd_branches *branches = replay->branches;
    replay->has_learned = false;
    replay->uncertain_resumes = replay->doubts = 0;
    HD_EACH(branch, branches->all) {
        replay->branch = branch;
        if (!hd_memory_failed())
            take_branch(replay);
    }
    hd_end_strands(replay);
}

void hd_write_branches(struct hd_branches *branches)
{
    struct hd_replay replay = {branches,
                               .running = hd_allocate(branches->threads.count, sizeof(uint32_t))};
    if (replay.running && branches->all.count && HD_RADIX_SORT(branches->all)) {
        pass(&replay);
        for (int i = 0; replay.has_learned && i < MOST_LEARNING_PASSES; i++) {
            for (size_t id = 1; id < branches->functions.count; id++)
                branches->functions.at[id].roles |=
                    branches->functions.at[id].is_seen_to_switch ? HD_SWITCHES_STACKS : 0;
            pass(&replay);
        }
        replay.is_writing = true;
        pass(&replay);
        hd_count_flaws(branches->intake, "guessed_call", HD_NOTE,
                       replay.doubts - replay.uncertain_resumes,
                       "a call path is marked as guessed: branches are missing, or a jump fitted "
                       "more than one frame");
        hd_count_flaws(
            branches->intake, "uncertain_resume", HD_NOTE, replay.uncertain_resumes,
            "a switch of stacks fitted more than one, since branches show no stack pointer; the "
            "one that had waited longest was taken, and its path is marked as guessed");
    }
    HD_EACH(facts, replay.facts)
        free(facts->callers.at);
    free(replay.facts.at);
    free(replay.strands.at);
    free(replay.parked.at);
    free(replay.running);
}
