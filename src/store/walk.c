#include "store/walk.h"

#include "base/file.h"
#include "base/units.h"
#include "store/shares.h"
#include "store/steps.h"

struct open_span {
    uint32_t path;
    enum hd_span_start start;
};

struct place {
    HD_VECTOR(struct open_span) open;
    size_t told; // So many of them have been begun for the caller.
    uint32_t path, labels, runner;
    int64_t known_until; // The end of the last record.
    int64_t last_seen;   // The last moment at which its spans were running.
    int64_t running_since, waiting_since;
    int64_t last_leave;
    bool is_waiting;
};

struct walker {
    struct hd_scanner scanner;
    const struct hd_walk *walk;
    struct hd_run *run;
    struct place *places; // By track.
    uint32_t overhead_name;
    hd_id_vector ancestors;
    struct hd_range epoch; // Whose totals are being read.
};

static int64_t within_range(const struct walker *walker, int64_t time)
{
    return HD_MIN(HD_MAX(time, walker->walk->range.start), walker->walk->range.end);
}

/** Begins what is open and untold, if any of it lies in the range. */
static void tell(struct walker *walker, uint32_t track, int64_t time, bool is_late)
{
    const struct hd_walk *walk = walker->walk;
    struct place *place = &walker->places[track];
    for (; time >= walk->range.start && time < walk->range.end && place->told < place->open.count;
         place->told++) {
        const struct open_span span = place->open.at[place->told];
        const struct hd_context context = {
            .track = track, .span = span.path, .labels = place->labels};
        if (walk->begin)
            walk->begin(walk->state, time, &context, is_late ? HD_SPAN_BEGAN_EARLIER : span.start);
    }
}

static void close_down_to(struct walker *walker, uint32_t track, size_t depth, int64_t time)
{
    struct place *place = &walker->places[track];
    for (; place->told > depth; place->told--)
        if (walker->walk->end)
            walker->walk->end(walker->walk->state, within_range(walker, time), track);
    place->open.count = depth;
}

static bool is_running(const struct place *place) { return place->path && !place->is_waiting; }

/** The track has stayed as it is up to `time`. */
static void pass_time(struct walker *walker, uint32_t track, int64_t time)
{
    struct place *place = &walker->places[track];
    if (!is_running(place))
        return;
    // What ends just as the range starts has no part in it.
    if (place->told < place->open.count && time > walker->walk->range.start)
        tell(walker, track, HD_MAX(place->last_seen, walker->walk->range.start), true);
    place->last_seen = time;
}

/** Ends the stretches that do not go on with this path and runner. A wait is part of a run. */
static void end_stretches(struct walker *walker, uint32_t track, int64_t time, uint32_t path,
                          uint32_t runner)
{
    const struct hd_walk *walk = walker->walk;
    struct place *place = &walker->places[track];
    const int64_t end = within_range(walker, time);
    if (place->is_waiting && path != place->path) {
        if (walk->wait && place->waiting_since < end)
            walk->wait(walk->state, (struct hd_range){place->waiting_since, end},
                       place->runner ? place->runner : track);
    } else if (!place->is_waiting) {
        place->waiting_since = end;
    }
    if (place->path && path && runner == place->runner)
        return;
    if (walk->run && place->path && place->runner && place->running_since < end)
        walk->run(walk->state, (struct hd_range){place->running_since, end}, place->runner, track);
    place->running_since = end;
}

/** Makes the open spans those of `path`, keeping the ones that it shares. */
static void go_to(struct walker *walker, uint32_t track, int64_t time, uint32_t path,
                  enum hd_span_start start)
{
    struct place *place = &walker->places[track];
    const struct hd_path *paths = walker->run->paths.at;
    size_t shared = place->open.count;
    walker->ancestors.count = 0;
    // Parents have lower ids, so whichever is higher cannot be shared.
    while (shared ? place->open.at[shared - 1].path != path : path != 0) {
        if (shared && place->open.at[shared - 1].path > path) {
            shared--;
        } else {
            HD_PUSH(walker->ancestors, path);
            path = paths[path].parent;
        }
    }
    close_down_to(walker, track, shared, place->last_seen);
    place->last_seen = time;
    tell(walker, track, time, true);
    while (walker->ancestors.count)
        HD_PUSH(place->open,
                (struct open_span){walker->ancestors.at[--walker->ancestors.count], start});
    tell(walker, track, time, false);
}

static bool is_overhead(const struct walker *walker, uint32_t path)
{
    const struct hd_run *run = walker->run;
    if (!path || run->paths.at[path].parent)
        return false;
    const struct hd_function *function = hd_leaf_function(run, path);
    return function->kind == HD_FUNCTION_SYNTHETIC && function->name == walker->overhead_name;
}

