// The launcher: starts the collector, then the program, and waits for both.
#include "collect/recording.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/running.h"
#include "collect/host.h"
#include "collect/preflight.h"
#include "collect/program.h"
#include "collect/program_files.h"
#include "collect/signal_relay.h"
#include "collect/stay.h"
#include "store/new_run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch {
    const struct hd_record_options *options;
    struct hd_recording *result;
    struct hd_new_run run;
    struct hd_signal_relay relay;
    int socket, collector, program;
    bool holds_program; // At its first instruction.
};

static bool start_collector(struct launch *launch, struct hd_message *ready)
{
    struct hd_error *error = &launch->result->error;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return hd_fail(error, HD_SYSTEM, "cannot start the collector: %m");
    launch->socket = ends[0];
    const int launcher = getpid();
    launch->collector = fork();
    if (launch->collector == 0)
        hd_become_collector(launch->options, &launch->run, ends[1], launcher);
    launch->relay.diverted_signal = launch->options->keep_last ? HD_SNAPSHOT_SIGNAL : 0;
    launch->relay.diverted_to = launch->collector;
    hd_close_at(&ends[1]);
    hd_close_at(&launch->run.fd);
    if (launch->collector < 0)
        return hd_fail(error, HD_SYSTEM, "cannot start the collector: %m");

    if (hd_receive_message(launch->socket, ready, true) != 1)
        return hd_fail(error, HD_SYSTEM, "the collector died as it started");
    if (ready->kind == HD_MESSAGE_FAILED)
        return hd_fail(error, HD_SYSTEM, "%s", ready->text);
    if (*ready->text && !launch->options->placement.rank)
        launch->options->notify(ready->text);
    return true;
}

static bool start_program(struct launch *launch)
{
    struct hd_recording *result = launch->result;
    char **command = launch->options->command;
    int failure_pipe[2]; // Closed by a successful exec.
    if (pipe2(failure_pipe, O_CLOEXEC) != 0 || (launch->program = fork()) < 0)
        return hd_fail(&result->error, HD_SYSTEM, "cannot start '%s': %m", command[0]);
    if (launch->program == 0) {
        hd_send_message(
            launch->socket,
            &(struct hd_message){.kind = HD_MESSAGE_STARTED, .pid = getpid(), .time = hd_now()});
        hd_relay_restore(&launch->relay);
        if (launch->holds_program)
            ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execvp(command[0], command);
        const int cause = errno;
        hd_write_all(failure_pipe[1], &cause, sizeof cause);
        _exit(HD_EXIT_CANNOT_RUN);
    }
    close(failure_pipe[1]);
    int cause;
    const bool failed = read(failure_pipe[0], &cause, sizeof cause) == sizeof cause;
    close(failure_pipe[0]);
    if (failed) {
        waitpid(launch->program, NULL, 0);
        result->exit_status = hd_explain_exec_failure(command[0], cause, &result->error);
    }
    return !failed;
}

/** A static program has no probe to make it wait while its triggers are set. */
static void release_program(const struct launch *launch)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", launch->program);
    HD_AUTO_BUFFER struct hd_buffer status = {0};
    HD_AUTO_FREE char *held = hd_format("TracerPid:\t%d\n", getpid());
    if (!held || !hd_read_file(path, &status) || !strstr(hd_buffer_text(&status), held))
        return; // ptrace is forbidden.
    siginfo_t stop;
    struct hd_message message = {.kind = HD_MESSAGE_HELD};
    if (waitid(P_PID, launch->program, &stop, WSTOPPED | WEXITED | WNOWAIT) == 0 &&
        hd_send_message(launch->socket, &message))
        hd_receive_message(launch->socket, &message, true);
    ptrace(PTRACE_DETACH, launch->program, NULL, NULL);
}

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * HD_SECOND + time.tv_usec * HD_MICROSECOND;
}

