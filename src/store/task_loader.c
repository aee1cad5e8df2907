// Makes tasks, pieces and edges of steps. It trusts none of them.
//
// An edge may lead to a piece that has not begun. So a task gets its next piece as soon as anything
// points to it, and fills it in when it runs.
#include "store/task_loader.h"

enum { MOST_ITEMS = INT32_MAX - 8, MOST_VARIABLES = (1 << 27) - 1 };

static __attribute__((noinline)) uint32_t add_site(struct hd_task_loader *loader, uint32_t location)
{
    struct hd_task_graph *graph = loader->graph;
    while (loader->site_by_location.count <= location)
        if (!HD_PUSH(loader->site_by_location, 0))
            return 0;
    const struct hd_task_site site = hd_site_of_location(graph->run, location);
    const uint32_t id = hd_dict_put(&graph->sites.dict, &site);
    graph->sites.at[id].location = location;
    return loader->site_by_location.at[location] = id;
}

uint32_t hd_site_for(struct hd_task_loader *loader, uint32_t location)
{
    const hd_id_vector *known = &loader->site_by_location;
    return location < known->count && known->at[location] ? known->at[location]
           : location                                     ? add_site(loader, location)
                                                          : 0;
}

/** Valid until the next call. */
static uint32_t *item_of_id(struct hd_task_loader *loader, uint64_t id)
{
    const uint64_t number = id / HD_ID_PAGE;
    if (!loader->recent_page || loader->ids.at[loader->recent_page].number != number)
        loader->recent_page = hd_dict_put(&loader->ids.dict, &number);
    return &loader->ids.at[loader->recent_page].items[id % HD_ID_PAGE];
}

static uint32_t find_task(struct hd_task_loader *loader, uint64_t id)
{
    const uint32_t item = id ? *item_of_id(loader, id) : 0;
    return item & HD_SIGNAL_BIT ? 0 : item;
}

uint32_t hd_add_piece(struct hd_task_graph *graph, struct hd_piece piece)
{
    if (graph->pieces.count >= MOST_ITEMS)
        hd_memory_note_failure();
    return HD_PUSH(graph->pieces, piece) ? graph->pieces.count - 1 : 0;
}

uint32_t hd_append_piece(struct hd_task_loader *loader, uint32_t id, int64_t time)
{
    struct hd_task *task = &loader->graph->tasks.at[id];
    task->last = hd_add_piece(loader->graph,
                              (struct hd_piece){.start = time, .task = id, .previous = task->last});
    loader->links.at[id].last_is_reserved = true;
    return task->last;
}

/** For an edge to lead to. */
static uint32_t next_piece(struct hd_task_loader *loader, uint32_t task, int64_t time)
{
    return loader->links.at[task].last_is_reserved ? loader->graph->tasks.at[task].last
                                                   : hd_append_piece(loader, task, time);
}

/** For an edge to start from. */
static uint32_t latest_piece(struct hd_task_loader *loader, uint32_t task)
{
    loader->links.at[task].last_is_reserved = false;
    return loader->graph->tasks.at[task].last;
}

void hd_add_edge(struct hd_task_graph *graph, uint32_t source, uint32_t target,
                 enum hd_edge_kind kind)
{
    if (graph->edges.count >= MOST_ITEMS)
        hd_memory_note_failure();
    if (source && target)
        HD_PUSH(graph->edges, (struct hd_edge){.source = source, .target = target, .kind = kind});
}

uint32_t hd_add_plain_task(struct hd_task_loader *loader, struct hd_task task)
{
    struct hd_task_graph *graph = loader->graph;
    const uint32_t index = graph->tasks.count;
    const uint32_t sibling = task.parent ? loader->links.at[task.parent].newest_child : 0;
    if (!HD_RESERVE(graph->tasks, index + 1) ||
        !HD_PUSH(loader->links, (struct hd_task_links){.older_sibling = sibling}))
        return 0;
    graph->tasks.at[graph->tasks.count++] = task;
    graph->tasks.at[index].first = hd_append_piece(loader, index, task.created);
    loader->links.at[task.parent].newest_child = index;
    return index;
}

static uint32_t add_task(struct hd_task_loader *loader, uint64_t id, struct hd_task task)
{
    const uint32_t index = hd_add_plain_task(loader, task);
    return *item_of_id(loader, id) = index;
}

static bool is_wait(const struct hd_task_graph *graph, uint32_t site)
{
    return graph->sites.at[site].kind == HD_FUNCTION_WAIT;
}

/** Ends the track's piece or wait, at the track's time. */
void hd_stop_track(struct hd_task_loader *loader, uint32_t track)
{
    struct hd_task_graph *graph = loader->graph;
    struct hd_track_place *place = &loader->places[track];
    const int64_t length = place->time - place->since;
    if (place->piece) {
        graph->pieces.at[place->piece].length = length;
    } else if (place->task && (length || place->wait_is_new)) {
        HD_PUSH(graph->waits,
                (struct hd_wait){place->since, length, place->task, track, place->site,
                                 place->wait_is_new, loader->links.at[place->task].signal});
    }
    *place = (struct hd_track_place){.time = place->time};
}

