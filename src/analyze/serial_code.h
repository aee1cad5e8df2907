// serial_code.h: what a program did outside its parallel regions and tasks.
#pragma once
#include "store/task_graph.h"

struct hd_serial_code {
    struct hd_range longest; // Stretch.
    const char *hottest;     // The function with most samples, or NULL if they are too few to tell.
    double hottest_percent;
};

struct hd_serial_code hd_examine_serial_code(const struct hd_task_graph *graph);