static void await_program(struct launch *launch)
{
    // A pipe that the program closes must not stay open through us. MPICH's launcher is the
    // exception: once its socket closes it kills us, and would never get the program's status.
    hd_close_other_descriptors(
        (int[]){STDERR_FILENO, launch->socket, launch->relay.socket, hd_launcher_descriptor()}, 4);
    struct rusage usage = {0};
    const int status = hd_relay_until_exit(&launch->relay, launch->program, &usage);
    hd_send_message(launch->socket, &(struct hd_message){.kind = HD_MESSAGE_ENDED,
                                                         .wait_status = status,
                                                         .time = hd_now(),
                                                         .peak_resident = usage.ru_maxrss * 1024,
                                                         .cpu_time = nanoseconds(usage.ru_utime) +
                                                                     nanoseconds(usage.ru_stime)});
    launch->result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    launch->result->exit_status =
        WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void await_collector(struct launch *launch)
{
    struct hd_error *error = &launch->result->error;
    struct hd_message message;
    while (hd_receive_message(launch->socket, &message, true) == 1) {
        if (message.kind == HD_MESSAGE_DONE) {
            if (*message.text)
                hd_fail(error, HD_SYSTEM, "%s", message.text);
            return;
        }
        launch->options->progress("Naming addresses", message.fraction);
    }
    int status = 0;
    waitpid(launch->collector, &status, 0);
    hd_fail(
        error, HD_SYSTEM,
        "recording ended early, because the collector died (%s); the run holds what it had written",
        WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
}

/** Keeps our descriptors off the standard numbers, which the program gets as we did: closed. */
static void occupy_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    hd_close_at(&fd);
}

static bool links_mpi(const char *name)
{
    HD_AUTO_FREE char *program = NULL;
    HD_AUTO(hd_program_files_deinit) struct hd_program_files files = {0};
    if (!hd_check_program(name, &program, &(struct hd_error){0}))
        hd_program_files_init(&files, program);
    HD_EACH(file, files.all)
        if (hd_defines(&file->functions, "MPI_Init") || hd_defines(&file->functions, "PMPI_Init"))
            return true;
    return false;
}

/** The program may stand behind another, such as env or numactl. */
static bool may_be_rank(char *const *command)
{
    static int verdict = -1;
    if (verdict >= 0)
        return verdict;
    verdict = hd_launcher_is_near();
    for (char *const *word = command; *word && !verdict; word++)
        verdict = (word == command || strchr(*word, '/')) && links_mpi(*word);
    return verdict;
}

/** Without a launcher's word, all that ranks share is their command, less what it sets for each. */
static struct hd_run_request request_for(const struct hd_record_options *options)
{
    struct hd_run_request request = {options->output, options->command, options->force,
                                     options->placement, may_be_rank};
    const bool sets_variables = strcmp(hd_base_name(options->command[0]), "env") == 0;
    for (char **word = options->command; *word && !request.placement.has_rank; word++)
        if (!sets_variables || !strchr(*word, '='))
            request.placement.job =
                XXH3_64bits_withSeed(*word, strlen(*word), request.placement.job);
    return request;
}

static bool join_program(struct launch *launch)
{
    struct hd_message message = {
        .kind = HD_MESSAGE_STARTED, .pid = launch->options->running_pid, .time = hd_now()};
    hd_send_message(launch->socket, &message);
    message.kind = HD_MESSAGE_HELD;
    if (!hd_send_message(launch->socket, &message) ||
        hd_receive_message(launch->socket, &message, true) != 1)
        return hd_fail(&launch->result->error, HD_SYSTEM, "the collector died as it started");
    return message.kind != HD_MESSAGE_FAILED ||
           hd_fail(&launch->result->error, HD_SYSTEM, "%s", message.text);
}

static struct hd_recording record_running(const struct hd_record_options *options)
{
    struct hd_recording result = {.exit_status = options->attaches ? HD_EXIT_OWN_FAILURE : 0};
    struct launch launch = {.options = options, .result = &result, .run = {.fd = -1}, .socket = -1};
    struct hd_message ready;
    if (options->attaches) {
        if (!hd_check_running(options->running_pid, &result.error) ||
            !hd_preflight(options, NULL, &(bool){0}, &result.error))
            return result;
        occupy_standard_descriptors();
        hd_hold_signals();
    }
    if (hd_new_run_create(&launch.run, request_for(options), &result.error)) {
        if (start_collector(&launch, &ready) && join_program(&launch)) {
            hd_new_run_commit(&launch.run);
            if (options->attaches) {
                options->on_attached(options);
                hd_stay(options->running_pid, options->duration, launch.collector);
                if (!hd_is_running(options->running_pid))
                    options->notify("the process has ended");
            } else {
                hd_host_program(options->running_pid, &ready, launch.run.folder);
            }
            hd_send_message(launch.socket, &(struct hd_message){.kind = HD_MESSAGE_ENDED,
                                                                .wait_status = -1,
                                                                .time = hd_now()});
            await_collector(&launch);
            result.run = HD_MOVE(launch.run.folder);
            result.exit_status = result.error.kind == HD_OK ? 0 : result.exit_status;
        } else {
            hd_new_run_abandon(&launch.run);
        }
    }
    hd_close_at(&launch.socket);
    hd_new_run_deinit(&launch.run);
    return result;
}

struct hd_recording hd_record(struct hd_record_options *options)
{
    if (options->running_pid)
        return record_running(options);
    struct hd_recording result = {0};
    HD_AUTO_FREE char *program = NULL;
    result.exit_status = hd_check_program(options->command[0], &program, &result.error);
    if (result.exit_status)
        return result;
    result.exit_status = HD_EXIT_OWN_FAILURE;
    occupy_standard_descriptors();
    bool is_static = false;
    if (!hd_preflight(options, program, &is_static, &result.error))
        return result;
    struct launch launch = {.options = options,
                            .result = &result,
                            .run = {.fd = -1},
                            .socket = -1,
                            .holds_program = is_static && options->triggers.count};
    HD_AUTO_FREE char *probes = hd_find_probes(&result.error);
    options->replaces_caliper = probes && hd_can_replace_caliper(probes, options);
    if (probes && hd_new_run_create(&launch.run, request_for(options), &result.error)) {
        hd_relay_begin(&launch.relay);
        struct hd_message ready;
        const bool started = start_collector(&launch, &ready) &&
                             hd_prepare_environment(probes, options, &ready, &result.error) &&
                             start_program(&launch);
        if (started) {
            if (launch.holds_program)
                release_program(&launch);
            hd_new_run_commit(&launch.run);
            await_program(&launch);
        } else {
            hd_new_run_abandon(&launch.run);
        }
        hd_relay_end(&launch.relay);
        if (started) {
            await_collector(&launch);
            // A shell stops its script at Ctrl-C, and a launcher tells of a signal, only if the
            // command died of it.
            if (!options->placement.has_rank &&
                !(result.signal == SIGINT && launch.relay.saw_ctrl_c))
                result.signal = 0;
            result.run = HD_MOVE(launch.run.folder);
        }
    }
    result.could_not_record =
        !result.run && result.exit_status == HD_EXIT_OWN_FAILURE && !launch.run.is_refused;
    hd_close_at(&launch.socket);
    hd_new_run_deinit(&launch.run);
    return result;
}
