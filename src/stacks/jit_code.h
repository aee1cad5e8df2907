// jit_code.h: the functions that one process has compiled as it ran. A zeroed one is empty.
//
// Runtimes tell of them in a jitdump, which they map so that a profiler notices, or in the perf map
// /tmp/perf-PID.map. Both only grow, and are read on when an address is asked about.
#pragma once
#include "base/buffer.h"
#include "base/dict.h"
#include "store/builder.h"
#include "unwind/registers.h"

struct hd_jit_line {
    uint64_t address;
    uint32_t line, file;
};

struct hd_jit_function {
    uint64_t start, size;
    uint32_t name;
    uint32_t first_line, lines;
};

struct hd_jit_file {
    int fd_plus_one;
    uint64_t offset; // Of what has not been read.
};

struct hd_jit_moment {
    int pid;
    int64_t
        time; // On CLOCK_MONOTONIC. Addresses are used again, so later code is not looked at yet.
    int64_t since, until; // From 1970. A perf map from outside these is another process's.
    bool may_be_alive;
};

struct hd_jit_location {
    uint32_t name, file, line;
    uint32_t location;
};

struct hd_jit_code {
    struct hd_jit_moment moment;
    bool is_current;
    struct hd_jit_file dump, map;
    struct hd_interner texts;
    HD_VECTOR(struct hd_jit_function) functions; // In order, and apart from each other.
    HD_VECTOR(struct hd_jit_line) lines;
    uint64_t
        lines_owner; // The start of the function that the latest are for, which is yet to come.
    uint32_t first_new_line;
    HD_DICT(struct hd_jit_location) locations;
    struct hd_buffer record;
};

void hd_jit_code_deinit(struct hd_jit_code *jit);
bool hd_is_jit_dump(const char *path);
void hd_open_jit_dump(struct hd_jit_code *jit, const char *path);

static inline void hd_update_jit_code(struct hd_jit_code *jit, struct hd_jit_moment moment)
{
    jit->moment = moment;
    jit->is_current = false;
}

/** NULL if none is known there. Valid until the next update. */
const struct hd_jit_function *hd_jit_function_at(struct hd_jit_code *jit, uint64_t address);
/** How to step out of it, if it is about to run the instruction at `address`. */
enum hd_guess hd_jit_frame_at(const struct hd_jit_code *jit, const struct hd_jit_function *function,
                              uint64_t address);
/** It is [generated code] if no function is known there. */
uint32_t hd_locate_jit_code(struct hd_jit_code *jit, struct hd_builder *builder, uint64_t address);

void hd_add_jit_function(struct hd_jit_code *jit, struct hd_jit_function function);
void hd_read_jit_dump(struct hd_jit_code *jit);
void hd_read_perf_map(struct hd_jit_code *jit);
