// An activity for each item and each call, and the use of each memory as a counter.
#include "base/clock.h"
#include "base/radix.h"
#include "import/legion/job.h"

/** From the job's clock to the log's, near one of the log's own times. */
static int64_t own_time(const struct hd_legion_log *log, int64_t time, int64_t near)
{
    return HD_MAX(near + time - hd_job_time(log, near), 0);
}

static void add_origin(struct hd_legion_writer *writer, const struct hd_legion_item *item,
                       struct hd_activity *activity)
{
    const struct hd_legion_job *job = writer->job;
    if (item->kind == HD_ACTIVITY_HANDLER) {
        activity->sender = hd_node_of_event(item->creator);
        const struct hd_legion_log *sender = hd_log_of_node(job, activity->sender);
        if (sender && item->detail >= 0 && item->create >= 0)
            activity->sent = own_time(writer->log, hd_job_time(sender, item->detail), item->create);
    }
    if (!item->critical || !job->has_graph)
        return;
    const struct hd_legion_outcome outcome = hd_outcome_of(job, item->critical);
    activity->cause =
        hd_builder_string(writer->builder, hd_bytes_of(hd_legion_cause_name(outcome.cause)));
    if (outcome.fired >= 0)
        activity->released = own_time(writer->log, outcome.fired, item->start);
}

static void write_calls(struct hd_legion_writer *writer, const struct hd_legion_item *item,
                        struct hd_activity *own)
{
    HD_EACH_OWN(wait, waits, first_wait, writer->log, item)
    own->waited += wait->end - wait->start;
    HD_EACH_OWN(call, calls, first_call, writer->log, item)
    {
        const struct hd_legion_type *type = hd_own_legion_type(writer, call->type);
        struct hd_activity activity = {type->kind,
                                       own->track,
                                       own->labels,
                                       type->name,
                                       .start = call->start,
                                       .stop = call->stop,
                                       .waited = call->waited,
                                       .in_calls = call->in_calls,
                                       HD_BARE_ACTIVITY};
        activity.operation = own->operation;
        hd_builder_activity(writer->builder, &activity);
        own->in_calls += call->parent ? 0 : call->stop - call->start - call->waited;
    }
}

static void write_item(struct hd_legion_writer *writer, const struct hd_legion_item *item)
{
    struct hd_activity activity = {item->kind,
                                   hd_legion_track(item->place),
                                   hd_legion_labels(writer, item->operation, 0),
                                   hd_own_legion_type(writer, item->type)->name,
                                   .start = item->start,
                                   .stop = item->stop,
                                   HD_BARE_ACTIVITY};
    activity.created = item->create;
    activity.ready = item->ready;
    activity.bytes = hd_runs_on_processor(item) ? -1 : item->detail;
    activity.operation =
        item->operation && item->operation <= INT64_MAX ? (int64_t)item->operation : -1;
    add_origin(writer, item, &activity);
    if (item->kind == HD_ACTIVITY_INSTANCE)
        activity.name =
            hd_builder_string(writer->builder, hd_bytes_of(hd_legion_instance_name(writer, item)));
    if (hd_runs_on_processor(item))
        write_calls(writer, item, &activity);
    if (hd_runs_on_processor(item) || !item->first_route) {
        hd_builder_activity(writer->builder, &activity);
        return;
    }
    HD_EACH_OWN(route, routes, first_route, writer->log, item)
    {
        activity.track = hd_legion_track(route->source);
        activity.labels = hd_legion_labels(writer, item->operation, route->hops);
        hd_builder_activity(writer->builder, &activity);
        activity.is_repeated = true;
    }
}

struct change {
    uint64_t moment; // Twice the time. Room is given back before it is taken.
    int64_t bytes;
    uint64_t place;
};

static void write_memory_use(struct hd_legion_writer *writer)
{
    const struct hd_legion_log *log = writer->log;
    HD_AUTO_VECTOR HD_VECTOR(struct change) changes = {0};
    HD_AUTO_FREE struct use {
        int64_t bytes;
        uint32_t metric;
    } *uses = hd_allocate(log->places.count, sizeof *uses);
    HD_EACH(item, log->items) {
        if (item->kind != HD_ACTIVITY_INSTANCE)
            continue;
        HD_PUSH(changes,
                (struct change){2 * item->start + 1, HD_MAX(item->detail, 0), item->place});
        HD_PUSH(changes, (struct change){2 * item->stop + (item->stop == item->start),
                                         -HD_MAX(item->detail, 0), item->place});
    }
    if (!uses || !HD_RADIX_SORT(changes))
        return;
    HD_EACH(change, changes) {
        struct use *use = &uses[change->place];
        if (!use->metric)
            use->metric = hd_builder_metric(
                writer->builder,
                hd_bytes_of(hd_legion_place_name(writer, &log->places.at[change->place])), "bytes",
                HD_METRIC_COUNTER);
        use->bytes = hd_add(use->bytes, change->bytes);
        hd_builder_reading(
            writer->builder, (int64_t)(change->moment / 2),
            (struct hd_context){.metric = use->metric, .track = hd_legion_track(change->place)},
            (double)use->bytes);
    }
}

void hd_write_legion_activities(struct hd_legion_writer *writer)
{
    HD_EACH(item, writer->log->items)
        write_item(writer, item);
    write_memory_use(writer);
}
