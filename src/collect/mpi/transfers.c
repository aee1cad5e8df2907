// From what a call has done to steps and traffic, in world ranks.
#include "base/hash.h"
#include "collect/mpi/mpi.h"

static void give_up(struct hd_mpi_thread *caller, const char *which)
{
    hd_builder_problem(caller->collector->builder, "unknown_peer", HD_NOTE, caller->begin, 1,
                       "messages %s are timed, but not counted", which);
}

static enum hd_comm_pattern pattern_of(enum hd_mpi_role role, bool has_data, bool is_root)
{
    switch (role) {
    case HD_MPI_BARRIER: return HD_NEEDS_BARRIER;
    case HD_MPI_BCAST:
    case HD_MPI_SCATTER:
    case HD_MPI_SCATTERV: return has_data || is_root ? HD_NEEDS_ROOT : HD_NEEDS_NOBODY;
    case HD_MPI_GATHER:
    case HD_MPI_GATHERV:
    case HD_MPI_REDUCE: return has_data || is_root ? HD_GIVES_ROOT : HD_NEEDS_NOBODY;
    case HD_MPI_ALLGATHER:
    case HD_MPI_ALLTOALL:
    case HD_MPI_ALLREDUCE:
    case HD_MPI_REDUCE_SCATTER_BLOCK: return has_data ? HD_NEEDS_ALL : HD_NEEDS_SOME;
    case HD_MPI_SCAN: return has_data ? HD_NEEDS_LOWER : HD_NEEDS_NOBODY;
    default: return HD_NEEDS_SOME;
    }
}

static void describe_collective(const struct hd_mpi_operation *operation,
                                struct hd_transfer *transfer)
{
    const struct hd_communicator *communicator = transfer->communicator;
    enum hd_comm_pattern pattern =
        pattern_of(hd_mpi_kinds[transfer->function].role, operation->bytes,
                   (uint32_t)operation->peer == communicator->own_rank);
    if (communicator->joins_groups) // Each needs only the other group.
        pattern = pattern == HD_NEEDS_BARRIER || pattern == HD_NEEDS_ALL ? HD_NEEDS_SOME
                                                                         : HD_NEEDS_NOBODY;
    const enum hd_mpi_role role = hd_mpi_kinds[transfer->function].role;
    const bool has_root = role >= HD_MPI_BCAST && role <= HD_MPI_REDUCE;
    const int32_t peer = pattern == HD_NEEDS_LOWER ? (int32_t)communicator->own_rank
                         : has_root                ? hd_world_rank(communicator, operation->peer)
                                                   : HD_ANYONE;
    transfer->step.peer = HD_MAX(peer, HD_ANYONE);
    transfer->step.tag = pattern;
    transfer->number = communicator->collectives + 1;
}

bool hd_describe_transfer(struct hd_mpi_thread *caller, const struct hd_mpi_operation *operation,
                          struct hd_transfer *transfer)
{
    struct hd_communicator *communicator =
        hd_communicator_of(caller->process, operation->communicator);
    *transfer = (struct hd_transfer){.step = {.kind = HD_COMM_SEND + operation->kind,
                                              .peer = HD_ANYONE,
                                              .tag = HD_MAX(operation->tag, HD_ANYONE),
                                              .bytes = operation->bytes},
                                     .communicator = communicator,
                                     .function = caller->function};
    if (HD_UNLIKELY(!communicator))
        return false;
    if (operation->kind == HD_OPERATION_COLLECTIVE) {
        describe_collective(operation, transfer);
        return true;
    }
    if (operation->peer == HD_ANY_PEER)
        return operation->kind != HD_OPERATION_SEND;
    transfer->step.peer = hd_world_rank(communicator, operation->peer);
    return transfer->step.peer >= 0;
}

static void add_traffic(struct hd_mpi_thread *caller, const struct hd_transfer *transfer,
                        enum hd_traffic_kind kind, uint32_t other, int sign)
{
    hd_count_traffic(caller->log, (struct hd_traffic_key){transfer->track, kind, other},
                     (struct hd_amount){sign * (int64_t)transfer->step.bytes, sign});
}

