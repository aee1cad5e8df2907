// finder.h: finds the binary that a profile was taken of, perhaps on another machine.
#pragma once
#include "base/vector.h"

/** Folders, separated by colons, that are searched after those that the user has named. */
#define HD_BINARY_PATH_VARIABLE "HEDDLE_BINARY_PATH"

/** Files and folders. Borrowed. */
typedef HD_VECTOR(const char *) hd_places;

struct hd_wanted_binary {
    const char *path;
    const char *build_id; // In hex; empty if it is not known.
    uint64_t inode;       // 0 if it is not known.
    int64_t profiled_at;  // From 1970. A file that has changed since is another.
    bool is_program;
};

struct hd_found_binary {
    char *path;        // For the caller to free. NULL if there is none.
    const char *fault; // Why there is none.
    bool is_checked;   // It is certainly the one.
};

struct hd_found_binary hd_find_binary(const hd_places *places,
                                      const struct hd_wanted_binary *wanted);
/** perf fills short ids up with zeros. */
bool hd_is_same_build(const char *wanted, const char *found);
