// calls.h: what every wrapper does: it tells of the entry, makes the call, and tells of the exit.
#pragma once
#include "probe/cpu.h"
#include "probe/mpi/sites.h"
#include "probe/state.h"
#include "wire/ticks.h"

#pragma GCC visibility push(hidden)

/** The wrapper that the thread is in. An exception or a jump may have left it. */
extern HD_THREAD_LOCAL struct hd_outer_call {
    const hd_word *frame;
    hd_word return_address;
    uint64_t freed_types; // When it began.
} hd_outer_call;

/** Takes a call of any role, in any state. */
hd_word hd_take_mpi_call(struct hd_mpi_call *call);

/** The error for which a handler of the program's has just run. */
extern HD_THREAD_LOCAL int hd_handled_mpi_error;

#pragma GCC visibility pop

_Static_assert(sizeof(struct hd_packed_operation) == sizeof(struct hd_slot), "each takes one slot");

static HD_ALWAYS_INLINE void hd_post_mpi_event(struct hd_mpi_call *call, enum hd_event_kind kind)
{
    enum { PREFETCHED_SLOTS = 32 };
    const uint32_t count = call->pending,
                   size = sizeof call->head + count * sizeof *call->operations;
    struct hd_ring *ring = hd_ring_of(&heddle_probe_thread, 1 + count);
    struct hd_reservation event;
    call->pending = 0;
    if (!HD_RARELY(!ring)) {
        const uint64_t ticks = hd_cpu_ticks(), position = hd_advance_head(&ring->head, 1 + count);
        event = (struct hd_reservation){count ? hd_begin_event(ring, position, 1 + count)
                                              : hd_ring_slot(ring, position),
                                        hd_event_header(hd_lap_tag(position), kind, 0)};
        event.slot->ticks = ticks;
        event.slot->name[0] = size; // With no split.
    } else if (!(event = heddle_probe_reserve(kind, size)).slot) {
        return;
    }
    event.slot->data = call->head;
    for (uint32_t i = 0; i < count; i++) {
        // Word by word, as they were made.
        volatile struct hd_packed_operation *to = (struct hd_packed_operation *)event.slot + 1 + i;
        to->communicator = call->operations[i].communicator;
        to->request = call->operations[i].request;
        to->peer_and_tag = call->operations[i].peer_and_tag;
        to->bytes_and_kind = call->operations[i].bytes_and_kind;
    }
    hd_commit(event, call->stack_pointer);
    for (uint32_t i = 0; i <= count; i += 2)
        __builtin_prefetch(event.slot + PREFETCHED_SLOTS + i, 1);
}

static HD_ALWAYS_INLINE hd_word hd_call_original(const struct hd_mpi_call *call)
{
    typedef hd_word w;
    const w *a = call->arguments, original = hd_mpi_originals[call->function.id];
    return call->function.arguments <= 6
               ? ((w(*)(w, w, w, w, w, w))original)(a[0], a[1], a[2], a[3], a[4], a[5])
           : call->function.arguments == 7
               ? ((w(*)(w, w, w, w, w, w, w))original)(a[0], a[1], a[2], a[3], a[4], a[5], a[6])
               : ((w(*)(w, w, w, w, w, w, w, w, w, w, w, w, w))original)(
                     a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                     a[12]);
}

/**
 * Tells of the entry, with the operations added so far, and makes the call. It returns the error as
 * it was before a handler could change it; the program is to get `call->result`.
 */
static HD_ALWAYS_INLINE hd_word hd_run_mpi_call(struct hd_mpi_call *call)
{
    // A poll that finds nothing costs one event, which is written afterwards.
    if (call->function.form == HD_MPI_POLLS)
        call->began = hd_ticks(!hd_mpi_control || hd_mpi_control->uses_cpu_ticks);
    else if (!call->has_left)
        hd_post_mpi_event(call, HD_EVENT_MPI_ENTER);
    call->pending = 0;
    hd_handled_mpi_error = 0;
    call->result = hd_call_original(call);
    // Of a list of requests, Open MPI gives the handler the error of one.
    return HD_RARELY(hd_handled_mpi_error) && (int)call->result != hd_mpi_abi.error_in_status
               ? (hd_word)hd_handled_mpi_error
               : call->result;
}

/** After a poll has run. If it found nothing, no operation may be added. */
static HD_ALWAYS_INLINE void hd_end_poll(struct hd_mpi_call *call, bool found)
{
    call->has_left = !found;
    heddle_probe_post(HD_EVENT_MPI_POLL, call->head | HD_IN_HEAD(flag, found), call->began);
}

/** Writes the exit, or after that what continues it. */
static HD_ALWAYS_INLINE void hd_post_operations(struct hd_mpi_call *call)
{
    const enum hd_event_kind kind = call->has_left ? HD_EVENT_MPI_MORE : HD_EVENT_MPI_LEAVE;
    if (call->pending || !call->has_left)
        hd_post_mpi_event(call, kind);
    call->has_left = true;
}

/** Before the call has run, no more than HD_OPERATIONS_AT_ONCE may be added. */
static HD_ALWAYS_INLINE void hd_add_operation(struct hd_mpi_call *call,
                                              struct hd_mpi_operation operation)
{
    if (call->pending == HD_OPERATIONS_AT_ONCE)
        hd_post_operations(call);
    call->operations[call->pending++] = hd_pack_operation(operation);
}

static HD_ALWAYS_INLINE void hd_begin_outer_call(struct hd_mpi_call *call)
{
    hd_outer_call.frame = call->frame;
    hd_outer_call.return_address = call->frame[1];
    hd_outer_call.freed_types = HD_LOAD(hd_freed_mpi_types);
    call->head = HD_IN_HEAD(function, call->function.id) |
                 HD_IN_HEAD(site, hd_mpi_site_of(call->frame, call->stack_pointer));
}

static HD_ALWAYS_INLINE hd_word hd_end_outer_call(struct hd_mpi_call *call)
{
    hd_post_operations(call);
    hd_outer_call.frame = NULL;
    return call->result;
}
