// Threads that make tasks, and end. That corrupts libomp's memory.
#include <pthread.h>
#include <stdio.h>

static int count;

static void *make_tasks(void *nothing)
{
#pragma omp parallel num_threads(3)
#pragma omp single
    for (int i = 0; i < 10; i++) {
#pragma omp task
#pragma omp atomic
        count++;
    }
    return nothing;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        make_tasks(NULL);
    for (int i = 0; argc > 1 && i < 20; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, make_tasks, NULL);
        pthread_join(thread, NULL);
    }
    printf("%d\n", count);
}
