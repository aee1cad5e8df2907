// completions.h: waits and tests.
#pragma once
#include "probe/mpi/calls.h"
#include "probe/mpi/wildcards.h"

#pragma GCC visibility push(hidden)

/** A request takes its handle and the larger kind of status. */
enum { HD_FEW_REQUESTS = 32, HD_ROOM_PER_REQUEST = sizeof(hd_word) + 24 };

enum { HD_ROOM_FOR_FEW = (size_t)HD_FEW_REQUESTS * HD_ROOM_PER_REQUEST / sizeof(hd_word) };

/** Room for more requests than a stack should hold. */
struct hd_request_block {
    size_t size;
    hd_word room[];
};

/** NULL if there is no memory. */
struct hd_request_block *hd_borrow_block(size_t requests);
void hd_give_back_block(struct hd_request_block *block);
extern bool hd_has_cancelled; // Until then no status needs to be asked.

#pragma GCC visibility pop

/** `block` is to be given back unless it is NULL. Without room or an array, `count` becomes 0. */
static HD_ALWAYS_INLINE hd_word *hd_room_for_requests(hd_word array, int *count, hd_word *few,
                                                      struct hd_request_block **block)
{
    *block = array && *count > HD_FEW_REQUESTS ? hd_borrow_block(*count) : NULL;
    if (*block)
        return (*block)->room;
    if (!array || *count < 0 || *count > HD_FEW_REQUESTS)
        *count = 0;
    return few;
}

/** The requests of a call, as they were before it cleared them. */
struct hd_completion {
    int count;
    hd_word *requests;
    hd_word array;       // The program's own list.
    const int *statuses; // NULL if there are none.
    bool some_have_failed;
};

static HD_ALWAYS_INLINE void hd_add_completed(struct hd_mpi_call *call,
                                              const struct hd_completion *completion, int index,
                                              int status_index)
{
    if (index < 0 || index >= completion->count ||
        completion->requests[index] == hd_mpi_abi.null_request)
        return;
    if (!completion->statuses) {
        // After a failure only a cleared handle is known to be complete.
        if (!completion->some_have_failed ||
            hd_handle_in(completion->array, index) == hd_mpi_abi.null_request)
            hd_add_operation(call, (struct hd_mpi_operation){.kind = HD_OPERATION_COMPLETE,
                                                             .request = completion->requests[index],
                                                             .peer = HD_NO_PEER});
        return;
    }
    const int *status = completion->statuses + (size_t)status_index * hd_mpi_abi.status_size;
    if (completion->some_have_failed && status[hd_mpi_abi.error_offset] == hd_mpi_abi.still_pending)
        return;
    int is_cancelled = false;
    if (HD_RARELY(HD_LOAD(hd_has_cancelled)))
        HD_ASK_MPI(Test_cancelled, (hd_word)status, (hd_word)&is_cancelled);
    hd_add_operation(call,
                     (struct hd_mpi_operation){.kind = is_cancelled ? HD_OPERATION_CANCELLED
                                                                    : HD_OPERATION_COMPLETE,
                                               .request = completion->requests[index],
                                               .peer = hd_peer(status[hd_mpi_abi.source_offset]),
                                               .tag = status[hd_mpi_abi.tag_offset]});
}

static inline int hd_number_at(hd_word argument) { return *(const int *)argument; }

/** A list with no active request counts as nothing found: loops poll those too. */
static HD_ALWAYS_INLINE bool hd_has_found(struct hd_mpi_call *call, bool has_failed)
{
    // MPI_Testall may free the requests that have failed, and yet leave its flag at 0.
    if (has_failed && call->function.role == HD_MPI_COMPLETE_ALL)
        return true;
    switch (call->function.role) {
    case HD_MPI_COMPLETE_ANY: return hd_number_at(call->arguments[2]) >= 0;
    case HD_MPI_COMPLETE_SOME: return hd_number_at(call->arguments[2]) > 0;
    default: return call->function.form != HD_MPI_POLLS || hd_number_at(*hd_last_argument(call, 1));
    }
}

static HD_ALWAYS_INLINE void hd_add_all_completed(struct hd_mpi_call *call,
                                                  const struct hd_completion *completion)
{
    const hd_word *arguments = call->arguments;
    if (call->function.role == HD_MPI_COMPLETE_ANY)
        hd_add_completed(call, completion, hd_number_at(arguments[2]), 0);
    else if (call->function.role == HD_MPI_COMPLETE_SOME)
        for (int i = 0; i < hd_number_at(arguments[2]); i++)
            hd_add_completed(call, completion, ((const int *)arguments[3])[i], i);
    else
        for (int i = 0; i < completion->count; i++)
            hd_add_completed(call, completion, i, i);
}

/** MPI_Waitall may treat an error otherwise if it has statuses, so it gets ours only at need. */
static HD_ALWAYS_INLINE bool hd_needs_statuses(const struct hd_mpi_call *call,
                                               const struct hd_completion *completion)
{
    return call->function.role != HD_MPI_COMPLETE_ALL || HD_LOAD(hd_has_cancelled) ||
           (HD_LOAD(hd_has_posted_wildcard) &&
            hd_may_hold_wildcard(completion->requests, completion->count));
}

// (request, [flag,] status), or (count, requests, [index or count, indices,] [flag,] statuses)
static HD_ALWAYS_INLINE void hd_mpi_complete(struct hd_mpi_call *call)
{
    const bool is_one = call->function.role == HD_MPI_COMPLETE_ONE,
               polls = call->function.form == HD_MPI_POLLS;
    // MPI_Request_get_status takes the handle itself.
    const hd_word first = call->arguments[0];
    const hd_word array = call->function.id == HD_ID_OF_Request_get_status
                              ? (hd_word)&first
                              : call->arguments[!is_one];
    hd_word few[HD_ROOM_FOR_FEW];
    struct hd_completion completion = {.count = is_one ? 1 : (int)call->arguments[0],
                                       .array = array};
    struct hd_request_block *block;
    completion.requests = hd_room_for_requests(array, &completion.count, few, &block);
    bool any_is_active = false;
    for (int i = 0; i < completion.count; i++) {
        const hd_word request = completion.requests[i] = hd_handle_in(array, i);
        any_is_active |= request != hd_mpi_abi.null_request;
        if (!polls && request != hd_mpi_abi.null_request && call->pending < HD_OPERATIONS_AT_ONCE)
            hd_add_operation(
                call, (struct hd_mpi_operation){.kind = HD_OPERATION_COMPLETE, .request = request});
    }
    hd_word *statuses = hd_last_argument(call, 0);
    if (any_is_active && *statuses == hd_mpi_abi.ignored_status &&
        hd_needs_statuses(call, &completion))
        *statuses = (hd_word)(completion.requests + completion.count);
    completion.statuses = *statuses == hd_mpi_abi.ignored_status ? NULL : (const int *)*statuses;

    const hd_word result = hd_run_mpi_call(call);
    completion.some_have_failed = (int)result && call->function.role >= HD_MPI_COMPLETE_ALL;
    const bool found = any_is_active && (!(int)result || hd_mpi_has_status((int)result)) &&
                       hd_has_found(call, (int)result);
    if (polls)
        hd_end_poll(call, found);
    if (found)
        hd_add_all_completed(call, &completion);
    if (found && !completion.statuses && HD_RARELY(HD_LOAD(hd_has_cancelled)) && hd_mpi_control)
        HD_INCREASE(hd_mpi_control->unheard_cancellations, 1);
    if (block)
        hd_give_back_block(block);
}
