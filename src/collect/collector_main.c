// The collector's life: it gets ready, makes passes until the program has ended, and ends the run.
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "collect/calls.h"
#include "collect/collector_process.h"
#include "collect/jit_folder.h"
#include "collect/run_description.h"
#include "collect/visit.h"
#include "store/folder.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/** Half a second, so that a kill costs less than a second even with names on their way. */
#define EPOCH (500 * HD_MILLISECOND)
#define IDLE_SLEEP (10 * HD_ALERT_SLEEP)
#define BUSY_SLEEP (100 * HD_MICROSECOND)
/** The kernel writes a sample a moment after the time that it bears. */
#define SAMPLE_DELAY (50 * HD_MICROSECOND)
#define LINGERING (100 * HD_MILLISECOND)
/** A job that is being ended gets its signals all at once, and the program may go first. */
#define GRACE_AFTER_SIGNAL (200 * HD_MILLISECOND)
/** A launcher that kills `record` kills the program too, within this time. */
#define AGONY (2 * HD_SECOND)

struct service {
    struct hd_collector collector;
    struct hd_sleeper sleeper;
    int socket, run_fd;
    const char *folder;
    bool is_named;
    int program_pid;
    uint32_t program_track;
    bool launcher_is_gone;
    int64_t orphaned_at;
    struct hd_message ending; // Its kind is HD_MESSAGE_ENDED once the program has ended.
};

static bool has_ended(const struct service *service)
{
    return service->ending.kind == HD_MESSAGE_ENDED;
}

/** `refusal` says why perf_event is not used, if it is not. */
static bool choose_triggers(struct hd_collector *collector, struct hd_error *refusal,
                            struct hd_error *error)
{
    const struct hd_record_options *options = collector->options;
    bool has_entry_trigger = false;
    HD_EACH(trigger, options->triggers)
        has_entry_trigger |= !trigger->longest;
    if (!has_entry_trigger)
        return true;
    HD_AUTO_CLOSE int trial = hd_uses_perf(collector)
                                  ? hd_perf_break_at(collector->perf.rings.at, 0, (uintptr_t)abort)
                                  : -1;
    if (trial < 0 && hd_uses_perf(collector))
        hd_fail(refusal, HD_SYSTEM, "this machine gives perf_event no hardware breakpoints (%m)");
    collector->wants_breakpoints = trial >= 0;
    return trial >= 0 || options->traces_calls ||
           hd_fail(error, HD_SYSTEM,
                   "--trigger needs a breakpoint, but %s. With --calls, or with heddle_snapshot() "
                   "in the program, it needs none",
                   refusal->cause);
}

static bool choose_sampler(struct hd_collector *collector, int launcher, struct hd_message *ready,
                           struct hd_error *refusal, struct hd_error *error)
{
    const struct hd_record_options *options = collector->options;
    collector->sampler = options->hz ? HD_SAMPLER_TIMER : HD_SAMPLER_NONE;
    const char *const *counters = (const char *const *)options->counters.at;
    if (options->sampler == HD_SAMPLER_TIMER)
        hd_fail(refusal, HD_SYSTEM, "--sampler timer does without perf_event");
    else if (hd_perf_open(&collector->perf, launcher, options->hz, hd_has_peers(options->placement),
                          options->watches_blocked ||
                              hd_counts_switches(counters, options->counters.count),
                          refusal))
        collector->sampler = options->hz ? HD_SAMPLER_PERF : HD_SAMPLER_NONE;
    else if (options->attaches && !options->traces_calls)
        return hd_fail(error, HD_SYSTEM, "%s; --pid needs it, for all but --calls", refusal->cause);
    else if (options->sampler == HD_SAMPLER_PERF)
        return hd_fail(error, HD_SYSTEM, "%s; --sampler timer works without it", refusal->cause);
    else if (options->hz)
        snprintf(ready->text, sizeof ready->text, "%.500s; %s", refusal->cause,
                 options->running_pid ? "nothing is sampled, since the timer needs `heddle record`"
                                      : "sampling from a timer instead");
    if (options->running_pid && collector->sampler == HD_SAMPLER_TIMER)
        collector->sampler = HD_SAMPLER_NONE;
    hd_open_counters(&collector->resources.counters, counters, options->counters.count,
                     &collector->perf, launcher, options->hz, refusal->cause);
    return !options->watches_blocked || collector->perf.tells_switches ||
           collector->sampler == HD_SAMPLER_TIMER ||
           hd_fail(error, HD_SYSTEM, "--blocked needs the timer sampler here, and --hz above 0: %s",
                   hd_uses_perf(collector) ? "this kernel's perf_event does not tell of switches"
                                           : refusal->cause);
}

