// julia.h: the sampler of the Julia module, in libheddle-julia.so. Julia names what it finds.
//
// Julia's own sampler stops a thread from outside while it holds the loader's lock, and hangs if
// that thread is unwinding, as for an exception. Here each thread walks its own stack, in the
// handler of a timer on its CPU clock, and takes no lock.
#pragma once
#include "probe/probe.h"

/** Its addresses follow it, as hd_walk_own_stack gives them. */
struct hd_julia_sample {
    uint64_t depth, is_whole;
    uint64_t weight, cost; // CPU time: the program's, and that of taking the sample.
    uint64_t task;
    int64_t thread; // Julia's number from 0, or -1.
};

struct hd_julia_plan {
    uint64_t *words; // For the samples.
    uint64_t room;
    int64_t period;
    const int32_t *tids;
    uint64_t thread_count;
    void *(*current_task)(void);
    int16_t (*current_thread)(void);
};

/** Returns 0 or an errno. */
HD_EXPORT int heddle_julia_start(const struct hd_julia_plan *plan);
/** Returns how many words have been filled. */
HD_EXPORT uint64_t heddle_julia_stop(void);
