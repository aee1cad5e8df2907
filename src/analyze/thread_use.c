#include "analyze/thread_use.h"

#include "base/clock.h"
#include "base/units.h"
#include "store/comm_graph.h"

struct hd_thread_use hd_measure_thread_use(const struct hd_task_graph *graph)
{
    struct hd_thread_use use = {.elapsed = graph->active.end - graph->active.start};
    // Serial code before MPI_Init must not make the start of MPI count as idle time.
    const struct hd_range parallel = hd_parallel_part(graph->run);
    if (graph->has_messages)
        use.elapsed = HD_MAX(HD_MIN(graph->active.end, parallel.end) -
                                 HD_MAX(graph->active.start, parallel.start),
                             0);
    HD_AUTO_FREE struct {
        int64_t work;
        bool took_part;
    } *tracks = hd_allocate(graph->run->tracks.count, sizeof *tracks);
    if (!tracks)
        return use;
    HD_EACH(piece, graph->pieces) {
        if (hd_is_delay(graph, piece) ||
            graph->run->tracks.at[piece->track].kind == HD_TRACK_CHANNEL)
            continue;
        use.work = hd_add(use.work, piece->length);
        tracks[piece->track].work = hd_add(tracks[piece->track].work, piece->length);
        tracks[piece->track].took_part = true;
        if (hd_piece_is_serial(graph, piece))
            use.serial_work = hd_add(use.serial_work, piece->length);
        else if (!graph->tasks.at[piece->task].number &&
                 graph->sites.at[piece->site].kind != HD_FUNCTION_MPI)
            use.divided_work = hd_add(use.divided_work, piece->length);
    }
    HD_EACH(wait, graph->waits)
        tracks[wait->track].took_part = true;
    for (size_t track = 1; track < graph->run->tracks.count; track++) {
        use.threads += tracks[track].took_part;
        use.most_work = HD_MAX(use.most_work, tracks[track].work);
    }
    const char *cpus = graph->run->sources.count == 1 ? hd_run_metadata(graph->run, "cpus") : NULL;
    if (!cpus || !hd_parse_integer(cpus, 1, use.threads - 1, &use.scarce_cpus))
        use.scarce_cpus = 0;
    return use;
}
