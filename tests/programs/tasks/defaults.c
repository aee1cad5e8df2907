// Prints what differs between OpenMP runtimes, and what a swap could leave behind.
#define _GNU_SOURCE
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void once(void) { dprintf(STDOUT_FILENO, "constructor\n"); }

int main(int argc, char **argv)
{
    omp_sched_t kind;
    int chunk, team = 0;
    size_t stack = 0;
    omp_get_schedule(&kind, &chunk);
#pragma omp parallel
    {
        pthread_attr_t attributes;
        if (omp_get_thread_num() == 1 && pthread_getattr_np(pthread_self(), &attributes) == 0)
            pthread_attr_getstacksize(&attributes, &stack);
#pragma omp single
#pragma omp task shared(team)
        team = omp_get_num_threads();
    }
    printf("schedule %d,%d team %d dynamic %d stack %zu MiB\n", (int)kind & 0xff, chunk, team,
           omp_get_dynamic(), stack >> 20);
    for (char **entry = environ; *entry; entry++)
        if (!strncmp(*entry, "KMP_", 4) || !strncmp(*entry, "OMP_S", 5) ||
            (!strncmp(*entry, "LD_PRELOAD", 10) && strstr(*entry, "libomp")))
            puts(*entry);
    for (int i = 0; i < argc; i++)
        puts(argv[i]);
    char line[100];
    return fgets(line, sizeof line, stdin) && fputs(line, stdout) < 0;
}
