// mpi.h: the data of the events that tell of MPI calls, in terms that are the same for every MPI.
//
// Each event starts with a head, and operations follow. Those of an entry say what the call will
// wait for; those of an exit, and of the events that continue it, say what it has done. Handles and
// ranks are as the program has them: the collector keeps the tables that give them meaning.
#pragma once
#include <stdbool.h>
#include <stdint.h>

/** What a function does, and so where its arguments lie. */
enum hd_mpi_role {
    HD_MPI_TIMED,
    HD_MPI_INIT,
    HD_MPI_FINALIZE,

    HD_MPI_SEND,
    HD_MPI_RECEIVE,
    HD_MPI_EXCHANGE,
    HD_MPI_PARTITIONED_SEND,
    HD_MPI_PARTITIONED_RECEIVE,
    HD_MPI_PEEK,
    HD_MPI_MATCH, // It takes a message out of MPI's queue, and so posts its receive.
    HD_MPI_RECEIVE_MATCHED,

    HD_MPI_COMPLETE_ONE,
    HD_MPI_COMPLETE_ANY,
    HD_MPI_COMPLETE_ALL,
    HD_MPI_COMPLETE_SOME,
    HD_MPI_ASK, // A poll that completes nothing.
    HD_MPI_START,
    HD_MPI_START_ALL,
    HD_MPI_CANCEL,
    HD_MPI_FREE_REQUEST,
    HD_MPI_FREE_TYPE,
    HD_MPI_MAKE_HANDLER, // For the errors of communicators.

    // These make a communicator: by all of its parent, by some of it, or without one.
    HD_MPI_COPY_GROUP,
    HD_MPI_DIVIDE_GROUP,
    HD_MPI_SELECT_GROUP,
    HD_MPI_MAKE_GROUP,
    HD_MPI_SPAWN,
    HD_MPI_FREE_GROUP,

    HD_MPI_BARRIER,
    HD_MPI_BCAST,
    HD_MPI_GATHER,
    HD_MPI_GATHERV,
    HD_MPI_SCATTER,
    HD_MPI_SCATTERV,
    HD_MPI_REDUCE,
    HD_MPI_ALLGATHER,
    HD_MPI_ALLGATHERV,
    HD_MPI_ALLTOALL,
    HD_MPI_ALLTOALLV,
    HD_MPI_ALLTOALLW,
    HD_MPI_ALLREDUCE,
    HD_MPI_REDUCE_SCATTER,
    HD_MPI_REDUCE_SCATTER_BLOCK,
    HD_MPI_SCAN,
    HD_MPI_ROLE_COUNT
};

/** For a collective, it is also the number of arguments after the communicator. */
enum hd_mpi_form {
    HD_MPI_BLOCKS,
    HD_MPI_STARTS,   // Its last argument gets a request.
    HD_MPI_PREPARES, // The same, but a persistent one.
    HD_MPI_POLLS,
};

enum hd_mpi_function_id {
#define HD_FUNCTION(name, ...) HD_ID_OF_##name,
#include "wire/mpi_functions.def"
    HD_MPI_FUNCTION_COUNT
};

/** These tell that requests are complete, as tests do, but leave them for another call to free. */
static inline bool hd_mpi_keeps_requests(enum hd_mpi_function_id function)
{
    return function >= HD_ID_OF_Request_get_status && function <= HD_ID_OF_Request_get_status_some;
}

/** By binary interface. */
enum hd_mpi_family { HD_UNKNOWN_MPI, HD_OPEN_MPI, HD_MPICH };

struct hd_mpi_head {
    uint32_t site; // A call stack that an event has told of; 0 if it is not known.
    uint16_t function;
    uint16_t flag; // Of a poll: it found something. Of a site: the stack is whole. Of the
                   // beginning: the MPI's family.
};

enum { HD_ANY_PEER = -1, HD_NO_PEER = -2, HD_ANY_TAG = -1 };

enum hd_mpi_operation_kind {
    // With a request these are only begun, or by a function that prepares, not even that.
    HD_OPERATION_SEND,
    HD_OPERATION_RECEIVE,
    HD_OPERATION_PEEK,
    HD_OPERATION_COLLECTIVE, // The peer is its root.

    // Of a request.
    HD_OPERATION_START,    // `communicator` is its handle from now on, which may be another.
    HD_OPERATION_COMPLETE, // Peer and tag are those of its status.
    HD_OPERATION_CANCEL,   // It may yet complete.
    HD_OPERATION_CANCELLED,
    HD_OPERATION_FREE_REQUEST,

    // Of a communicator. Its members come first: `bytes` world ranks from `peer` on, `tag` apart.
    HD_OPERATION_MEMBERS,
    HD_OPERATION_REMOTE_MEMBERS,
    HD_OPERATION_NEW_GROUP, // `request` is its parent, `peer` our rank in it; `tag` may be set.
    HD_OPERATION_NEW_COPY,  // It has its parent's members.
    HD_OPERATION_FREE_GROUP,
    HD_OPERATION_WORLD, // `peer` is the rank, `tag` the size, and `request` MPI_COMM_SELF.
};

struct hd_mpi_operation {
    uint64_t communicator, request;
    int32_t peer, tag;
    uint64_t bytes;
    enum hd_mpi_operation_kind kind;
};

/** An operation as it lies in its slot. Words, since a CPU is slow to join what it has just stored
 * in parts. */
struct hd_packed_operation {
    uint64_t communicator, request, peer_and_tag, bytes_and_kind;
};

static inline struct hd_packed_operation hd_pack_operation(struct hd_mpi_operation operation)
{
    return (struct hd_packed_operation){operation.communicator, operation.request,
                                        (uint32_t)operation.peer | (uint64_t)(uint32_t)operation.tag
                                                                       << 32,
                                        operation.bytes << 8 | operation.kind};
}

static inline struct hd_mpi_operation hd_unpack_operation(const struct hd_packed_operation *packed)
{
    return (struct hd_mpi_operation){
        packed->communicator,          packed->request,
        (int32_t)packed->peer_and_tag, (int32_t)(packed->peer_and_tag >> 32),
        packed->bytes_and_kind >> 8,   (uint8_t)packed->bytes_and_kind};
}

enum { HD_DEEPEST_MPI_SITE = 128, HD_MOST_MPI_SITES = 1 << 18, HD_OPERATIONS_AT_ONCE = 16 };
