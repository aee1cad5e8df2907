// Weaves calls and messages into a task graph.
//
// A call ends the piece that its thread was working on. What is left of the call after its wait is
// a piece too, and follows the piece before each call that it needed. A thread that tells of no
// tasks gets one for all its work.
#include "base/clock.h"
#include "store/comm_graph.h"
#include "store/task_loader.h"

struct woven_track {
    uint32_t next_call;
    uint32_t own_task;  // 0 until it has needed one.
    uint32_t last_task; // That its last call was in.
    uint32_t last_piece;
};

struct call_pieces {
    uint32_t next; // The call after it on its track.
    uint32_t before, rest;
};

struct call_sites {
    uint32_t path, before, rest;
    bool is_work; // Its rest is.
};

struct hd_weaver {
    const struct hd_comm_graph *comm;
    struct hd_task_graph *graph;
    struct woven_track *tracks;
    struct call_pieces *calls;
    HD_DICT(struct call_sites) sites;
    uint32_t serial_site;
};

static uint32_t put_site(struct hd_task_graph *graph, struct hd_task_site site)
{
    const uint32_t id = hd_dict_put(&graph->sites.dict, &site);
    graph->sites.at[id].location =
        graph->sites.at[id].location ? graph->sites.at[id].location : site.location;
    return id;
}

static const struct call_sites *sites_of(struct hd_weaver *weaver, uint32_t path)
{
    struct call_sites *sites = hd_dict_entry(&weaver->sites.dict, &path);
    if (sites->rest)
        return sites;
    struct hd_run *run = weaver->graph->run;
    const struct hd_call_site site = hd_call_site_of(run, path);
    const uint32_t location = run->paths.at[site.caller ? site.stack : path].location;
    sites->before =
        put_site(weaver->graph,
                 (struct hd_task_site){hd_call_site_text(run, "work before ", path), site.file,
                                       site.line, HD_FUNCTION_CONSTRUCT, 0, location});
    sites->rest = put_site(weaver->graph,
                           (struct hd_task_site){hd_call_site_text(run, "", path), site.file,
                                                 site.line, HD_FUNCTION_MPI, site.name, location});
    sites->is_work = !hd_starts_or_ends_mpi(run, site.name);
    return sites;
}

void hd_begin_weaving(struct hd_task_loader *loader, const struct hd_comm_graph *comm)
{
    struct hd_task_graph *graph = loader->graph;
    struct hd_weaver *weaver = loader->weaver = hd_allocate(1, sizeof *weaver);
    if (!weaver)
        return;
    *weaver =
        (struct hd_weaver){.comm = comm,
                           .graph = graph,
                           .tracks = hd_allocate(graph->run->tracks.count, sizeof *weaver->tracks),
                           .calls = hd_allocate(comm->calls.count, sizeof *weaver->calls)};
    const uint32_t serial = hd_intern(&graph->run->strings, hd_bytes_of(HD_SERIAL_NAME));
    weaver->serial_site = put_site(
        graph,
        (struct hd_task_site){.name = serial, .kind = HD_FUNCTION_CONSTRUCT, .construct = serial});
    for (uint32_t id = 1; (weaver->sites.at || HD_DICT_INIT(weaver->sites, before)) &&
                          !hd_memory_failed() && id < comm->calls.count;
         id++) {
        const struct hd_comm_call *call = &comm->calls.at[id];
        *(call->previous ? &weaver->calls[call->previous].next
                         : &weaver->tracks[call->track].next_call) = id;
    }
    graph->has_messages = true;
    graph->has_gaps |= comm->has_gaps;
    graph->covered.end =
        HD_MAX(HD_MIN(graph->covered.end, comm->known_until), graph->covered.start);
    loader->range.end = HD_MIN(loader->range.end, HD_MAX(comm->known_until, loader->range.start));
}

static int64_t within_range(const struct hd_task_loader *loader, int64_t time)
{
    return HD_MIN(HD_MAX(time, loader->range.start), loader->range.end);
}

/** Puts a thread that is in no task into its own, at work since its last call. */
static void enter_own_task(struct hd_task_loader *loader, const struct hd_comm_call *call)
{
    struct hd_weaver *weaver = loader->weaver;
    struct woven_track *track = &weaver->tracks[call->track];
    struct hd_track_place *place = &loader->places[call->track];
    const int64_t since = hd_is_seen(weaver->comm, call->previous)
                              ? weaver->comm->calls.at[call->previous].end
                              : call->begin;
    place->time = HD_MAX(place->time, within_range(loader, since));
    if (!track->own_task)
        track->own_task = hd_add_plain_task(loader, (struct hd_task){.created = place->time,
                                                                     .site = weaver->serial_site,
                                                                     .has_ended = true});
    if (track->own_task)
        hd_start_track(loader, call->track, track->own_task, weaver->serial_site);
}

