// A wrapper for each function of the table.
#include "probe/mpi/mpi.h"

// Words past a function's own arguments are never read.
#define TAKE(index, count) (call.arguments[index] = (index) < (count) ? a##index : 0)
#define TAKE_ALL(n)                                                                      \
    (TAKE(0, n), TAKE(1, n), TAKE(2, n), TAKE(3, n), TAKE(4, n), TAKE(5, n), TAKE(6, n), \
     TAKE(7, n), TAKE(8, n), TAKE(9, n), TAKE(10, n), TAKE(11, n), TAKE(12, n))

#define HD_FUNCTION(name, count, role, form, has_large_counts)                               \
    static hd_word wrap_##name(hd_word a0, hd_word a1, hd_word a2, hd_word a3, hd_word a4,   \
                               hd_word a5, hd_word a6, hd_word a7, hd_word a8, hd_word a9,   \
                               hd_word a10, hd_word a11, hd_word a12)                        \
    {                                                                                        \
        struct hd_mpi_call call;                                                             \
        TAKE_ALL(count);                                                                     \
        call.frame = __builtin_frame_address(0);                                             \
        call.stack_pointer = __builtin_dwarf_cfa();                                          \
        call.head = HD_IN_HEAD(function, HD_ID_OF_##name);                                   \
        call.function =                                                                      \
            (struct hd_mpi_function){count, HD_MPI_##role, HD_MPI_##form, has_large_counts}; \
        return hd_take_mpi_call(&call);                                                      \
    }
#include "wire/mpi_functions.def"

// Switches, since tables of addresses would have to be relocated in every process that we enter.
// clang-format off
#define HD_FUNCTION(name, ...) case HD_ID_OF_##name: return "PMPI_" #name;
const char *hd_mpi_name(enum hd_mpi_function_id function)
{
    switch (function) {
#include "wire/mpi_functions.def"
    default: return NULL;
    }
}

#define HD_FUNCTION(name, ...) case HD_ID_OF_##name: return (hd_word)wrap_##name;
hd_word hd_mpi_wrapper(enum hd_mpi_function_id function)
{
    switch (function) {
#include "wire/mpi_functions.def"
    default: return 0;
    }
}
// clang-format on
