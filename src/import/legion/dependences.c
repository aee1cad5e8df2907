// Which task created which, and which waited for which through events, copies and fills.
#include "import/legion/graph.h"

/** A barrier leads back through all its generations. */
enum { MOST_EVENTS_PASSED = 1000 };

struct search {
    struct hd_legion_graph *graph;
    HD_VECTOR(uint64_t) events;
    uint32_t *visitors; // By item.
};

static void pass_event(struct search *search, struct hd_legion_resolution *resolution,
                       uint32_t visitor)
{
    if (resolution->visitor == visitor)
        return;
    resolution->visitor = visitor;
    for (const struct hd_legion_event *record = resolution->event;
         record && search->events.count < MOST_EVENTS_PASSED; record = record->next) {
        const uint64_t *inputs = search->graph->job->logs.at[record->log]->inputs.at;
        for (size_t i = record->first_input; i < record->first_input + record->inputs; i++)
            if (!resolution->chosen || resolution->chosen == inputs[i])
                HD_PUSH(search->events, inputs[i]);
    }
}

static void add_dependences(struct search *search, const struct hd_legion_item *task,
                            uint32_t first, int64_t start)
{
    struct hd_legion_graph *graph = search->graph;
    search->events.count = 0;
    HD_PUSH(search->events, task->critical);
    for (size_t next = 0; next < HD_MIN(search->events.count, MOST_EVENTS_PASSED); next++) {
        const uint64_t event = search->events.at[next];
        struct hd_legion_resolution *resolution = hd_resolution_of(graph->job, event);
        const struct hd_legion_item *item =
            resolution ? NULL : hd_legion_find(&graph->job->items, event);
        if (resolution)
            pass_event(search, resolution, first);
        if (!item || search->visitors[hd_item_number(graph, item)] == first)
            continue;
        search->visitors[hd_item_number(graph, item)] = first;
        const uint32_t last = hd_piece_at(graph, item, INT64_MAX);
        if (item->kind == HD_ACTIVITY_TASK && item != task && graph->ends.at[last] <= start)
            hd_give_edge(graph->writer->builder, last, first, HD_EDGE_DEPENDS);
        else if (!hd_runs_on_processor(item))
            HD_PUSH(search->events, item->critical);
    }
}

void hd_relate_legion_tasks(struct hd_legion_graph *graph)
{
    struct search search = {graph,
                            .visitors = hd_allocate(graph->job->item_count, sizeof(uint32_t))};
    HD_EACH(log, graph->job->logs) {
        HD_EACH(item, (*log)->items) {
            const uint32_t first =
                item->kind == HD_ACTIVITY_TASK && search.visitors ? hd_piece_at(graph, item, 0) : 0;
            if (!first)
                continue;
            const int64_t start = hd_job_time(*log, item->start);
            const uint32_t creation = hd_piece_at(graph, hd_parent_of(graph->job, item),
                                                  hd_job_time(*log, HD_MAX(item->create, 0)));
            if (graph->ends.at[creation] <= start && creation != first)
                hd_give_edge(graph->writer->builder, creation, first, HD_EDGE_CREATES);
            add_dependences(&search, item, first, start);
        }
    }
    free(search.events.at);
    free(search.visitors);
}
