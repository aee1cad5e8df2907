// Merges the events of a process's locations by time, and hands each to what it concerns.
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/heap.h"
#include "import/otf2/converter.h"

struct merger {
    struct hd_otf2_converter converter;
    struct hd_otf2_reader *reader;
    struct hd_otf2_runner *runners;
    hd_heap heap;       // Of runners, by their next ticks.
    int64_t start, end; // The first is from the archive's first tick; the second from the first.
};

/** From the archive's first tick. A clock offset may put an event before that. */
static inline int64_t time_of(const struct hd_otf2_archive *archive, uint64_t tick)
{
    enum { FARTHEST_BIT = 60 };
    const int64_t ticks = (int64_t)(tick - archive->first_tick), limit = INT64_C(1) << FARTHEST_BIT;
    const long double time = archive->ticks_per_second
                                 ? (long double)ticks * HD_SECOND / archive->ticks_per_second
                                 : ticks;
    return time > limit ? limit : time < -limit ? -limit : (int64_t)time;
}

/** OTF2 has no checksums. One damaged time stamp must not drag all later ones along. */
static void mend_times(struct hd_otf2_runner *runner)
{
    struct hd_otf2_event *events = runner->batch.events.at;
    for (size_t i = 0, same_from = 0; i < runner->batch.events.count; i++) {
        const uint64_t before = i ? events[i - 1].tick : runner->tick,
                       earlier = same_from ? events[same_from - 1].tick : runner->tick;
        if (HD_UNLIKELY(events[i].tick < before)) {
            runner->location->flaws[HD_OTF2_BACKWARDS]++;
            if (i && earlier <= events[i].tick)
                for (size_t spike = same_from; spike < i; spike++)
                    events[spike].tick = same_from || runner->tick ? earlier : events[i].tick;
            else
                events[i].tick = before;
        }
        same_from = i && events[i].tick == events[i - 1].tick ? same_from : i;
    }
    runner->tick = events[runner->batch.events.count - 1].tick;
}

static bool refill(struct hd_otf2_runner *runner)
{
    runner->next = 0;
    if (!runner->source || !hd_read_otf2_batch(runner->source, &runner->batch))
        return false;
    mend_times(runner);
    return true;
}

static void take_event(struct hd_otf2_runner *runner, const struct hd_otf2_event *event)
{
    struct hd_otf2_converter *converter = runner->converter;
    const struct hd_otf2_archive *archive = converter->archive;
    if (event->kind == HD_OTF2_METRIC) {
        hd_take_otf2_metric(runner, event);
        return;
    }
    if (HD_UNLIKELY(runner->awaits_body) && event->kind != HD_OTF2_ENTER)
        hd_otf2_name_task(runner, 0);
    runner->location->flaws[HD_OTF2_PAUSED] += event->kind == HD_OTF2_PAUSE;
    converter->attributes =
        event->attributes ? &runner->batch.attributes.at[event->attributes - 1] : NULL;
    if (event->kind < HD_OTF2_ENTER || !runner->lane)
        return;
    if (event->kind >= HD_OTF2_SEND && event->kind <= HD_OTF2_CANCELLED)
        hd_take_otf2_transfer(runner, event);
    else if (archive->dialect == HD_OTF2_STANDARD || !converter->attributes)
        hd_take_standard_event(runner, event);
    else
        (archive->dialect == HD_OTTER_OPENMP ? hd_take_otter_event
                                             : hd_take_annotated_event)(runner, event);
}

static bool is_cut(const struct hd_otf2_location *location)
{
    return location->events.refusal ||
           (location->events.framing.ending != HD_OTF2_WHOLE &&
            (location->claims_events || location->events.framing.ending != HD_OTF2_MISSING));
}

static void finish(struct hd_otf2_runner *runner)
{
    if (runner->awaits_body)
        hd_otf2_name_task(runner, 0);
    while (runner->open_calls)
        hd_end_otf2_call(runner, HD_OTF2_NO_REFERENCE);
    if (runner->task) {
        hd_otf2_switch(runner, NULL);
        while (runner->implicit && !is_cut(runner->location))
            hd_otf2_end_member(runner);
        if (runner->implicit)
            runner->implicit->has_ended = true;
        hd_otf2_show(runner);
    }
    runner->location->flaws[HD_OTF2_NEVER_LEFT] +=
        is_cut(runner->location) ? 0 : (int64_t)runner->frames.count;
    HD_EACH(frame, runner->frames)
        if (frame->is_orphan && !is_cut(runner->location))
            hd_dict_put(runner->converter->endless, &frame->entry);
    if (runner->lane)
        hd_builder_end_track(runner->converter->builder, runner->track, runner->time);
    while (runner->lane && hd_lane_depth(runner->lane))
        hd_lane_leave(runner->lane, runner->time);
    runner->frames.count = 0;
}

