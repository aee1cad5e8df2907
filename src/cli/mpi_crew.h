// mpi_crew.h: the processes of an MPI job as a crew. MPI is loaded only then.
#pragma once
#include "base/launcher.h"
#include "store/crew.h"

/** Whether a launcher has started this process to read a run together with others. */
bool hd_reads_with_peers(struct hd_placement placement);
/**
 * On any rank but 0, the first errand never returns: the process serves the leader, and exits when
 * it is dismissed. NULL, with `error`, if there is no MPI to be had.
 */
struct hd_crew *hd_crew_of_ranks(struct hd_placement placement, struct hd_error *error);
