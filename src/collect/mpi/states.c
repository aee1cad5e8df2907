// What each thread is in, and for whom it waits. It is told each epoch, so that it is there if the
// job hangs or is killed, however much of the timeline is.
#include "collect/mpi/mpi.h"

#define LONGEST_TURN (100 * HD_MILLISECOND) // Of a loop of polls, on a crowded machine.

static bool add_awaited(struct hd_comm_state *state, const struct hd_transfer *transfer)
{
    const struct hd_communicator *communicator = transfer->communicator;
    const bool is_collective = transfer->step.kind == HD_COMM_COLLECTIVE;
    if (state->awaited_count == HD_MOST_AWAITED)
        return false;
    state->awaited[state->awaited_count++] = (struct hd_awaited){
        .kind = transfer->step.kind == HD_COMM_PEEK ? HD_COMM_RECEIVE : transfer->step.kind,
        .peer = transfer->step.peer,
        .tag = transfer->step.tag,
        .group_key = is_collective ? communicator->key : 0,
        .number = transfer->number,
        .members = communicator->peers.runs.at,
        .runs = is_collective ? communicator->peers.runs.count : 0};
    return true;
}

static bool add_if_under_way(void *state, struct hd_request *request)
{
    return !request->transfer.step.ticket || add_awaited(state, &request->transfer);
}

static void add_intent(struct hd_mpi_thread *caller, struct hd_comm_state *state,
                       const struct hd_mpi_operation *intent)
{
    struct hd_transfer transfer;
    if (intent->kind > HD_OPERATION_COLLECTIVE) {
        struct hd_request *request =
            hd_find_request(caller->process, intent->request, caller->begin);
        for (; request; request = request->has_sibling ? request->older : NULL)
            add_if_under_way(state, request);
    } else if (hd_describe_transfer(caller, intent, &transfer)) {
        add_awaited(state, &transfer);
    }
}

/** A thread that polls between pieces of work is not held up, however long it finds nothing. */
static bool does_nothing_but_poll(const struct hd_mpi_thread *caller)
{
    return caller->polling_since != HD_NO_TIME &&
           caller->collector->now - caller->end < LONGEST_TURN &&
           caller->polled >= (caller->end - caller->polling_since) / 10;
}

void hd_state_caller(struct hd_mpi_thread *caller)
{
    if (caller->is_stated || !caller->site)
        return;
    const bool polls = does_nothing_but_poll(caller);
    caller->is_stated = !polls;
    struct hd_comm_state state = {.track = caller->thread->track,
                                  .site = caller->site,
                                  .since = polls               ? caller->polling_since
                                           : caller->is_inside ? caller->begin
                                                               : caller->end,
                                  .is_inside = caller->is_inside || polls};
    const enum hd_mpi_role role = hd_mpi_kinds[caller->function].role;
    // A poll does not say which requests it is about.
    if (caller->polling_since != HD_NO_TIME && role >= HD_MPI_COMPLETE_ONE)
        hd_each_request(caller->process, add_if_under_way, &state);
    for (uint32_t i = 0; caller->is_inside && i < caller->intent_count; i++)
        add_intent(caller, &state,
                   (struct hd_mpi_operation[]){hd_unpack_operation(&caller->intents[i])});
    hd_log_comm_state(caller->log, &state);
}

static void state_progress(struct hd_comm_log *log, const struct hd_process *process)
{
    const struct hd_map *communicators = &process->mpi->communicators;
    for (uint32_t i = 0; i < communicators->size; i++) {
        struct hd_communicator *communicator = hd_map_at(communicators, i);
        if (!communicator || communicator->stated_collectives == communicator->collectives)
            continue;
        communicator->stated_collectives = communicator->collectives;
        hd_log_progress(log, process->track, communicator->key, communicator->collectives);
    }
}

void hd_state_process(struct hd_collector *collector, struct hd_process *process)
{
    for (struct hd_thread *thread = process->threads; thread; thread = thread->next) {
        if (thread->mpi) {
            hd_end_burst(thread->mpi);
            hd_state_caller(thread->mpi);
        }
    }
    if (process->mpi)
        state_progress(hd_builder_comm_log(collector->builder), process);
}
