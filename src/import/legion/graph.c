// The edges of a job's graph, and the delays on them.
#include "import/legion/graph.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"

/** Shorter delays go to the next. */
#define LEAST_DELAY HD_MICROSECOND
/** Clocks may be off by this much even when they are corrected. */
#define DOUBT HD_MILLISECOND

enum delay { MESSAGE, EVENT, SCHEDULING, OUTSIDE, UNKNOWN, DELAY_COUNT };

static const char *const delay_names[DELAY_COUNT] = {"[message in flight]", "[event in flight]",
                                                     "[scheduling]", "[outside Legion]",
                                                     "[unknown cause]"};

/** The way to the start of a stretch, while it is being laid. */
struct approach {
    struct hd_legion_graph *graph;
    const uint32_t *sites; // By delay.
    struct hd_job_track track;
    int64_t time;        // When the last of its sources had ended.
    uint32_t sources[4]; // Pieces that the next must follow.
    size_t count;
};

struct source {
    uint32_t piece;
    int64_t end;
};

static struct source source_in(const struct hd_legion_graph *graph,
                               const struct hd_legion_item *item, int64_t time)
{
    const uint32_t piece = hd_piece_at(graph, item, time);
    return (struct source){piece, piece ? graph->ends.at[piece] : HD_NO_TIME};
}

static struct source source_of_event(const struct hd_legion_graph *graph, uint64_t event)
{
    const struct hd_legion_resolution *resolution = hd_resolution_of(graph->job, event);
    if (resolution)
        return (struct source){resolution->piece,
                               resolution->piece ? resolution->reach : HD_NO_TIME};
    return source_in(graph, hd_firer_of(graph->job, event), INT64_MAX);
}

typedef HD_VECTOR(struct source) source_list;

static void add_event(struct hd_legion_graph *graph, struct hd_legion_resolution *resolution,
                      source_list *sources)
{
    const struct hd_legion_job *job = graph->job;
    sources->count = 0;
    for (const struct hd_legion_event *record = resolution->event; record; record = record->next) {
        const struct hd_legion_log *log = job->logs.at[record->log];
        const struct source maker = source_in(graph, hd_legion_find(&job->items, record->maker),
                                              hd_time_of_making(job, resolution, record));
        // One that began only later has passed the news on to the event's home.
        if (record->kind >= HD_CAUSE_MERGE && maker.end <= resolution->seen)
            HD_PUSH(*sources, maker);
        for (size_t i = record->first_input; i < record->first_input + record->inputs; i++)
            if (!resolution->chosen || resolution->chosen == log->inputs.at[i])
                HD_PUSH(*sources, source_of_event(graph, log->inputs.at[i]));
    }
    struct source last = {0, HD_NO_TIME};
    size_t others = 0;
    HD_EACH(source, *sources)
        last = source->end > last.end ? *source : last;
    HD_EACH(source, *sources)
        others += source->piece && source->piece != last.piece;
    resolution->reach = last.end;
    resolution->piece =
        others ? hd_give_piece(graph->writer->builder,
                               (struct hd_given_piece){.start = last.end, .previous = last.piece})
               : last.piece;
    HD_EACH(source, *sources)
        if (others && source->piece != last.piece)
            hd_give_edge(graph->writer->builder, source->piece, resolution->piece, HD_EDGE_WAITS);
}

static void follow(struct approach *way, struct source source)
{
    if (!source.piece)
        return;
    way->sources[way->count++] = source.piece;
    way->time = HD_MAX(way->time, source.end);
}

static void arrive(struct approach *way, uint32_t piece)
{
    while (way->count)
        hd_give_edge(way->graph->writer->builder, way->sources[--way->count], piece, HD_EDGE_WAITS);
}

static void delay(struct approach *way, int64_t until, enum delay kind, int64_t least)
{
    if (until - way->time < least)
        return;
    const uint32_t piece =
        hd_give_piece(way->graph->writer->builder,
                      (struct hd_given_piece){way->time, until - way->time,
                                              .site = way->sites[kind], .track = way->track});
    arrive(way, piece);
    follow(way, (struct source){piece, until});
}

static void await_event(struct approach *way, uint64_t event, int64_t ready)
{
    const struct hd_legion_outcome outcome = hd_outcome_of(way->graph->job, event);
    follow(way, source_of_event(way->graph, event));
    if (outcome.fired >= 0)
        delay(way, HD_MIN(outcome.fired, ready), OUTSIDE, DOUBT);
    delay(way, ready,
          outcome.fired >= 0                     ? EVENT
          : event || !way->graph->job->has_graph ? UNKNOWN
                                                 : SCHEDULING,
          LEAST_DELAY);
}

