#include "collect/host.h"

#include "base/clock.h"
#include "base/file.h"
#include "wire/control.h"
#include "wire/futex.h"
#include "wire/hosting.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/shm.h>

#define NAP (20 * HD_MILLISECOND)

void hd_leave_program(void)
{
    // What ends the job is for the program. Our work begins when that has died.
    static const int ignored[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGXFSZ};
    for (size_t i = 0; i < HD_COUNT(ignored); i++)
        signal(ignored[i], SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    hd_close_other_descriptors((int[]){STDOUT_FILENO, STDERR_FILENO, HD_REPLY_DESCRIPTOR}, 3);
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    hd_close_at(&fd);
}

char **hd_command_of(int pid, struct hd_buffer *text)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    if (!hd_read_file(path, text) || !text->count)
        hd_buffer_print(text, "program");
    HD_VECTOR(char *) words = {0};
    char *start = (char *)hd_buffer_text(text);
    for (char *word = start; word < start + text->count; word += strlen(word) + 1)
        HD_PUSH(words, word);
    if (!HD_PUSH(words, NULL))
        free(HD_MOVE(words.at));
    return words.at;
}

static void hold_lifeline(pthread_mutex_t *lifeline)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(lifeline, &attributes);
    pthread_mutex_lock(lifeline);
}

/** A process lets go of the segment as it dies, or calls exec, however long it stays a zombie. */
static bool has_left(int pid, int segment, const struct hd_control *control)
{
    enum { HOST_AND_COLLECTOR = 2 };
    struct shmid_ds status;
    return (kill(pid, 0) != 0 && errno == ESRCH) ||
           (HD_LOAD(control->programs) && shmctl(segment, IPC_STAT, &status) == 0 &&
            status.shm_nattch <= HOST_AND_COLLECTOR);
}

void hd_host_program(int pid, const struct hd_message *ready, const char *folder)
{
    struct hd_control *control = shmat(ready->segment, NULL, 0);
    if ((intptr_t)control != -1) {
        hold_lifeline(&control->host_lifeline);
        HD_AUTO_FREE char *whole = realpath(folder, NULL);
        snprintf(control->run_folder, sizeof control->run_folder, "%s", whole ? whole : folder);
        dprintf(HD_REPLY_DESCRIPTOR, "%d:%" PRIu64, ready->segment, ready->cookie);
    }
    close(HD_REPLY_DESCRIPTOR);
    const struct timespec nap = hd_timespec(NAP);
    while ((intptr_t)control != -1 && !HD_LOAD(control->is_exiting) &&
           !has_left(pid, ready->segment, control))
        hd_futex_wait(&control->is_exiting, 0, &nap);
}
