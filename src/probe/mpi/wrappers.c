// A wrapper for each function of the table.
#include "probe/mpi/completions.h"
#include "probe/mpi/messages.h"

/** The commonest calls get code of their own, for when nothing is out of the ordinary. */
#define IS_COMMON(role, form, has_large_counts)                             \
    (HD_MPI_##form != HD_MPI_PREPARES && !(has_large_counts) &&             \
     ((HD_MPI_##role >= HD_MPI_SEND && HD_MPI_##role <= HD_MPI_EXCHANGE) || \
      HD_MPI_##role == HD_MPI_PEEK ||                                       \
      (HD_MPI_##role >= HD_MPI_COMPLETE_ONE && HD_MPI_##role <= HD_MPI_COMPLETE_SOME)))

static HD_ALWAYS_INLINE bool is_ordinary(void)
{
    return !HD_RARELY(hd_outer_call.frame || HD_LOAD(hd_mpi_state) != HD_MPI_KNOWN);
}

static HD_ALWAYS_INLINE hd_word take_common_call(enum hd_mpi_role role, struct hd_mpi_call *call)
{
    struct hd_packed_operation operations[HD_OPERATIONS_AT_ONCE];
    call->operations = operations;
    call->pending = 0;
    hd_begin_outer_call(call);
    switch (role) {
    case HD_MPI_SEND: hd_mpi_send(call); break;
    case HD_MPI_RECEIVE: hd_mpi_receive(call); break;
    case HD_MPI_EXCHANGE: hd_mpi_exchange(call); break;
    case HD_MPI_PEEK: hd_mpi_probe(call); break;
    default: hd_mpi_complete(call);
    }
    return hd_end_outer_call(call);
}

// Words past a function's own arguments are never read.
#define OWN(index, count) ((index) < (count) ? a##index : 0)
#define CALL(name, n, role, form, has_large_counts)                                               \
    (struct hd_mpi_call)                                                                          \
    {                                                                                             \
        (hd_word[HD_MOST_MPI_ARGUMENTS]){OWN(0, n),  OWN(1, n),  OWN(2, n), OWN(3, n), OWN(4, n), \
                                         OWN(5, n),  OWN(6, n),  OWN(7, n), OWN(8, n), OWN(9, n), \
                                         OWN(10, n), OWN(11, n), OWN(12, n)},                     \
            __builtin_frame_address(0), __builtin_dwarf_cfa(), .function = {                      \
                HD_ID_OF_##name,                                                                  \
                n,                                                                                \
                HD_MPI_##role,                                                                    \
                HD_MPI_##form,                                                                    \
                has_large_counts                                                                  \
            }                                                                                     \
    }

// Each way has a call of its own: only one whose address goes nowhere can stay in registers.
#define HD_FUNCTION(name, count, role, ...)                                                \
    static hd_word wrap_##name(hd_word a0, hd_word a1, hd_word a2, hd_word a3, hd_word a4, \
                               hd_word a5, hd_word a6, hd_word a7, hd_word a8, hd_word a9, \
                               hd_word a10, hd_word a11, hd_word a12)                      \
    {                                                                                      \
        if (IS_COMMON(role, __VA_ARGS__) && is_ordinary())                                 \
            return take_common_call(HD_MPI_##role, &CALL(name, count, role, __VA_ARGS__)); \
        return hd_take_mpi_call(&CALL(name, count, role, __VA_ARGS__));                    \
    }
#include "wire/mpi_functions.def"

// Switches, since tables of addresses would have to be relocated in every process that we enter.
// clang-format off
#define HD_FUNCTION(name, ...) case HD_ID_OF_##name: return "PMPI_" #name;
const char *hd_mpi_name(int function)
{
    switch (function) {
#include "wire/mpi_functions.def"
    case HD_MPICH_MAKER: return "PMPIX_Comm_create_errhandler_x";
    case HD_OPEN_MPI_MAKER: return "P" HD_OPEN_MPI_MAKER_NAME;
    default: return NULL;
    }
}

#define HD_FUNCTION(name, ...) case HD_ID_OF_##name: return (hd_word)wrap_##name;
hd_word hd_mpi_wrapper(int function)
{
    switch (function) {
#include "wire/mpi_functions.def"
    case HD_MPICH_MAKER: return (hd_word)hd_make_mpich_handler;
    case HD_OPEN_MPI_MAKER: return (hd_word)hd_make_open_mpi_handler;
    default: return 0;
    }
}
// clang-format on