/** Of the logs before 24.09, a handler's creator is not always its message's sender. */
static bool is_trusted(const struct hd_legion_job *job, const struct hd_legion_item *item)
{
    const struct hd_legion_type *type = &hd_log_of(job, item)->types.at[item->type];
    return !type->is_profilers && (item->kind != HD_ACTIVITY_RUNTIME_TASK ||
                                   !hd_legion_fact(job, HD_LEGION_META_KINDS, type->id, 0)->number);
}

static void follow_creator(struct approach *way, const struct hd_legion_item *item,
                           struct source before)
{
    const struct hd_legion_job *job = way->graph->job;
    struct hd_legion_log *log = hd_log_of(job, item);
    int64_t time = 0;
    const struct hd_legion_item *creator = hd_creator_of(job, item, &time);
    const int64_t created = hd_job_time(log, item->create < 0 ? item->start : item->create);
    const struct source source = source_in(way->graph, creator, time);
    const bool is_in_time =
        source.end <= created + (is_trusted(job, item) && item->create >= 0 ? DOUBT : 0);
    log->flaws[HD_FLAW_NO_CREATOR] += item->creator && !creator && is_trusted(job, item);
    log->flaws[HD_FLAW_BEFORE_CREATOR] += !is_in_time && item->create >= 0 && is_trusted(job, item);
    const bool is_known = source.piece && is_in_time;
    follow(way, is_known ? source : before.end <= created ? before : (struct source){0});
    if (item->create < 0 && way->count)
        return;
    const bool is_message = item->kind == HD_ACTIVITY_HANDLER || !is_trusted(job, item);
    delay(way, created,
          is_known                ? (is_message ? MESSAGE : SCHEDULING)
          : creator && is_in_time ? OUTSIDE
                                  : UNKNOWN,
          LEAST_DELAY);
}

/** The function of Legion's that the program called, from a line such as "[3] =
 * app(Legion::Future::get()+0x3f) [0x55]". */
static struct hd_bytes called_function(const char *backtrace)
{
    struct hd_bytes found = {"", 0};
    for (const char *line = backtrace; line && (line = strchr(line, '('));
         line = strchr(line, '\n')) {
        const struct hd_bytes name = {line + 1, strcspn(line + 1, "(\n")};
        if (!memmem(name.data, name.size, "Legion::", strlen("Legion::")) ||
            memmem(name.data, name.size, "Wrapper", strlen("Wrapper")))
            break;
        if (!memmem(name.data, name.size, "Legion::Internal::", strlen("Legion::Internal::")))
            found = name;
    }
    return found;
}

static uint32_t site_of_wait(struct hd_legion_graph *graph, const struct hd_legion_item *item,
                             const struct hd_legion_wait *wait)
{
    struct hd_legion_log *log = hd_log_of(graph->job, item);
    const uint64_t backtrace =
        item->kind != HD_ACTIVITY_TASK
            ? 0
            : graph->backtraces
                  .at[hd_dict_find(&graph->backtraces.dict, (uint64_t[]){item->event, wait->event})]
                  .id;
    struct hd_wait_site *site =
        hd_dict_entry(&graph->wait_sites.dict, (uint64_t[]){log->number, item->type, backtrace});
    if (site->location)
        return site->location;
    const struct hd_bytes function =
        called_function(hd_legion_fact(graph->job, HD_LEGION_BACKTRACES, backtrace, 0)->text);
    struct hd_builder *builder = graph->writer->builder;
    HD_AUTO_FREE char *name =
        hd_format("%s%s%.*s", hd_legion_type_name(graph->writer, &log->types.at[item->type]),
                  function.size ? " in " : "", (int)HD_MIN(function.size, 200), function.data);
    const struct hd_frame frame = {
        hd_builder_function(
            builder, (struct hd_function){.name = hd_builder_string(builder, hd_bytes_of(name)),
                                          .kind = HD_FUNCTION_WAIT}),
        0};
    site->location = hd_builder_add_site(
        builder, 0, XXH3_64bits(name, hd_bytes_of(name).size),
        (struct hd_function){.name = hd_builder_string(builder, hd_bytes_of("event")),
                             .kind = HD_FUNCTION_WAIT});
    hd_builder_name_location(builder, site->location, &frame, 1);
    return site->location;
}