static void begin(struct hd_mpi_thread *caller, struct hd_transfer *transfer)
{
    struct hd_communicator *communicator = transfer->communicator;
    struct hd_comm_step *step = &transfer->step;
    if (HD_UNLIKELY(!communicator->id))
        communicator->id = hd_log_group(caller->log, communicator->key, communicator->size);
    step->group = communicator->id;
    transfer->track = caller->thread->track;
    transfer->is_counted = caller->is_seen;
    step->ticket = hd_log_comm_step(caller->log, transfer->track, *step);
    if (step->kind == HD_COMM_COLLECTIVE)
        transfer->number = ++communicator->collectives;
    if (!caller->is_seen)
        return;
    if (step->kind == HD_COMM_SEND)
        add_traffic(caller, transfer, HD_SENT, step->peer, 1);
    else if (step->kind == HD_COMM_RECEIVE && !step->is_pending && step->peer >= 0)
        add_traffic(caller, transfer, HD_RECEIVED, step->peer, 1);
    else if (step->kind == HD_COMM_COLLECTIVE &&
             hd_mpi_kinds[transfer->function].role >= HD_MPI_BARRIER)
        add_traffic(caller, transfer, HD_GIVEN_TO_COLLECTIVE,
                    hd_mpi_location(caller->collector, transfer->function), 1);
}

/** The first send that is prepared with a peer and a tag matches the first receive, for good. */
static uint64_t turn_of_partitioned(struct hd_mpi_process *process,
                                    const struct hd_transfer *transfer)
{
    const struct hd_comm_step *step = &transfer->step;
    const uint64_t channel[] = {transfer->communicator->key, step->kind, step->peer, step->tag};
    struct hd_key_count *prepared =
        hd_dict_entry(&process->siblings.dict, &(uint64_t){XXH3_64bits(channel, sizeof channel)});
    return ++prepared->count;
}

/** These are matched apart from all else on their communicator. */
static struct hd_communicator *communicator_to_hold(struct hd_mpi_process *process,
                                                    const struct hd_transfer *transfer)
{
    struct hd_communicator *communicator = transfer->communicator;
    const struct hd_mpi_kind *kind = &hd_mpi_kinds[transfer->function];
    if (kind->role == HD_MPI_PARTITIONED_SEND || kind->role == HD_MPI_PARTITIONED_RECEIVE)
        return hd_derive_communicator(communicator, turn_of_partitioned(process, transfer) << 32);
    if (kind->form == HD_MPI_PREPARES && transfer->step.kind == HD_COMM_COLLECTIVE)
        return hd_derive_communicator(communicator, ++communicator->prepared_collectives);
    communicator->users++;
    return communicator;
}

static void take_transfer(struct hd_mpi_thread *caller, const struct hd_mpi_operation *operation)
{
    struct hd_transfer transfer;
    const bool is_followed = hd_describe_transfer(caller, operation, &transfer);
    if (HD_UNLIKELY(!is_followed) && operation->peer != HD_NO_PEER &&
        operation->kind != HD_OPERATION_PEEK)
        give_up(caller, transfer.communicator
                            ? "with processes outside MPI_COMM_WORLD"
                            : "on communicators that do not stem from MPI_COMM_WORLD");
    if (!operation->request) {
        if (is_followed)
            begin(caller, &transfer);
        return;
    }
    // Even one that is not followed is added: its handle may be that of others too.
    struct hd_request *request = hd_add_request(caller->process, operation->request, caller->end);
    if (!request)
        return;
    const struct hd_mpi_kind *kind = &hd_mpi_kinds[caller->function];
    request->transfer = transfer;
    request->transfer.step.is_pending = true;
    request->transfer.communicator =
        is_followed ? communicator_to_hold(caller->process, &transfer) : NULL;
    request->is_persistent = kind->form == HD_MPI_PREPARES;
    request->has_sibling =
        kind->role == HD_MPI_EXCHANGE && operation->kind == HD_OPERATION_RECEIVE && request->older;
    if (request->transfer.communicator && !request->is_persistent)
        begin(caller, &request->transfer);
}

