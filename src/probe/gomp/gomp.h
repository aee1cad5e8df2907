// gomp.h: runs a program that gcc has built on LLVM's OpenMP runtime, since libgomp tells no tool
// of its tasks.
//
// Each process decides for itself, so scripts and launchers need no care. It decides while the
// dynamic linker relocates this library: all that the program links is mapped by then, and none of
// it has run, so the process can start again with libomp preloaded and nothing happens twice.
// libc is not ready at that moment, and the program's own strlen or open even less, so the decision
// calls the kernel alone.
#pragma once
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#ifdef __x86_64__
#include "probe/gomp/kernel_x86_64.h"
#else
#include "probe/gomp/kernel_aarch64.h"
#endif

static inline bool hd_kernel_failed(long result) { return result < 0 && result > -4096; }

/** What follows the prefix, or NULL if the text does not start with it. */
static inline const char *hd_after(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

static inline bool hd_same_text(const char *a, const char *b)
{
    const char *rest = hd_after(a, b);
    return rest && !*rest;
}

// dynamic_symbols.c
struct hd_dynamic_symbols {
    const char *file;
    size_t file_size, count;
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;  // May be NULL, as may the next two.
    const char *defined, *needed; // Lists of versions.
};

/** For files that the dynamic linker has accepted, or will. False if it cannot be read. */
bool hd_symbols_open(struct hd_dynamic_symbols *table, const char *path);
void hd_symbols_close(const struct hd_dynamic_symbols *table);
/** NULL if the symbol has none. */
const char *hd_symbol_version(const struct hd_dynamic_symbols *table, size_t index);
/** With a NULL version, any will do. */
bool hd_symbols_define(const struct hd_dynamic_symbols *table, const char *name,
                       const char *version);

// verdict.c
/** Why the process stays on libgomp. Empty if there is nothing to say. */
struct hd_refusal {
    char text[400];
};

void hd_refuse(struct hd_refusal *refusal, const char *before, const char *name, const char *after);
/** The process's libgomp, or NULL. */
const struct link_map *hd_find_libgomp(void);

#define HD_DARE_VARIABLE "HEDDLE_SWAP_WITH_THREADS"

struct hd_swap_terms {
    bool cancels;       // Cancellation may be on.
    bool dares_threads; // The user says that no thread which makes tasks will end early.
};

bool hd_libomp_can_stand_in(const struct link_map *libgomp, const char *libomp,
                            struct hd_swap_terms terms, struct hd_refusal *refusal);