/** `before` is what ran last where it runs. */
static void approach_stretch(struct approach way, const struct hd_legion_item *item,
                             const struct hd_legion_wait *wait, struct source before)
{
    struct hd_legion_graph *graph = way.graph;
    const struct hd_legion_log *log = hd_log_of(graph->job, item);
    const uint32_t *first = &graph->first_piece[hd_item_number(graph, item)];
    if (first[0] == first[1])
        return;
    way.track = hd_track_of_item(graph, item);
    const int64_t start = hd_job_time(log, wait ? wait->end : item->start);
    if (wait) {
        const int64_t began = hd_job_time(log, wait->start);
        const struct source cause = source_of_event(graph, wait->event);
        const uint32_t signal =
            cause.piece
                ? hd_give_piece(graph->writer->builder, (struct hd_given_piece){.start = cause.end})
                : 0;
        hd_give_edge(graph->writer->builder, cause.piece, signal, HD_EDGE_WAITS);
        hd_give_wait(graph->writer->builder,
                     (struct hd_given_piece){began, start - began,
                                             graph->tasks[hd_item_number(graph, item)], signal,
                                             site_of_wait(graph, item, wait), way.track});
        follow(&way, (struct source){wait->piece_after - 1, began});
        await_event(&way, wait->event, hd_job_time(log, wait->ready));
    } else {
        follow_creator(&way, item, before);
        if (item->ready >= 0)
            await_event(&way, item->critical, hd_job_time(log, item->ready));
    }
    if (before.end > way.time && before.end <= start)
        follow(&way, before);
    delay(&way, start, SCHEDULING, 1);
    arrive(&way, wait ? wait->piece_after : first[0]);
}

static void approach_all(struct hd_legion_graph *graph, const struct hd_legion_log *log,
                         const uint32_t *sites)
{
    const struct approach way = {graph, sites, .time = graph->origin};
    HD_EACH(stretch, log->stretches) {
        const struct hd_legion_stretch *last =
            stretch->previous ? &log->stretches.at[stretch->previous - 1] : NULL;
        approach_stretch(way, &log->items.at[stretch->item - 1],
                         stretch->wait ? &log->waits.at[stretch->wait - 1] : NULL,
                         source_in(graph, last ? &log->items.at[last->item - 1] : NULL,
                                   last ? hd_job_time(log, last->end) : 0));
    }
    HD_EACH(item, log->items)
        if (!hd_runs_on_processor(item))
            approach_stretch(way, item, NULL, (struct source){0, HD_NO_TIME});
}

static void add_edges(struct hd_legion_graph *graph)
{
    struct hd_legion_job *job = graph->job;
    HD_AUTO_VECTOR source_list sources = {0};
    HD_EACH(id, job->resolved)
        add_event(graph, &job->resolutions.at[*id], &sources);
    uint32_t sites[DELAY_COUNT];
    for (size_t i = 0; i < DELAY_COUNT; i++)
        sites[i] = hd_builder_named_location(graph->writer->builder, HD_FUNCTION_WAIT,
                                             hd_bytes_of(delay_names[i]));
    HD_EACH(log, job->logs) {
        hd_dict_clear(&graph->backtraces.dict);
        HD_EACH(backtrace, (*log)->backtraces)
            ((struct hd_legion_backtrace *)hd_dict_entry(&graph->backtraces.dict, backtrace))->id =
                backtrace->id;
        approach_all(graph, *log, sites);
    }
    hd_relate_legion_tasks(graph);
    if (!job->is_whole || !job->has_graph)
        hd_give_gap(graph->writer->builder);
}

void hd_write_legion_graph(struct hd_legion_writer *writer)
{
    struct hd_legion_job *job = writer->job;
    struct hd_legion_graph graph = {writer, job, hd_allocate(job->item_count + 1, sizeof(uint32_t)),
                                    hd_allocate(job->item_count, sizeof(uint32_t)),
                                    .origin = INT64_MAX};
    if (HD_PUSH(graph.ends, 0) && HD_DICT_INIT(graph.sites, name) &&
        HD_DICT_INIT(graph.backtraces, id) && HD_DICT_INIT(graph.wait_sites, location) &&
        !hd_memory_failed())
        hd_cut_legion_items(&graph);
    if (!hd_memory_failed())
        add_edges(&graph);
    free(graph.first_piece);
    free(graph.tasks);
    free(graph.ends.at);
    hd_dict_deinit(&graph.sites.dict);
    hd_dict_deinit(&graph.backtraces.dict);
    hd_dict_deinit(&graph.wait_sites.dict);
}
