// Cuts a job's items into the pieces of its graph.
#include "base/radix.h"
#include "import/legion/graph.h"

enum { DEEPEST_PARENT = 1000 };

struct cut {
    uint64_t key; // Its time while they are sorted by that, and then its item.
    uint64_t other;
};

typedef HD_VECTOR(struct cut) cut_list;

/** The log has nothing of what such a thread did, or of when it waited. */
static bool is_outside_thread(const struct hd_legion_log *log, const struct hd_legion_item *item)
{
    return log->types.at[item->type].is_implicit && !log->types.at[item->type].variant &&
           !item->first_wait;
}

const struct hd_legion_item *hd_creator_of(const struct hd_legion_job *job,
                                           const struct hd_legion_item *item, int64_t *time)
{
    const struct hd_legion_log *log = hd_log_of(job, item);
    const struct hd_legion_item *creator = hd_legion_find(&job->items, item->creator);
    if (!creator || creator == item)
        return NULL;
    const struct hd_legion_log *its_log = hd_log_of(job, creator);
    // The profiler's tasks name what they have measured.
    *time = item->kind == HD_ACTIVITY_HANDLER && item->detail >= 0
                ? hd_job_time(its_log, item->detail)
            : item->create >= 0
                ? hd_job_time(log, item->create)
                : hd_job_time(its_log,
                              item->kind == HD_ACTIVITY_KERNEL ? creator->start : creator->stop);
    return creator;
}

const struct hd_legion_item *hd_parent_of(const struct hd_legion_job *job,
                                          const struct hd_legion_item *task)
{
    const struct hd_legion_operation *operation =
        task->kind == HD_ACTIVITY_TASK ? hd_operation_of(job, task->operation) : NULL;
    return operation ? hd_legion_find(&job->tasks, operation->parent) : NULL;
}

static void add_cut(const struct hd_legion_graph *graph, cut_list *cuts,
                    const struct hd_legion_item *item, int64_t time)
{
    if (item && hd_runs_on_processor(item))
        HD_PUSH(*cuts, (struct cut){HD_MAX(time, 0), hd_item_number(graph, item)});
}

/** By item, and then by time. */
static cut_list find_cuts(const struct hd_legion_graph *graph)
{
    const struct hd_legion_job *job = graph->job;
    cut_list cuts = {0};
    HD_EACH(id, job->resolved)
        for (const struct hd_legion_event *record = job->resolutions.at[*id].event; record;
             record = record->next)
            add_cut(graph, &cuts, hd_legion_find(&job->items, record->maker),
                    hd_time_of_making(job, &job->resolutions.at[*id], record));
    HD_EACH(log, job->logs) {
        HD_EACH(item, (*log)->items) {
            int64_t time = 0;
            const struct hd_legion_item *creator = hd_creator_of(job, item, &time);
            add_cut(graph, &cuts, creator, time);
        }
        HD_EACH(call, (*log)->calls) {
            const struct hd_legion_item *item =
                call->parent ? NULL : &(*log)->items.at[call->item - 1];
            add_cut(graph, &cuts, item, hd_job_time(*log, call->start));
            add_cut(graph, &cuts, item, hd_job_time(*log, call->stop));
        }
    }
    HD_RADIX_SORT(cuts);
    HD_EACH(cut, cuts)
        *cut = (struct cut){cut->other, cut->key};
    HD_RADIX_SORT(cuts);
    return cuts;
}

static uint32_t site_of(struct hd_legion_graph *graph, const struct hd_legion_log *log,
                        uint32_t type)
{
    struct hd_legion_type *known = hd_dict_entry(&graph->sites.dict, &log->types.at[type]);
    if (!known->location)
        known->location = hd_legion_location(graph->writer, known);
    return known->location;
}

static uint32_t task_of(struct hd_legion_graph *graph, const struct hd_legion_item *item, int depth)
{
    const struct hd_legion_log *log = hd_log_of(graph->job, item);
    uint32_t *task = &graph->tasks[hd_item_number(graph, item)];
    if (*task)
        return *task == UINT32_MAX ? 0 : *task;
    *task = UINT32_MAX; // Parents may form a circle.
    const struct hd_legion_item *parent =
        depth < DEEPEST_PARENT ? hd_parent_of(graph->job, item) : NULL;
    const uint32_t parent_task = parent ? task_of(graph, parent, depth + 1) : 0;
    return *task =
               hd_give_task(graph->writer->builder, site_of(graph, log, item->type), parent_task,
                            hd_job_time(log, item->create < 0 ? item->start : item->create));
}