static void weave_call(struct hd_task_loader *loader, uint32_t id)
{
    struct hd_weaver *weaver = loader->weaver;
    struct hd_task_graph *graph = loader->graph;
    const struct hd_comm_call *call = &weaver->comm->calls.at[id];
    struct woven_track *track = &weaver->tracks[call->track];
    struct hd_track_place *place = &loader->places[call->track];
    const struct hd_track_place was = *place;
    if (!was.task)
        enter_own_task(loader, call);
    const uint32_t task = place->task, before = place->piece;
    if (!before) // It waits for something else, as far as is known.
        return;
    const struct call_sites sites = *sites_of(weaver, call->site);
    if (graph->sites.at[place->site].name == graph->sites.at[weaver->serial_site].name)
        graph->pieces.at[before].site = sites.before;
    if (track->last_task && track->last_task != task &&
        (task == track->own_task || track->last_task == track->own_task))
        hd_add_edge(graph, track->last_piece, before, HD_EDGE_MESSAGE);
    place->time = HD_MAX(place->time, within_range(loader, call->begin));
    hd_stop_track(loader, call->track);
    weaver->calls[id].before = track->last_piece = before;
    track->last_task = task;
    if (sites.is_work) {
        place->time = HD_MAX(place->time, within_range(loader, hd_end_of_wait(weaver->comm, call)));
        hd_start_track(loader, call->track, task, sites.rest);
        weaver->calls[id].rest = track->last_piece = place->piece;
    }
    place->time = HD_MAX(place->time, within_range(loader, call->end));
    hd_stop_track(loader, call->track);
    if (was.task)
        hd_start_track(loader, call->track, was.task, was.site);
}

void hd_weave_calls(struct hd_task_loader *loader, uint32_t track, int64_t time)
{
    struct hd_weaver *weaver = loader->weaver;
    if (hd_memory_failed())
        return;
    for (uint32_t *id = &weaver->tracks[track].next_call; *id; *id = weaver->calls[*id].next) {
        const struct hd_comm_call *call = &weaver->comm->calls.at[*id];
        if (call->site && call->begin >= time)
            return;
        if (call->site && call->end >= loader->range.start &&
            weaver->comm->calls.at[call->previous].end < loader->range.end)
            weave_call(loader, *id);
    }
}

/** An edge against the order of time could close a cycle, and is no true need. */
static bool is_in_time(const struct hd_weaver *weaver, uint32_t needed, uint32_t call)
{
    const struct hd_comm_call *calls = weaver->comm->calls.at;
    return calls[needed].track != calls[call].track && calls[needed].begin <= calls[call].end;
}

static void add_need(struct hd_weaver *weaver, uint32_t needed, uint32_t call)
{
    if (is_in_time(weaver, needed, call))
        hd_add_edge(weaver->graph, weaver->calls[needed].before, weaver->calls[call].rest,
                    HD_EDGE_MESSAGE);
}

struct meeting {
    struct hd_weaver *weaver;
    const struct hd_gathering *gathering;
    uint32_t signal;
};

static void take_need(void *state, const struct hd_visit *visit, uint32_t needed)
{
    struct meeting *meeting = state;
    struct hd_weaver *weaver = meeting->weaver;
    const struct hd_comm_graph *comm = weaver->comm;
    const uint32_t rest = weaver->calls[visit->side.done].rest;
    if (!hd_needs_everyone(visit)) {
        add_need(weaver, needed, visit->side.done);
    } else if (rest && comm->calls.at[needed].begin <= comm->calls.at[visit->side.done].end) {
        if (!meeting->signal) {
            meeting->signal = hd_add_piece(
                weaver->graph, (struct hd_piece){.start = comm->calls.at[needed].begin});
            for (size_t i = 0; i < meeting->gathering->count; i++)
                hd_add_edge(
                    weaver->graph,
                    weaver->calls[comm->visits.at[meeting->gathering->first + i].side.posted]
                        .before,
                    meeting->signal, HD_EDGE_MESSAGE);
        }
        hd_add_edge(weaver->graph, meeting->signal, rest, HD_EDGE_MESSAGE);
    } else { // It has left before the last came.
        add_need(weaver, comm->calls.at[visit->side.done].cause, visit->side.done);
    }
}

static void add_edges(struct hd_weaver *weaver)
{
    const struct hd_comm_graph *comm = weaver->comm;
    HD_EACH(message, comm->messages) {
        add_need(weaver, message->send.posted, message->receive.done);
        add_need(weaver, message->send.posted, message->peek);
    }
    HD_EACH(gathering, comm->gatherings)
        hd_each_need(comm, gathering, take_need, &(struct meeting){weaver, gathering, 0});
    for (uint32_t id = 1; id < comm->calls.count; id++) {
        const struct hd_comm_call *call = &comm->calls.at[id];
        if (call->cause && (call->wait_state == HD_LATE_RECEIVER || call->is_polls))
            add_need(weaver, call->cause, id);
    }
}

void hd_end_weaving(struct hd_task_loader *loader)
{
    struct hd_weaver *weaver = loader->weaver;
    for (uint32_t track = 1; track < loader->graph->run->tracks.count; track++)
        hd_weave_calls(loader, track, INT64_MAX);
    if (!hd_memory_failed())
        add_edges(weaver);
    hd_dict_deinit(&weaver->sites.dict);
    free(weaver->tracks);
    free(weaver->calls);
    free(HD_MOVE(loader->weaver));
}
