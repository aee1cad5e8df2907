// Reads the steps of tasks out of a run's files.
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "store/shares.h"
#include "store/steps.h"
#include "store/task_loader.h"

static uint64_t id_near(uint64_t base, uint64_t distance)
{
    return (base + (uint64_t)hd_unzigzag(distance)) & HD_LARGEST_TASK_ID;
}

static int64_t later(int64_t time, int64_t elapsed, struct hd_cursor *cursor)
{
    time = hd_add(time, elapsed);
    if (time >= 0 && time <= HD_LATEST_TIME)
        return time;
    hd_cursor_fail(cursor, HD_CORRUPT, "a step's time", "is out of range");
    return 0;
}

static void read_steps(void *state, uint64_t type, struct hd_cursor *times)
{
    struct hd_task_loader *loader = state;
    struct hd_scanner *scanner = &loader->scanner;
    if (type != HD_RECORD_TASK_STEPS)
        return;
    struct hd_cursor steps =
        hd_cursor_over(hd_cursor_sized(times, "a list of steps"), times->error);
    struct hd_task_step step = {0};
    for (uint64_t created = 0; hd_cursor_more(&steps) && !hd_memory_failed();) {
        const uint64_t code = hd_cursor_varint(&steps, "a step");
        step.kind = code % HD_TASK_STEP_KINDS;
        if (step.kind == HD_TASK_TRACK) {
            step.track = hd_scanner_read_id(scanner, &steps, HD_RECORD_TRACK);
            step.time = later(step.time, hd_cursor_signed(&steps, "a track's time"), &steps);
            continue;
        }
        if (step.kind > HD_TASK_GAP)
            hd_cursor_fail(&steps, HD_CORRUPT, "a step", "is of an unknown kind");
        step.task =
            id_near(hd_step_creates(step.kind) ? created : step.task, code / HD_TASK_STEP_KINDS);
        created = hd_step_creates(step.kind) ? step.task : created;
        if (hd_step_has_other(step.kind))
            step.other = id_near(step.task, hd_cursor_varint(&steps, "a task"));
        if (hd_step_is_timed(step.kind) || step.kind == HD_TASK_DEPEND)
            step.site = hd_scanner_read_id(scanner, &steps, HD_RECORD_LOCATION);
        if (step.kind == HD_TASK_DEPEND)
            step.dependence = hd_cursor_bounded(&steps, HD_DEPENDENCE_COUNT - 1, "a dependence");
        if (hd_step_is_timed(step.kind))
            step.time =
                later(step.time, (int64_t)(hd_cursor_varint(times, "a time") & INT64_MAX), times);
        if (!hd_cursor_ok(&steps))
            break;
        const int64_t own_time = step.time;
        if (HD_UNLIKELY(loader->has_own_times))
            step.time = hd_run_time(scanner->reader.run, scanner->reader.source, own_time);
        hd_take_task_step(loader, &step);
        step.time = own_time;
    }
    if (!hd_cursor_ok(&steps))
        hd_take_task_step(loader, &(struct hd_task_step){.kind = HD_TASK_GAP});
}

static bool is_wanted(const struct hd_source *source, const struct hd_chunk *chunk,
                      struct hd_range range)
{
    return chunk->header.kind == HD_CHUNK_TASKS && chunk->header.begin < range.end &&
           chunk->header.begin < source->timeline_limit;
}

/** A track says where it is as each epoch begins, so those before the range can be left unread. */
static size_t first_chunk_of(const struct hd_source *source, struct hd_range range)
{
    const struct hd_chunk *chunks = source->chunks.at;
    size_t first = 0;
    for (size_t i = 1; i < source->chunks.count && chunks[i].header.begin <= range.start; i++)
        first = chunks[i].header.begin != chunks[first].header.begin ? i : first;
    return first;
}

bool hd_has_task_steps(const struct hd_run *run)
{
    HD_EACH(source, run->sources)
        if ((*source)->task_bytes || (*source)->has_given_graph)
            return true;
    return false;
}

struct hd_range hd_range_of_task_bytes(struct hd_run *run, struct hd_range range, uint64_t bytes)
{
    if (hd_has_task_steps(run))
        hd_fetch_sources(run);
    HD_EACH(source, run->sources) {
        const struct hd_range own = hd_own_range(run, *source, range);
        uint64_t taken = 0;
        for (size_t i = first_chunk_of(*source, own); i < (*source)->chunks.count; i++) {
            const struct hd_chunk *chunk = &(*source)->chunks.at[i];
            if (is_wanted(*source, chunk, own) && chunk->header.end > own.start &&
                (taken += chunk->header.raw_size) > bytes / run->sources.count)
                range.end = HD_MIN(range.end, hd_run_time(run, *source, chunk->header.end));
        }
    }
    return range;
}

