/* vfork, posix_spawn, popen, a failing exec, and last an exec with an empty
 * environment from inside a region. The new image has no profiler in it, so a
 * timer, blocked signal or descriptor left behind shows. */
#include "hazard.h"

static int open_fds(void)
{
    int n = 0;
    for (int fd = 0; fd < 1100; fd++) {
        int flags = fcntl(fd, F_GETFD);
        n += flags >= 0 && !(flags & FD_CLOEXEC);
    }
    return n;
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "child")) {
        VISIT("child");
        return 7;
    }
    if (argc > 2) { /* the final image */
        sigset_t mask;
        sigprocmask(SIG_BLOCK, NULL, &mask);
        CHECK(!sigismember(&mask, SIGPROF));
        burn(100); /* an inherited ITIMER_PROF kills us here */
        CHECK(open_fds() <= atoi(argv[2]));
        pass("spawn_exec");
        return 0;
    }
    char fds[16], line[16], *child[] = {argv[0], "child", NULL}, *none[] = {NULL};
    snprintf(fds, sizeof fds, "%d", open_fds());
    BEGIN("main");
    for (int i = 0; i < 3; i++) {
        pid_t pid = vfork();
        if (pid == 0) {
            execv(child[0], child);
            _exit(127);
        }
        CHECK(pid > 0 && wait_for(pid) == 7 << 8);
        CHECK(run_self(argv[0], "child", NULL) == 7 << 8);
    }
    FILE *p = popen("echo hello", "r");
    CHECK(p && fgets(line, sizeof line, p) && !strcmp(line, "hello\n") && pclose(p) == 0);
    CHECK(execv("./no-such-program", child) < 0 && errno == ENOENT);
    VISIT("after_failed_exec");
    execle(argv[0], argv[0], "final", fds, (char *)NULL, none);
    CHECK(!"exec failed");
}