struct cutter {
    struct hd_legion_graph *graph;
    const struct hd_legion_log *log;
    const struct hd_legion_item *item;
    const struct cut *cut, *end;
    size_t call; // The next outermost one that may hold a piece, by its place plus one.
    struct hd_given_piece piece;
};

static void end_piece(struct cutter *cutter, int64_t end)
{
    const struct hd_legion_log *log = cutter->log;
    const uint64_t number = cutter->item - log->items.at + 1;
    struct hd_given_piece piece = cutter->piece;
    piece.length = end - piece.start;
    for (; cutter->call && cutter->call <= log->calls.count &&
           log->calls.at[cutter->call - 1].item == number;
         cutter->call++) {
        const struct hd_legion_call *call = &log->calls.at[cutter->call - 1];
        if (call->parent || hd_job_time(log, call->stop) <= piece.start)
            continue;
        if (hd_job_time(log, call->start) <= piece.start)
            piece.site = site_of(cutter->graph, log, call->type);
        break;
    }
    hd_give_piece(cutter->graph->writer->builder, piece);
    HD_PUSH(cutter->graph->ends, end);
    cutter->piece.start = end;
}

static void cut_stretch(struct cutter *cutter, int64_t start, int64_t end, bool is_first)
{
    cutter->piece.start = start;
    for (; cutter->cut < cutter->end && (int64_t)cutter->cut->other < end; cutter->cut++) {
        const int64_t time = (int64_t)cutter->cut->other;
        if (time > cutter->piece.start || is_first)
            end_piece(cutter, HD_MAX(time, start));
        is_first = false;
    }
    end_piece(cutter, end);
}

static void cut_item(struct cutter *cutter)
{
    struct hd_legion_graph *graph = cutter->graph;
    const struct hd_legion_log *log = cutter->log;
    const struct hd_legion_item *item = cutter->item;
    const uint32_t task = task_of(graph, item, 0);
    if (is_outside_thread(log, item))
        return;
    cutter->piece = (struct hd_given_piece){.task = task,
                                            .site = site_of(graph, log, item->type),
                                            .track = hd_track_of_item(graph, item)};
    cutter->call = hd_runs_on_processor(item) ? item->first_call : 0;
    int64_t start = hd_job_time(log, item->start);
    graph->origin = HD_MIN(graph->origin, start);
    bool is_first = true;
    HD_EACH_OWN(wait, waits, first_wait, log, item)
    {
        cut_stretch(cutter, start, hd_job_time(log, wait->start), is_first);
        wait->piece_after = graph->ends.count;
        start = hd_job_time(log, wait->end);
        is_first = false;
    }
    cut_stretch(cutter, start, hd_job_time(log, item->stop), is_first);
}

void hd_cut_legion_items(struct hd_legion_graph *graph)
{
    HD_AUTO_VECTOR cut_list cuts = find_cuts(graph);
    struct cutter cutter = {.graph = graph};
    if (!HD_RESERVE(cuts, cuts.count + 1))
        return;
    cutter.end = cuts.at;
    HD_EACH(log, graph->job->logs) {
        HD_EACH(item, (*log)->items) {
            const size_t number = hd_item_number(graph, item);
            graph->first_piece[number] = graph->ends.count;
            for (cutter.cut = cutter.end;
                 cutter.end < cuts.at + cuts.count && cutter.end->key == number;)
                cutter.end++;
            cutter.log = *log;
            cutter.item = item;
            if (item->kind != HD_ACTIVITY_INSTANCE)
                cut_item(&cutter);
        }
    }
    graph->first_piece[graph->job->item_count] = graph->ends.count;
}

uint32_t hd_piece_at(const struct hd_legion_graph *graph, const struct hd_legion_item *item,
                     int64_t time)
{
    const uint32_t *first = item ? &graph->first_piece[hd_item_number(graph, item)] : NULL;
    if (!first || first[0] == first[1])
        return 0;
    const size_t ended = hd_count_at_most(graph->ends.at + first[0], first[1] - first[0],
                                          sizeof(int64_t), HD_MAX(time, 0));
    return first[0] + HD_MAX(ended, 1) - 1;
}
