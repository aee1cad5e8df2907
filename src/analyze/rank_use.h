// rank_use.h: how an MPI job has used its ranks and their threads, as the POP project measures it.
#pragma once
#include "store/comm_graph.h"
#include "store/task_graph.h"

struct hd_useful_time {
    int64_t count, sum, most;
};

struct hd_rank_use {
    struct hd_range window; // The part between MPI_Init and MPI_Finalize that the graph covers.
    struct hd_useful_time threads; // Outside MPI and the OpenMP runtime.
    struct hd_useful_time ranks;   // Outside MPI.
};

struct hd_rank_use hd_measure_rank_use(const struct hd_task_graph *graph,
                                       const struct hd_comm_graph *comm);

struct hd_efficiencies {
    double parallel, load_balance, communication;
};

struct hd_efficiencies hd_efficiencies_of(struct hd_useful_time useful, struct hd_range window);
