// opener LIBRARY: opens it for itself alone, and runs its main, if it has one.
#include <dlfcn.h>

int main(int argc, char **argv)
{
    int threads = 0;
#ifdef _OPENMP
#pragma omp parallel reduction(+ : threads)
#endif
    threads++;
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "main") : 0;
    return run ? run(argc - 1, argv + 1) : !library || !threads;
}
