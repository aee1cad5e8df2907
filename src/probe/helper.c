// Runs the heddle program for a probe, unseen by the user's program.
//
// A go-between shares our memory, but has descriptors of its own and sends no SIGCHLD. It starts
// heddle, reads the reply and ends, which leaves heddle an orphan.
#include "probe/state.h"
#include "wire/hosting.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

/** clone, without any sanitizer's wrapper. */
int __clone(int (*start)(void *), void *stack, int flags, void *argument, ...);

enum { STACK = 32 << 10, MOST_ARGUMENTS = 8, MOST_VARIABLES = 8192 };

struct errand {
    _Alignas(16) char stacks[2][STACK];
    const char *arguments[MOST_ARGUMENTS + 3], *variables[MOST_VARIABLES + 1];
    char pid[16], path[2 * PATH_MAX], *reply;
    int pipe[2];
    bool has_run;
};

/** The file that holds this code, by way of /proc, since the dynamic linker would take a lock. */
static bool find_own_file(char *path, size_t room)
{
    const int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    char block[1024];
    size_t size = 0;
    for (long got; (got = syscall(SYS_read, fd, block, sizeof block)) > 0;) {
        for (const char *next = block; next < block + got; next++) {
            path[size] = (char)(*next == '\n' ? '\0' : *next);
            size += size + 1 < room;
            if (*next != '\n')
                continue;
            char *rest;
            const uintptr_t low = strtoul(path, &rest, 16), high = strtoul(rest + 1, &rest, 16);
            const char *file = strchr(rest, '/');
            if ((uintptr_t)find_own_file - low < high - low && file) {
                memmove(path, file, strlen(file) + 1);
                return true;
            }
            size = 0;
        }
    }
    return false;
}

static void try_program(struct errand *errand, char *end_of_folder, const char *name)
{
    memcpy(end_of_folder, name, strlen(name) + 1);
    syscall(SYS_execve, errand->path, errand->arguments, errand->variables);
}

static int become_heddle(void *argument)
{
    struct errand *errand = argument;
    if (errand->pipe[1] == HD_REPLY_DESCRIPTOR)
        syscall(SYS_fcntl, HD_REPLY_DESCRIPTOR, F_SETFD, 0);
    else
        syscall(SYS_dup3, errand->pipe[1], HD_REPLY_DESCRIPTOR, 0);
    syscall(SYS_setsid);
    errand->has_run = true;
    if (find_own_file(errand->path, PATH_MAX))
        try_program(errand, strrchr(errand->path, '/'), "/" HD_PROGRAM_FROM_LIBRARIES);
    // A static copy of the probe cannot tell where it came from.
    for (const char *folders = getenv("PATH"); folders && *folders; folders += *folders == ':') {
        const size_t size = strcspn(folders, ":");
        if (*folders == '/' && size < PATH_MAX)
            try_program(errand, (char *)memcpy(errand->path, folders, size) + size, "/heddle");
        folders += size;
    }
    errand->has_run = false;
    return 1;
}

static int go_between(void *argument)
{
    struct errand *errand = argument;
    if (syscall(SYS_pipe2, errand->pipe, O_CLOEXEC) != 0)
        return 1;
    __clone(become_heddle, errand->stacks[1] + STACK, CLONE_VM | CLONE_VFORK | SIGCHLD, errand);
    syscall(SYS_close, errand->pipe[1]);
    size_t size = 0;
    for (long got; (got = syscall(SYS_read, errand->pipe[0], errand->reply + size,
                                  HD_LONGEST_REPLY - 1 - size)) > 0;)
        size += got;
    errand->reply[size] = '\0';
    return 0;
}

static void fill_in(struct errand *errand, const char *const *arguments)
{
    char *digit = errand->pid + sizeof errand->pid - 1;
    for (long pid = syscall(SYS_getpid); pid; pid /= 10)
        *--digit = (char)('0' + pid % 10);
    const char **next = errand->arguments;
    *next++ = "heddle";
    *next++ = *arguments++;
    *next++ = digit;
    while (*arguments)
        *next++ = *arguments++;
    next = errand->variables;
    for (char **entry = environ; entry && *entry && next < errand->variables + MOST_VARIABLES;
         entry++)
        if (strncmp(*entry, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            *next++ = *entry;
}

bool heddle_probe_run_heddle(const char *const *arguments, char *reply)
{
    HD_KEEP_ERRNO;
    *reply = '\0';
    struct errand *errand = hd_map_memory(sizeof *errand);
    if (!errand)
        return false;
    errand->reply = reply;
    fill_in(errand, arguments);
    // No handler of the program's may run in the two processes that share its memory.
    const uint64_t mask = hd_change_signal_mask(SIG_BLOCK, UINT64_MAX);
    const int pid = __clone(go_between, errand->stacks[0] + STACK, CLONE_VM | CLONE_VFORK, errand);
    if (pid > 0)
        syscall(SYS_wait4, pid, NULL, __WALL, NULL);
    hd_change_signal_mask(SIG_SETMASK, mask);
    const bool has_run = errand->has_run;
    syscall(SYS_munmap, errand, sizeof *errand);
    if (!has_run) {
        static const char message[] = "heddle: nothing is recorded, because the program `heddle` "
                                      "cannot be run; put its folder in PATH\n";
        syscall(SYS_write, STDERR_FILENO, message, sizeof message - 1);
    }
    return has_run;
}
