// One pass of the collector.
#include "collect/collector.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/running.h"
#include "collect/patching/patching.h"
#include "wire/resources.h"

#include <sys/utsname.h>
#include <unistd.h>

/** What follows a trigger on other threads must not push out what came before it. */
#define LEAD_OF_FLIGHT_RECORDER (10 * HD_MICROSECOND)

/** Reading debug files takes a core from some thread, which would stretch a short trace. */
#define QUIET_START (400 * HD_MILLISECOND)

/** A lock that is had sooner was free. */
#define SHORTEST_WAIT INT64_C(250)

static void prepare_tracing(struct hd_collector *collector)
{
    const struct hd_record_options *options = collector->options;
    struct hd_control *control = collector->rings.control;
    // The probe's questions are also what makes a program wait while its mappings are read.
    const bool must_ask = options->traced.count || options->skipped.count ||
                          options->traced_files.count || !hd_uses_perf(collector);
    if (options->traces_calls && (collector->calls = hd_allocate(1, sizeof *collector->calls)))
        control->call_mode = must_ask ? HD_CALLS_CHOSEN : HD_CALLS_ALL;
    control->patches_code = collector->calls && hd_may_patch(options) && !options->attaches;
    control->is_visit = options->attaches;
    if (options->keep_last)
        hd_builder_keep_last(collector->builder, options->keep_last);
    control->keeps_last = options->keep_last > 0;
    control->awaits_triggers = collector->wants_breakpoints && !options->attaches;
    hd_prepare_triggers(collector);
}

static bool kernel_tells_of_preemption(void)
{
    struct utsname system;
    return uname(&system) != 0 || strverscmp(system.release, "4.17") >= 0;
}

static bool prepare_resources(struct hd_collector *collector)
{
    const struct hd_record_options *options = collector->options;
    struct hd_control *control = collector->rings.control;
    control->watched =
        options->watches_heap * HD_WATCHES_HEAP | options->watches_io * HD_WATCHES_IO;
    control->skips_mpi = options->skips_mpi;
    control->heap_sample = options->heap_sample;
    control->lacks_perf = !hd_uses_perf(collector);
    const int64_t scope = hd_ptrace_scope();
    control->reader = scope == 1 ? getpid() : 0;
    collector->resources.follows_switches =
        hd_uses_perf(collector) ? collector->perf.tells_switches : options->watches_blocked;
    if (options->watches_blocked && hd_uses_perf(collector) && !kernel_tells_of_preemption())
        hd_builder_problem(collector->builder, "unsupported", HD_NOTE, 0, 1,
                           "before Linux 4.17 the kernel does not tell of preemption, so `blocked` "
                           "includes the time that threads waited for a CPU");
    hd_begin_counters(collector);
    return HD_DICT_INIT(collector->resources.tallies, end_of_key);
}

bool hd_collector_init(struct hd_collector *collector, int run_fd, uint64_t job,
                       struct hd_error *error)
{
    const struct hd_record_options *options = collector->options;
    if (options->attaches)
        hd_give_segments_to(hd_user_of(options->running_pid));
    if (!hd_rings_init(&collector->rings, error))
        return false;
    struct hd_control *control = collector->rings.control;
    control->uses_cpu_ticks = collector->timebase.uses_cpu_ticks;
    control->timer_period = collector->sampler == HD_SAMPLER_TIMER ? HD_SECOND / options->hz : 0;
    collector->may_lack_mappings = !hd_uses_perf(collector);

    control->needs_maps = !hd_uses_perf(collector) && collector->sampler != HD_SAMPLER_TIMER;
    collector->awaits_delay = options->delay > 0;
    collector->awaits_region = options->start_at != NULL;