static void end(struct hd_mpi_thread *caller, struct hd_request *request,
                const struct hd_mpi_operation *operation)
{
    struct hd_transfer *transfer = &request->transfer;
    const struct hd_comm_step *begun = &transfer->step;
    struct hd_comm_step step = {HD_COMM_DONE, .peer = begun->peer, .ticket = begun->ticket};
    const bool is_wildcard =
        begun->kind == HD_COMM_RECEIVE && (begun->peer == HD_ANYONE || begun->tag == HD_ANYONE);
    if (operation->kind == HD_OPERATION_FREE_REQUEST) {
        step.kind = request->is_being_cancelled && begun->kind == HD_COMM_RECEIVE
                        ? HD_COMM_CANCELLED
                        : HD_COMM_FORSAKEN;
    } else if (operation->kind == HD_OPERATION_CANCELLED && request->is_being_cancelled) {
        step.kind = HD_COMM_CANCELLED;
    } else if (is_wildcard && hd_mpi_kinds[transfer->function].role == HD_MPI_EXCHANGE &&
               caller->process->family != HD_OPEN_MPI) { // MPICH gives an older request's status.
        step.kind = HD_COMM_FORSAKEN;
    } else if (is_wildcard) {
        step.peer = hd_world_rank(transfer->communicator, operation->peer);
        step.tag = HD_MAX(operation->tag, 0);
        step.kind = step.peer < 0 ? HD_COMM_CANCELLED : HD_COMM_DONE_FROM;
    }
    if (HD_UNLIKELY(request->is_being_cancelled) && operation->kind == HD_OPERATION_FREE_REQUEST)
        hd_builder_problem(caller->collector->builder, "unknown_peer", HD_NOTE, caller->begin, 1,
                           "a request was freed before MPI had told whether it was cancelled, so "
                           "later messages of that peer and tag may be paired wrongly");
    else if (HD_UNLIKELY(is_wildcard && step.kind == HD_COMM_FORSAKEN))
        hd_builder_problem(caller->collector->builder, "unknown_peer", HD_NOTE, caller->begin, 1,
                           "MPI did not tell which message a wildcard receive took, so later ones "
                           "of that sender and tag may be paired wrongly");
    hd_log_comm_step(caller->log, caller->thread->track, step);
    if (step.kind == HD_COMM_CANCELLED && begun->kind == HD_COMM_SEND && transfer->is_counted)
        add_traffic(caller, transfer, HD_SENT, begun->peer, -1);
    else if (step.kind != HD_COMM_CANCELLED && begun->kind == HD_COMM_RECEIVE && step.peer >= 0 &&
             caller->is_seen)
        add_traffic(caller, transfer, HD_RECEIVED, step.peer, 1);
    transfer->step.ticket = 0;
    request->is_being_cancelled = false;
}

/** Open MPI does that to a buffered send whose last message has not left yet. */
static void change_handle(struct hd_mpi_thread *caller, struct hd_request *request, uint64_t old,
                          uint64_t handle)
{
    struct hd_request *moved = hd_add_request(caller->process, handle, caller->end);
    if (!moved)
        return;
    moved->transfer = request->transfer;
    moved->is_persistent = true;
    request->transfer.communicator = NULL;
    hd_remove_request(caller->process, old, request);
}

static void take_request(struct hd_mpi_thread *caller, const struct hd_mpi_operation *operation)
{
    struct hd_request *request =
        hd_find_request(caller->process, operation->request, caller->begin);
    for (struct hd_request *sibling; request; request = sibling) {
        sibling = request->has_sibling ? request->older : NULL;
        struct hd_transfer *transfer = &request->transfer;
        if (operation->kind == HD_OPERATION_CANCEL) {
            request->is_being_cancelled = true;
        } else if (operation->kind == HD_OPERATION_START) {
            if (transfer->step.ticket) // A wait has failed, and not told whether it was complete.
                end(caller, request,
                    &(struct hd_mpi_operation){.kind = HD_OPERATION_COMPLETE, .peer = HD_NO_PEER});
            if (transfer->communicator)
                begin(caller, transfer);
            if (HD_UNLIKELY(operation->communicator != operation->request))
                change_handle(caller, request, operation->request, operation->communicator);
        } else {
            if (transfer->step.ticket)
                end(caller, request, operation);
            if (operation->kind == HD_OPERATION_FREE_REQUEST ||
                (!request->is_persistent && !hd_mpi_keeps_requests(caller->function)))
                hd_remove_request(caller->process, operation->request, request);
        }
    }
}

// Flattened, so that a transfer without a request never leaves the registers.
__attribute__((flatten)) void hd_take_mpi_operations(struct hd_mpi_thread *caller,
                                                     const struct hd_packed_operation *operations,
                                                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct hd_mpi_operation operation = hd_unpack_operation(&operations[i]);
        if (operation.kind <= HD_OPERATION_COLLECTIVE)
            take_transfer(caller, &operation);
        else if (operation.kind <= HD_OPERATION_FREE_REQUEST)
            take_request(caller, &operation);
        else
            hd_take_group_operation(caller, (struct hd_mpi_operation[]){operation});
    }
}

_Static_assert(HD_COMM_SEND + HD_OPERATION_COLLECTIVE == HD_COMM_COLLECTIVE,
               "operations and steps come in the same order");