static void take_step(struct walker *walker, const struct hd_steps *steps, enum hd_span_step kind,
                      int64_t time)
{
    const uint32_t track = steps->track;
    struct place *place = &walker->places[track];
    const bool was_running = is_running(place), is_waiting = is_overhead(walker, steps->path);
    end_stretches(walker, track, time, steps->path, steps->runner);
    place->path = steps->path;
    place->labels = steps->labels;
    place->runner = steps->runner;
    place->is_waiting = is_waiting;

    const size_t depth = place->open.count;
    // Folded recursion comes back by a switch to the path that it was entered from.
    const bool ends_one = kind == HD_STEP_LEAVE || (kind == HD_STEP_SWITCH && depth > 1 &&
                                                    place->open.at[depth - 2].path == steps->path);
    if (ends_one && was_running && depth) {
        close_down_to(walker, track, depth - 1, time);
        place->last_leave = time;
    } else if (kind == HD_STEP_ENTER && is_running(place)) {
        if (!was_running)
            go_to(walker, track, time, walker->run->paths.at[steps->path].parent,
                  HD_SPAN_BEGAN_EARLIER);
        tell(walker, track, time, true);
        HD_PUSH(place->open, (struct open_span){steps->path, HD_SPAN_BEGINS});
        tell(walker, track, time, false);
    } else if (kind == HD_STEP_SWITCH && is_running(place)) {
        go_to(walker, track, time, steps->path,
              place->last_leave == time ? HD_SPAN_GOES_ON : HD_SPAN_BEGAN_EARLIER);
    }
}

/** What pass_time and take_step do for nearly every step: one span more or less, within another. */
static inline bool take_plain_step(const struct walker *walker, struct place *place,
                                   const struct hd_steps *steps, enum hd_span_step kind,
                                   int64_t time)
{
    const struct hd_walk *walk = walker->walk;
    const size_t depth = place->open.count;
    if (!is_running(place) || place->told != depth || !depth || depth == place->open.capacity ||
        !hd_range_holds(walk->range, time) || !walker->run->paths.at[steps->path].parent ||
        (kind != HD_STEP_ENTER && kind != HD_STEP_LEAVE))
        return false;
    place->last_seen = time;
    place->path = steps->path;
    place->told = place->open.count = kind == HD_STEP_ENTER ? depth + 1 : depth - 1;
    if (kind == HD_STEP_LEAVE) {
        place->last_leave = time;
        if (walk->end)
            walk->end(walk->state, time, steps->track);
        return true;
    }
    place->open.at[depth] = (struct open_span){steps->path, HD_SPAN_BEGINS};
    const struct hd_context context = {
        .track = steps->track, .span = steps->path, .labels = place->labels};
    if (walk->begin)
        walk->begin(walk->state, time, &context, HD_SPAN_BEGINS);
    return true;
}

static void lose_sight(struct walker *walker, uint32_t track)
{
    struct place *place = &walker->places[track];
    end_stretches(walker, track, place->known_until, 0, 0);
    close_down_to(walker, track, 0, place->last_seen);
    place->path = 0;
    place->is_waiting = false;
}

static int64_t in_run(const struct walker *walker, int64_t time)
{
    return hd_run_time(walker->run, walker->scanner.reader.source, time);
}

static void walk_spans(struct walker *walker, struct hd_cursor *fields)
{
    struct hd_steps steps;
    if (!hd_steps_open(&steps, &walker->scanner, fields))
        return;
    struct place *place = &walker->places[steps.track];
    int64_t time = in_run(walker, steps.time);
    if (time < place->known_until) // Only in a damaged file. Spans must not run backwards.
        return;
    // A suspended track has no records, but a flight recorder may also have dropped some.
    if (time > place->known_until && (place->path || walker->run->snapshots.count))
        lose_sight(walker, steps.track);
    if (steps.path != place->path || steps.runner != place->runner)
        take_step(walker, &steps, HD_STEP_SWITCH, time);
    place->labels = steps.labels;
    const int64_t shift = time - steps.time;
    const bool is_only_shifted =
        !walker->run->clocks_are_aligned && in_run(walker, steps.end) - steps.end == shift;
    for (enum hd_span_step kind; hd_steps_next(&steps, &walker->scanner, &kind);) {
        time = is_only_shifted ? steps.time + shift : in_run(walker, steps.time);
        if (HD_LIKELY(take_plain_step(walker, place, &steps, kind, time)))
            continue;
        pass_time(walker, steps.track, time);
        take_step(walker, &steps, kind, time);
    }
    place->known_until = hd_cursor_ok(fields) ? in_run(walker, steps.end) : time;
    pass_time(walker, steps.track, place->known_until);
}

