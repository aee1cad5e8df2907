// Each rank visits "step" once more than the one before. The argument names how the job ends.
#include <caliper/cali.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int rank;
    CALI_MARK_BEGIN("main");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i <= rank; i++) {
        CALI_WRAP_STATEMENT("step", MPI_Barrier(MPI_COMM_SELF));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (!strcmp(argv[1], "crash") && rank == 1)
        abort();
    if (!strcmp(argv[1], "crash"))
        MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(argv[1], "unfinalized") != 0)
        MPI_Finalize();
    CALI_MARK_END("main");
    return 0;
}
