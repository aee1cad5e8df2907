#include "export/tracer.h"

#include "store/walk.h"

#include <inttypes.h>
#include <stdio.h>

enum { LONGEST_STACK_TEXT = 4000 };

bool hd_was_defined(hd_verdicts *defined, uint32_t id)
{
    while (defined->count <= id)
        if (!HD_PUSH(*defined, false))
            return false;
    const bool was = defined->at[id];
    defined->at[id] = true;
    return was;
}

static uint32_t string_for(struct hd_tracer *tracer, const char *text)
{
    return hd_intern(&tracer->run->strings, hd_bytes_of(text));
}

/** Merged runs, and long ones, may use a number twice. */
static int64_t unique_id(struct hd_tracer *tracer, const struct hd_track *track, enum hd_side side)
{
    const bool is_process = track->kind == HD_TRACK_PROCESS;
    const bool is_real = side == HD_SIDE_OWN && (is_process || track->kind == HD_TRACK_THREAD) &&
                         track->number > 0 && track->number < HD_FIRST_MADE_UP_ID;
    const int64_t key = is_process ? -track->number : track->number;
    if (!is_real || hd_dict_find(&tracer->used_ids.dict, &key))
        return HD_FIRST_MADE_UP_ID + tracer->made_up_ids++;
    hd_dict_put(&tracer->used_ids.dict, &key);
    return track->number;
}

static const char *name_of_track(struct hd_tracer *tracer, const struct hd_track *track,
                                 enum hd_side side)
{
    static const char *const endings[] = {"",          ": fibers", ": waits for heddle",
                                          ": samples", ": tasks",  ": off the CPU"};
    const char *name =
        track->name ? hd_run_text(tracer->run, track->name) : hd_track_kind_name(track->kind);
    tracer->text.count = 0;
    const int64_t rank = hd_rank_of(tracer->run, track - tracer->run->tracks.at);
    if (track->kind == HD_TRACK_PROCESS && tracer->run->expected_ranks && rank != HD_NO_RANK)
        hd_buffer_print(&tracer->text, "rank %" PRId64 ": ", rank);
    if (side == HD_SIDE_OWN && track->name)
        hd_buffer_print(&tracer->text, "%s", name);
    else
        hd_buffer_print(&tracer->text, "%s %" PRId64 "%s", name, track->number, endings[side]);
    return hd_buffer_text(&tracer->text);
}

struct hd_trace_track hd_trace_track_for(struct hd_tracer *tracer, uint32_t id, enum hd_side side)
{
    const struct hd_track *track = &tracer->run->tracks.at[id];
    const uint32_t process = hd_run_track_of_kind(tracer->run, id, HD_TRACK_PROCESS);
    const bool is_process = id == process && side == HD_SIDE_OWN;
    if (!is_process && !tracer->tracks[process].ids[HD_SIDE_OWN])
        hd_trace_track_for(tracer, process, HD_SIDE_OWN);
    int64_t *number = &tracer->tracks[id].ids[side];
    const bool is_new = !*number;
    if (is_new)
        *number = unique_id(tracer, track, side);
    const struct hd_trace_track made = {
        .id = (uint64_t)id * HD_SIDE_COUNT + side + 1,
        .process_id = (uint64_t)process * HD_SIDE_COUNT + 1,
        .kind = is_process                                              ? HD_TRACE_PROCESS
                : track->kind == HD_TRACK_THREAD && side == HD_SIDE_OWN ? HD_TRACE_THREAD
                                                                        : HD_TRACE_OTHER,
        .pid = tracer->tracks[process].ids[HD_SIDE_OWN],
        .tid = *number};
    if (is_new)
        tracer->writer->track(tracer->writer->state, &made, name_of_track(tracer, track, side));
    return made;
}

struct hd_trace_track hd_trace_extra_track(struct hd_tracer *tracer, uint32_t id, size_t row)
{
    struct hd_trace_track made = hd_trace_track_for(tracer, id, HD_SIDE_OWN);
    made.kind = HD_TRACE_OTHER;
    made.tid = HD_FIRST_MADE_UP_ID + tracer->made_up_ids++;
    made.id = tracer->run->tracks.count * HD_SIDE_COUNT + tracer->made_up_ids;
    name_of_track(tracer, &tracer->run->tracks.at[id], HD_SIDE_OWN);
    if (row)
        hd_buffer_print(&tracer->text, " (%zu)", row);
    else
        hd_buffer_print(&tracer->text, ": critical path");
    tracer->writer->track(tracer->writer->state, &made, hd_buffer_text(&tracer->text));
    return made;
}