static void read_source(struct hd_task_loader *loader, struct hd_source *source)
{
    struct hd_task_graph *graph = loader->graph;
    struct hd_run *run = graph->run;
    HD_AUTO_CLOSE int fd = source->task_bytes ? hd_scanner_open(&loader->scanner, source) : -1;
    const struct hd_range own = hd_own_range(run, source, loader->range);
    loader->has_own_times = source->shift || run->clocks_are_aligned;
    hd_dict_clear(&loader->ids.dict);
    loader->recent_page = 0;
    loader->expects_unknown = loader->range.start > 0 || run->snapshots.count || source->has_damage;
    loader->unknown_tasks = 0;
    int64_t epoch = -1, end = 0;
    for (size_t i = first_chunk_of(source, own); fd >= 0 && i < source->chunks.count; i++) {
        struct hd_chunk *chunk = &source->chunks.at[i];
        if (!is_wanted(source, chunk, loader->reads_all ? HD_WHOLE_RUN : own))
            continue;
        if (run->snapshots.count && chunk->header.begin != epoch)
            hd_stop_tracks(loader, end);
        epoch = chunk->header.begin;
        if (hd_chunk_read(&loader->scanner.reader, chunk, read_steps, loader))
            end = hd_run_time(run, source, chunk->header.end);
        else
            hd_take_task_step(loader, &(struct hd_task_step){.kind = HD_TASK_GAP});
        if (run->progress && run->duration)
            run->progress("Reading tasks", (double)chunk->header.end / (double)run->duration);
    }
    hd_stop_tracks(loader, end);
    if (source->has_given_graph)
        hd_read_given_graph(loader, source);
    graph->has_gaps |= source->has_damage || !source->has_end || run->snapshots.count;
    graph->covered.end =
        HD_MAX(HD_MIN(graph->covered.end, hd_run_time(run, source, source->timeline_limit)),
               graph->covered.start);
    if (loader->unknown_tasks)
        hd_run_problem(
            run, "unknown_task", HD_NOTE, source->path, HD_NO_OFFSET,
            "%s a task that was never created, and was left out of the graph",
            hd_plural(loader->unknown_tasks, "edge or step names", "edges or steps name").text);
}

static void loader_deinit(struct hd_task_loader *loader)
{
    hd_chunk_reader_deinit(&loader->scanner.reader);
    hd_dict_deinit(&loader->ids.dict);
    void *blocks[] = {loader->links.at,           loader->groups.at, loader->after_tasks.at,
                      loader->fulfilments.at,     loader->places,    loader->busy_tracks.at,
                      loader->site_by_location.at};
    for (size_t i = 0; i < HD_COUNT(blocks); i++)
        free(blocks[i]);
}

static void load(struct hd_task_graph *graph, struct hd_run *run, struct hd_range range,
                 bool reads_all, const struct hd_comm_graph *comm)
{
    if (hd_has_task_steps(run)) {
        hd_run_align_clocks(run);
        hd_fetch_sources(run);
    }
    *graph = (struct hd_task_graph){
        .run = run,
        .covered = {HD_MIN(range.start, run->duration), HD_MIN(range.end, run->duration)}};
    HD_AUTO(loader_deinit)
    struct hd_task_loader loader = {.scanner = {.reader = {.run = run}},
                                    .graph = graph,
                                    .range = range,
                                    .reads_all = reads_all,
                                    .places =
                                        hd_allocate(run->tracks.count, sizeof *loader.places)};
    if (loader.places && HD_DICT_INIT(graph->sites, location) && HD_DICT_INIT(loader.ids, items) &&
        HD_PUSH(graph->tasks, (struct hd_task){0}) &&
        HD_PUSH(graph->pieces, (struct hd_piece){0}) &&
        HD_PUSH(loader.links, (struct hd_task_links){0}) && HD_RESERVE(graph->edges, 1) &&
        HD_PUSH(loader.groups, (struct hd_task_group){0})) {
        if (comm)
            hd_begin_weaving(&loader, comm);
        HD_EACH(source, run->sources)
            read_source(&loader, *source);
        if (loader.weaver)
            hd_end_weaving(&loader);
        if (!hd_memory_failed())
            hd_finish_graph(&loader);
    }
    graph->is_cut = graph->covered.start > 0 || graph->covered.end < run->duration;
}

void hd_check_task_steps(struct hd_run *run)
{
    enum { MOST_BYTES = 32 << 20 };
    HD_AUTO_TASK_GRAPH struct hd_task_graph graph;
    load(&graph, run, hd_range_of_task_bytes(run, HD_WHOLE_RUN, MOST_BYTES), true, NULL);
}

bool hd_task_graph_init(struct hd_task_graph *graph, struct hd_run *run, struct hd_range range,
                        const struct hd_comm_graph *comm, struct hd_error *error)
{
    load(graph, run, range, false, comm);
    return !hd_memory_failed() ||
           hd_fail(error, HD_NO_MEMORY,
                   "the task graph does not fit in memory; --start and --end choose a part of it");
}

void hd_task_graph_deinit(struct hd_task_graph *graph)
{
    hd_dict_deinit(&graph->sites.dict);
    void *blocks[] = {graph->tasks.at, graph->pieces.at,  graph->edges.at,
                      graph->waits.at, graph->first_edge, graph->order};
    for (size_t i = 0; i < HD_COUNT(blocks); i++)
        free(blocks[i]);
}
