// looks_for_mpi [LIBRARY]: tells whether it has MPI. With a library, it loads that and calls it
// through dlsym, as Julia does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) int MPI_Init(int *argc, char ***argv);

int main(int argc, char **argv)
{
    printf("%d %d\n", MPI_Init != NULL, dlsym(RTLD_DEFAULT, "MPI_Init") != NULL);
    void *library = argc > 1 ? dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL) : NULL;
    if (!library)
        return argc > 1;
    ((int (*)(int *, char ***))dlsym(library, "MPI_Init"))(NULL, NULL);
    return ((int (*)(void))dlsym(library, "MPI_Finalize"))();
}
