// The tracks of tasks: a slice for each piece and each wait, and a flow for each edge.
#include "analyze/chains.h"
#include "analyze/graph_view.h"
#include "base/units.h"
#include "export/tracer.h"

#include <stdio.h>

/** About four million tasks, which take a gigabyte here and more than viewers can open. */
enum { MOST_STEP_BYTES = 64 << 20 };

struct slice {
    int64_t start, length;
    uint32_t piece; // 0 for a wait.
    uint32_t task, track, site;
};

struct painter {
    struct hd_tracer *tracer;
    struct hd_task_graph graph;
    struct hd_chains chains;
    struct hd_flows flows;
    HD_VECTOR(struct slice) slices;
    int64_t *free_from; // By track.
};

static void painter_deinit(struct painter *painter)
{
    hd_task_graph_deinit(&painter->graph);
    hd_chains_deinit(&painter->chains);
    hd_flows_deinit(&painter->flows);
    free(painter->slices.at);
    free(painter->free_from);
}

struct hd_trace_flows hd_flows_at(const struct hd_flow_end *ends, size_t count, uint32_t place)
{
    const size_t first = place ? hd_count_at_most(ends, count, sizeof *ends, place - 1) : count;
    size_t end = first;
    while (end < count && ends[end].piece == place)
        end++;
    return (struct hd_trace_flows){end > first ? ends + first : NULL, end - first};
}

static void write_slice(struct painter *painter, const struct slice *slice)
{
    struct hd_tracer *tracer = painter->tracer;
    const struct hd_task_site *site = &painter->graph.sites.at[slice->site];
    const struct hd_task *task = &painter->graph.tasks.at[slice->task];
    const struct hd_flows *flows = &painter->flows;
    struct hd_trace_event event;
    // Some viewers sort a begin before the end that it ties with, or the other way round.
    const int64_t start = HD_MAX(slice->start, painter->free_from[slice->track]),
                  end = HD_MAX(slice->start + slice->length - 1, start + 1);
    painter->free_from[slice->track] = end + 1;
    hd_trace_begin_event(&event, HD_TRACE_BEGIN,
                         hd_trace_track_for(tracer, slice->track, HD_SIDE_TASKS), start,
                         site->name);
    hd_trace_add_source(tracer, &event, site->location);
    char number[16];
    snprintf(number, sizeof number, "%u", task->number);
    if (task->number)
        hd_trace_add_argument(&event, "task", number);
    if (slice->piece && slice->piece != task->first)
        hd_trace_add_argument(&event, "continued", "true");
    // In an MPI job the critical path runs through messages, which this graph lacks.
    if (painter->chains.is_on_path[slice->piece] && !hd_is_mpi_job(tracer->run))
        hd_trace_add_argument(&event, "critical", "true");
    event.leaving = hd_flows_at(flows->by_source.at, flows->by_source.count, slice->piece);
    event.arriving = hd_flows_at(flows->by_target.at, flows->by_target.count, slice->piece);
    tracer->writer->event(tracer->writer->state, &event);
    hd_trace_end_slice(tracer, event.track, end);
}

static int compare_slices(const void *a, const void *b)
{
    const struct slice *one = a, *other = b;
    return one->start != other->start     ? HD_COMPARE(one->start, other->start)
           : one->length != other->length ? HD_COMPARE(one->length, other->length)
                                          : HD_COMPARE(one->piece, other->piece);
}

static void gather_slices(struct painter *painter)
{
    const struct hd_task_graph *graph = &painter->graph;
    struct hd_filter *filter = &painter->tracer->filter;
    HD_EACH(piece, graph->pieces)
        if (piece->site && hd_filter_keeps_track(filter, piece->track))
            HD_PUSH(painter->slices,
                    (struct slice){piece->start, piece->length, piece - graph->pieces.at,
                                   piece->task, piece->track, piece->site});
    HD_EACH(wait, graph->waits)
        if (wait->length > 1 && hd_filter_keeps_track(filter, wait->track))
            HD_PUSH(painter->slices, (struct slice){wait->start, wait->length, 0, wait->task,
                                                    wait->track, wait->site});
    HD_SORT(painter->slices, compare_slices);
}

/** The processors of a given graph have its tasks as spans. Each process gets its part of the path.
 */
static void write_critical_path(struct painter *painter)
{
    struct hd_tracer *tracer = painter->tracer;
    HD_AUTO_FREE struct hd_trace_track *tracks =
        hd_allocate(tracer->run->tracks.count, sizeof *tracks);
    int64_t free_from = 0;
    for (size_t place = 0; tracks && place < painter->chains.path.count;) {
        const struct hd_piece step = hd_next_step(&painter->chains, &place);
        const uint32_t process = hd_run_track_of_kind(tracer->run, step.track, HD_TRACK_PROCESS);
        const int64_t start = HD_MAX(step.start, free_from), end = hd_piece_end(&step) - 1;
        if (end <= start || !process || !hd_filter_keeps_track(&tracer->filter, step.track))
            continue;
        if (!tracks[process].id)
            tracks[process] = hd_trace_extra_track(tracer, process, 0);
        struct hd_trace_event event;
        hd_trace_begin_event(&event, HD_TRACE_BEGIN, tracks[process], start,
                             painter->graph.sites.at[step.site].name);
        hd_trace_write_event(tracer, &event, 0);
        hd_trace_end_slice(tracer, event.track, end);
        free_from = end + 1;
    }
}

void hd_trace_tasks(struct hd_tracer *tracer)
{
    struct hd_run *run = tracer->run;
    const struct hd_query *query = tracer->filter.query;
    if (!hd_has_task_steps(run) || hd_query_has_context_filters(query))
        return;
    const struct hd_range range = hd_range_of_task_bytes(run, query->range, MOST_STEP_BYTES);
    if (range.end < query->range.end) {
        hd_run_problem(
            run, "folded", HD_NOTE, NULL, HD_NO_OFFSET,
            "there are too many tasks to draw their edges; a range such as --end %.3fs has them",
            (double)range.end / 1e9 - 0.001);
        return;
    }
    struct hd_error error = {0}; // Only memory can fail, and that is remembered.
    HD_AUTO(painter_deinit) struct painter painter = {.tracer = tracer};
    if (!hd_task_graph_init(&painter.graph, run, range, NULL, &error) ||
        !hd_chains_init(&painter.chains, &painter.graph, &error))
        return;
    if (painter.graph.is_given) {
        write_critical_path(&painter);
        return;
    }
    painter.flows = hd_find_flows(&painter.graph, &tracer->filter);
    painter.free_from = hd_allocate(run->tracks.count, sizeof(int64_t));
    gather_slices(&painter);
    if (hd_memory_failed())
        return;
    HD_EACH(slice, painter.slices)
        write_slice(&painter, slice);
    tracer->has_task_tracks = true;
}