    hd_timebase_start(&collector->timebase);
    control->shortest_wait = (SHORTEST_WAIT << 32) / HD_MAX(collector->timebase.scale.rate, 1);
    const struct hd_file_header header = {
        .rank = options->placement.rank,
        .ranks = options->placement.has_rank ? options->placement.ranks : 1,
        .job = job,
        .start_realtime = hd_clock_read(CLOCK_REALTIME),
        .start_monotonic = collector->timebase.origin};
    collector->builder =
        hd_builder_create(run_fd, header, options->timeline_size / HD_MAX(header.ranks, 1));
    if (!collector->builder)
        return hd_fail(error, HD_SYSTEM, "cannot write the run: %m");
    hd_builder_clock(collector->builder, hd_clock_identity(),
                     collector->timebase.origin - collector->timebase.namespace_offset);
    collector->followed.rank_track =
        hd_builder_add_track(collector->builder, HD_TRACK_RANK, 0, header.rank, 0);
    collector->start_region = hd_region_key(collector->builder, hd_bytes_of(options->start_at));
    collector->start_realtime = header.start_realtime;
    prepare_tracing(collector);
    collector->binaries = hd_binaries_create();
    collector->namer = hd_namer_create(collector->builder, hd_has_peers(options->placement));
    return (prepare_resources(collector) && collector->binaries && collector->namer) ||
           hd_fail(error, HD_NO_MEMORY, "the collector is short of memory or threads");
}

void hd_collector_deinit(struct hd_collector *collector)
{
    hd_end_all_processes(collector, collector->now);
    HD_EACH(inheritance, collector->inheritances)
        hd_inheritance_deinit(inheritance);
    hd_triggers_deinit(collector);
    hd_tasking_destroy(collector->tasking);
    hd_mpi_destroy(collector->mpi);
    if (collector->calls) {
        free(collector->calls->unseen.at);
        free(collector->calls->muting.by_location.at);
    }
    free(collector->calls);
    hd_namer_destroy(collector->namer);
    hd_binaries_destroy(collector->binaries);
    hd_builder_destroy(collector->builder);
    hd_rings_deinit(&collector->rings);
    hd_close_counters(&collector->resources.counters);
    hd_perf_close(&collector->perf);
    hd_dict_deinit(&collector->resources.tallies.dict);
    free(collector->resources.chain_paths.at);
    hd_buffer_deinit(&collector->live.bytes);
    hd_interner_deinit(&collector->libraries);
    hd_map_deinit(&collector->followed.process_by_pid);
    hd_map_deinit(&collector->followed.thread_by_tid);
    free(collector->inheritances.at);
    free(collector->stack.frames.at);
    free(collector->waiting.at);
    free(collector->queue.at);
}

static void drain_all(struct hd_collector *collector, int64_t until)
{
    hd_drain_in_order(collector, until);
    HD_EACH(ring, collector->rings.used)
        if ((*ring)->thread)
            hd_drain_thread(collector, (*ring)->thread, until);
}

/** Handles the oldest thing before the horizon that is not in a ring. False if there is none. */
static bool handle_next(struct hd_collector *collector, int64_t horizon)
{
    struct hd_perf_ring *kernel = hd_perf_oldest(&collector->perf);
    struct hd_used_ring *claimed =
        collector->waiting.count ? collector->waiting.at[collector->waiting.count - 1] : NULL;
    const int64_t record_time = kernel ? kernel->next_time + collector->timebase.namespace_offset -
                                             collector->timebase.origin
                                       : INT64_MAX;
    const int64_t claim_time = claimed ? claimed->claim_time : INT64_MAX;
    const int64_t start_time = collector->awaits_delay ? collector->options->delay : INT64_MAX;
    const int64_t time = HD_MIN(HD_MIN(record_time, claim_time), start_time);
    if (time >= horizon)
        return false;
    hd_perf_rescue(&collector->perf);
    hd_drain_in_order(collector, time);
    if (kernel && time == record_time) {
        hd_handle_perf_record(collector, kernel, time);
        hd_perf_consume(&collector->perf, kernel);
    } else if (claimed && time == claim_time) {
        collector->waiting.count--;
        hd_bind_ring(collector, claimed);
    } else {
        drain_all(collector, time);
        collector->awaits_delay = false;
        hd_start_recording(collector, time);
    }
    return true;
}

