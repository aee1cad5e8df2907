// crowd threads|children|names|seconds N: that many of one thing, all at once, each with a region.
#include <heddle.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SMALL_STACK = 128 << 10, VISITS_EACH_MILLISECOND = 100 };

static pthread_barrier_t all_have_begun;

static void *run_thread(void *unused)
{
    HEDDLE_SCOPE("member");
    pthread_barrier_wait(&all_have_begun);
    return unused;
}

static int start_threads(long count)
{
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    pthread_barrier_init(&all_have_begun, NULL, count);
    for (long i = 0; i < count; i++)
        if (!threads || pthread_create(&threads[i], &attributes, run_thread, NULL) != 0)
            exit(1);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return 0;
}

static int start_children(long count)
{
    int ends[2], status, failures = pipe(ends);
    for (long i = 0; i < count && !failures; i++) {
        const pid_t child = fork();
        failures += child < 0;
        if (child)
            continue;
        close(ends[1]);
        heddle_begin("member");
        const ssize_t size = read(ends[0], &status, 1); // Until the last has been started.
        heddle_end("member");
        _exit(size != 0);
    }
    close(ends[1]);
    while (wait(&status) > 0)
        failures += status != 0;
    return failures != 0;
}

static void visit_numbered(long number)
{
    char name[32];
    snprintf(name, sizeof name, "member %ld", number);
    HEDDLE_SCOPE(name);
}

static int visit_names(long count)
{
    for (long i = 0; i < count; i++)
        visit_numbered(i);
    return 0;
}

static int visit_steadily(long seconds)
{
    for (const time_t end = time(NULL) + seconds; time(NULL) < end; usleep(1000))
        visit_names(VISITS_EACH_MILLISECOND);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(long count);
    } crowds[] = {{"threads", start_threads},
                  {"children", start_children},
                  {"names", visit_names},
                  {"seconds", visit_steadily}};
    const long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; count > 0 && i < sizeof crowds / sizeof *crowds; i++)
        if (strcmp(argv[1], crowds[i].name) == 0)
            return crowds[i].run(count);
    return 2;
}
