// program.h: finds the program to record, and prepares its environment.
#pragma once
#include "collect/messages.h"

/**
 * Searches PATH as a shell does. Returns 0 with a `path` for the caller to free, or the exit
 * status for why it cannot be started.
 */
int hd_check_program(const char *name, char **path, struct hd_error *error);
/** The exit status and the message for an exec that failed with `cause`. */
int hd_explain_exec_failure(const char *name, int cause, struct hd_error *error);

#define HD_CORE_PROBE "libheddle.so.1"
#define HD_TIMER_PROBE "heddle/libheddle-timer.so"
#define HD_OPENMP_PROBE "heddle/libheddle-openmp.so"
#define HD_MPI_PROBE "heddle/libheddle-mpi.so"
#define HD_RESOURCES_PROBE "heddle/libheddle-resources.so"
#define HD_KOKKOS_PROBE "heddle/libheddle-kokkos.so"
#define HD_CALIPER_LIBRARY "libcaliper.so.2"
#define HD_CALIPER_PROBE "heddle/caliper/" HD_CALIPER_LIBRARY
#define HD_GOMP_PROBE "heddle/libheddle-gomp.so"
#define HD_SWAP_PROBE "heddle/libheddle-swap.so"

/** LD_PRELOAD splits at the first two, and expands the third. It has no way to quote. */
#define HD_UNFIT_FOR_PRELOAD " :$"

/** The folder of the probes, found from this program's own place. The caller frees it. */
char *hd_find_probes(struct hd_error *error);
/** Whether the command links Caliper, and needs no more of it than ours has. If it does, says so.
 */
bool hd_can_replace_caliper(const char *probes, const struct hd_record_options *options);
/** Sets, in this process, the variables that lead the program to the collector. */
bool hd_prepare_environment(const char *probes, const struct hd_record_options *options,
                            const struct hd_message *ready, struct hd_error *error);
