// The general way through a wrapper.
#include "probe/mpi/completions.h"
#include "probe/mpi/messages.h"

/** A frame further above is taken to be on another stack. */
enum { LARGEST_CALL = 4 << 20 };

HD_THREAD_LOCAL struct hd_outer_call hd_outer_call;

static void only_time(struct hd_mpi_call *call)
{
    hd_run_mpi_call(call);
    if (call->function.form == HD_MPI_POLLS)
        hd_end_poll(call, false);
}

static hd_mpi_handler *const handlers[HD_MPI_ROLE_COUNT] = {
    [HD_MPI_TIMED] = only_time,
    [HD_MPI_INIT] = hd_mpi_init,
    [HD_MPI_FINALIZE] = hd_mpi_finalize,
    [HD_MPI_SEND] = hd_mpi_send,
    [HD_MPI_RECEIVE] = hd_mpi_receive,
    [HD_MPI_EXCHANGE] = hd_mpi_exchange,
    [HD_MPI_PARTITIONED_SEND... HD_MPI_PARTITIONED_RECEIVE] = hd_mpi_partition,
    [HD_MPI_PEEK... HD_MPI_MATCH] = hd_mpi_probe,
    [HD_MPI_RECEIVE_MATCHED] = hd_mpi_receive_matched,
    [HD_MPI_COMPLETE_ONE... HD_MPI_COMPLETE_SOME] = hd_mpi_complete,
    [HD_MPI_ASK] = only_time,
    [HD_MPI_START... HD_MPI_START_ALL] = hd_mpi_start,
    [HD_MPI_CANCEL] = hd_mpi_cancel,
    [HD_MPI_FREE_REQUEST] = hd_mpi_free_request,
    [HD_MPI_FREE_TYPE] = hd_mpi_free_type,
    [HD_MPI_MAKE_HANDLER] = hd_mpi_make_handler,
    [HD_MPI_COPY_GROUP... HD_MPI_SPAWN] = hd_mpi_make_group,
    [HD_MPI_FREE_GROUP] = hd_mpi_free_group,
    [HD_MPI_BARRIER... HD_MPI_SCAN] = hd_mpi_collective,
};

static hd_mpi_handler *handler_for(enum hd_mpi_role role)
{
    const enum hd_mpi_state state = HD_LOAD(hd_mpi_state);
    const bool follows_no_argument = role == HD_MPI_INIT || role == HD_MPI_FINALIZE;
    return state == HD_MPI_KNOWN || (state == HD_MPI_WARY && follows_no_argument) ? handlers[role]
                                                                                  : only_time;
}

/** MPI calls itself, for I/O above all. That is not shown, but it may give a handle a new use. */
static hd_word take_inner_call(struct hd_mpi_call *call)
{
    const enum hd_mpi_role role = call->function.role;
    if (HD_LOAD(hd_mpi_state) != HD_MPI_KNOWN || role < HD_MPI_FREE_TYPE ||
        role > HD_MPI_FREE_GROUP)
        return hd_call_original(call);
    call->has_left = true;
    handlers[role](call);
    hd_post_operations(call);
    return call->result;
}

hd_word hd_take_mpi_call(struct hd_mpi_call *call)
{
    struct hd_packed_operation operations[HD_OPERATIONS_AT_ONCE];
    call->operations = operations;
    call->pending = 0;
    const struct hd_outer_call outer = hd_outer_call;
    if (outer.frame > call->frame &&
        (uintptr_t)outer.frame - (uintptr_t)call->frame < LARGEST_CALL &&
        outer.frame[1] == outer.return_address &&
        !hd_passes_over(call->frame, call->stack_pointer, outer.frame)) {
        const int outer_error = hd_handled_mpi_error; // Its failures are not the outer call's.
        const hd_word result = take_inner_call(call);
        hd_handled_mpi_error = outer_error;
        return result;
    }
    if (HD_RARELY(HD_LOAD(hd_mpi_state) == HD_MPI_UNEXAMINED)) {
        hd_outer_call = (struct hd_outer_call){call->frame, call->frame[1], 0};
        hd_examine_mpi();
        if (hd_mpi_state == HD_MPI_KNOWN && hd_mpi_control && *hd_mpi_control->run_folder)
            hd_catch_up_with_world(call);
    }
    hd_begin_outer_call(call);
    handler_for(call->function.role)(call);
    return hd_end_outer_call(call);
}