static void walk_record(void *state, uint64_t type, struct hd_cursor *fields)
{
    struct walker *walker = state;
    const struct hd_walk *walk = walker->walk;
    if (type == HD_RECORD_SPANS && (walk->begin || walk->end || walk->run || walk->wait))
        walk_spans(walker, fields);
    for (struct hd_point point = {0}; hd_next_point(&walker->scanner, type, fields, &point);) {
        const int64_t time = in_run(walker, point.time);
        const uint32_t kind = walker->run->metrics.at[point.context.metric].kind;
        if (kind == HD_METRIC_STRETCHES) {
            const struct hd_range stretch = {
                HD_MAX(in_run(walker, hd_point_start(walker->run, &point)), walk->range.start),
                HD_MIN(time, walk->range.end)};
            if (walk->off_cpu && stretch.start < stretch.end)
                walk->off_cpu(walk->state, stretch, &point.context);
            continue;
        }
        if (!hd_range_holds(walk->range, time))
            continue;
        __typeof__(walk->reading) take_reading =
            kind == HD_METRIC_GAUGE ? walk->gauge : walk->reading;
        if (type == HD_RECORD_POINTS && walk->point)
            walk->point(walk->state, time, &point.context, point.amount);
        else if (type == HD_RECORD_READING_POINTS && take_reading)
            take_reading(walk->state, time, &point.context, point.reading);
    }
}

static void take_total(void *state, const struct hd_context *context, struct hd_amount amount)
{
    const struct walker *walker = state;
    walker->walk->total(walker->walk->state, walker->epoch, context, amount);
}

static void walk_totals(struct walker *walker, struct hd_chunk *chunk)
{
    walker->epoch =
        (struct hd_range){in_run(walker, chunk->header.begin), in_run(walker, chunk->header.end)};
    struct hd_scan scan = {.take_amount = take_total, .state = walker};
    walker->scanner.scan = &scan;
    hd_chunk_read(&walker->scanner.reader, chunk, hd_scan_totals, &walker->scanner);
    walker->scanner.scan = NULL;
}

static void walk_source(struct walker *walker, struct hd_source *source)
{
    struct hd_run *run = walker->run;
    const struct hd_range range = hd_own_range(run, source, walker->walk->range);
    HD_AUTO_CLOSE int fd = hd_scanner_open(&walker->scanner, source);
    HD_EACH(chunk, source->chunks) {
        if (fd < 0 || chunk->header.begin >= range.end || chunk->header.end < range.start)
            continue;
        const bool is_past_limit = chunk->header.begin >= source->timeline_limit;
        if (is_past_limit && chunk->header.kind == HD_CHUNK_TOTALS && walker->walk->total)
            walk_totals(walker, chunk);
        if (is_past_limit || chunk->header.kind != HD_CHUNK_TIMELINE)
            continue;
        hd_chunk_read(&walker->scanner.reader, chunk, walk_record, walker);
        if (run->progress && run->duration)
            run->progress("Replaying", (double)chunk->header.end / (double)run->duration);
    }
    if (source->timeline_limit < HD_MIN(range.end, source->duration))
        hd_run_problem(run, "no_timeline", HD_NOTE, source->path, HD_NO_OFFSET,
                       "the run has no timeline %s%s, so there are no events from then on (see "
                       "--timeline-size)",
                       source->timeline_limit ? "after " : "at all",
                       source->timeline_limit
                           ? hd_time_text(in_run(walker, source->timeline_limit)).text
                           : "");
}

void hd_run_walk(struct hd_run *run, const struct hd_walk *walk)
{
    hd_run_align_clocks(run);
    hd_fetch_sources(run);
    struct walker walker = {.scanner = {.reader = {.run = run}},
                            .walk = walk,
                            .run = run,
                            .places = hd_allocate(run->tracks.count, sizeof *walker.places),
                            .overhead_name =
                                hd_interner_find(&run->strings, hd_bytes_of(HD_OVERHEAD_NAME))};
    if (!walker.places)
        return;
    HD_EACH(source, run->sources)
        walk_source(&walker, *source);
    for (uint32_t track = 0; track < run->tracks.count; track++) {
        lose_sight(&walker, track);
        free(walker.places[track].open.at);
    }
    hd_chunk_reader_deinit(&walker.scanner.reader);
    free(walker.places);
    free(walker.ancestors.at);
}
