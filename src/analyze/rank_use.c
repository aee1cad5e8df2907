#include "analyze/rank_use.h"

#include "base/clock.h"
#include "base/units.h"

struct track_use {
    int64_t useful, in_mpi; // Of a process: the most that any of its threads has.
    int64_t first, last;    // Of a process: its calls.
    bool took_part;
};

static void add_useful(struct hd_useful_time *all, int64_t time)
{
    *all = (struct hd_useful_time){all->count + 1, hd_add(all->sum, time), HD_MAX(all->most, time)};
}

static void add_calls(const struct hd_comm_graph *comm, struct hd_range window,
                      struct track_use *tracks)
{
    HD_EACH(call, comm->calls) {
        if (!call->site)
            continue;
        struct track_use *thread = &tracks[call->track],
                         *process = &tracks[comm->run->tracks.at[call->track].parent];
        thread->in_mpi = hd_add(thread->in_mpi, hd_overlap(window, call->begin, call->end));
        process->in_mpi = HD_MAX(process->in_mpi, thread->in_mpi);
        process->first = process->last ? HD_MIN(process->first, call->begin) : call->begin;
        process->last = HD_MAX(process->last, call->end);
    }
}

struct hd_rank_use hd_measure_rank_use(const struct hd_task_graph *graph,
                                       const struct hd_comm_graph *comm)
{
    const struct hd_run *run = graph->run;
    const struct hd_range parallel = hd_parallel_part(run);
    struct hd_rank_use use = {
        .window = {HD_MAX(HD_MAX(parallel.start, graph->covered.start), graph->active.start),
                   HD_MIN(HD_MIN(parallel.end, graph->covered.end), graph->active.end)}};
    HD_AUTO_FREE struct track_use *tracks = hd_allocate(run->tracks.count, sizeof *tracks);
    if (!tracks || use.window.end <= use.window.start)
        return use;
    HD_EACH(piece, graph->pieces) {
        const int64_t length = hd_overlap(use.window, piece->start, hd_piece_end(piece));
        tracks[piece->track].took_part = true;
        if (graph->sites.at[piece->site].kind != HD_FUNCTION_MPI)
            tracks[piece->track].useful = hd_add(tracks[piece->track].useful, length);
    }
    HD_EACH(wait, graph->waits)
        tracks[wait->track].took_part = true;
    add_calls(comm, use.window, tracks);
    for (size_t id = 1; id < run->tracks.count; id++) {
        struct track_use *process = &tracks[run->tracks.at[id].parent];
        if (tracks[id].took_part)
            process->useful = HD_MAX(process->useful, tracks[id].useful);
    }
    for (size_t id = 1; id < run->tracks.count; id++) {
        const struct track_use *track = &tracks[id];
        if (track->took_part)
            add_useful(&use.threads, track->useful);
        else if (track->last)
            add_useful(&use.ranks,
                       HD_MAX(hd_overlap(use.window, track->first, track->last) - track->in_mpi,
                              track->useful));
    }
    return use;
}

struct hd_efficiencies hd_efficiencies_of(struct hd_useful_time useful, struct hd_range window)
{
    const int64_t mean = useful.count ? useful.sum / useful.count : 0,
                  elapsed = window.end - window.start;
    return (struct hd_efficiencies){hd_ratio(mean, elapsed),
                                    useful.most ? hd_ratio(mean, useful.most) : 1,
                                    hd_ratio(useful.most, elapsed)};
}
