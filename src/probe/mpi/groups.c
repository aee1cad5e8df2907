// The world, and the communicators that are made of it. Their members are found with local calls
// alone: any word between ranks would hang a job of which only some are recorded.
#include "probe/mpi/calls.h"

enum { RANKS_AT_ONCE = 256 };

/** A program that uses only sessions has none, and may not ask of it. */
static bool has_world;

static struct hd_mpi_operation collective_on(hd_word communicator)
{
    return (struct hd_mpi_operation){.kind = HD_OPERATION_COLLECTIVE,
                                     .communicator = hd_handle(communicator)};
}

static void add_world(struct hd_mpi_call *call)
{
    struct hd_mpi_operation world = {
        .kind = HD_OPERATION_WORLD, .communicator = hd_mpi_abi.world, .request = hd_mpi_abi.self};
    HD_ASK_MPI(Comm_rank, hd_mpi_abi.world, (hd_word)&world.peer);
    HD_ASK_MPI(Comm_size, hd_mpi_abi.world, (hd_word)&world.tag);
    hd_add_operation(call, world);
    HD_STORE(has_world, true);
}

void hd_mpi_init(struct hd_mpi_call *call)
{
    if (!(int)hd_run_mpi_call(call))
        add_world(call);
}

void hd_catch_up_with_world(struct hd_mpi_call *call)
{
    int has_begun = 0, has_ended = 0;
    HD_ASK_MPI(Initialized, (hd_word)&has_begun);
    HD_ASK_MPI(Finalized, (hd_word)&has_ended);
    if (has_begun && !has_ended) {
        add_world(call);
        hd_beware_of_unseen_handlers();
    }
}

void hd_mpi_finalize(struct hd_mpi_call *call)
{
    hd_add_operation(call, collective_on(hd_mpi_abi.world));
    if (!(int)hd_run_mpi_call(call))
        hd_add_operation(call, collective_on(hd_mpi_abi.world));
    HD_STORE(has_world, false);
}

/** Tells of a group's world ranks in runs of equal steps, and frees it. */
static void add_members(struct hd_mpi_call *call, enum hd_mpi_operation_kind kind, hd_word group,
                        hd_word world)
{
    int size = 0, asked[RANKS_AT_ONCE], ranks[RANKS_AT_ONCE];
    HD_ASK_MPI(Group_size, group, (hd_word)&size);
    struct hd_mpi_operation run = {.kind = kind};
    for (int member = 0; member < size; member++) {
        if (member % RANKS_AT_ONCE == 0) {
            const int count = size - member < RANKS_AT_ONCE ? size - member : RANKS_AT_ONCE;
            for (int i = 0; i < count; i++)
                asked[i] = member + i;
            HD_ASK_MPI(Group_translate_ranks, group, count, (hd_word)asked, world, (hd_word)ranks);
        }
        const int found = ranks[member % RANKS_AT_ONCE], rank = found < 0 ? HD_NO_PEER : found;
        if (run.bytes == 1)
            run.tag = rank - run.peer;
        if (run.bytes && rank != run.peer + (int64_t)run.bytes * run.tag) {
            hd_add_operation(call, run);
            run.bytes = 0;
        }
        run.peer = run.bytes++ ? run.peer : rank;
    }
    hd_add_operation(call, run);
    HD_ASK_MPI(Group_free, (hd_word)&group);
}

static void describe(struct hd_mpi_call *call, hd_word communicator, hd_word parent)
{
    struct hd_mpi_operation made = {
        .kind = HD_OPERATION_NEW_GROUP, .communicator = communicator, .request = parent};
    // Threads may call MPI_Comm_create_group at once, each with a tag of its own.
    made.tag = call->function.role == HD_MPI_SELECT_GROUP ? (int)call->arguments[2] : 0;
    hd_word world = 0, group = 0;
    int has_remote_group = false;
    HD_ASK_MPI(Comm_rank, communicator, (hd_word)&made.peer);
    HD_ASK_MPI(Comm_test_inter, communicator, (hd_word)&has_remote_group);
    HD_ASK_MPI(Comm_group, hd_mpi_abi.world, (hd_word)&world);
    HD_ASK_MPI(Comm_group, communicator, (hd_word)&group);
    add_members(call, HD_OPERATION_MEMBERS, group, world);
    if (has_remote_group) {
        HD_ASK_MPI(Comm_remote_group, communicator, (hd_word)&group);
        add_members(call, HD_OPERATION_REMOTE_MEMBERS, group, world);
    }
    HD_ASK_MPI(Group_free, (hd_word)&world);
    hd_add_operation(call, made);
}

// ([parent,] ..., new communicator[, request or error codes])
void hd_mpi_make_group(struct hd_mpi_call *call)
{
    const enum hd_mpi_role role = call->function.role;
    const hd_word parent = role <= HD_MPI_SELECT_GROUP ? hd_handle(call->arguments[0]) : 0;
    const bool is_collective = role <= HD_MPI_DIVIDE_GROUP && !call->has_left;
    struct hd_mpi_operation collective = collective_on(parent);
    if (is_collective)
        hd_add_operation(call, collective);
    if ((int)hd_run_mpi_call(call) || !HD_LOAD(has_world))
        return;
    collective.request = hd_new_request(call);
    if (is_collective)
        hd_add_operation(call, collective);
    const hd_word made =
        hd_handle_in(*hd_last_argument(call, collective.request || role == HD_MPI_SPAWN), 0);
    // A copy may not be asked anything before its request is complete.
    if (role == HD_MPI_COPY_GROUP)
        hd_add_operation(call, (struct hd_mpi_operation){.kind = HD_OPERATION_NEW_COPY,
                                                         .communicator = made,
                                                         .request = parent});
    else if (made != hd_mpi_abi.null_communicator)
        describe(call, made, parent);
}

void hd_mpi_free_group(struct hd_mpi_call *call)
{
    // Told first, since another thread may get the same handle before this call has returned.
    hd_add_operation(
        call, (struct hd_mpi_operation){
                  .kind = HD_OPERATION_FREE_GROUP,
                  .communicator = call->arguments[0] ? hd_handle_in(call->arguments[0], 0) : 0});
    hd_post_mpi_event(call, HD_EVENT_MPI_MORE);
    hd_run_mpi_call(call);
}
