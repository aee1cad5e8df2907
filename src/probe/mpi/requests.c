// Waits, tests, and the other calls that take requests.
#include "probe/mpi/mpi.h"

enum {
    FEW_REQUESTS = 32,
    LARGEST_STATUS = 24,
    ROOM_PER_REQUEST = sizeof(hd_word) + LARGEST_STATUS
};
enum { SPARE_BLOCKS = 8 };

/** Room for more requests than a stack should hold. */
struct block {
    size_t size;
    hd_word room[];
};

static struct block *spare_blocks[SPARE_BLOCKS];
static bool has_cancelled; // Until then no status needs to be asked.

static void drop_block(struct block *block)
{
    HD_KEEP_ERRNO;
    if (block)
        syscall(SYS_munmap, block, block->size);
}

static struct block *borrow_block(size_t requests)
{
    const size_t size = sizeof(struct block) + requests * ROOM_PER_REQUEST;
    struct block *block = NULL;
    for (size_t i = 0; i < SPARE_BLOCKS && !block; i++)
        block = __atomic_exchange_n(&spare_blocks[i], NULL, __ATOMIC_ACQUIRE);
    if (block && block->size >= size)
        return block;
    drop_block(block);
    HD_KEEP_ERRNO;
    if ((block = hd_map_memory(2 * size)))
        block->size = 2 * size;
    return block;
}

static void give_back_block(struct block *block)
{
    for (size_t i = 0; i < SPARE_BLOCKS && block; i++)
        block = __atomic_exchange_n(&spare_blocks[i], block, __ATOMIC_ACQ_REL);
    drop_block(block);
}

/** The requests of a call, as they were before it cleared them. */
struct completion {
    int count;
    hd_word *requests;
    const int *statuses;
    bool some_have_failed;
};

static HD_ALWAYS_INLINE void add_completed(struct hd_mpi_call *call,
                                           const struct completion *completion, int index,
                                           int status_index)
{
    if (index < 0 || index >= completion->count ||
        completion->requests[index] == hd_mpi_abi.null_request)
        return;
    const int *status = completion->statuses + (size_t)status_index * hd_mpi_abi.status_size;
    if (completion->some_have_failed && status[hd_mpi_abi.error_offset] == hd_mpi_abi.still_pending)
        return;
    int is_cancelled = false;
    if (__builtin_expect(HD_LOAD(has_cancelled), 0))
        HD_ASK_MPI(Test_cancelled, (hd_word)status, (hd_word)&is_cancelled);
    hd_add_operation(call,
                     (struct hd_mpi_operation){.kind = is_cancelled ? HD_OPERATION_CANCELLED
                                                                    : HD_OPERATION_COMPLETE,
                                               .request = completion->requests[index],
                                               .peer = hd_peer(status[hd_mpi_abi.source_offset]),
                                               .tag = status[hd_mpi_abi.tag_offset]});
}

static int number_at(hd_word argument) { return *(const int *)argument; }

/** A list with no active request counts as nothing found: loops poll those too. */
static bool has_found(struct hd_mpi_call *call)
{
    switch (call->function.role) {
    case HD_MPI_COMPLETE_ANY: return number_at(call->arguments[2]) >= 0;
    case HD_MPI_COMPLETE_SOME: return number_at(call->arguments[2]) > 0;
    default: return call->function.form != HD_MPI_POLLS || number_at(*hd_last_argument(call, 1));
    }
}

static void add_all_completed(struct hd_mpi_call *call, const struct completion *completion)
{
    const hd_word *arguments = call->arguments;
    if (call->function.role == HD_MPI_COMPLETE_ANY)
        add_completed(call, completion, number_at(arguments[2]), 0);
    else if (call->function.role == HD_MPI_COMPLETE_SOME)
        for (int i = 0; i < number_at(arguments[2]); i++)
            add_completed(call, completion, ((const int *)arguments[3])[i], i);
    else
        for (int i = 0; i < completion->count; i++)
            add_completed(call, completion, i, i);
}

// (request, [flag,] status), or (count, requests, [index or count, indices,] [flag,] statuses)
hd_word hd_mpi_complete(struct hd_mpi_call *call)
{
    const bool is_one = call->function.role == HD_MPI_COMPLETE_ONE,
               polls = call->function.form == HD_MPI_POLLS;
    const hd_word array = call->arguments[!is_one];
    hd_word few[(size_t)FEW_REQUESTS * ROOM_PER_REQUEST / sizeof(hd_word)];
    struct completion completion = {.count = is_one ? 1 : (int)call->arguments[0], .requests = few};
    struct block *block = completion.count > FEW_REQUESTS ? borrow_block(completion.count) : NULL;
    if (block)
        completion.requests = block->room;
    else if (!array || completion.count < 0 || completion.count > FEW_REQUESTS)
        completion.count = 0;
    bool any_is_active = false;
    for (int i = 0; i < completion.count; i++) {
        const hd_word request = completion.requests[i] = hd_handle_in(array, i);
        any_is_active |= request != hd_mpi_abi.null_request;
        if (!polls && request != hd_mpi_abi.null_request && call->pending < HD_OPERATIONS_AT_ONCE)
            hd_add_operation(
                call, (struct hd_mpi_operation){.kind = HD_OPERATION_COMPLETE, .request = request});
    }
    hd_word *statuses = hd_last_argument(call, 0);
    if (any_is_active && *statuses == hd_mpi_abi.ignored_status)
        *statuses = (hd_word)(completion.requests + completion.count);
    completion.statuses = (const int *)*statuses;

    const hd_word result = hd_run_mpi_call(call);
    completion.some_have_failed = (int)result && call->function.role >= HD_MPI_COMPLETE_ALL;
    const bool found = any_is_active && hd_mpi_has_status((int)result) && has_found(call);
    if (polls)
        hd_end_poll(call, found);
    if (found)
        add_all_completed(call, &completion);
    if (block)
        give_back_block(block);
    return result;
}

// (request), or (count, requests)
hd_word hd_mpi_start(struct hd_mpi_call *call)
{
    const bool has_count = call->function.role == HD_MPI_START_ALL;
    const hd_word result = hd_run_mpi_call(call);
    for (int i = 0; !(int)result && i < (has_count ? (int)call->arguments[0] : 1); i++)
        hd_add_operation(call, (struct hd_mpi_operation){
                                   .kind = HD_OPERATION_START,
                                   .request = hd_handle_in(call->arguments[has_count], i)});
    return result;
}

hd_word hd_mpi_cancel(struct hd_mpi_call *call)
{
    HD_STORE(has_cancelled, true);
    const hd_word request = call->arguments[0] ? hd_handle_in(call->arguments[0], 0) : 0;
    const hd_word result = hd_run_mpi_call(call);
    if (!(int)result)
        hd_add_operation(
            call, (struct hd_mpi_operation){.kind = HD_OPERATION_CANCEL, .request = request});
    return result;
}

hd_word hd_mpi_free_request(struct hd_mpi_call *call)
{
    const hd_word request = call->arguments[0] ? hd_handle_in(call->arguments[0], 0) : 0;
    const hd_word result = hd_run_mpi_call(call);
    if (!(int)result)
        hd_add_operation(
            call, (struct hd_mpi_operation){.kind = HD_OPERATION_FREE_REQUEST, .request = request});
    return result;
}
