// last_calls.h: where the ranks of a job were when it hung, was killed, or was last written.
#pragma once
#include "analyze/table.h"
#include "store/traffic.h"

struct hd_last_place {
    const struct hd_last_call *call;
    int64_t rank, length;  // How long it had been there.
    int64_t awaited_rank;  // One that it waits for, or HD_NO_RANK if that is not clear.
    int32_t tag;           // Of the first message that it needs, or HD_ANYONE.
    const char *waits_for; // "a message from rank 1 with tag 99", or NULL.
    bool is_held_up;       // It cannot go on without that rank.
    bool has_company;      // Another thread of its rank has called MPI, and may do so again.
};

typedef HD_VECTOR(struct hd_last_place) hd_last_places;

/** Whether some rank has not returned from MPI_Finalize. */
bool hd_job_is_unfinished(const struct hd_run *run);
/** By rank: each thread that was in a call, or else the last call of the rank. Texts are the
 * table's. */
hd_last_places hd_find_last_places(const struct hd_traffic *traffic, struct hd_table *table);
/** "rank 3", or "ranks 0-2, 5". They must be ascending. */
const char *hd_ranks_text(struct hd_table *table, const int64_t *ranks, size_t count);
