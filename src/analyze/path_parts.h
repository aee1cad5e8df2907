// path_parts.h: a critical path by the kind of thing that lay on it.
#pragma once
#include "analyze/chains.h"

enum hd_path_part {
    HD_IN_TASKS,
    HD_IN_RUNTIME,
    HD_IN_CALLS,
    HD_IN_TRANSFERS,
    HD_IN_DELAYS,
    HD_PATH_PART_COUNT
};

struct hd_path_parts {
    int64_t times[HD_PATH_PART_COUNT];
};

/** For a graph that was given with its delays. */
struct hd_path_parts hd_divide_path(const struct hd_chains *chains);
/** "40% in the program's tasks, 35% in ...", largest first. The caller frees it. */
char *hd_path_parts_text(struct hd_path_parts parts, int64_t span);
