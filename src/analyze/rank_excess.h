// rank_excess.h: how ranks differ, from the totals alone.
#pragma once
#include "analyze/rank_list.h"
#include "analyze/table.h"

/** For each rank of the list: the time in MPI of its thread that had most, without MPI's start and
 * end. The caller frees it. */
int64_t *hd_time_in_mpi(struct hd_run *run, const struct hd_rank_list *ranks,
                        struct hd_range range);
/**
 * The calls, or else regions, in which a rank spent more outside MPI than the others did on
 * average: "solve > assemble". NULL if that is nowhere in particular.
 */
const char *hd_code_of_excess(struct hd_table *table, struct hd_run *run,
                              const struct hd_rank_list *ranks, int64_t rank,
                              struct hd_range range);
