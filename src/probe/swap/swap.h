// swap.h: runs a program that gcc has built on LLVM's OpenMP runtime, since libgomp tells no tool
// of its tasks.
//
// Each process decides for itself, so scripts and launchers need no care. It decides before it has
// run (see early.h), and then starts again with libomp preloaded.
//
// This is not preloaded itself, but needed by a library that is. The dynamic linker relocates a
// preloaded one last, and this one before those that the program names: work that a restart wastes.
#pragma once
#include "probe/early/early.h"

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

// restart.c
/** The text of the refusal. */
const char *heddle_swap_refusal(void);
