// graph.h: what the files that make a job's graph share.
//
// Items are cut into pieces wherever they wait, make an event that matters, or create another.
// Events become pieces of no length. Whatever lies between a piece and the last of those that it
// follows becomes a delay, so that every chain is as long as the time that it took.
#pragma once
#include "import/legion/job.h"
#include "store/given_graph.h"

struct hd_wait_site {
    uint64_t log, type, backtrace;
    uint32_t location;
};

struct hd_legion_graph {
    struct hd_legion_writer *writer;
    struct hd_legion_job *job;
    uint32_t *first_piece;   // By item of the job, and one more.
    uint32_t *tasks;         // The same: its task in the graph, or 0.
    HD_VECTOR(int64_t) ends; // By piece, of those of items.
    HD_DICT(struct hd_legion_type) sites;
    HD_DICT(struct hd_legion_backtrace) backtraces; // Of the log at hand.
    HD_DICT(struct hd_wait_site) wait_sites;
    int64_t origin; // The first start of all.
};

static inline size_t hd_item_number(const struct hd_legion_graph *graph,
                                    const struct hd_legion_item *item)
{
    const struct hd_legion_log *log = hd_log_of(graph->job, item);
    return log->first_item + (item - log->items.at);
}

static inline struct hd_job_track hd_track_of_item(const struct hd_legion_graph *graph,
                                                   const struct hd_legion_item *item)
{
    return (struct hd_job_track){hd_log_of(graph->job, item)->node, hd_legion_track(item->place)};
}

// pieces.c
void hd_cut_legion_items(struct hd_legion_graph *graph);
/** The last of an item's pieces that had ended by then, or its first. 0 if it has none, or is NULL.
 */
uint32_t hd_piece_at(const struct hd_legion_graph *graph, const struct hd_legion_item *item,
                     int64_t time);
/** The item that created it, or NULL; and when. */
const struct hd_legion_item *hd_creator_of(const struct hd_legion_job *job,
                                           const struct hd_legion_item *item, int64_t *time);
/** The program's task that a task is a child of, or NULL. */
const struct hd_legion_item *hd_parent_of(const struct hd_legion_job *job,
                                          const struct hd_legion_item *task);

// dependences.c
/** Adds edges straight from task to task, for those who ask about the program's own alone. */
void hd_relate_legion_tasks(struct hd_legion_graph *graph);