int64_t hd_collect(struct hd_collector *collector, int64_t margin)
{
    struct hd_control *control = collector->rings.control;
    const struct hd_clock_pair now = hd_timebase_now(&collector->timebase);
    const int64_t horizon = now.time - margin;
    collector->now = now.time;
    collector->pass++;
    if (collector->slots_read < HD_RING_WINDOW)
        hd_builder_set_haste(collector->builder, HD_HASTE_NONE);
    collector->slots_read = 0;
    hd_perf_refresh(&collector->perf);
    hd_inspect_rings(collector);

    collector->queue.count = 0;
    const bool has_barrier =
        collector->awaits_region || HD_LOAD(control->barriers) != collector->barriers_seen;
    collector->is_ordered = has_barrier || collector->fiber_stacks || collector->calls ||
                            collector->tasking || collector->mpi || control->watched ||
                            collector->options->triggers.count;
    collector->longest_lead = has_barrier                     ? 0
                              : collector->options->keep_last ? LEAD_OF_FLIGHT_RECORDER
                                                              : HD_LATEST_TIME;
    HD_EACH(ring, collector->rings.used)
        hd_queue_ring(collector, *ring);
    while (handle_next(collector, horizon))
        continue;
    drain_all(collector, horizon);

    if (collector->calls)
        hd_tend_muting(collector, horizon);
    hd_retire_rings(collector, horizon);
    hd_rings_replenish(&collector->rings);
    hd_tend_resources(collector, horizon);
    if (!(collector->expects_tasks || collector->calls) || now.time > QUIET_START)
        hd_namer_collect(collector->namer, 0);
    if (!margin)
        HD_STORE(control->drained_until, now.ticks);
    HD_INCREASE(control->passes, 1);
    hd_rings_beat(&collector->rings);
    return horizon;
}

void hd_collector_flush(struct hd_collector *collector, int64_t time)
{
    struct hd_control *control = collector->rings.control;
    const struct {
        uint64_t *count;
        const char *kind;
        enum hd_severity severity;
        const char *message;
    } tallies[] = {
        {&control->unknown_mpi_sizes, "unknown_size", HD_NOTE,
         "messages count as empty, because another thread freed their datatype meanwhile"},
        {&control->failed_mpi_starts, "unknown_peer", HD_NOTE,
         "MPI_Startall failed, and any messages that it did start are not counted"},
        {&control->unheard_cancellations, "unknown_peer", HD_NOTE,
         "a request was cancelled while another thread was in MPI_Waitall without statuses, and "
         "may count as a message all the same"},
        {&control->wary_mpi_processes, "unseen_handler", HD_NOTE,
         "MPI calls are only timed from the moment when an error handler could hide a failure "
         "from heddle: the program has more than 16, or the recording began after MPI_Init"},
        {&control->lost_without_ring, "lost_events", HD_ERROR,
         "events were lost, because their threads could not get a ring of shared memory"},
        {&control->other_versions, "other_version", HD_ERROR,
         "a process uses another version of libheddle, and its regions were not recorded"},
        {&control->threads_without_timer, "no_timer", HD_NOTE,
         "threads could not get a timer (see `ulimit -i`), and were not sampled"},
        {&control->cut_names, "long_name", HD_NOTE, "names longer than 4,096 bytes were cut"},
    };
    for (size_t i = 0; i < HD_COUNT(tallies); i++) {
        const uint64_t count = __atomic_exchange_n(tallies[i].count, 0, __ATOMIC_SEQ_CST);
        if (count && !collector->has_left)
            hd_builder_problem(collector->builder, tallies[i].kind, tallies[i].severity, time,
                               (int64_t)HD_MIN(count, UINT32_MAX), "%s", tallies[i].message);
    }
    HD_EACH(ring, collector->rings.used) {
        hd_anticipate_stalls(collector, *ring, time);
        hd_report_losses(collector, *ring);
    }
    hd_settle_running_threads(collector, time);
    hd_flush_resources(collector, time);
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next)
        hd_state_process(collector, process);
    hd_perf_rescue(&collector->perf);
    hd_builder_flush(collector->builder, time);
    for (struct hd_process *process = collector->followed.processes; process;
         process = process->next)
        hd_restate_tasks(collector, process, time);
    hd_binaries_trim(collector->binaries);
}