static void merge(struct merger *merger)
{
    const struct hd_otf2_archive *archive = merger->converter.archive;
    while (merger->heap.count && !hd_memory_failed()) {
        struct hd_otf2_runner *runner = hd_heap_pop(&merger->heap);
        const int64_t until = merger->heap.count ? merger->heap.at[0].time : INT64_MAX;
        bool has_more = true;
        for (int64_t time;
             has_more &&
             (time = time_of(archive, runner->batch.events.at[runner->next].tick)) <= until;) {
            runner->time = HD_MAX(time - merger->start, runner->time);
            take_event(runner, &runner->batch.events.at[runner->next]);
            has_more = ++runner->next < runner->batch.events.count || refill(runner);
        }
        merger->end = HD_MAX(merger->end, runner->time);
        if (has_more)
            hd_heap_push(&merger->heap,
                         time_of(archive, runner->batch.events.at[runner->next].tick), runner);
        else
            finish(runner);
    }
}

static void open_locations(struct merger *merger)
{
    const struct hd_otf2_archive *archive = merger->converter.archive;
    const hd_id_vector *locations = &merger->converter.process->locations;
    for (size_t i = 0; i < locations->count; i++) {
        struct hd_otf2_location *location = &archive->locations.at[locations->at[i]];
        struct hd_otf2_runner *runner = &merger->runners[i];
        HD_AUTO_FREE char *events = hd_otf2_path(archive, location->id, ".evt"),
                          *definitions = hd_otf2_path(archive, location->id, ".def");
        if (!events || !definitions)
            return;
        location->events.framing = hd_frame_otf2_file(
            events, (struct hd_otf2_layout){archive->event_chunk, HD_OTF2_EVENTS});
        location->definitions.framing =
            hd_frame_otf2_file(definitions, (struct hd_otf2_layout){archive->definition_chunk,
                                                                    HD_OTF2_OWN_DEFINITIONS});
        location->events.refusal = merger->reader ? NULL : "the anchor cannot be opened again";
        *runner = (struct hd_otf2_runner){
            &merger->converter, location,
            .source = merger->reader ? hd_open_otf2_source(merger->reader, location) : NULL};
        if (refill(runner))
            hd_heap_push(&merger->heap, time_of(archive, runner->batch.events.at->tick), runner);
    }
}

static void put_metadata(struct hd_builder *builder, const char *key, const char *value)
{
    if (value && *value)
        hd_builder_metadata(builder, hd_bytes_of(key), hd_bytes_of(value));
}

/** Returns the track of the process. */
static uint32_t add_process(struct merger *merger)
{
    struct hd_otf2_converter *converter = &merger->converter;
    const struct hd_otf2_archive *archive = converter->archive;
    const struct hd_otf2_batch *first = &((struct hd_otf2_runner *)merger->heap.at[0].item)->batch;
    const struct hd_otf2_event *program =
        first->events.at->kind == HD_OTF2_PROGRAM && first->events.at->attributes ? first->events.at
                                                                                  : NULL;
    const uint64_t pid = program ? first->attributes.at[0].at[HD_OTF2_PROCESS_ID] : HD_OTF2_NONE;
    const int64_t rank = converter->process->rank;
    HD_AUTO_FREE char *title = hd_format("OTF2: %s", archive->anchor);
    put_metadata(converter->builder, "command", title);
    put_metadata(converter->builder, "format", "otf2");
    put_metadata(converter->builder, "otf2_version", archive->version);
    put_metadata(converter->builder, "creator", archive->creator);
    put_metadata(converter->builder, "program",
                 program ? hd_otf2_text(archive, program->subject) : NULL);
    const uint32_t rank_track = hd_builder_add_track(
                       converter->builder, HD_TRACK_RANK, 0,
                       archive->processes.count > 1 || rank >= 0 ? rank : 0, 0),
                   process = hd_builder_add_track(converter->builder, HD_TRACK_PROCESS, rank_track,
                                                  pid <= INT32_MAX ? (int64_t)pid
                                                                   : converter->process -
                                                                         archive->processes.at + 1,
                                                  0);
    hd_builder_name_track(converter->builder, process,
                          hd_otf2_text(archive, converter->process->name) ?: "process");
    converter->member = (struct hd_member){process,
                                           rank_track,
                                           rank,
                                           archive->world.count,
                                           .finishing = HD_NO_TIME,
                                           .finished = HD_NO_TIME};
    converter->comm =
        rank >= 0 && archive->world.count ? hd_builder_comm_log(converter->builder) : NULL;
    return process;
}

static void add_tracks(struct merger *merger)
{
    struct hd_otf2_converter *converter = &merger->converter;
    struct hd_builder *builder = converter->builder;
    const uint32_t process = add_process(merger);
    hd_builder_metric(builder, hd_bytes_of(HD_TIME_METRIC), "ns", HD_METRIC_MEASURED);
    for (size_t i = 0; i < converter->process->locations.count; i++) {
        struct hd_otf2_runner *runner = &merger->runners[i];
        const struct hd_otf2_location *location = runner->location;
        runner->track = process;
        if (!runner->batch.events.count || location->kind == HD_OTF2_RECORDER)
            continue;
        runner->time = runner->first_time =
            time_of(converter->archive, runner->batch.events.at->tick) - merger->start;
        runner->track = hd_builder_add_track(
            builder, location->kind == HD_OTF2_STREAM ? HD_TRACK_PROCESSOR : HD_TRACK_THREAD,
            process, (int64_t)(location->id & INT64_MAX), runner->time);
        hd_builder_name_track(builder, runner->track,
                              hd_otf2_text(converter->archive, location->name) ?: "thread");
        if (location->kind == HD_OTF2_STREAM)
            hd_builder_describe_track(builder, runner->track, "GPU", 0);
        runner->lane = hd_lane_create(builder, runner->track, runner->time);
    }
}

