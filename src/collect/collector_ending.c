// The end of a run: its last events, what is to be said of it, and its names.
#include "base/clock.h"
#include "base/units.h"
#include "collect/calls.h"
#include "collect/collector_process.h"
#include "collect/run_description.h"
#include "collect/visit.h"
#include "store/folder.h"

#include <stdio.h>
#include <sys/wait.h>

bool hd_name_file(struct hd_service *service)
{
    const int64_t rank = hd_sole_rank(&service->collector);
    if (rank >= 0 && !service->is_named && !service->collector.options->placement.has_rank)
        return service->is_named = hd_name_run_file(service->run->folder, service->run_fd, rank);
    return true;
}

static int64_t collect_the_rest(struct hd_service *service)
{
    struct hd_collector *collector = &service->collector;
    // A program that waits for us at its exit has threads that run on. Whatever we read after we
    // had ended them would lack the regions around it.
    const bool runs_on =
        HD_LOAD(collector->rings.control->is_exiting) || collector->options->attaches;
    if (runs_on)
        hd_collect(collector, 0);
    hd_collect(collector, 0);
    const int64_t end = hd_program_has_ended(service) && !runs_on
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
    struct hd_process *program = hd_program_has_ended(service)
                                     ? hd_find_process(&collector->followed, service->program_pid)
                                     : NULL;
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

static void report_ending(struct hd_service *service, int64_t end, size_t running,
                          struct hd_message *done)
{
    struct hd_collector *collector = &service->collector;
    struct hd_builder *builder = collector->builder;
    if (hd_program_has_ended(service) && service->ending.wait_status >= 0) {
        hd_describe_exit(builder, &service->ending);
        hd_settle_counters(collector, service->program_track, end);
        hd_settle_program(collector, service->program_track, end, service->ending.cpu_time);
        if (running)
            hd_builder_problem(builder, "still_running", HD_NOTE, end, 1,
                               "the program left %s running, which heddle followed no further",
                               hd_plural((int64_t)running, "process", "processes").text);
    } else if (!hd_program_has_ended(service) && hd_end_signal() && running) {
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

static void await_names(struct hd_service *service)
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

static void save_last_snapshot(struct hd_service *service, int64_t end)
{
    const int status = service->ending.wait_status;
    char reason[100];
    if (hd_program_has_ended(service) && status >= 0 && WIFSIGNALED(status))
        snprintf(reason, sizeof reason, "the program was ended by a signal (%s)",
                 strsignal(WTERMSIG(status)));
    else
        snprintf(reason, sizeof reason,
                 hd_program_has_ended(service) && !service->collector.options->attaches
                     ? "the program exited"
                     : "recording ended");
    hd_builder_snapshot(service->collector.builder, end, 0, hd_bytes_of(reason));
}

void hd_end_run(struct hd_service *service, struct hd_message *done)
{
    struct hd_collector *collector = &service->collector;
    hd_show_writer_state(service->run_fd, HD_WRITER_ENDING);
    const int64_t end = collect_the_rest(service);
    hd_name_file(service);
    report_ending(service, end, hd_end_all_processes(collector, end), done);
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
    for (int tries = 0; !hd_name_file(service) && tries < 20; tries++)
        nanosleep(&(struct timespec){.tv_nsec = HD_IDLE_SLEEP}, NULL);
    if (hd_builder_failure(collector->builder))
        snprintf(done->text, sizeof done->text,
                 "recording ended early, because the run could not be written: %s",
                 strerror(hd_builder_failure(collector->builder)));
}