void hd_trace_add_argument(struct hd_trace_event *event, const char *key, const char *value)
{
    if (event->argument_count < HD_MOST_ARGUMENTS)
        event->arguments[event->argument_count++] = (struct hd_trace_argument){key, value};
}

void hd_trace_begin_event(struct hd_trace_event *event, enum hd_trace_phase phase,
                          struct hd_trace_track track, int64_t time, uint32_t name)
{
    event->phase = phase;
    event->track = track;
    event->time = time;
    event->name = name;
    event->location = event->source = event->argument_count = 0;
    event->leaving = event->arriving = (struct hd_trace_flows){0};
}

void hd_trace_write_event(struct hd_tracer *tracer, struct hd_trace_event *event, uint32_t labels)
{
    const struct hd_labels set = hd_run_labels(tracer->run, labels);
    for (size_t i = 0; i < set.count; i++)
        hd_trace_add_argument(event, hd_run_text(tracer->run, set.at[i].key),
                              hd_run_text(tracer->run, set.at[i].value));
    tracer->writer->event(tracer->writer->state, event);
}

void hd_trace_add_source(struct hd_tracer *tracer, struct hd_trace_event *event, uint32_t location)
{
    const struct hd_run *run = tracer->run;
    const struct hd_frame frame = *hd_run_frames(run, location).at;
    const uint32_t file = run->functions.at[frame.function].file;
    if (!file)
        return;
    if (!tracer->sources[location]) {
        tracer->text.count = 0;
        hd_buffer_print(&tracer->text, "%s:%u", hd_run_text(run, file), frame.line);
        tracer->sources[location] = string_for(tracer, hd_buffer_text(&tracer->text));
    }
    event->location = location;
    event->source = tracer->sources[location];
}

static void on_begin(void *state, int64_t time, const struct hd_context *context,
                     enum hd_span_start start)
{
    struct hd_tracer *tracer = state;
    const struct hd_run *run = tracer->run;
    struct hd_track_state *track = &tracer->tracks[context->track];
    const struct hd_function *function = hd_leaf_function(run, context->span);
    const bool is_shown = hd_filter_keeps_context(&tracer->filter, context) &&
                          tracer->shown_paths[context->span] &&
                          !(tracer->has_task_tracks && hd_is_site_kind(function->kind)) &&
                          !hd_filter_hides(&tracer->filter, function - run->functions.at);
    if (!HD_PUSH(track->shown, is_shown) || !is_shown || ++track->depth > HD_DEEPEST_SLICE + 1)
        return;
    const int64_t true_time = time;
    time = HD_MAX(time, track->latest);
    track->latest = time;
    struct hd_trace_event event;
    hd_trace_begin_event(&event, HD_TRACE_BEGIN,
                         hd_trace_track_for(tracer, context->track, HD_SIDE_OWN), time,
                         function->name);
    track->earliest_end = time + tracer->writer->shortest_slice;
    if (track->depth > HD_DEEPEST_SLICE) {
        event.name = string_for(tracer, HD_DEEPER_NAME);
        tracer->has_cut_depth = true;
    } else {
        hd_trace_add_source(tracer, &event, run->paths.at[context->span].location);
    }
    if (tracer->messages && function->kind == HD_FUNCTION_MPI && start == HD_SPAN_BEGINS) {
        track->call = hd_add_leaving_messages(tracer->messages, &event, context->track, true_time);
        track->call_depth = track->depth;
    }
    if (start != HD_SPAN_BEGINS)
        hd_trace_add_argument(&event, start == HD_SPAN_GOES_ON ? "continued" : "began_earlier",
                              "true");
    if (hd_run_path_flags(run, context->span) & HD_PATH_GUESSED)
        hd_trace_add_argument(&event, "guessed", "true");
    if (hd_run_path_flags(run, context->span) & HD_PATH_BOUNDED)
        hd_trace_add_argument(&event, "bounded", "true");
    hd_trace_write_event(tracer, &event, context->labels);
}

void hd_trace_end_slice(struct hd_tracer *tracer, struct hd_trace_track track, int64_t time)
{
    struct hd_trace_event event;
    hd_trace_begin_event(&event, HD_TRACE_END, track, time, 0);
    hd_trace_write_event(tracer, &event, 0);
}

