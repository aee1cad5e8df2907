// An MPI whose handles are small numbers, as HPE's MPT has them. With -DPROFILED it has the
// profiling names and a version; without, it is a serial stub. With -DPROGRAM, this is a program
// that uses it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);
int MPI_Comm_rank(unsigned communicator, int *rank);
int MPI_Sendrecv(const int *out, int count, unsigned type, int target, int tag, int *in, int room,
                 unsigned in_type, int source, int in_tag, unsigned communicator, void *status);
int MPI_Get_library_version(char *text, int *size);

enum { WORLD = 1 };

#ifdef PROGRAM
int main(void)
{
    int rank = -1, sum = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    for (int i = 0; i < 3; i++)
        MPI_Sendrecv(&sum, 1, 2, 3, 4, &sum, 5, 6, 7, 8, WORLD, (void *)9);
    printf("%d %d\n", rank, sum);
    return MPI_Finalize();
}
#else
// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the types.
int MPI_Init(int *argc, char ***argv) { return argc || argv; }
int MPI_Finalize(void) { return 0; }

int MPI_Comm_rank(unsigned communicator, int *rank)
{
    if (communicator != WORLD)
        abort();
    return *rank = 0;
}

int MPI_Sendrecv(const int *out, int count, unsigned type, int target, int tag, int *in, int room,
                 unsigned in_type, int source, int in_tag, unsigned communicator, void *status)
{
    *in = *out + count + target + tag + room + source + in_tag +
          (int)(type + in_type + communicator + (size_t)status);
    return 0;
}

int MPI_Get_library_version(char *text, int *size)
{
#ifndef PROFILED
    abort();
#endif
    *size = sprintf(text, "HPE MPT 2.25");
    return 0;
}

#ifdef PROFILED
#define PROFILING_NAME(name) extern __typeof__(name) P##name __attribute__((alias(#name)))
PROFILING_NAME(MPI_Init);
PROFILING_NAME(MPI_Comm_rank);
PROFILING_NAME(MPI_Get_library_version);
#endif
#endif
