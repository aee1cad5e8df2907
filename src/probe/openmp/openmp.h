// openmp.h: what the files of the OpenMP probe share.
//
// A runtime loads the probe through OMP_TOOL_LIBRARIES. Only where libomp stands in for libgomp
// (see probe/swap) is it preloaded, and only there do its wrappers of gcc's calls take effect.
#pragma once
#include "probe/openmp/ompt.h"
#include "probe/probe.h"

/** From a wrapper: the body of the task or the parallel region that comes next, or is awaited. */
extern HD_THREAD_LOCAL uint64_t hd_next_body;

/** A wait for dependences that a wrapper makes out of a taskgroup and an empty task. */
struct hd_made_wait {
    uint64_t directive;
    struct ompt_data *waiter; // Set once it has been told of.
};
/** From that wrapper, until the empty task is created. */
extern HD_THREAD_LOCAL struct hd_made_wait *hd_next_wait;

// tool.c
/** Says that the graph lacks something from here on. */
void hd_tell_of_gap(const char *reason);
/** False unless the runtime will call it for every such event. */
bool hd_subscribe(ompt_lookup_fn *lookup, enum ompt_callback event, const void *callback);

// *_callbacks.c. These are false if the runtime would not tell of all.
bool hd_follow_teams(ompt_lookup_fn *lookup);
bool hd_follow_tasks(ompt_lookup_fn *lookup);
bool hd_follow_constructs(ompt_lookup_fn *lookup);
void hd_end_made_wait(const struct hd_made_wait *wait);

// directives.c
/** Notes where the runtime's code lies, given any address in it. */
void hd_locate_runtime(const void *address);

struct hd_code_range {
    uintptr_t start, size;
};
extern struct hd_code_range hd_runtime_code;

static inline bool hd_is_runtime_code(uintptr_t address)
{
    return address - hd_runtime_code.start < hd_runtime_code.size;
}

/** A runtime that was reached by a tail call, or by way of itself, gives an address of its own. */
static inline uint64_t hd_directive_at(const void *return_address)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden"))),
        __etext[] __attribute__((visibility("hidden")));
    const bool is_ours = (uintptr_t)return_address - (uintptr_t)__ehdr_start <
                         (uintptr_t)__etext - (uintptr_t)__ehdr_start;
    return is_ours || hd_is_runtime_code((uintptr_t)return_address) ? 0 : (uintptr_t)return_address;
}

/** The function that a new task will run, or 0 if that cannot be told. */
uintptr_t hd_routine_of(const struct ompt_data *task);
struct hd_caller hd_caller_of(const struct ompt_frame *frame);

// gcc_routines.c
/** Takes the number 0 from libomp, so that no lock of the program's has it. */
void hd_reserve_zero_lock(void);

// stand_in.c
/** Gives a new worker the floating-point modes of the thread that starts it, as libgomp would. */
void hd_offer_float_modes(void);
void hd_adopt_float_modes(void);
/** Whether libomp stands in for libgomp here. If so, it undoes what libgomp did as it loaded. */
bool hd_prepare_stand_in(void);