void hd_start_track(struct hd_task_loader *loader, uint32_t track, uint32_t task, uint32_t site)
{
    struct hd_task_graph *graph = loader->graph;
    struct hd_track_place *place = &loader->places[track];
    *place = (struct hd_track_place){
        .time = place->time, .since = place->time, .task = task, .site = site};
    if (is_wait(graph, site))
        return;
    place->piece = next_piece(loader, task, place->time);
    loader->links.at[task].last_is_reserved = false;
    loader->links.at[task].signal = 0;
    if (!place->piece)
        return;
    struct hd_piece *piece = &graph->pieces.at[place->piece];
    piece->start = place->time;
    piece->track = track;
    piece->site = site;
    if (!graph->tasks.at[task].site)
        graph->tasks.at[task].site = site;
}

/** If the track works in the task, ends that piece. Returns the site to go on at, or 0. */
static uint32_t interrupt(struct hd_task_loader *loader, uint32_t track, uint32_t task)
{
    const struct hd_track_place place = loader->places[track];
    if (!place.piece || place.task != task)
        return 0;
    hd_stop_track(loader, track);
    return place.site;
}

static void move_track(struct hd_task_loader *loader, const struct hd_task_step *step)
{
    struct hd_track_place *place = &loader->places[step->track];
    const uint32_t site = step->time < loader->range.end ? hd_site_for(loader, step->site) : 0;
    uint32_t task = site ? find_task(loader, step->task) : 0;
    if (site && step->task && !task) {
        loader->graph->has_gaps = true;
        task = add_task(loader, step->task,
                        (struct hd_task){.created = place->time, .began_earlier = true});
    }
    if (task == place->task && site == place->site)
        return;
    const bool was_working = place->piece && place->task == task;
    hd_stop_track(loader, step->track);
    if (task)
        hd_start_track(loader, step->track, task, site);
    place->wait_is_new = was_working;
}

/** The track was in a task as the range began. */
static void enter_range(struct hd_task_loader *loader, uint32_t track)
{
    struct hd_track_place *place = &loader->places[track];
    const struct hd_task_step step = {.track = track,
                                      .time = place->time,
                                      .task = place->earlier_task,
                                      .site = place->earlier_site};
    place->earlier_site = 0;
    move_track(loader, &step);
}

void hd_stop_tracks(struct hd_task_loader *loader, int64_t time)
{
    HD_EACH(track, loader->busy_tracks) {
        struct hd_track_place *place = &loader->places[*track];
        if (place->earlier_site && time > loader->range.start)
            enter_range(loader, *track);
        if (loader->weaver)
            hd_weave_calls(loader, *track, time);
        place->time = HD_MAX(place->time, HD_MIN(time, loader->range.end));
        hd_stop_track(loader, *track);
        place->time = 0;
    }
    loader->busy_tracks.count = 0;
}

static void create(struct hd_task_loader *loader, const struct hd_task_step *step)
{
    const struct hd_track_place place = loader->places[step->track];
    const uint32_t parent =
        step->kind == HD_TASK_CREATE ? place.task : find_task(loader, step->other);
    loader->unknown_tasks +=
        step->kind == HD_TASK_CREATE_UNDER && step->other && !parent && !loader->expects_unknown;
    const uint32_t site = interrupt(loader, step->track, place.task);
    const uint32_t source = site ? place.piece : latest_piece(loader, parent);
    const uint32_t task = add_task(loader, step->task,
                                   (struct hd_task){.created = place.time,
                                                    .site = hd_site_for(loader, step->site),
                                                    .parent = parent});
    hd_add_edge(loader->graph, source, loader->graph->tasks.at[task].first, HD_EDGE_CREATES);
    if (site)
        hd_start_track(loader, step->track, place.task, site);
}

/** Makes a piece follow the task's children from `first` on, and all their descendants. */
static void cover(struct hd_task_loader *loader, uint32_t task, uint32_t first, uint32_t piece)
{
    struct hd_task_links *links = loader->links.at;
    for (uint32_t child; (child = links[task].newest_child) && child >= first;) {
        links[child].covered_at = piece;
        links[task].newest_child = links[child].older_sibling;
    }
}

static uint32_t signal_for(struct hd_task_loader *loader, uint64_t id, int64_t time)
{
    uint32_t *item = item_of_id(loader, id);
    if (!(*item & HD_SIGNAL_BIT))
        *item = hd_add_piece(loader->graph, (struct hd_piece){.start = time}) | HD_SIGNAL_BIT;
    return *item & ~HD_SIGNAL_BIT;
}

