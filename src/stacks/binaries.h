// binaries.h: the files that the recorded processes have mapped as code.
//
// A file is opened as soon as its mapping is known, since it may be rebuilt or deleted, and is
// checked to be the one that was mapped. Processes share them. Each address that a stack passes
// through becomes a site, which caches its unwind rule and its location in the run.
#pragma once
#include "base/dict.h"
#include "stacks/code_file.h"
#include "stacks/stubs.h"
#include "store/builder.h"
#include "symbols/function_list.h"
#include "unwind/rule.h"

#include <sys/stat.h>

struct hd_site {
    uint64_t address;
    uint64_t function_start;
    struct hd_rule rule;
    uint32_t location;        // 0 until a stack keeps this frame.
    bool precedes_trampoline; // The next byte starts a function, and no call stands before it.
    bool is_in_clone;         // Just past its system call, where both threads go on.
    bool is_known;
    // At the start of a function, when calls are traced.
    bool is_traced, knows_triggers;
    uint8_t entry_trigger; // Its number, from 1.
};

struct hd_binary {
    char *path;
    int fd;                // -1 if the file is in memory, or could not be had.
    struct hd_bytes image; // For the vDSO.
    const char *fault;     // Why there is no file, or NULL.
    struct stat status;
    struct hd_build_id build_id;
    struct hd_code_file code;
    uint32_t module; // In the run; 0 until a stack keeps a frame in it.
    size_t users;    // Mappings, and addresses that wait for their names.
    HD_DICT(struct hd_site) sites;
    struct hd_symbolizer *symbolizer; // Belongs to the namer's thread while there are users.
    struct hd_function_list functions;
    bool has_functions, knows_hooks, has_hooks, knows_exit_hooks, lacks_exit_hooks,
        has_warned_of_hooks;
    struct hd_stubs *stubs; // NULL until patches have been planned for it.
    bool is_probe;          // Any library of ours.
    bool is_wrapper;        // A probe of ours, whose frames would only clutter stacks.
    bool is_overhead;       // The same, and its own time is shown as ours.
    struct hd_binary *next_with_path;
};

#define HD_DELETED_SUFFIX " (deleted)"

/** What the kernel says about a mapping of code. */
struct hd_mapping_report {
    int pid;
    uint64_t start, end, offset;
    uint64_t inode;              // 0 if the build id is given instead.
    struct hd_build_id build_id; // May be empty.
    const char *path;
    int64_t age; // How long ago the mapping is known to have existed.
};

struct hd_binaries;

struct hd_binaries *hd_binaries_create(void);
void hd_binaries_destroy(struct hd_binaries *binaries);
/** NULL for anonymous memory. The caller adds itself to the binary's users. */
struct hd_binary *hd_binary_for(struct hd_binaries *binaries,
                                const struct hd_mapping_report *report);
/** Closes the files that nobody uses, if there are many. */
void hd_binaries_trim(struct hd_binaries *binaries);

/** Valid until the next call for the same binary. */
struct hd_site *hd_site_at(struct hd_binary *binary, uint64_t address);
/** A handle of the caller's own. */
bool hd_binary_open(const struct hd_binary *binary, struct hd_elf_file *file);

/** One of the caller's own, with no file yet. */
struct hd_binary *hd_binary_create(struct hd_bytes path);
void hd_binary_destroy(struct hd_binary *binary);
/** All processes of one machine have the same vDSO, so ours serves. */
void hd_binary_open_vdso(struct hd_binary *binary);
