#include "analyze/views.h"

const struct hd_view hd_views[] = {
    {"summary", "what matters most in the run, in plain sentences", hd_view_summary, 20},
    {"flat", "each function or region, by its own cost", hd_view_flat, 25},
    {"tree", "call paths, from the roots down", hd_view_tree, 40},
    {"callers", "who calls whom, by what the calls cost", hd_view_callers, 25},
    {"threads", "each thread and fiber, and how busy it was", hd_view_threads, 40},
    {"fibers", "which thread ran which fiber, for how long", hd_view_fibers, 40},
    {"snapshots", "what the flight recorder saved, when and why", hd_view_snapshots, 100},
    {"counters", "the program's counters and marks", hd_view_counters, 40},
    {"metadata", "how the run was made, and what the program said of it", hd_view_metadata, 100},
    {0},
};
