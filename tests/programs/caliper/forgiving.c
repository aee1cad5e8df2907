// Its first annotation comes after it has made an error handler that hides failures.
#include <caliper/cali.h>
#include <mpi.h>

static void forgive(MPI_Comm *communicator, int *code, ...)
{
    (void)communicator;
    *code = MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    MPI_Comm forgiving;
    MPI_Errhandler handler;
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &forgiving);
    MPI_Comm_create_errhandler(forgive, &handler);
    MPI_Comm_set_errhandler(forgiving, handler);
    CALI_WRAP_STATEMENT("split", MPI_Comm_split(forgiving, 0, 0, NULL));
    return MPI_Finalize();
}