static void on_end(void *state, int64_t time, uint32_t id)
{
    struct hd_tracer *tracer = state;
    struct hd_track_state *track = &tracer->tracks[id];
    if (track->shown.count && track->shown.at[--track->shown.count] &&
        track->depth-- <= HD_DEEPEST_SLICE + 1) {
        track->latest = HD_MAX(time, track->earliest_end);
        struct hd_trace_event event;
        hd_trace_begin_event(&event, HD_TRACE_END, hd_trace_track_for(tracer, id, HD_SIDE_OWN),
                             track->latest, 0);
        if (track->call && track->depth < track->call_depth) {
            event.arriving = hd_arriving_messages(tracer->messages, track->call);
            track->call = 0;
        }
        hd_trace_write_event(tracer, &event, 0);
    }
}

static void write_stretch(struct hd_tracer *tracer, uint32_t id, enum hd_side side,
                          struct hd_range stretch, uint32_t name)
{
    if (!hd_filter_keeps_track(&tracer->filter, id) || stretch.end - stretch.start < 2)
        return;
    struct hd_trace_event event;
    hd_trace_begin_event(&event, HD_TRACE_BEGIN, hd_trace_track_for(tracer, id, side),
                         stretch.start, name);
    hd_trace_write_event(tracer, &event, 0);
    // Stretches come in any order, so the end of one must not tie with the start of the next.
    hd_trace_end_slice(tracer, event.track, stretch.end - 1);
}

static void on_run(void *state, struct hd_range stretch, uint32_t thread, uint32_t fiber)
{
    struct hd_tracer *tracer = state;
    write_stretch(
        tracer, thread, HD_SIDE_FIBERS, stretch,
        string_for(tracer, name_of_track(tracer, &tracer->run->tracks.at[fiber], HD_SIDE_OWN)));
}

static void on_wait(void *state, struct hd_range stretch, uint32_t track)
{
    write_stretch(state, track, HD_SIDE_WAITS, stretch, string_for(state, HD_OVERHEAD_NAME));
}

/** Innermost first, so that what is cut off matters least. */
static const char *stack_text(struct hd_tracer *tracer, uint32_t path)
{
    const struct hd_run *run = tracer->run;
    struct hd_buffer *text = &tracer->text;
    for (text->count = 0; path && text->count < LONGEST_STACK_TEXT;
         path = run->paths.at[path].parent) {
        const struct hd_frames frames = hd_run_frames(run, run->paths.at[path].location);
        for (size_t i = frames.count; i-- > 0;)
            if (!hd_filter_hides(&tracer->filter, frames.at[i].function))
                hd_buffer_print(text, "%s%s", text->count ? " < " : "",
                                hd_run_text(run, run->functions.at[frames.at[i].function].name));
    }
    hd_buffer_print(text, "%s", path ? " < ..." : "");
    return hd_buffer_text(text);
}

static void on_point(void *state, int64_t time, const struct hd_context *context,
                     struct hd_amount amount)
{
    struct hd_tracer *tracer = state;
    const struct hd_trace_writer *writer = tracer->writer;
    const uint32_t path = hd_context_path(context);
    if (!hd_is_moment(context, amount) || time < 0 || !hd_filter_keeps(&tracer->filter, context))
        return;
    struct hd_trace_event event;
    const struct hd_trace_track thread = hd_trace_track_for(tracer, context->track, HD_SIDE_OWN);
    const bool is_cpu =
        strcmp(hd_run_text(tracer->run, tracer->run->metrics.at[context->metric].name),
               HD_CPU_METRIC) == 0;
    char weight[24];
    if (!context->stack) {
        hd_trace_begin_event(&event, HD_TRACE_INSTANT, thread, time,
                             hd_leaf_function(tracer->run, path)->name);
    } else if (writer->sample) {
        writer->sample(writer->state, &thread, time, path, is_cpu ? amount.value : 0);
        return;
    } else {
        hd_trace_begin_event(&event, HD_TRACE_INSTANT,
                             hd_trace_track_for(tracer, context->track, HD_SIDE_SAMPLES), time,
                             string_for(tracer, HD_SAMPLE_NAME));
        hd_trace_add_source(tracer, &event, tracer->run->paths.at[path].location);
        hd_trace_add_argument(&event, "stack", stack_text(tracer, path));
        snprintf(weight, sizeof weight, "%" PRId64, amount.value);
        if (is_cpu)
            hd_trace_add_argument(&event, HD_CPU_METRIC, weight);
    }
    hd_trace_write_event(tracer, &event, context->labels);
}

static void on_reading(void *state, int64_t time, const struct hd_context *context, double value)
{
    struct hd_tracer *tracer = state;
    if (!hd_filter_keeps_context(&tracer->filter, context))
        return;
    const struct hd_trace_track process = hd_trace_track_for(
        tracer, hd_run_track_of_kind(tracer->run, context->track, HD_TRACK_PROCESS), HD_SIDE_OWN);
    tracer->writer->counter(tracer->writer->state, &process, time,
                            tracer->run->metrics.at[context->metric].name, value);
}

