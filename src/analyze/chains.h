// chains.h: the longest chains of work through a task graph.
#pragma once
#include "store/task_graph.h"

/** What one rank's pieces at one site add up to. */
struct hd_site_share {
    uint32_t site, rank; // The last is a track.
    int64_t work, on_path;
    int64_t tasks_on_path; // The program's own.
};

struct hd_chains {
    const struct hd_task_graph *graph;
    int64_t span;
    hd_id_vector path; // The pieces of one longest chain, from its start.
    bool *is_on_path;  // By piece.
    int64_t *lengths;  // Scratch: of the longest chain that ends with each piece.
};

#define HD_AUTO_CHAINS HD_AUTO(hd_chains_deinit)

/** Needs deinit even if it fails. */
bool hd_chains_init(struct hd_chains *chains, const struct hd_task_graph *graph,
                    struct hd_error *error);
void hd_chains_deinit(struct hd_chains *chains);

/** The span if all pieces at a site took half their time. Another chain may then be the longest. */
int64_t hd_span_if_halved(struct hd_chains *chains, uint32_t site);
/** The span within a range, if MPI calls took no time but to wait. */
int64_t hd_span_with_free_transfers(struct hd_chains *chains, struct hd_range range);

typedef HD_VECTOR(struct hd_site_share) hd_site_shares;
/** By time on the path and then by work, largest first. */
hd_site_shares hd_share_out_path(const struct hd_chains *chains);

/** The pieces of the path from `*place` on that are of one task and site, as one. Moves past them.
 */
struct hd_piece hd_next_step(const struct hd_chains *chains, size_t *place);
