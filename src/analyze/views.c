#include "analyze/views.h"

const struct hd_view hd_views[] = {
    {"summary", "what matters most in the run, in plain sentences", hd_view_summary, 20},
    {"flat", "each function or region, by its own cost", hd_view_flat, 25},
    {"tree", "call paths, from the roots down", hd_view_tree, 40},
    {"callers", "who calls whom, by what the calls cost", hd_view_callers, 25},
    {"threads", "each thread and fiber, and how busy it was", hd_view_threads, 40},
    {"fibers", "which thread ran which fiber, for how long", hd_view_fibers, 40},
    {"tasks", "each place that creates tasks, by their running time", hd_view_tasks, 25},
    {"task-graph", "which task created which, and which depends on which", hd_view_task_graph, 40},
    {"critical-path", "the longest chain of work, and what would shorten it", hd_view_critical_path,
     15},
    {"messages", "which rank sent how much to which", hd_view_messages, 25},
    {"waits", "where threads and ranks waited, and for whom", hd_view_waits, 25},
    {"efficiency", "how well threads and ranks were used, and what more would gain",
     hd_view_efficiency, 40},
    {"unfinished", "what each rank of a job that hung or was killed was in", hd_view_unfinished,
     40},
    {"snapshots", "what the flight recorder saved, when and why", hd_view_snapshots, 100},
    {"counters", "the program's counters and marks", hd_view_counters, 40},
    {"metadata", "how the run was made, and what the program said of it", hd_view_metadata, 100},
    {0},
};
