// calls.h: from the hooks' entries and exits to calls on stacks, with no help from the program.
//
// An exit ends the call with its frame address, and whatever was left open within it. An entry from
// a traced function hangs under the call whose frame the unwind table gives. Any other entry is
// placed by unwinding the copy of the stack that comes with it. If the call found is on another
// stack than the last event's, the thread has switched; no switch routine need be known.
#pragma once
#include "collect/collector.h"
#include "collect/origins.h"
#include "stacks/calls.h"
#include "stacks/code_roles.h"

enum { HD_SHORTCUTS = 1 << 14 };

/** An entry that has been placed before, and is the same again if it lies as far below. */
struct hd_shortcut {
    uint64_t hook;
    uint64_t via;          // The return address if that tells the parent, else the signature.
    uint32_t lane, parent; // A lane's serial number, and one of its nodes.
    uint32_t node : 31, has_frame_pointer : 1;
    uint16_t distance; // From the parent's stack pointer down to its own, in words.
    uint16_t
        frame_size; // From its frame pointer, or else its stack pointer, up to its frame address.
};

/** A traced function that is on the stack, and whose entry was not seen. */
struct hd_unseen_call {
    struct hd_open_call call;
    uint32_t location;
};

/** A patched function that --mute-hot watches. */
struct hd_mutable {
    uint32_t number;
    bool is_newly_muted;
    int64_t count, time;
};

struct hd_muting {
    HD_VECTOR(struct hd_mutable) by_location;
    int64_t next_look;
    bool has_muted;
};

struct hd_call_tracer {
    struct hd_shortcut shortcuts[HD_SHORTCUTS];
    struct hd_origins origins;
    HD_VECTOR(struct hd_unseen_call) unseen; // For the entry in hand, innermost first.
    uint64_t entries;                        // Those that took no shortcut.
    uint32_t numbers_given;                  // To patched functions.
    struct hd_muting muting;
};

/** The node comes in last, and cheaply: it is all that must wait for the event before. */
static inline struct hd_shortcut *hd_shortcut_for(struct hd_call_tracer *tracer, uint32_t lane,
                                                  uint32_t node, uint64_t hook, uint64_t via)
{
    const uint64_t mixed = (lane + (via ^ hook << 9) * 8) * UINT64_C(0x9e3779b97f4a7c15);
    return &tracer->shortcuts[(mixed / (UINT64_MAX / HD_SHORTCUTS + 1) + node) % HD_SHORTCUTS];
}

/** An entry on its way to its place. */
struct hd_entry {
    struct hd_collector *collector;
    struct hd_thread *thread;
    int64_t time;
    struct hd_open_call call;
    uint64_t signature;
    uint64_t frame_base; // The pointer that its frame address is a fixed distance from.
    struct hd_code hook;
    const struct hd_patched_function *patched; // NULL if it has hooks.
    struct hd_evidence evidence;
    struct hd_memory stack; // Empty if there is no evidence.
};

/** On which stack a call is, or belongs. */
struct hd_place {
    struct hd_fiber *fiber; // NULL: the thread's own.
    size_t depth;           // Of the call, or of the parent; 0 for none.
    bool is_guess, is_truncated;
};

static inline struct hd_spans *hd_spans_of(struct hd_thread *thread, struct hd_fiber *fiber)
{
    return fiber ? &fiber->spans : &thread->spans;
}

// calls.c
/** The frame address of a function that has called a hook of -finstrument-functions, or 0. */
uint64_t hd_frame_by_table(const struct hd_code *code, uint64_t stack_pointer,
                           uint32_t frame_pointer);

// call_stacks.c
/**
 * The open call with this frame, on any stack that the thread could run. Depth 0 if none has it.
 */
struct hd_place hd_find_frame(struct hd_collector *collector, struct hd_thread *thread,
                              int64_t time, uint64_t frame);
/**
 * The stack that holds an address, or that ends at most `reach` above it. False if none does. The
 * thread's own stack reaches further.
 */
bool hd_find_stack(struct hd_collector *collector, struct hd_thread *thread, int64_t time,
                   uint64_t address, uint64_t reach, struct hd_fiber **fiber);
/** The fiber for a root call at `low` on a stack that ends at `high`. NULL when memory runs out. */
struct hd_fiber *hd_fiber_for_root(struct hd_collector *collector, struct hd_thread *thread,
                                   int64_t time, uint64_t low, uint64_t high);
/** Widens what is known of the stack of the thread's fiber, if any, down to its innermost call. */
void hd_cover_calls(struct hd_collector *collector, struct hd_thread *thread, int64_t time);

// call_origins.c
/** Places an entry whose caller is not an open call. It fills the tracer's `unseen`. */
struct hd_place hd_place_by_origin(struct hd_entry *entry, const struct hd_code *caller);

// questions.c
/** By the patterns of --calls and --skip-calls. `symbol` may be NULL. */
bool hd_symbol_is_chosen(const struct hd_record_options *options, const char *symbol);
bool hd_symbol_is_skipped(const struct hd_record_options *options, const char *symbol);
/** By those of --calls-in. */
bool hd_file_is_chosen(const struct hd_record_options *options, const char *path);
