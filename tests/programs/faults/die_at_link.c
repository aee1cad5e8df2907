// Preloaded, it kills the process that loaded it at its first link(), but none of its forks.
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static pid_t doomed;

__attribute__((constructor)) static void choose(void) { doomed = getpid(); }

int link(const char *from, const char *to)
{
    if (getpid() == doomed)
        raise(SIGKILL);
    return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}
