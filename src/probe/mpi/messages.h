// messages.h: sends, receives and probes.
//
// Sizes are asked for only after a call has succeeded. Before that a type may be invalid, and our
// question would be the one to reach the program's error handler.
#pragma once
#include "probe/mpi/calls.h"
#include "probe/mpi/wildcards.h"

struct hd_spare_status {
    _Alignas(uint64_t) int words[6];
};

/** From the arguments at `first`: a peer and a tag. */
static HD_ALWAYS_INLINE struct hd_mpi_operation hd_envelope(const struct hd_mpi_call *call,
                                                            enum hd_mpi_operation_kind kind,
                                                            size_t first, size_t communicator)
{
    return (struct hd_mpi_operation){.kind = kind,
                                     .communicator = hd_handle(call->arguments[communicator]),
                                     .peer = hd_peer(call->arguments[first]),
                                     .tag = (int)call->arguments[first + 1]};
}

static HD_ALWAYS_INLINE bool hd_is_wildcard(struct hd_mpi_operation receive)
{
    return receive.peer == HD_ANY_PEER || receive.tag == HD_ANY_TAG;
}

/** A wildcard's true source and tag are in the status, which the caller may not want. */
static HD_ALWAYS_INLINE const int *hd_demand_status(struct hd_mpi_call *call,
                                                    struct hd_mpi_operation receive,
                                                    struct hd_spare_status *spare)
{
    if (!hd_is_wildcard(receive))
        return NULL;
    hd_word *status = hd_last_argument(call, 0);
    if (*status == hd_mpi_abi.ignored_status)
        *status = (hd_word)spare;
    return (const int *)*status;
}

/** That of a matched probe is the handle of its message. */
static HD_ALWAYS_INLINE hd_word hd_request_of_receive(struct hd_mpi_call *call)
{
    return call->function.role == HD_MPI_MATCH ? hd_handle_in(*hd_last_argument(call, 1), 0)
                                               : hd_new_request(call);
}

static HD_ALWAYS_INLINE void hd_add_received(struct hd_mpi_call *call,
                                             struct hd_mpi_operation receive, const int *status)
{
    if (status) {
        receive.peer = hd_peer(status[hd_mpi_abi.source_offset]);
        receive.tag = status[hd_mpi_abi.tag_offset];
    }
    receive.request = hd_request_of_receive(call);
    if (receive.request && HD_RARELY(hd_is_wildcard(receive) || HD_LOAD(hd_has_posted_wildcard)))
        hd_note_request(receive.request, hd_is_wildcard(receive));
    hd_add_operation(call, receive);
}

static HD_ALWAYS_INLINE void hd_add_sent(struct hd_mpi_call *call, struct hd_mpi_operation send)
{
    send.request = hd_new_request(call);
    if (send.request && HD_RARELY(HD_LOAD(hd_has_posted_wildcard)))
        hd_note_request(send.request, false);
    send.bytes = send.peer < 0 ? 0 : hd_mpi_bytes(hd_count(call, 1), call->arguments[2]);
    hd_add_operation(call, send);
}

// (buffer, count, type, target, tag, communicator[, request])
static HD_ALWAYS_INLINE void hd_mpi_send(struct hd_mpi_call *call)
{
    const struct hd_mpi_operation send = hd_envelope(call, HD_OPERATION_SEND, 3, 5);
    if (call->function.form == HD_MPI_BLOCKS)
        hd_add_operation(call, send);
    if (!(int)hd_run_mpi_call(call))
        hd_add_sent(call, send);
}

/** Returns the status to read afterwards, if any. */
static HD_ALWAYS_INLINE const int *
hd_expect(struct hd_mpi_call *call, struct hd_mpi_operation receive, struct hd_spare_status *spare)
{
    if (call->function.form == HD_MPI_STARTS || call->function.form == HD_MPI_PREPARES)
        return NULL;
    hd_add_operation(call, receive);
    return hd_demand_status(call, receive, spare);
}

static HD_ALWAYS_INLINE bool hd_has_received(const struct hd_mpi_call *call, hd_word result)
{
    return !(int)result || (call->function.form == HD_MPI_BLOCKS && hd_mpi_has_status((int)result));
}

// (buffer, count, type, source, tag, communicator, status or request)
static HD_ALWAYS_INLINE void hd_mpi_receive(struct hd_mpi_call *call)
{
    struct hd_spare_status spare;
    const struct hd_mpi_operation receive = hd_envelope(call, HD_OPERATION_RECEIVE, 3, 5);
    const int *status = hd_expect(call, receive, &spare);
    if (hd_has_received(call, hd_run_mpi_call(call)))
        hd_add_received(call, receive, status);
}

// (buffer, count, type, target, tag, [buffer, count, type,] source, tag, communicator, the same)
static HD_ALWAYS_INLINE void hd_mpi_exchange(struct hd_mpi_call *call)
{
    struct hd_spare_status spare;
    const size_t communicator = call->function.arguments - 2;
    const struct hd_mpi_operation send = hd_envelope(call, HD_OPERATION_SEND, 3, communicator),
                                  receive = hd_envelope(call, HD_OPERATION_RECEIVE,
                                                        communicator - 2, communicator);
    const int *status = hd_expect(call, receive, &spare);
    if (call->function.form == HD_MPI_BLOCKS)
        hd_add_operation(call, send);
    if (hd_has_received(call, hd_run_mpi_call(call))) {
        hd_add_sent(call, send);
        hd_add_received(call, receive, status);
    }
}

// (buffer, partitions, large count, type, peer, tag, communicator, info, request)
static HD_ALWAYS_INLINE void hd_mpi_partition(struct hd_mpi_call *call)
{
    const hd_word result = hd_run_mpi_call(call), *arguments = call->arguments;
    if ((int)result)
        return;
    const bool sends = call->function.role == HD_MPI_PARTITIONED_SEND;
    struct hd_mpi_operation operation =
        hd_envelope(call, sends ? HD_OPERATION_SEND : HD_OPERATION_RECEIVE, 4, 6);
    operation.request = hd_new_request(call);
    operation.bytes = hd_mpi_bytes((int)arguments[1] * (int64_t)arguments[2], arguments[3]);
    hd_add_operation(call, operation);
}

// (source, tag, communicator, [flag,] [message,] status)
static HD_ALWAYS_INLINE void hd_mpi_probe(struct hd_mpi_call *call)
{
    struct hd_spare_status spare;
    const struct hd_mpi_operation receive = hd_envelope(
        call, call->function.role == HD_MPI_MATCH ? HD_OPERATION_RECEIVE : HD_OPERATION_PEEK, 0, 2);
    const int *status = hd_expect(call, receive, &spare);
    const hd_word result = hd_run_mpi_call(call);
    const bool polls = call->function.form == HD_MPI_POLLS,
               found = !(int)result && (!polls || *(const int *)call->arguments[3]);
    if (polls)
        hd_end_poll(call, found);
    if (found)
        hd_add_received(call, receive, status);
}