static void join(struct hd_task_loader *loader, const struct hd_task_step *step, uint32_t task,
                 uint32_t other)
{
    const int64_t time = loader->places[step->track].time;
    const uint32_t next = next_piece(loader, task, time);
    struct hd_task_links *links = loader->links.at;
    if (step->kind == HD_TASK_JOIN_CHILDREN) {
        for (uint32_t child = links[task].newest_child; child && !links[child].awaited_at;
             child = links[child].older_sibling)
            links[child].awaited_at = next;
    } else if (step->kind == HD_TASK_JOIN_GROUP) {
        const struct hd_task_group group = loader->groups.at[links[task].group];
        links[task].group = group.outer;
        cover(loader, task, group.first_task, next);
    } else if (step->kind == HD_TASK_JOIN_ALL) {
        cover(loader, task, 0, next);
    } else if (step->kind == HD_TASK_JOIN_TASK) {
        HD_PUSH(loader->after_tasks,
                (struct hd_edge){.source = other, .target = next, .kind = HD_EDGE_WAITS});
    } else {
        hd_add_edge(loader->graph, signal_for(loader, step->other, time), next, HD_EDGE_WAITS);
    }
}

/** The steps that end a piece, if their task is working. */
static void synchronise(struct hd_task_loader *loader, const struct hd_task_step *step,
                        uint32_t task, uint32_t other)
{
    const uint32_t site = interrupt(loader, step->track, task);
    if (step->kind == HD_TASK_ARRIVE) {
        const uint32_t signal = signal_for(loader, step->other, loader->places[step->track].time);
        hd_add_edge(loader->graph, latest_piece(loader, task), signal, HD_EDGE_WAITS);
        cover(loader, task, 0, signal);
        loader->links.at[task].signal = signal;
    } else if (step->kind == HD_TASK_FULFIL) {
        HD_PUSH(loader->fulfilments,
                (struct hd_edge){.source = latest_piece(loader, task), .target = other});
    } else {
        join(loader, step, task, other);
    }
    if (site)
        hd_start_track(loader, step->track, task, site);
}

static void depend(struct hd_task_loader *loader, const struct hd_task_step *step, uint32_t task,
                   uint32_t other)
{
    const struct hd_run *run = loader->graph->run;
    const uint32_t variable = step->site ? hd_site_of_location(run, step->site).name : 0;
    HD_PUSH(loader->after_tasks,
            (struct hd_edge){.source = other,
                             .target = loader->graph->tasks.at[task].first,
                             .kind = HD_EDGE_DEPENDS,
                             .dependence = step->dependence,
                             .variable = variable <= MOST_VARIABLES ? variable : 0});
}

static void relate(struct hd_task_loader *loader, const struct hd_task_step *step)
{
    struct hd_task_graph *graph = loader->graph;
    const bool needs_other = hd_step_has_other(step->kind) && step->kind != HD_TASK_AWAIT &&
                             step->kind != HD_TASK_ARRIVE;
    const uint32_t task = find_task(loader, step->task),
                   other = needs_other ? find_task(loader, step->other) : 0;
    if (!task || (needs_other && !other)) {
        loader->unknown_tasks += !loader->expects_unknown;
    } else if (step->kind == HD_TASK_END) {
        graph->tasks.at[task].has_ended = true;
    } else if (step->kind == HD_TASK_HELPS) {
        graph->tasks.at[task].is_helper = true;
    } else if (step->kind == HD_TASK_OPEN_GROUP) {
        if (HD_PUSH(loader->groups,
                    (struct hd_task_group){graph->tasks.count, loader->links.at[task].group}))
            loader->links.at[task].group = loader->groups.count - 1;
    } else if (step->kind == HD_TASK_DEPEND) {
        depend(loader, step, task, other);
    } else {
        synchronise(loader, step, task, other);
    }
}

void hd_take_task_step(struct hd_task_loader *loader, const struct hd_task_step *step)
{
    if (step->kind == HD_TASK_GAP) {
        loader->graph->has_gaps = loader->expects_unknown = true;
        if (!step->track) // Damage, which may have cost any track its steps.
            hd_stop_tracks(loader, 0);
        return;
    }
    struct hd_track_place *place = &loader->places[step->track];
    if (HD_UNLIKELY(!place->time) && HD_PUSH(loader->busy_tracks, step->track))
        place->time = HD_MAX(loader->range.start, 1);
    if (HD_UNLIKELY(step->time < loader->range.start)) { // Only where the track is matters.
        if (step->kind == HD_TASK_AT) {
            place->earlier_task = step->task;
            place->earlier_site = step->site;
        }
        return;
    }
    if (HD_UNLIKELY(place->earlier_site))
        enter_range(loader, step->track);
    if (HD_UNLIKELY(loader->weaver) && hd_step_is_timed(step->kind))
        hd_weave_calls(loader, step->track, step->time);
    if (hd_step_is_timed(step->kind))
        place->time = HD_MAX(place->time, HD_MIN(step->time, loader->range.end));
    if (step->kind == HD_TASK_AT)
        move_track(loader, step);
    else if (step->time >= loader->range.end)
        loader->expects_unknown = true;
    else if (hd_step_creates(step->kind))
        create(loader, step);
    else
        relate(loader, step);
}