static void on_started(struct service *service, const struct hd_message *message)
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
static void on_held(struct service *service, struct hd_message message)
{
    struct hd_collector *collector = &service->collector;
    struct hd_process *process = hd_find_process(&collector->tasks, service->program_pid);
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

static void read_messages(struct service *service)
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
        hd_show_writer_state(service->run_fd, HD_WRITER_ENDING);
        service->launcher_is_gone = true;
        service->orphaned_at = service->collector.now;
        hd_sleeper_forget_socket(&service->sleeper);
    }
}

/** With nobody left to tell us, the run ends when the last thread that we know of does. */
static bool all_have_ended(struct service *service)
{
    struct hd_collector *collector = &service->collector;
    for (struct hd_process *process = collector->tasks.processes; process;
         process = process->next) {
        const bool exists = kill(process->pid, 0) == 0 || errno == EPERM;
        for (const struct hd_thread *thread = process->threads; thread; thread = thread->next)
            if (!thread->has_ended && (thread->ring || exists))
                return false;
    }
    return collector->rings.used.count == 0;
}

static void end_epoch(struct service *service, int64_t time)
{
    struct hd_collector *collector = &service->collector;
    struct hd_process *program = hd_find_process(&collector->tasks, service->program_pid);
    if (program && !hd_uses_perf(collector) &&
        !collector->has_gpu_runtime) // One may have been loaded since.
        hd_read_mappings(collector, program, false);
    hd_collector_flush(collector, time);
}

