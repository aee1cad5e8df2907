// given_graph.h: how a source that knows the whole graph of a job gives it to the store.
//
// One file has it for all ranks, on the job's clock. Tasks and pieces count from 1 in the order in
// which they are given. A piece whose site is a wait is a delay: it lengthens chains, but is no
// work.
#pragma once
#include "store/task_graph.h"

/** A track by its id in the file of a rank. */
struct hd_job_track {
    uint32_t rank, track;
};

struct hd_given_piece {
    int64_t start, length;
    uint32_t task;     // May be 0.
    uint32_t previous; // An earlier piece that it follows, or 0.
    uint32_t site;     // A location; 0 if it only holds a place.
    struct hd_job_track track;
};

enum hd_given_kind { HD_GIVEN_TASK, HD_GIVEN_PIECE, HD_GIVEN_WAIT, HD_GIVEN_EDGE, HD_GIVEN_GAP };

struct hd_builder;
/** Its parent comes before it. */
uint32_t hd_give_task(struct hd_builder *builder, uint32_t site, uint32_t parent, int64_t created);
uint32_t hd_give_piece(struct hd_builder *builder, struct hd_given_piece piece);
/** Its `previous` is a piece whose edges come from what it waited for. */
void hd_give_wait(struct hd_builder *builder, struct hd_given_piece wait);
/** Both pieces have been given. */
void hd_give_edge(struct hd_builder *builder, uint32_t source, uint32_t target,
                  enum hd_edge_kind kind);
/** Says that edges are missing. */
void hd_give_gap(struct hd_builder *builder);
