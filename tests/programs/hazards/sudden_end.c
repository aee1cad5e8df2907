/* A child finishes 100 "step" regions, then ends inside main/last in the way
 * named by the argument. The parent checks that the wait status is unchanged.
 * Whether the 100 steps reach a profile is for the caller to check. */
#include "hazard.h"
#include <sys/resource.h>

static void *leave(void *arg)
{
    BEGIN("leaver");
    exit(3);
    return arg;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *how;
        int signal;
    } ends[] = {
        {"exit", 0},       {"thread", 0},     {"_exit", 0},      {"abort", SIGABRT},
        {"segv", SIGSEGV}, {"term", SIGTERM}, {"kill", SIGKILL},
    };
    unsigned e = 0;
    CHECK(argc >= 2);
    while (strcmp(ends[e].how, argv[1]) != 0)
        CHECK(++e < sizeof ends / sizeof *ends);
    if (argc == 2) {
        int s = run_self(argv[0], argv[1], "child");
        CHECK(ends[e].signal ? WIFSIGNALED(s) && WTERMSIG(s) == ends[e].signal : s == 3 << 8);
        pass("sudden_end");
        return 0;
    }
    pthread_t t;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    BEGIN("main");
    for (int i = 0; i < 100; i++) {
        BEGIN("step");
        burn(0.5);
        END("step");
    }
    BEGIN("last");
    switch (e) {
    case 0: exit(3);
    case 1:
        pthread_create(&t, NULL, leave, NULL);
        for (;;)
            VISIT("still_running");
    case 2: _exit(3);
    case 3: abort();
    case 4:
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
        break;
    default: raise(ends[e].signal);
    }
    return 1;
}
