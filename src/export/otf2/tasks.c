// Teams, their waits and the lives of tasks, as notes. The bodies of tasks are spans.
#include "export/otf2/writer.h"
#include "store/activities.h"

static void note(struct hd_otf2_writer *writer, enum hd_otf2_note_kind kind, int64_t time,
                 uint32_t track, uint32_t subject)
{
    hd_otf2_note(writer, (struct hd_otf2_note){time, track, kind, .subject = subject});
}

/** The track of the piece that has created it, or 0. */
static uint32_t creating_track(const struct hd_task_graph *graph, const struct hd_task *task)
{
    HD_EACH_EDGE(edge, graph, task->first)
        if (edge->kind == HD_EDGE_CREATES)
            return graph->pieces.at[hd_last_real_piece(graph, edge->source)].track;
    return 0;
}

/** Of a member of a team. */
struct life {
    struct hd_range range;
    uint32_t track;
    uint32_t wait; // The site of the last, which may go on.
    int64_t wait_end;
    struct hd_range team; // Of the members that it has forked, while they are gathered.
    uint32_t team_size, team_track;
    bool is_within_task;
};

static void extend(struct life *life, uint32_t track, int64_t start, int64_t length)
{
    life->range = (struct hd_range){life->track ? HD_MIN(life->range.start, start) : start,
                                    HD_MAX(life->range.end, start + length)};
    life->track = track;
}

static void end_wait(struct hd_otf2_writer *writer, struct life *life)
{
    if (life->wait)
        note(writer, HD_NOTE_LEAVE, life->wait_end, life->track,
             hd_otf2_region_of(writer, writer->graph.sites.at[life->wait]));
    life->wait = 0;
}

/** A wait in which other tasks run has several stretches, and becomes one region. */
static void note_waits(struct hd_otf2_writer *writer, struct life *lives)
{
    const struct hd_task_graph *graph = &writer->graph;
    HD_EACH(wait, graph->waits) {
        struct life *life = &lives[wait->task];
        if (graph->tasks.at[wait->task].number)
            note(writer, HD_NOTE_RUN, wait->start, wait->track, wait->task);
        extend(life, wait->track, wait->start, wait->length);
        if (life->is_within_task) // Those are spans.
            continue;
        if (wait->is_first || wait->site != life->wait) {
            end_wait(writer, life);
            note(writer, HD_NOTE_ENTER, wait->start, wait->track,
                 hd_otf2_region_of(writer, graph->sites.at[wait->site]));
        }
        life->wait = wait->site;
        life->wait_end = wait->start + HD_MAX(wait->length, 1);
        life->range.end = HD_MAX(life->range.end, life->wait_end);
    }
    for (size_t id = 1; id < graph->tasks.count; id++)
        end_wait(writer, &lives[id]);
}

static void end_team(struct hd_otf2_writer *writer, struct life *parent)
{
    if (parent->team_size) {
        note(writer, HD_NOTE_FORK, parent->team.start, parent->team_track, parent->team_size);
        note(writer, HD_NOTE_JOIN, parent->team.end, parent->team_track, 0);
    }
    parent->team_size = 0;
}

static void note_member(struct hd_otf2_writer *writer, struct life *lives,
                        const struct hd_task *task)
{
    const struct hd_task_graph *graph = &writer->graph;
    const struct life *life = &lives[task - graph->tasks.at];
    struct life *parent = &lives[task->parent];
    const uint32_t region = hd_otf2_region_of(writer, graph->sites.at[task->site]);
    if (life->range.start >= parent->team.end)
        end_team(writer, parent);
    parent->team = (struct hd_range){
        parent->team_size ? HD_MIN(parent->team.start, life->range.start) : life->range.start,
        HD_MAX(parent->team.end, life->range.end)};
    parent->team_track = creating_track(graph, task);
    parent->team_size++;
    note(writer, HD_NOTE_TEAM_BEGIN, life->range.start, life->track, region);
    note(writer, HD_NOTE_TEAM_END, life->range.end, life->track, region);
}

bool hd_note_otf2_tasks(struct hd_otf2_writer *writer, struct hd_error *error)
{
    const struct hd_query *query = writer->filter.query;
    const struct hd_task_graph *graph = &writer->graph;
    // A runtime's own graph joins tasks across processes, which OTF2 cannot.
    if (!hd_has_task_steps(writer->run) || hd_has_activities(writer->run) ||
        hd_query_has_context_filters(query))
        return true;
    if (!hd_task_graph_init(&writer->graph, writer->run, query->range, NULL, error))
        return false;
    HD_AUTO_FREE struct life *lives = hd_allocate(graph->tasks.count, sizeof *lives);
    writer->task_names = hd_allocate(graph->tasks.count, sizeof *writer->task_names);
    if (!hd_check_memory(error))
        return false;
    for (size_t id = 1; id < graph->tasks.count; id++)
        lives[id].is_within_task =
            graph->tasks.at[id].number || lives[graph->tasks.at[id].parent].is_within_task;
    HD_EACH(task, graph->tasks) { // Those that fork come first in their teams.
        const uint32_t track = task->parent ? 0 : graph->pieces.at[task->first].track;
        if (track && hd_filter_keeps_track(&writer->filter, track))
            hd_otf2_thread_of(writer, track);
    }
    HD_EACH(piece, graph->pieces) {
        if (piece->site && graph->tasks.at[piece->task].number)
            note(writer, HD_NOTE_RUN, piece->start, piece->track, piece->task);
        if (piece->site)
            extend(&lives[piece->task], piece->track, piece->start, piece->length);
    }
    note_waits(writer, lives);
    for (uint32_t id = 1; id < graph->tasks.count; id++) {
        const struct hd_task *task = &graph->tasks.at[id];
        const uint32_t creator = creating_track(graph, task),
                       track = creator ? creator : lives[id].track;
        struct hd_otf2_thread *thread =
            task->number && track && hd_filter_keeps_track(&writer->filter, track)
                ? hd_otf2_thread_of(writer, track)
                : NULL;
        if (thread) {
            writer->task_names[id] =
                (struct hd_otf2_task_name){thread->number, ++thread->created, lives[id].range.end};
            note(writer, HD_NOTE_CREATE, task->created, track, id);
        } else if (!task->number && task->parent && !task->is_helper &&
                   lives[id].range.end > lives[id].range.start) {
            note_member(writer, lives, task);
        }
    }
    for (size_t id = 1; id < graph->tasks.count; id++)
        end_team(writer, &lives[id]);
    return hd_check_memory(error);
}
