// flame_graph.h: flame graphs, each one SVG file that needs nothing else.
#pragma once
#include "analyze/comparison.h"

#include <stdio.h>

/** The comparison must be by path. */
void hd_write_differential_flame_graph(const struct hd_comparison *comparison, const char *title,
                                       FILE *out);
