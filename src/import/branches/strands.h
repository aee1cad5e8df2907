// strands.h: the stacks of a branch trace, as it is replayed.
//
// It is replayed more than once. The passes before the last learn which functions switch stacks,
// and which callers lie beyond the outermost frame of each stack. The last one writes lanes.
#pragma once
#include "import/branches/branches.h"
#include "store/lane.h"

struct hd_traced_frame {
    uint64_t site;    // Of its call; 0 if that was not seen.
    uint64_t landing; // Of its latest call of setjmp.
    uint32_t function;
    enum hd_frame_kind {
        HD_FRAME_CALL,
        HD_FRAME_HANDLER,  // Of a signal.
        HD_FRAME_RESTORER, // What that has returned to.
        // The rest are no functions. `site` and `function` say where the thread was before.
        HD_FRAME_KERNEL,
        HD_FRAME_UNTRACED,
        HD_FRAME_GAP,
    } kind;
};

struct hd_strand {
    HD_VECTOR(struct hd_traced_frame) frames;
    int64_t pid;
    uint32_t owner;       // The thread that was on it as the trace began, or 0.
    bool is_new;          // It has begun within the trace.
    bool is_unsure;       // Since a gap or a guess, a return that does not fit proves nothing.
    bool began_in_kernel; // And has not left it yet.
    size_t open_floors;   // Frames that are no functions.
    struct hd_lane *lane;
};

/** What one pass finds out for the next. */
struct hd_strand_facts {
    hd_id_vector callers; // Those that were open from before, innermost first.
    bool has_moved;       // Another thread than its owner has run it.
    bool is_fiber;        // By the pass before.
};

struct hd_replay {
    struct hd_branches *branches;
    bool is_writing, has_learned;
    HD_VECTOR(struct hd_strand) strands; // From 1.
    HD_VECTOR(struct hd_strand_facts) facts;
    hd_id_vector parked; // Oldest first.
    uint32_t *running;   // By thread: its strand, or 0.
    int64_t fibers, uncertain_resumes, doubts;
    const struct hd_branch *branch; // The one in hand.
};

static inline struct hd_strand *hd_running(const struct hd_replay *replay)
{
    return &replay->strands.at[replay->running[replay->branch->thread]];
}

/** The strand must have a frame. */
static inline struct hd_traced_frame *hd_top(const struct hd_strand *strand)
{
    return &strand->frames.at[strand->frames.count - 1];
}

static inline unsigned hd_roles(const struct hd_replay *replay, uint32_t function)
{
    return replay->branches->functions.at[function].roles;
}

// strands.c. All but the first act on the thread of the branch in hand, at its time.
void hd_end_strands(struct hd_replay *replay);
/** Parks the thread's strand, if it has one, and gives it an empty one. False without memory. */
bool hd_begin_strand(struct hd_replay *replay, bool is_new);
/** The same with the one at a place among the parked. */
void hd_resume_strand(struct hd_replay *replay, size_t place);
void hd_push_frame(struct hd_replay *replay, struct hd_traced_frame frame, bool is_counted);
/** Onto an empty strand: a function that has been open since before the trace. */
void hd_push_caller(struct hd_replay *replay, uint32_t function, bool is_counted);
void hd_pop_frames(struct hd_replay *replay, size_t depth);
/** Marks the current path as guessed. */
void hd_doubt(struct hd_replay *replay);

// landings.c
/** The call that would return to an address, or 0. */
uint64_t hd_site_before(const struct hd_replay *replay, uint64_t address);
/** The depth of the innermost frame that is no function, or 0. */
size_t hd_floor_of(const struct hd_strand *strand);
/** Brings the strand to a function that the thread is found in, with no word of how it came there.
 */
void hd_locate(struct hd_replay *replay, uint32_t function);
/** For a return or a jump that is no plain one: finds the frame, on any stack, that it leads to. */
bool hd_land(struct hd_replay *replay);
