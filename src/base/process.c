#include "base/process.h"

#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

int hd_run_quietly(const char *const *command, struct hd_buffer *output)
{
    return hd_run_on_input(command, -1, output);
}

bool hd_has_graphviz(void)
{
    HD_AUTO_BUFFER struct hd_buffer ignored = {0};
    return hd_run_quietly((const char *[]){"dot", "-V", NULL}, &ignored) == 0;
}

int hd_run_on_input(const char *const *command, int input, struct hd_buffer *output)
{
    int ends[2], status;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    // If it were ignored, the exit status would be thrown away.
    struct sigaction child_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child_action);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    else
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    const bool started =
        posix_spawnp(&pid, command[0], &actions, NULL, (char *const *)command, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char piece[4096];
    for (ssize_t size; (size = read(ends[0], piece, sizeof piece)) > 0;)
        hd_buffer_append(output, piece, size);
    close(ends[0]);
    const bool exited = started && waitpid(pid, &status, 0) == pid && WIFEXITED(status);
    sigaction(SIGCHLD, &child_action, NULL);
    return exited ? WEXITSTATUS(status) : -1;
}
