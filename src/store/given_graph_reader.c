// Adds a given graph to the one that is being loaded. It trusts none of it.
#include "base/clock.h"
#include "base/file.h"
#include "store/given_graph.h"
#include "store/task_loader.h"

struct rank_file {
    uint32_t rank, source_plus_one;
};

struct reader {
    struct hd_task_loader *loader;
    size_t tasks_before, pieces_before; // With item 0.
    HD_DICT(struct rank_file) files;
    bool is_broken; // Later numbers would be off.
};

static uint32_t read_task_number(const struct reader *reader, struct hd_cursor *fields)
{
    const uint64_t number = hd_cursor_bounded(
        fields, reader->loader->graph->tasks.count - reader->tasks_before, "a task");
    return number ? reader->tasks_before + number - 1 : 0;
}

static uint32_t read_piece_number(const struct reader *reader, struct hd_cursor *fields)
{
    const size_t next = reader->loader->graph->pieces.count;
    const uint64_t distance = hd_cursor_bounded(fields, next - reader->pieces_before, "a piece");
    return distance ? next - distance : 0;
}

static uint32_t read_track(const struct reader *reader, struct hd_cursor *fields)
{
    const uint32_t rank = hd_cursor_bounded(fields, UINT32_MAX, "a rank");
    const uint64_t track = hd_cursor_varint(fields, "a track");
    const uint32_t source =
        reader->files.at[hd_dict_find(&reader->files.dict, &rank)].source_plus_one;
    const hd_id_vector *ids =
        source ? &reader->loader->graph->run->sources.at[source - 1]->ids[HD_RECORD_TRACK] : NULL;
    return ids && track < ids->count ? ids->at[track] : 0;
}

static void read_task(struct reader *reader, struct hd_cursor *fields, int64_t time, uint32_t site)
{
    struct hd_task_loader *loader = reader->loader;
    const struct hd_task task = {time, site, read_task_number(reader, fields), .has_ended = true};
    if (hd_cursor_ok(fields) && HD_PUSH(loader->links, (struct hd_task_links){0}))
        HD_PUSH(loader->graph->tasks, task);
}

static void read_stretch(struct reader *reader, struct hd_cursor *fields, bool is_wait,
                         int64_t time, uint32_t site)
{
    struct hd_task_graph *graph = reader->loader->graph;
    const struct hd_range range = reader->loader->range;
    struct hd_piece piece = {.start = HD_MIN(HD_MAX(time, range.start), range.end),
                             .task = read_task_number(reader, fields)};
    const int64_t end = time + (int64_t)hd_cursor_bounded(fields, HD_LATEST_TIME, "a length");
    piece.length = hd_overlap(range, time, end);
    piece.previous = read_piece_number(reader, fields);
    piece.track = read_track(reader, fields);
    piece.site = piece.length || hd_range_holds(range, time) ? site : 0;
    if (!hd_cursor_ok(fields))
        return;
    if (is_wait) {
        if (piece.site)
            HD_PUSH(graph->waits,
                    (struct hd_wait){piece.start, piece.length, piece.task, piece.track, site,
                                     time >= range.start, piece.previous});
        return;
    }
    struct hd_task *task = &graph->tasks.at[piece.task];
    piece.previous = piece.task ? task->last : piece.previous;
    piece.track = piece.site ? piece.track : 0;
    const uint32_t id = hd_add_piece(graph, piece);
    if (piece.task) {
        task->first = task->first ? task->first : id;
        task->last = id;
    }
}

static void read_parts(void *state, uint64_t type, struct hd_cursor *fields)
{
    struct reader *reader = state;
    struct hd_task_loader *loader = reader->loader;
    for (int64_t time = 0; type == HD_RECORD_GRAPH && hd_cursor_more(fields) &&
                           !reader->is_broken && !hd_memory_failed();) {
        const uint64_t kind = hd_cursor_bounded(fields, HD_GIVEN_GAP, "a part of a graph");
        if (kind == HD_GIVEN_GAP) {
            loader->graph->has_gaps = true;
        } else if (kind == HD_GIVEN_EDGE) {
            const uint32_t source = read_piece_number(reader, fields),
                           target = read_piece_number(reader, fields);
            hd_add_edge(loader->graph, source, target,
                        hd_cursor_bounded(fields, HD_EDGE_MESSAGE, "a kind of edge"));
        } else {
            time = hd_add(time, hd_cursor_signed(fields, "a time"));
            time = HD_MIN(HD_MAX(time, 0), HD_LATEST_TIME);
            const uint32_t site = hd_site_for(
                loader, hd_scanner_read_id(&loader->scanner, fields, HD_RECORD_LOCATION));
            if (kind == HD_GIVEN_TASK)
                read_task(reader, fields, time, site);
            else
                read_stretch(reader, fields, kind == HD_GIVEN_WAIT, time, site);
        }
    }
    reader->is_broken |= !hd_cursor_ok(fields);
}

void hd_read_given_graph(struct hd_task_loader *loader, struct hd_source *source)
{
    struct hd_task_graph *graph = loader->graph;
    const struct hd_run *run = graph->run;
    struct reader reader = {loader, graph->tasks.count, graph->pieces.count, .is_broken = false};
    HD_AUTO_CLOSE int fd = hd_scanner_open(&loader->scanner, source);
    if (fd < 0 || !HD_DICT_INIT(reader.files, source_plus_one))
        return;
    for (size_t i = 0; i < run->sources.count; i++)
        if (run->sources.at[i]->job == source->job)
            ((struct rank_file *)hd_dict_entry(&reader.files.dict,
                                               &run->sources.at[i]->header.rank))
                ->source_plus_one = i + 1;
    HD_EACH(chunk, source->chunks)
        if (chunk->header.kind == HD_CHUNK_GRAPH && !reader.is_broken)
            reader.is_broken |= chunk->offset > source->first_skip ||
                                !hd_chunk_read(&loader->scanner.reader, chunk, read_parts, &reader);
    for (uint32_t id = reader.tasks_before; id < graph->tasks.count; id++)
        if (!graph->tasks.at[id].first)
            graph->tasks.at[id].first = hd_append_piece(loader, id, graph->tasks.at[id].created);
    graph->is_given = true;
    graph->has_gaps |= reader.is_broken;
    hd_dict_deinit(&reader.files.dict);
}
