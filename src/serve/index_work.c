// How busy threads were, by the task graph. Serial code and parallel regions are work too, but have
// no spans.
#include "analyze/graph_view.h"
#include "serve/indexer.h"

void hd_index_work(struct hd_indexer *indexer, uint64_t most_call_bytes)
{
    struct hd_run *run = indexer->run;
    const struct hd_range range = {indexer->range.start, indexer->linked_until};
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    HD_AUTO_COMM_GRAPH struct hd_comm_graph comm;
    if (!hd_load_whole_graph(&graph, &comm, run, range, most_call_bytes, &(struct hd_error){0}))
        return;
    HD_EACH(piece, graph.pieces)
        if (hd_is_work_of_thread(&graph, piece))
            hd_add_busy_time(indexer, piece->track,
                             (struct hd_range){HD_MAX(piece->start, range.start),
                                               HD_MIN(hd_piece_end(piece), range.end)},
                             INT64_MAX);
    HD_EACH(wait, graph.waits) // A thread counts, even if it is idle.
        if (run->tracks.at[wait->track].kind == HD_TRACK_THREAD)
            hd_add_busy_time(indexer, wait->track, (struct hd_range){0}, 0);
    for (uint32_t track = 1; track < run->tracks.count; track++)
        if (run->tracks.at[track].kind == HD_TRACK_THREAD)
            indexer->tracks[track].busy_known_until = range.end;
}
