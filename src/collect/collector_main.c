// The collector's life: it gets ready, and makes passes until the program has ended.
#include "base/clock.h"
#include "base/file.h"
#include "collect/calls.h"
#include "collect/collector_process.h"
#include "collect/jit_folder.h"
#include "collect/run_description.h"
#include "collect/visit.h"
#include "store/folder.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/** Half a second, so that a kill costs less than a second even with names on their way. */
#define EPOCH (500 * HD_MILLISECOND)
#define BUSY_SLEEP (100 * HD_MICROSECOND)
/** The kernel writes a sample a moment after the time that it bears. */
#define SAMPLE_DELAY (50 * HD_MICROSECOND)
#define LINGERING (100 * HD_MILLISECOND)
/** A job that is being ended gets its signals all at once, and the program may go first. */
#define GRACE_AFTER_SIGNAL (200 * HD_MILLISECOND)
/** A launcher that kills `record` kills the program too, within this time. */
#define AGONY (2 * HD_SECOND)

static void on_started(struct hd_service *service, const struct hd_message *message)
{
    // Here, because a static program under the timer would give no other sign of life.
    struct hd_collector *collector = &service->collector;
    struct hd_thread *thread = hd_thread_for(collector, message->pid, message->pid,
                                             message->time - collector->timebase.origin);
    service->program_pid = message->pid;
    if (!thread)
        return;
    service->program_track = thread->process->track;
    thread->process->pid_is_ours = true;
    if (!*thread->name)
        hd_name_thread(collector, thread, hd_base_name(collector->options->command[0]));
    if (collector->options->attaches ||
        (collector->options->running_pid && hd_uses_perf(collector)))
        hd_join_process(collector, thread->process);
}

/** The program has been joined, or is held at its start. The answer says if it can go on so. */
static void on_held(struct hd_service *service, struct hd_message message)
{
    struct hd_collector *collector = &service->collector;
    struct hd_process *process = hd_find_process(&collector->followed, service->program_pid);
    struct hd_error error = {0};
    if (collector->options->attaches && collector->calls && process &&
        !hd_visit_for_calls(collector, process, &error)) {
        HD_STORE(collector->rings.control->closed, 1);
        message.kind = HD_MESSAGE_FAILED;
        memcpy(message.text, error.cause, sizeof message.text);
        hd_send_message(service->socket, &message);
        _exit(1);
    }
    hd_collect(collector, 0);
    hd_send_message(service->socket, &message);
}

static void read_messages(struct hd_service *service)
{
    struct hd_message message;
    int status;
    while ((status = hd_receive_message(service->socket, &message, false)) > 0) {
        if (message.kind == HD_MESSAGE_STARTED) {
            on_started(service, &message);
        } else if (message.kind == HD_MESSAGE_HELD) {
            on_held(service, message);
        } else {
            service->ending = message;
        }
    }
    if (status == 0) {
        if (service->program_pid) // The launcher may have been killed before it came to that.
            hd_new_run_commit(service->run);
        hd_show_writer_state(service->run_fd, HD_WRITER_ENDING);
        service->launcher_is_gone = true;
        service->orphaned_at = service->collector.now;
        hd_sleeper_forget_socket(&service->sleeper);
    }
}

/** With nobody left to tell us, the run ends when the last thread that we know of does. */
static bool all_have_ended(struct hd_service *service)
{
    struct hd_collector *collector = &service->collector;
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next) {
        const bool exists = kill(process->pid, 0) == 0 || errno == EPERM;
        for (const struct hd_thread *thread = process->threads; thread; thread = thread->next)
            if (!thread->has_ended && (thread->ring || exists))
                return false;
    }
    return collector->rings.used.count == 0;
}

static void end_epoch(struct hd_service *service, int64_t time)
{
    struct hd_collector *collector = &service->collector;
    struct hd_process *program = hd_find_process(&collector->followed, service->program_pid);
    if (program && !hd_uses_perf(collector) &&
        !collector->has_gpu_runtime) // One may have been loaded since.
        hd_read_mappings(collector, program, false);
    hd_collector_flush(collector, time);
}

/**
 * The next multiple of `period` after `time`. A rank counts them by the wall clock: a job waits for
 * whichever rank is interrupted, so all its collectors should work at the same moments.
 */
static int64_t next_beat(const struct hd_collector *collector, int64_t time, int64_t period)
{
    const int64_t origin =
        hd_has_peers(collector->options->placement)
            ? hd_clock_read(CLOCK_REALTIME) - hd_now() + collector->timebase.origin
            : 0;
    return time + period - (origin + time) % period;
}

/** Ends the epoch for a program that waits to have it read. Returns its end. */
static int64_t make_cut(struct hd_service *service)
{
    struct hd_collector *collector = &service->collector;
    struct hd_control *control = collector->rings.control;
    const uint32_t asked = HD_LOAD(control->cuts_asked);
    const int64_t time = hd_collect(collector, 0);
    end_epoch(service, time);
    while (hd_namer_collect(collector->namer, HD_IDLE_SLEEP))
        hd_rings_beat(&collector->rings);
    hd_builder_flush_definitions(collector->builder);
    HD_STORE(control->cut_time, time);
    HD_STORE(control->cuts_made, asked);
    hd_rings_beat(&collector->rings);
    return time;
}

