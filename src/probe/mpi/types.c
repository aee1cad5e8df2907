// The sizes of datatypes, which another thread may free while a call that uses them blocks.
#include "probe/mpi/calls.h"

enum { REMEMBERED = 64 };

uint64_t hd_freed_mpi_types = 1;
HD_THREAD_LOCAL struct hd_known_type hd_known_types[HD_CACHED_TYPES];
static hd_word last_freed[REMEMBERED];

void hd_mpi_free_type(struct hd_mpi_call *call)
{
    const hd_word type = call->arguments[0] ? hd_handle_in(call->arguments[0], 0) : 0;
    HD_STORE(last_freed[HD_INCREASE(hd_freed_mpi_types, 1) % REMEMBERED], type);
    hd_run_mpi_call(call);
}

static bool may_be_freed(hd_word type, uint64_t from, uint64_t to)
{
    for (uint64_t number = from + 1; number <= to; number++)
        if (to - from > REMEMBERED || HD_LOAD(last_freed[number % REMEMBERED]) == type)
            return true;
    return false;
}

void hd_learn_type(struct hd_known_type *known, hd_word type)
{
    const uint64_t at_entry = hd_outer_call.freed_types, now = HD_LOAD(hd_freed_mpi_types);
    if (!may_be_freed(type, at_entry, now)) {
        int64_t size = 0;
        // An MPI may let these pass in a message, and yet end the program over our question.
        if (type && type != hd_mpi_abi.null_type)
            HD_ASK_MPI(Type_size_x, type, (hd_word)&size);
        *known = (struct hd_known_type){type, now, size > 0 ? size : 0};
    } else if (known->type != type || known->freed_types != at_entry) {
        *known = (struct hd_known_type){0};
        if (hd_mpi_control)
            HD_INCREASE(hd_mpi_control->unknown_mpi_sizes, 1);
    }
}