/** Where the launcher gave no rank, the file takes the name of the one that MPI gave. */
static bool name_file(struct service *service)
{
    const int64_t rank = hd_sole_rank(&service->collector);
    if (rank >= 0 && !service->is_named && !service->collector.options->placement.has_rank)
        return service->is_named = hd_name_run_file(service->folder, service->run_fd, rank);
    return true;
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
static int64_t make_cut(struct service *service)
{
    struct hd_collector *collector = &service->collector;
    struct hd_control *control = collector->rings.control;
    const uint32_t asked = HD_LOAD(control->cuts_asked);
    const int64_t time = hd_collect(collector, 0);
    end_epoch(service, time);
    while (hd_namer_collect(collector->namer, IDLE_SLEEP))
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
    return next_beat(collector, now, now < collector->alert_until ? HD_ALERT_SLEEP : IDLE_SLEEP) -
           now;
}

static void serve(struct service *service)
{
    struct hd_collector *collector = &service->collector;
    const int64_t margin = collector->sampler == HD_SAMPLER_PERF ? SAMPLE_DELAY : 0;
    int64_t next_epoch = EPOCH, next_sweep = LINGERING, deadline = INT64_MAX, quiet_since = 0;
    while (!has_ended(service) && !hd_builder_failure(collector->builder) &&
           collector->now < deadline) {
        // While events pour in, the probes need not spend system calls on waking us.
        const bool busy = collector->slots_read >= HD_RING_WINDOW / 16;
        if (hd_sleep(&service->sleeper, time_to_sleep(collector, busy), !busy))
            read_messages(service);
        if (has_ended(service) || (service->launcher_is_gone && collector->options->attaches))
            return;
        const struct hd_control *control = collector->rings.control;
        const int64_t horizon = HD_LOAD(control->cuts_asked) != control->cuts_made
                                    ? make_cut(service)
                                    : hd_collect(collector, margin);
        if (hd_take_snapshot_signal() && collector->options->keep_last)
            hd_save_snapshot(collector, 0, horizon, hd_bytes_of("SIGUSR2"));
        if (horizon >= next_sweep) {
            hd_sweep_tasks(collector, horizon - LINGERING);
            hd_sweep_breakpoints(collector);
            next_sweep = horizon + LINGERING;
        }
        if (hd_end_signal() && deadline == INT64_MAX) {
            deadline = horizon + GRACE_AFTER_SIGNAL;
            next_epoch = horizon;
        }
        if (horizon >= next_epoch || hd_builder_wants_flush(collector->builder)) {
            end_epoch(service, horizon);
            name_file(service);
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

static int64_t collect_the_rest(struct service *service)
{
    struct hd_collector *collector = &service->collector;
    // A program that waits for us at its exit has threads that run on. Whatever we read after we
    // had ended them would lack the regions around it.
    const bool runs_on =
        HD_LOAD(collector->rings.control->is_exiting) || collector->options->attaches;
    if (runs_on)
        hd_collect(collector, 0);
    hd_collect(collector, 0);
    const int64_t end = has_ended(service) && !runs_on
                            ? service->ending.time - collector->timebase.origin
                            : collector->now;
    if (collector->options->attaches) { // Its threads need not wait for us while they are stopped.
        hd_settle_running_threads(collector, end);
        HD_EACH(ring, collector->rings.used)
            hd_report_losses(collector, *ring);
        collector->has_left = true;
        HD_STORE(collector->rings.control->closed, 1);
        hd_end_visit(collector);
    }
    struct hd_process *program =
        has_ended(service) ? hd_find_process(&collector->tasks, service->program_pid) : NULL;
    for (struct hd_thread *thread = program ? program->threads : NULL; thread;
         thread = thread->next)
        if (!thread->has_ended)
            hd_end_thread(collector, thread, end);
    if (!runs_on) // The second pass is past the deaths that the first one saw.
        hd_collect(collector, 0);
    HD_STORE(collector->rings.control->closed, 1);
    hd_rings_beat(&collector->rings);
    return end;
}

static void report_ending(struct service *service, int64_t end, size_t running,
                          struct hd_message *done)
{
    struct hd_collector *collector = &service->collector;
    struct hd_builder *builder = collector->builder;
    if (has_ended(service) && service->ending.wait_status >= 0) {
        hd_describe_exit(builder, &service->ending);
        hd_settle_counters(collector, service->program_track, end);
        hd_settle_program(collector, service->program_track, end, service->ending.cpu_time);
        if (running)
            hd_builder_problem(builder, "still_running", HD_NOTE, end, 1,
                               "the program left %s running, which heddle followed no further",
                               hd_plural((int64_t)running, "process", "processes").text);
    } else if (!has_ended(service) && hd_end_signal() && running) {
        snprintf(done->text, sizeof done->text,
                 "recording ended at %s, because the collector got the signal \"%s\"; the program "
                 "ran on",
                 hd_time_text(end).text, strsignal(hd_end_signal()));
        hd_builder_problem(builder, "interrupted", HD_ERROR, end, 1, "%s", done->text);
    }
    if (collector->awaits_delay)
        hd_builder_problem(builder, "never_started", HD_NOTE, end, 1,
                           "nothing was recorded: the program ended before --delay was over");
    else if (collector->awaits_region)
        hd_builder_problem(builder, "never_started", HD_NOTE, end, 1,
                           "nothing was recorded: the region \"%s\" of --start-at never began",
                           collector->options->start_at);
    const struct hd_record_options *options = collector->options;
    if (collector->calls && !collector->calls->entries)
        hd_builder_problem(
            builder, "no_calls", HD_NOTE, end, 1,
            "no call was traced: no function that has hooks%s%s was seen to be called%s",
            hd_may_patch(options) ? " or was patched" : "",
            options->traced.count || options->skipped.count ? " and fits the patterns" : "",
            hd_may_patch(options) ? "" : "; `heddle flags` prints the flags to build with");
    hd_report_unused_triggers(collector, end);
    hd_report_missing_mpi(collector, end);
    const uint64_t attached = HD_LOAD(collector->rings.control->programs);
    const uint64_t started = HD_MAX(collector->programs, 1);
    if (attached + running < started &&
        !collector->options->attaches) // One that still runs may be about to attach.
        hd_builder_problem(builder, "no_probe", HD_NOTE, end, (int64_t)(started - attached),
                           "programs ran without heddle's probe, so any regions%s in them were not "
                           "recorded; they are " HD_WHY_NO_PROBE,
                           collector->rings.control->watched ? ", allocations, input and output"
                                                             : "");
    HD_EACH(ring, collector->perf.rings)
        if (ring->full_at)
            hd_builder_problem(builder, "lost_samples", HD_ERROR, end, 1, HD_LOST_SAMPLES_MESSAGE);
}

static void await_names(struct service *service)
{
    struct hd_collector *collector = &service->collector;
    const size_t all = hd_namer_collect(collector->namer, 0);
    for (size_t left = all; left;) {
        left = hd_namer_collect(collector->namer, 100 * HD_MILLISECOND);
        hd_builder_flush_definitions(collector->builder);
        hd_send_message(service->socket,
                        &(struct hd_message){.kind = HD_MESSAGE_PROGRESS,
                                             .fraction = 1 - (double)left / (double)all});
    }
}

static void save_last_snapshot(struct service *service, int64_t end)
{
    const int status = service->ending.wait_status;
    char reason[100];
    if (has_ended(service) && status >= 0 && WIFSIGNALED(status))
        snprintf(reason, sizeof reason, "the program was ended by a signal (%s)",
                 strsignal(WTERMSIG(status)));
    else
        snprintf(reason, sizeof reason,
                 has_ended(service) && !service->collector.options->attaches ? "the program exited"
                                                                             : "recording ended");
    hd_builder_snapshot(service->collector.builder, end, 0, hd_bytes_of(reason));
}

static void finish(struct service *service, struct hd_message *done)
{
    struct hd_collector *collector = &service->collector;
    hd_show_writer_state(service->run_fd, HD_WRITER_ENDING);
    const int64_t end = collect_the_rest(service);
    name_file(service);
    report_ending(service, end, hd_end_all_tasks(collector, end), done);
    for (size_t i = 0; collector->options->attaches && i < collector->rings.used.count; i++)
        hd_ring_release(&collector->rings.used.at[i]->reader); // The process keeps the segments.
    // Before the names: they may take long, and we may be killed.
    hd_collector_flush(collector, end);
    if (collector->options->keep_last)
        save_last_snapshot(service, end);
    if (!hd_builder_failure(collector->builder))
        await_names(service);
    hd_describe_own_cost(collector->builder);
    hd_builder_finish(collector->builder);
    // The first file of the run holds the name of rank 0, until its collector gets this far.
    for (int tries = 0; !name_file(service) && tries < 20; tries++)
        nanosleep(&(struct timespec){.tv_nsec = IDLE_SLEEP}, NULL);
    if (hd_builder_failure(collector->builder))
        snprintf(done->text, sizeof done->text,
                 "recording ended early, because the run could not be written: %s",
                 strerror(hd_builder_failure(collector->builder)));
}

_Noreturn void hd_become_collector(const struct hd_record_options *options,
                                   const struct hd_new_run *run, int socket, int launcher)
{
    static struct service service;
    struct hd_collector *collector = &service.collector;
    collector->options = options;
    hd_timebase_init(&collector->timebase);
    int run_fd = run->fd;
    hd_detach(&run_fd, &socket);
    service.socket = socket;
    service.run_fd = run_fd;
    service.folder = run->folder;

    struct hd_error refusal = {0}, error = {0};
    struct hd_message ready = {.kind = HD_MESSAGE_READY};
    if (choose_sampler(collector, options->running_pid ?: launcher, &ready, &refusal, &error) &&
        choose_triggers(collector, &refusal, &error) &&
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
    finish(&service, &done);
    hd_remove_jit_folder(ready.cookie);
    if (close(run_fd) != 0 && !*done.text) // A network file system may tell of a failure only now.
        snprintf(done.text, sizeof done.text, "the run could not be written: %s", strerror(errno));
    hd_send_message(socket, &done);
    _exit(0);
}
