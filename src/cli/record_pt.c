#include "cli/record_pt.h"

#include "base/file.h"
#include "base/process.h"
#include "base/running.h"
#include "base/shell.h"
#include "collect/program.h"
#include "collect/stay.h"
#include "import/import.h"
#include "store/new_run.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define PT_DEVICE "/sys/bus/event_source/devices/intel_pt"
#define USE_CALLS "--calls traces every call on any x86-64 machine, also with no special build"

typedef HD_VECTOR(const char *) word_list;

/** A trial, since only perf knows what this CPU, this kernel and this user allow. */
static const char *choose_event(struct hd_error *error)
{
    static const char *const events[] = {"intel_pt/cyc=1,cyc_thresh=1,mtc_period=0/u",
                                         "intel_pt//u"};
    HD_AUTO_BUFFER struct hd_buffer ignored = {0};
    int status = 0;
    for (size_t i = 0; i < HD_COUNT(events); i++) {
        const char *const trial[] = {"perf", "record",  "-N", "-o",   "/dev/null",
                                     "-e",   events[i], "--", "true", NULL};
        if ((status = hd_run_quietly(trial, &ignored)) == 0)
            return events[i];
    }
    if (access(PT_DEVICE, F_OK) != 0)
        hd_fail(error, HD_SYSTEM,
                "this machine has no Intel PT, which takes an Intel CPU, and seldom reaches a "
                "virtual machine; " USE_CALLS);
    else if (status < 0)
        hd_fail(error, HD_SYSTEM, "--pt needs the program perf (Debian: linux-perf); " USE_CALLS);
    else
        hd_fail(error, HD_SYSTEM,
                "perf cannot record Intel PT here: see kernel.perf_event_paranoid (2 or less "
                "allows it), and `perf record -e intel_pt//u true`; " USE_CALLS);
    return NULL;
}

/** `output` may be -1. Returns its pid, or 0. */
static pid_t start(const char *const *command, int output, bool has_own_group)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(
        &attributes, (short)(POSIX_SPAWN_SETSIGMASK | (has_own_group ? POSIX_SPAWN_SETPGROUP : 0)));
    if (output >= 0)
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t pid;
    const int failure =
        posix_spawnp(&pid, command[0], &actions, &attributes, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure ? 0 : pid;
}

static int status_of(pid_t pid)
{
    int status;
    return !pid || waitpid(pid, &status, 0) != pid ? HD_EXIT_OWN_FAILURE
           : WIFSIGNALED(status)                   ? 128 + WTERMSIG(status)
                                                   : WEXITSTATUS(status);
}

/** Returns perf's status, which is the program's if it has started that. */
static int run_perf(const struct hd_record_options *options, bool is_whole, const char *event,
                    const char *data)
{
    int64_t pages = 1;
    while (pages * 2 * getpagesize() <= options->keep_last)
        pages *= 2;
    HD_AUTO_FREE char *ring = hd_format("--mmap-pages=,%lld", (long long)pages);
    HD_AUTO_FREE char *pid = hd_format("--pid=%d", options->running_pid);
    HD_AUTO_VECTOR word_list words = {0};
    const char *const first[] = {"perf",
                                 "record",
                                 "--quiet",
                                 "--timestamp",
                                 "-o",
                                 data,
                                 "-e",
                                 event,
                                 is_whole ? NULL : "--snapshot=e",
                                 options->keep_last ? ring : NULL,
                                 options->attaches ? pid : "--"};
    for (size_t i = 0; i < HD_COUNT(first); i++)
        if (first[i])
            HD_PUSH(words, first[i]);
    for (char **word = options->command; *word && !options->attaches; word++)
        HD_PUSH(words, *word);
    hd_hold_signals();
    const pid_t perf =
        HD_PUSH(words, NULL) && !hd_memory_failed() ? start(words.at, -1, options->attaches) : 0;
    if (!perf)
        return HD_EXIT_OWN_FAILURE;
    if (options->attaches)
        options->on_attached(options);
    hd_stay(options->attaches ? options->running_pid : perf, options->duration, perf);
    if (!hd_has_ended(perf))
        kill(perf, SIGINT);
    const int status = status_of(perf);
    return options->attaches && status == 128 + SIGINT ? 0 : status;
}

static bool decode(const struct hd_record_options *options, const char *data, int run_fd)
{
    const char *const command[] = {
        "perf", "script",
        "-i",   data,
        "--ns", "--itrace=bep",
        "-F",   "comm,pid,tid,time,flags,ip,addr,sym,symoff,synth,dso,event,period",
        NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    const pid_t perf = start(command, ends[1], false);
    close(ends[1]);
    HD_AUTO_FREE char *pipe = hd_format("/dev/fd/%d", ends[0]);
    HD_AUTO_BUFFER struct hd_buffer title = {0};
    for (char **word = options->command; *word; word++)
        hd_append_shell_word(&title, *word);
    const bool is_read = perf && pipe && ftruncate(run_fd, 0) == 0 &&
                         hd_import_as_run(pipe, run_fd, hd_buffer_text(&title));
    close(ends[0]);
    return status_of(perf) == 0 && is_read;
}

static bool is_no_rank(char *const *command)
{
    (void)command;
    return false;
}

struct hd_recording hd_record_pt(const struct hd_record_options *options, bool is_whole)
{
    struct hd_recording result = {.exit_status = HD_EXIT_OWN_FAILURE};
    HD_AUTO_FREE char *program = NULL;
    const int missing =
        options->attaches ? 0 : hd_check_program(options->command[0], &program, &result.error);
    if (missing || (options->attaches && !hd_check_running(options->running_pid, &result.error)))
        return (struct hd_recording){.exit_status = missing ? missing : HD_EXIT_OWN_FAILURE,
                                     .error = result.error};
    signal(SIGCHLD, SIG_DFL);
    const char *event = choose_event(&result.error);
    struct hd_new_run run = {.fd = -1};
    const struct hd_run_request request = {options->output, options->command, options->force,
                                           .may_be_rank = is_no_rank};
    if (event && hd_new_run_create(&run, request, &result.error)) {
        HD_AUTO_FREE char *data = hd_format("%s.%d.perf.data", run.folder, getpid());
        const int status = data ? run_perf(options, is_whole, event, data) : HD_EXIT_OWN_FAILURE;
        if (!data || access(data, F_OK) != 0) {
            hd_fail(&result.error, HD_SYSTEM, "perf has recorded nothing, and ended with status %d",
                    status);
            hd_new_run_abandon(&run);
        } else if (decode(options, data, run.fd)) {
            unlink(data);
            hd_new_run_commit(&run);
            result = (struct hd_recording){.exit_status = status, .run = HD_MOVE(run.folder)};
        } else {
            hd_fail(&result.error, HD_SYSTEM,
                    "`perf script` could not decode the whole trace, which is kept in %s", data);
            hd_new_run_abandon(&run);
        }
    }
    hd_new_run_deinit(&run);
    return result;
}
