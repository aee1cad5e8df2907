// branches.h: a trace of every branch that was taken, as Intel PT gives it, and the calls in it.
//
// Such a trace has no stack pointers. So each frame keeps the place of its call, and a return must
// land just past that. One that does not is a jump out of frames, or a switch to a parked stack.
// The trace is kept whole, since callers that were open before it began show only as they are
// returned to, and later returns tell apart stacks that are parked at the same place.
#pragma once
#include "import/intake.h"
#include "import/perf/script_lines.h"

enum hd_branch_kind {
    HD_BRANCH_CALL,
    HD_BRANCH_RETURN,
    HD_BRANCH_JUMP,
    HD_BRANCH_AWAY, // Into the kernel, or out of the trace.
    HD_BRANCH_BACK,
    HD_BRANCH_GAP, // The decoder has lost its way.
};

/** What a function is known to do, by its name or by what it has been seen to do. */
enum hd_role {
    HD_SWITCHES_STACKS = 1,
    HD_JUMPS_OUT = 2,    // As longjmp and unwinders do.
    HD_SETS_LANDING = 4, // As setjmp does.
    HD_IS_THUNK = 8,     // It stands for one instruction.
    HD_IS_OUTERMOST = 16,
    HD_IS_NAMELESS = 32,
};

struct hd_traced_function {
    uint32_t name, module; // Without ".cold".
    uint32_t location, roles;
    bool is_seen_to_switch;
};

struct hd_branch {
    uint64_t time;
    uint64_t from, to;
    uint32_t source, target; // Functions; 0 for none.
    uint32_t thread;
    uint8_t kind;
    bool is_to_start; // Of its target.
};

struct hd_traced_thread {
    int64_t tid, pid; // The first is the key.
    uint64_t latest;
    bool is_located;
};

struct hd_call_site {
    uint64_t address;
    int64_t pid;
};

/** A zeroed one with its `intake` set is empty. */
struct hd_branches {
    struct hd_intake *intake;
    HD_VECTOR(struct hd_branch) all; // But the jumps within a function.
    HD_DICT(struct hd_traced_function) functions;
    HD_DICT(struct hd_traced_thread) threads;
    HD_DICT(struct hd_call_site) sites;
};

static inline bool hd_is_kernel_address(uint64_t address) { return address >> 63; }

// lines.c
/** `time` is the run's. False if the line cannot be understood. */
bool hd_add_branch(struct hd_branches *branches, const struct hd_script_heading *heading,
                   int64_t time);
/** False unless the line tells of a decoder's error. Its cause becomes the `rest`. */
bool hd_parse_trace_error(struct hd_bytes line, struct hd_script_heading *heading);
void hd_add_gap(struct hd_branches *branches, const struct hd_script_heading *heading);
void hd_branches_deinit(struct hd_branches *branches);

// replay.c
/** Gives the builder the calls. */
void hd_write_branches(struct hd_branches *branches);