static void on_gauge(void *state, int64_t time, const struct hd_context *context, double value)
{
    if (!hd_is_gauge(((struct hd_tracer *)state)->run, context->metric, HD_HIGH_WATER_GAUGE))
        on_reading(state, time, context, value);
}

static void on_off_cpu(void *state, struct hd_range stretch, const struct hd_context *context)
{
    struct hd_tracer *tracer = state;
    if (!hd_filter_keeps(&tracer->filter, context) || stretch.end - stretch.start < 2)
        return;
    struct hd_trace_event event;
    hd_trace_begin_event(&event, HD_TRACE_BEGIN,
                         hd_trace_track_for(tracer, context->track, HD_SIDE_STATE), stretch.start,
                         tracer->run->metrics.at[context->metric].name);
    hd_trace_add_argument(&event, "stack", stack_text(tracer, context->stack));
    hd_trace_write_event(tracer, &event, context->labels);
    hd_trace_end_slice(tracer, event.track, stretch.end - 1);
}

static void add_snapshots(struct hd_tracer *tracer, struct hd_range range)
{
    HD_EACH(snapshot, tracer->run->snapshots) {
        if (!snapshot->track || !hd_range_holds(range, snapshot->time - 1) ||
            !hd_filter_keeps_track(&tracer->filter, snapshot->track))
            continue;
        struct hd_trace_event event;
        hd_trace_begin_event(&event, HD_TRACE_INSTANT,
                             hd_trace_track_for(tracer, snapshot->track, HD_SIDE_OWN),
                             snapshot->time, string_for(tracer, "[snapshot]"));
        hd_trace_add_argument(&event, "reason", hd_run_text(tracer->run, snapshot->reason));
        hd_trace_write_event(tracer, &event, 0);
    }
}

static void choose_paths(struct hd_tracer *tracer)
{
    struct hd_run *run = tracer->run;
    // One more, for the [unknown] that a damaged timeline may yet add.
    tracer->shown_paths = hd_allocate(run->paths.count + 1, sizeof *tracer->shown_paths);
    for (uint32_t path = run->paths.count; tracer->shown_paths && path > 0; path--) {
        const bool exists = path < run->paths.count;
        tracer->shown_paths[path] |= !exists || hd_filter_keeps_path(&tracer->filter, path);
        tracer->shown_paths[exists ? run->paths.at[path].parent : 0] |= tracer->shown_paths[path];
    }
}

bool hd_write_trace(struct hd_run *run, const struct hd_query *query,
                    const struct hd_trace_writer *writer, struct hd_error *error)
{
    struct hd_tracer tracer = {.run = run,
                               .writer = writer,
                               .filter = {.run = run, .query = query},
                               .tracks = hd_allocate(run->tracks.count, sizeof *tracer.tracks),
                               .sources =
                                   hd_allocate(run->locations.count + 1, sizeof *tracer.sources)};
    choose_paths(&tracer);
    if (HD_SET_INIT(tracer.used_ids) && !hd_memory_failed()) {
        tracer.messages = hd_find_message_flows(&tracer);
        hd_trace_tasks(&tracer);
        hd_trace_activities(&tracer);
        hd_run_walk(run, &(struct hd_walk){query->range, &tracer, on_begin, on_end, on_run, on_wait,
                                           on_point, on_reading, on_gauge, .off_cpu = on_off_cpu});
        add_snapshots(&tracer, query->range);
    }
    if (!tracer.made_up_ids && tracer.used_ids.count <= 1 && hd_query_has_filters(query))
        hd_run_problem(run, "filtered_out", HD_NOTE, NULL, HD_NO_OFFSET,
                       "no event passes the filters, so the trace is empty");
    if (tracer.has_cut_depth)
        hd_run_problem(run, "folded", HD_NOTE, NULL, HD_NO_OFFSET,
                       "slices deeper than %d are left out, and drawn as one named " HD_DEEPER_NAME
                       ", since viewers cannot nest them",
                       HD_DEEPEST_SLICE);
    for (size_t id = 0; tracer.tracks && id < run->tracks.count; id++)
        free(tracer.tracks[id].shown.at);
    hd_message_flows_destroy(tracer.messages);
    free(tracer.tracks);
    free(tracer.sources);
    free(tracer.shown_paths);
    hd_dict_deinit(&tracer.used_ids.dict);
    hd_buffer_deinit(&tracer.text);
    hd_filter_deinit(&tracer.filter);
    return hd_check_memory(error);
}