static void end_process(struct merger *merger)
{
    struct hd_otf2_converter *converter = &merger->converter;
    struct hd_member *member = &converter->member;
    bool has_gap = false;
    for (size_t i = 0; i < converter->process->locations.count; i++) {
        has_gap |= is_cut(merger->runners[i].location);
        hd_lane_destroy(HD_MOVE(merger->runners[i].lane), merger->end);
    }
    if (converter->last_id &&
        (has_gap || converter->lacks_waits || converter->process->tasks_with_dependences))
        hd_log_task_step(hd_builder_task_log(converter->builder),
                         (struct hd_task_step){HD_TASK_GAP, member->process, .time = merger->end});
    hd_builder_end_track(converter->builder, member->process, merger->end);
    if (!converter->comm)
        return;
    hd_log_otf2_calls(converter, has_gap);
    // An archive is written only by a job that finishes, though it may not have recorded that.
    if (member->finished == HD_NO_TIME)
        member->finishing = member->finished = merger->end;
    hd_log_member(converter->comm, member);
}

static void merger_deinit(struct merger *merger)
{
    struct hd_otf2_converter *converter = &merger->converter;
    hd_close_otf2_reader(merger->reader);
    for (size_t i = 0; merger->runners && i < converter->process->locations.count; i++) {
        free(merger->runners[i].batch.events.at);
        free(merger->runners[i].batch.attributes.at);
        free(merger->runners[i].frames.at);
    }
    struct hd_dict *tables[] = {&converter->sites.dict, &converter->regions.dict,
                                &converter->counters.dict, &converter->communicators.dict,
                                &converter->requests.dict};
    for (size_t i = 0; i < HD_COUNT(tables); i++)
        hd_dict_deinit(tables[i]);
    hd_otf2_tasks_deinit(converter);
    free(converter->calls.at);
    free(converter->steps.at);
    free(merger->runners);
    free(merger->heap.at);
}

static struct hd_draft convert(struct hd_import *import, size_t worker,
                               const struct hd_otf2_archive *archive,
                               struct hd_otf2_process *process, struct hd_dict *endless)
{
    HD_AUTO(merger_deinit)
    struct merger merger = {{archive, .process = process, .endless = endless},
                            hd_open_otf2_reader(archive),
                            .runners =
                                hd_allocate(process->locations.count, sizeof *merger.runners)};
    struct hd_otf2_converter *converter = &merger.converter;
    if (merger.runners && HD_DICT_INIT(converter->sites, location) &&
        HD_DICT_INIT(converter->regions, frame) && HD_DICT_INIT(converter->counters, readings) &&
        HD_DICT_INIT(converter->communicators, group) && HD_DICT_INIT(converter->requests, target))
        open_locations(&merger);
    if (!merger.heap.count || hd_memory_failed())
        return (struct hd_draft){0};
    merger.start = merger.heap.at[0].time;
    struct hd_draft draft = hd_begin_draft(
        import, worker,
        (struct hd_file_header){.rank = process->rank >= 0 ? (size_t)process->rank
                                                           : archive->world.count +
                                                                 (process - archive->processes.at),
                                .ranks = HD_MAX(archive->world.count, archive->processes.count),
                                .job = XXH3_64bits(archive->anchor, strlen(archive->anchor)),
                                .start_realtime = (int64_t)archive->date + merger.start});
    if (!(converter->builder = draft.builder))
        return draft;
    hd_builder_set_clock(draft.builder, 0);
    add_tracks(&merger);
    merge(&merger);
    end_process(&merger);
    hd_end_draft(&draft, merger.end);
    return draft;
}

struct hd_draft hd_convert_otf2_process(struct hd_import *import, size_t worker,
                                        const struct hd_otf2_archive *archive,
                                        struct hd_otf2_process *process)
{
    HD_AUTO_DICT HD_DICT(uint64_t) endless;
    if (!HD_SET_INIT(endless))
        return (struct hd_draft){0};
    const struct hd_draft draft = convert(import, worker, archive, process, &endless.dict);
    if (endless.count == 1)
        return draft;
    // Only the end has told crossed ends from lost ones.
    HD_EACH(id, process->locations) {
        struct hd_otf2_location *location = &archive->locations.at[*id];
        location->events = (struct hd_otf2_file){0};
        memset(location->flaws, 0, sizeof location->flaws);
    }
    process->tasks_with_dependences = 0;
    return convert(import, worker, archive, process, &endless.dict);
}
