// A program's own profiling layer, as a library.
#include <mpi.h>
#include <stdio.h>

static int sends;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int target, int tag,
             MPI_Comm communicator)
{
    sends++;
    return PMPI_Send(buffer, count, type, target, tag, communicator);
}

int MPI_Finalize(void)
{
    printf("sends=%d\n", sends);
    return PMPI_Finalize();
}
