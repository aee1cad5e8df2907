// The other calls that take requests, and room for long lists of them.
#include "probe/mpi/completions.h"
#include "probe/mpi/messages.h"

enum { SPARE_BLOCKS = 8 };

static struct hd_request_block *spare_blocks[SPARE_BLOCKS];
bool hd_has_cancelled;

static void drop_block(struct hd_request_block *block)
{
    HD_KEEP_ERRNO;
    if (block)
        syscall(SYS_munmap, block, block->size);
}

struct hd_request_block *hd_borrow_block(size_t requests)
{
    const size_t size = sizeof(struct hd_request_block) + requests * HD_ROOM_PER_REQUEST;
    struct hd_request_block *block = NULL;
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

void hd_give_back_block(struct hd_request_block *block)
{
    for (size_t i = 0; i < SPARE_BLOCKS && block; i++)
        block = __atomic_exchange_n(&spare_blocks[i], block, __ATOMIC_ACQ_REL);
    drop_block(block);
}

// (request), or (count, requests)
void hd_mpi_start(struct hd_mpi_call *call)
{
    const bool has_count = call->function.role == HD_MPI_START_ALL;
    const hd_word array = call->arguments[has_count];
    int count = has_count ? (int)call->arguments[0] : 1;
    hd_word few[HD_FEW_REQUESTS];
    struct hd_request_block *block;
    hd_word *before = hd_room_for_requests(array, &count, few, &block);
    for (int i = 0; i < count; i++)
        before[i] = hd_handle_in(array, i);
    const hd_word result = hd_run_mpi_call(call);
    for (int i = 0; !(int)result && i < count; i++)
        hd_add_operation(call, (struct hd_mpi_operation){.kind = HD_OPERATION_START,
                                                         .communicator = hd_handle_in(array, i),
                                                         .request = before[i]});
    if ((int)result && count > 1 && hd_mpi_control)
        HD_INCREASE(hd_mpi_control->failed_mpi_starts, 1);
    hd_give_back_block(block);
}

/** For a call that does one thing to the handle at that place. */
static void act_on(struct hd_mpi_call *call, hd_word place, enum hd_mpi_operation_kind kind)
{
    const hd_word request = place ? hd_handle_in(place, 0) : 0, result = hd_run_mpi_call(call);
    if (hd_has_received(call, result))
        hd_add_operation(call, (struct hd_mpi_operation){.kind = kind, .request = request});
}

// (buffer, count, type, message, status or request)
void hd_mpi_receive_matched(struct hd_mpi_call *call)
{
    act_on(call, call->arguments[3], HD_OPERATION_COMPLETE);
}

void hd_mpi_cancel(struct hd_mpi_call *call)
{
    HD_STORE(hd_has_cancelled, true);
    act_on(call, call->arguments[0], HD_OPERATION_CANCEL);
}

void hd_mpi_free_request(struct hd_mpi_call *call)
{
    act_on(call, call->arguments[0], HD_OPERATION_FREE_REQUEST);
}
