// launcher.h: what mpirun, srun and their like tell each process of a job.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { HD_MOST_RANKS = 1 << 24 };

/** A zeroed one means that no launcher has given this process a rank. */
struct hd_placement {
    bool has_rank;
    uint32_t rank, ranks; // The second is 0 if the launcher does not say.
    uint64_t job;         // The same in all processes of one job.
};

struct hd_placement hd_find_placement(void);
/** Whether other processes are known to belong to the job. */
static inline bool hd_has_peers(struct hd_placement placement)
{
    return placement.has_rank && placement.ranks != 1;
}

/** Whether the environment holds anything by which MPI could reach a launcher. */
bool hd_launcher_is_near(void);
/** The descriptor over which MPICH's launcher watches this process, or -1. */
int hd_launcher_descriptor(void);
/** Ends the job, if its launcher would let the other ranks wait for this one for ever. */
void hd_abort_job(int status);