static int64_t time_to_sleep(const struct hd_collector *collector, bool busy)
{
    if (busy)
        return collector->slots_read < HD_RING_WINDOW ? BUSY_SLEEP : 0;
    const int64_t now = hd_now() - collector->timebase.origin;
    return next_beat(collector, now,
                     now < collector->alert_until ? HD_ALERT_SLEEP : HD_IDLE_SLEEP) -
           now;
}

static void serve(struct hd_service *service)
{
    struct hd_collector *collector = &service->collector;
    const int64_t margin = collector->sampler == HD_SAMPLER_PERF ? SAMPLE_DELAY : 0;
    int64_t next_epoch = EPOCH, next_sweep = LINGERING, deadline = INT64_MAX, quiet_since = 0;
    while (!hd_program_has_ended(service) && !hd_builder_failure(collector->builder) &&
           collector->now < deadline) {
        // While events pour in, the probes need not spend system calls on waking us.
        const bool busy = collector->slots_read >= HD_RING_WINDOW / 16;
        if (hd_sleep(&service->sleeper, time_to_sleep(collector, busy), !busy))
            read_messages(service);
        if (hd_program_has_ended(service) ||
            (service->launcher_is_gone && collector->options->attaches))
            return;
        const struct hd_control *control = collector->rings.control;
        const int64_t horizon = HD_LOAD(control->cuts_asked) != control->cuts_made
                                    ? make_cut(service)
                                    : hd_collect(collector, margin);
        if (hd_take_snapshot_signal() && collector->options->keep_last)
            hd_save_snapshot(collector, 0, horizon, hd_bytes_of("SIGUSR2"));
        if (horizon >= next_sweep) {
            hd_sweep_threads(collector, horizon - LINGERING);
            hd_sweep_breakpoints(collector);
            next_sweep = horizon + LINGERING;
        }
        if (hd_end_signal() && deadline == INT64_MAX) {
            deadline = horizon + GRACE_AFTER_SIGNAL;
            next_epoch = horizon;
        }
        if (horizon >= next_epoch || hd_builder_wants_flush(collector->builder)) {
            end_epoch(service, horizon);
            hd_name_file(service);
            if (service->launcher_is_gone && horizon > service->orphaned_at + AGONY)
                hd_show_writer_state(service->run_fd, HD_WRITER_AT_WORK);
            next_epoch = next_beat(collector, horizon, EPOCH);
        }
        if (!service->launcher_is_gone || !all_have_ended(service))
            quiet_since = horizon;
        else if (horizon - quiet_since > LINGERING)
            return;
    }
}

_Noreturn void hd_become_collector(const struct hd_record_options *options,
                                   const struct hd_new_run *run, int socket, int launcher)
{
    static struct hd_service service;
    struct hd_collector *collector = &service.collector;
    collector->options = options;
    hd_timebase_init(&collector->timebase);
    int run_fd = run->fd;
    hd_detach(&run_fd, &socket);
    service.socket = socket;
    service.run_fd = run_fd;
    service.run = run;

    struct hd_error refusal = {0}, error = {0};
    struct hd_message ready = {.kind = HD_MESSAGE_READY};
    if (hd_choose_sampler(collector, options->running_pid ?: launcher, &ready, &refusal, &error) &&
        hd_choose_triggers(collector, &refusal, &error) &&
        hd_collector_init(collector, run_fd, run->request.placement.job, &error) &&
        hd_sleeper_init(&service.sleeper, collector, socket, &error)) {
        hd_describe_start(collector);
        hd_builder_flush_definitions(collector->builder);
        if (hd_builder_failure(collector->builder))
            hd_fail(&error, HD_SYSTEM, "cannot write the run: %s",
                    strerror(hd_builder_failure(collector->builder)));
    }
    if (error.kind != HD_OK) {
        ready.kind = HD_MESSAGE_FAILED;
        memcpy(ready.text, error.cause, sizeof ready.text);
        hd_send_message(socket, &ready);
        _exit(1);
    }
    if (options->placement.has_rank)
        hd_use_any_cpu();
    ready.segment = collector->rings.segment;
    ready.cookie = collector->rings.cookie;
    ready.sampler = collector->sampler;
    if (ready.sampler != HD_SAMPLER_NONE && !options->running_pid)
        hd_make_jit_folder(ready.cookie);
    hd_send_message(socket, &ready);

    serve(&service);
    struct hd_message done = {.kind = HD_MESSAGE_DONE};
    hd_end_run(&service, &done);
    hd_remove_jit_folder(ready.cookie);
    if (close(run_fd) != 0 && !*done.text) // A network file system may tell of a failure only now.
        snprintf(done.text, sizeof done.text, "the run could not be written: %s", strerror(errno));
    hd_send_message(socket, &done);
    _exit(0);
}
