// What every wrapper does: it tells of the entry, makes the call, and tells of the exit.
#include "probe/mpi/mpi.h"
#include "wire/ticks.h"

_Static_assert(sizeof(struct hd_packed_operation) == sizeof(struct hd_slot), "each takes one slot");

/** A frame further above is taken to be on another stack. */
enum { LARGEST_CALL = 4 << 20 };

/** The wrapper that the thread is in. An exception or a jump may have left it. */
static HD_THREAD_LOCAL struct {
    const hd_word *frame;
    hd_word return_address;
} outer;

static hd_word only_time(struct hd_mpi_call *call)
{
    const hd_word result = hd_run_mpi_call(call);
    if (call->function.form == HD_MPI_POLLS)
        hd_end_poll(call, false);
    return result;
}

static hd_word free_type(struct hd_mpi_call *call)
{
    hd_forget_mpi_types();
    return hd_run_mpi_call(call);
}

static hd_mpi_handler *const handlers[HD_MPI_ROLE_COUNT] = {
    [HD_MPI_TIMED] = hd_run_mpi_call,
    [HD_MPI_INIT] = hd_mpi_init,
    [HD_MPI_FINALIZE] = hd_mpi_finalize,
    [HD_MPI_SEND] = hd_mpi_send,
    [HD_MPI_RECEIVE] = hd_mpi_receive,
    [HD_MPI_EXCHANGE] = hd_mpi_exchange,
    [HD_MPI_PARTITIONED_SEND... HD_MPI_PARTITIONED_RECEIVE] = hd_mpi_partition,
    [HD_MPI_PEEK... HD_MPI_MATCH] = hd_mpi_probe,
    [HD_MPI_COMPLETE_ONE... HD_MPI_COMPLETE_SOME] = hd_mpi_complete,
    [HD_MPI_ASK] = only_time,
    [HD_MPI_START... HD_MPI_START_ALL] = hd_mpi_start,
    [HD_MPI_CANCEL] = hd_mpi_cancel,
    [HD_MPI_FREE_REQUEST] = hd_mpi_free_request,
    [HD_MPI_FREE_TYPE] = free_type,
    [HD_MPI_COPY_GROUP... HD_MPI_SPAWN] = hd_mpi_make_group,
    [HD_MPI_FREE_GROUP] = hd_mpi_free_group,
    [HD_MPI_BARRIER... HD_MPI_SCAN] = hd_mpi_collective,
};

static void post(struct hd_mpi_call *call, enum hd_event_kind kind)
{
    heddle_probe_post_slots(kind, call->head, call->operations,
                            call->pending * sizeof *call->operations, call->stack_pointer);
    call->pending = 0;
}

static inline hd_word call_original(const struct hd_mpi_call *call)
{
    typedef hd_word w;
    const w *a = call->arguments,
            original = hd_mpi_originals[(uint16_t)(call->head / HD_IN_HEAD(function, 1))];
    return call->function.arguments <= 7
               ? ((w(*)(w, w, w, w, w, w, w))original)(a[0], a[1], a[2], a[3], a[4], a[5], a[6])
               : ((w(*)(w, w, w, w, w, w, w, w, w, w, w, w, w))original)(
                     a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                     a[12]);
}

hd_word hd_run_mpi_call(struct hd_mpi_call *call)
{
    // A poll that finds nothing costs one event, which is written afterwards.
    if (call->function.form == HD_MPI_POLLS)
        call->began = hd_ticks(!hd_mpi_control || hd_mpi_control->uses_cpu_ticks);
    else if (!call->has_left)
        post(call, HD_EVENT_MPI_ENTER);
    call->pending = 0;
    return call_original(call);
}

void hd_end_poll(struct hd_mpi_call *call, bool found)
{
    call->head |= HD_IN_HEAD(flag, found);
    call->has_left = !found;
    heddle_probe_post(HD_EVENT_MPI_POLL, call->head, call->began);
}

void hd_post_operations(struct hd_mpi_call *call)
{
    if (call->pending || !call->has_left)
        post(call, call->has_left ? HD_EVENT_MPI_MORE : HD_EVENT_MPI_LEAVE);
    call->has_left = true;
}

/** MPI calls itself, for I/O above all. That is not shown, but it may give a handle a new use. */
static hd_word take_inner_call(struct hd_mpi_call *call)
{
    const enum hd_mpi_role role = call->function.role;
    if (HD_LOAD(hd_mpi_state) != HD_MPI_KNOWN || role < HD_MPI_FREE_TYPE ||
        role > HD_MPI_FREE_GROUP)
        return call_original(call);
    call->has_left = true;
    const hd_word result = handlers[role](call);
    hd_post_operations(call);
    return result;
}

hd_word hd_take_mpi_call(struct hd_mpi_call *call)
{
    call->pending = 0;
    call->has_left = false;
    if (outer.frame > call->frame &&
        (uintptr_t)outer.frame - (uintptr_t)call->frame < LARGEST_CALL &&
        outer.frame[1] == outer.return_address)
        return take_inner_call(call);
    outer.frame = call->frame;
    outer.return_address = call->frame[1];
    if (__builtin_expect(HD_LOAD(hd_mpi_state) == HD_MPI_UNEXAMINED, 0))
        hd_examine_mpi();
    call->head |= HD_IN_HEAD(site, hd_mpi_site(call));
    const hd_word result =
        hd_mpi_state == HD_MPI_KNOWN ? handlers[call->function.role](call) : only_time(call);
    hd_post_operations(call);
    outer.frame = NULL;
    return result;
}
