// The processes and threads that use MPI, from their first call to their end.
#include "base/hash.h"
#include "collect/mpi/mpi.h"

static bool prepare(struct hd_collector *collector, struct hd_process *process)
{
    if (!collector->mpi && (collector->mpi = hd_allocate(1, sizeof *collector->mpi)))
        HD_DICT_INIT(collector->mpi->worlds, count);
    if (!process->mpi && (process->mpi = hd_allocate(1, sizeof *process->mpi)))
        HD_DICT_INIT(process->mpi->siblings, count);
    return hd_builder_comm_log(collector->builder) && !hd_memory_failed();
}

struct hd_mpi_thread *hd_caller_of(struct hd_collector *collector, struct hd_thread *thread)
{
    if (!thread->mpi && prepare(collector, thread->process) &&
        (thread->mpi = hd_allocate(1, sizeof *thread->mpi)))
        *thread->mpi = (struct hd_mpi_thread){.collector = collector,
                                              .thread = thread,
                                              .process = thread->process->mpi,
                                              .log = hd_builder_comm_log(collector->builder),
                                              .polling_since = HD_NO_TIME};
    return thread->mpi;
}

void hd_note_mpi_library(struct hd_collector *collector, int64_t time, struct hd_bytes version,
                         bool is_known)
{
    char text[128];
    size_t size = 0;
    for (size_t i = 0; i < version.size && size + 1 < sizeof text && version.data[i]; i++)
        if (version.data[i] != ' ' || (size && text[size - 1] != ' '))
            text[size++] = version.data[i];
    text[size] = '\0';
    hd_builder_metadata(collector->builder, hd_bytes_of("mpi"), hd_bytes_of(text));
    if (!is_known)
        hd_builder_problem(
            collector->builder, "unknown_mpi", HD_NOTE, time, 1,
            "heddle does not know the binary interface (ABI) of this MPI (%s), so its "
            "calls were passed through with timing only: there are no messages or waits",
            text);
}

uint64_t hd_join_world(struct hd_mpi_thread *caller, uint32_t rank, uint32_t ranks)
{
    struct hd_collector *collector = caller->collector;
    const struct hd_record_options *options = collector->options;
    struct hd_process *process = caller->thread->process;
    const bool is_as_launched = options->placement.has_rank && options->placement.rank == rank;
    process->rank_track = is_as_launched
                              ? collector->followed.rank_track
                              : hd_builder_add_track(collector->builder, HD_TRACK_RANK, 0, rank, 0);
    if (is_as_launched)
        hd_builder_limit_timeline(collector->builder, options->timeline_size / ranks);
    caller->process->member =
        (struct hd_member){process->track, process->rank_track, rank,       ranks,
                           caller->begin,  caller->end,         HD_NO_TIME, HD_NO_TIME};
    hd_log_member(caller->log, &caller->process->member);
    if (!collector->mpi->members++)
        collector->mpi->first_rank = rank;
    // A script may run several jobs in turn.
    struct hd_key_count *world =
        hd_dict_entry(&collector->mpi->worlds.dict, &(uint64_t){(uint64_t)ranks << 32 | rank});
    return hd_key_of_world(ranks, ++world->count);
}

int64_t hd_sole_rank(const struct hd_collector *collector)
{
    return collector->mpi && collector->mpi->members == 1 ? (int64_t)collector->mpi->first_rank
                                                          : HD_NO_RANK;
}

void hd_report_missing_mpi(struct hd_collector *collector, int64_t time)
{
    const struct hd_record_options *options = collector->options;
    if (!collector->mpi && !options->skips_mpi && hd_has_peers(options->placement))
        hd_builder_problem(
            collector->builder, "no_mpi", HD_NOTE, time, 1,
            "no MPI call was seen, so there are no messages: the program made none, or "
            "its MPI is linked statically");
}

void hd_end_thread_mpi(struct hd_thread *thread, bool has_gap)
{
    struct hd_mpi_thread *caller = thread->mpi;
    if (!caller)
        return;
    hd_end_burst(caller);
    if (has_gap) {
        hd_log_comm_step(caller->log, thread->track, (struct hd_comm_step){.kind = HD_COMM_GAP});
        caller->is_inside = caller->is_stated = false;
        hd_forget_requests(caller->process);
        return;
    }
    hd_state_caller(caller);
    for (size_t i = 0; i < HD_COUNT(caller->members); i++)
        free(caller->members[i].runs.at);
    free(HD_MOVE(thread->mpi));
}

void hd_end_process_mpi(struct hd_collector *collector, struct hd_process *process)
{
    if (!process->mpi)
        return;
    hd_state_process(collector, process);
    for (struct hd_thread *thread = process->threads; thread; thread = thread->next)
        hd_end_thread_mpi(thread, false);
    hd_forget_requests(process->mpi);
    hd_forget_communicators(process->mpi);
    hd_dict_deinit(&process->mpi->siblings.dict);
    free(process->mpi->sites.at);
    free(HD_MOVE(process->mpi));
}

void hd_mpi_destroy(struct hd_mpi *mpi)
{
    if (mpi)
        hd_dict_deinit(&mpi->worlds.dict);
    free(mpi);
}
