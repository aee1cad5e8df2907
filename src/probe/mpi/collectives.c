// Collectives, and the bytes that a rank gives to each or gets from it.
//
// Most take (buffer, count, type) twice, for sending and for receiving. An argument that means
// nothing on this rank may be anything, so each case reads only those that must be valid.
#include "probe/mpi/calls.h"

static int own_rank(hd_word communicator)
{
    int rank = 0;
    HD_ASK_MPI(Comm_rank, communicator, (hd_word)&rank);
    return rank;
}

static int own_size(hd_word communicator)
{
    int size = 0;
    HD_ASK_MPI(Comm_size, communicator, (hd_word)&size);
    return size;
}

static int count_peers(hd_word communicator)
{
    int has_remote_group = false, size = 0;
    HD_ASK_MPI(Comm_test_inter, communicator, (hd_word)&has_remote_group);
    if (!has_remote_group)
        return own_size(communicator);
    HD_ASK_MPI(Comm_remote_size, communicator, (hd_word)&size);
    return size;
}

static int64_t count_in(const struct hd_mpi_call *call, size_t argument, int index)
{
    return call->function.has_large_counts ? ((const int64_t *)call->arguments[argument])[index]
                                           : ((const int *)call->arguments[argument])[index];
}

static int64_t sum_of(const struct hd_mpi_call *call, size_t argument, int size)
{
    int64_t sum = 0;
    for (int i = 0; i < size; i++)
        sum += count_in(call, argument, i);
    return sum;
}

/** From a count, and the type that follows it. */
static uint64_t bytes_at(const struct hd_mpi_call *call, size_t count)
{
    return hd_mpi_bytes(hd_count(call, count), call->arguments[count + 1]);
}

/** From counts, displacements and a type. */
static uint64_t own_part_at(const struct hd_mpi_call *call, size_t counts, hd_word communicator)
{
    return hd_mpi_bytes(count_in(call, counts, own_rank(communicator)),
                        call->arguments[counts + 2]);
}

static uint64_t bytes_of_mixed_types(const struct hd_mpi_call *call, size_t counts, int size)
{
    uint64_t bytes = 0;
    for (int i = 0; i < size; i++)
        bytes +=
            hd_mpi_bytes(count_in(call, counts, i), hd_handle_in(call->arguments[counts + 2], i));
    return bytes;
}

static uint64_t own_bytes(const struct hd_mpi_call *call, hd_word communicator)
{
    const hd_word *arguments = call->arguments;
    const bool is_in_place = arguments[0] == hd_mpi_abi.in_place;
    const size_t counts = is_in_place ? 5 : 1;
    switch (call->function.role) {
    case HD_MPI_BARRIER: return 0;
    case HD_MPI_BCAST: return bytes_at(call, 1);
    case HD_MPI_GATHER:
    case HD_MPI_ALLGATHER: return bytes_at(call, is_in_place ? 4 : 1);
    case HD_MPI_GATHERV:
    case HD_MPI_ALLGATHERV:
        return is_in_place ? own_part_at(call, 4, communicator) : bytes_at(call, 1);
    case HD_MPI_SCATTER: return bytes_at(call, arguments[3] == hd_mpi_abi.in_place ? 1 : 4);
    case HD_MPI_SCATTERV:
        return arguments[4] == hd_mpi_abi.in_place ? own_part_at(call, 1, communicator)
                                                   : bytes_at(call, 5);
    case HD_MPI_ALLTOALL: return bytes_at(call, is_in_place ? 4 : 1) * count_peers(communicator);
    case HD_MPI_ALLTOALLV:
        return hd_mpi_bytes(sum_of(call, counts, count_peers(communicator)), arguments[counts + 2]);
    case HD_MPI_ALLTOALLW: return bytes_of_mixed_types(call, counts, count_peers(communicator));
    case HD_MPI_REDUCE_SCATTER:
        return hd_mpi_bytes(sum_of(call, 2, own_size(communicator)), arguments[3]);
    case HD_MPI_REDUCE_SCATTER_BLOCK: return bytes_at(call, 2) * own_size(communicator);
    default: return bytes_at(call, 2);
    }
}

/** That is an error, but MPICH lets it pass, and then the root's arguments may be anything. */
static bool is_in_place_off_root(const struct hd_mpi_call *call, struct hd_mpi_operation collective)
{
    const enum hd_mpi_role role = call->function.role;
    const size_t buffer = role == HD_MPI_SCATTER ? 3 : role == HD_MPI_SCATTERV ? 4 : 0;
    return role >= HD_MPI_GATHER && role <= HD_MPI_SCATTERV &&
           call->arguments[buffer] == hd_mpi_abi.in_place &&
           collective.peer != own_rank(collective.communicator);
}

// (..., [root,] communicator[, info][, request])
void hd_mpi_collective(struct hd_mpi_call *call)
{
    const hd_word *communicator = hd_last_argument(call, call->function.form);
    const bool has_root =
        call->function.role >= HD_MPI_BCAST && call->function.role <= HD_MPI_REDUCE;
    struct hd_mpi_operation collective = {.kind = HD_OPERATION_COLLECTIVE,
                                          .communicator = hd_handle(*communicator),
                                          .peer = has_root ? hd_peer(communicator[-1]) : 0};
    if (call->function.form == HD_MPI_BLOCKS)
        hd_add_operation(call, collective);
    if ((int)hd_run_mpi_call(call))
        return;
    collective.request = hd_new_request(call);
    // Between two groups, the root's own has no part of the data.
    collective.bytes = collective.peer < 0 || is_in_place_off_root(call, collective)
                           ? 0
                           : own_bytes(call, collective.communicator);
    hd_add_operation(call, collective);
}
