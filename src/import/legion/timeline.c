// A node's tracks, and the spans on its processors. A task that waits leaves its processor.
#include "import/legion/job.h"
#include "store/lane.h"

typedef HD_VECTOR(struct hd_lane *) lane_list;

static struct hd_span_key key_of(const struct hd_legion_type *type)
{
    return (struct hd_span_key){type->location, HD_TASK_KEY};
}

static void add_tracks(struct hd_legion_writer *writer)
{
    const struct hd_legion_log *log = writer->log;
    struct hd_builder *builder = writer->builder;
    const uint32_t rank = hd_builder_add_track(builder, HD_TRACK_RANK, 0, log->node, 0),
                   process =
                       hd_builder_add_track(builder, HD_TRACK_PROCESS, rank,
                                            log->process < 0 ? log->node + 1 : log->process, 0);
    hd_builder_name_track(builder, process, log->host_name ? log->host_name : "Legion");
    for (const struct hd_legion_place *place = log->places.at + 1;
         place < log->places.at + log->places.count; place++) {
        const uint32_t track =
            hd_builder_add_track(builder,
                                 place->kind <= HD_LEGION_DEVICE   ? HD_TRACK_PROCESSOR
                                 : place->kind == HD_LEGION_MEMORY ? HD_TRACK_MEMORY
                                                                   : HD_TRACK_CHANNEL,
                                 process, place - log->places.at, 0);
        const uint64_t capacity =
            place->kind == HD_LEGION_MEMORY
                ? hd_legion_fact(writer->job, HD_LEGION_MEMORIES, place->id, 0)->size
                : 0;
        hd_builder_name_track(builder, track, hd_legion_place_name(writer, place));
        hd_builder_describe_track(builder, track, hd_legion_place_class(writer->job, place),
                                  (int64_t)HD_MIN(capacity, INT64_MAX));
    }
}

static struct hd_lane *lane_for(struct hd_legion_writer *writer, lane_list *lanes, uint32_t place,
                                uint32_t level)
{
    while (HD_UNLIKELY(lanes->count <= level)) {
        uint32_t track = hd_legion_track(place);
        if (lanes->count) {
            track = hd_builder_add_track(writer->builder, HD_TRACK_PROCESSOR, track, place, 0);
            hd_legion_place_name(writer, &writer->log->places.at[place]);
            hd_buffer_print(&writer->text, " (%zu)", lanes->count + 1);
            hd_builder_name_track(writer->builder, track, hd_buffer_text(&writer->text));
        }
        struct hd_lane *lane = hd_lane_create(writer->builder, track, 0);
        if (!lane || !HD_PUSH(*lanes, lane)) {
            hd_lane_destroy(lane, 0);
            return NULL;
        }
    }
    return lanes->at[level];
}

static void resume_calls(struct hd_legion_writer *writer, struct hd_lane *lane, int64_t time,
                         uint32_t number)
{
    if (!number)
        return;
    const struct hd_legion_call *call = &writer->log->calls.at[number - 1];
    resume_calls(writer, lane, time, call->parent);
    const struct hd_legion_type *type = hd_own_legion_type(writer, call->type);
    hd_lane_resume(lane, time, key_of(type), type->location);
}

static void write_stretch(struct hd_legion_writer *writer, struct hd_lane *lane,
                          const struct hd_legion_stretch *stretch)
{
    const struct hd_legion_log *log = writer->log;
    const struct hd_legion_item *item = &log->items.at[stretch->item - 1];
    const struct hd_legion_wait *before = stretch->wait ? &log->waits.at[stretch->wait - 1] : NULL;
    const struct hd_legion_type *type = hd_own_legion_type(writer, item->type);
    if (writer->job->has_provenance)
        hd_lane_set_labels(lane, stretch->start, hd_legion_labels(writer, item->operation, 0));
    (before ? hd_lane_resume : hd_lane_enter)(lane, stretch->start, key_of(type), type->location);
    uint32_t open = before ? before->call : 0;
    resume_calls(writer, lane, stretch->start, open);
    const size_t after = before ? stretch->wait : item->first_wait - 1,
                 end = item->first_wait && log->waits.at && after < log->waits.count &&
                               log->waits.at[after].item == stretch->item
                           ? log->waits.at[after].next_call
                           : log->calls.count + 1;
    for (size_t next = before ? before->next_call : item->first_call;
         next && next < end && log->calls.at[next - 1].item == stretch->item; next++) {
        const struct hd_legion_call *call = &log->calls.at[next - 1];
        for (; open && open != call->parent; open = log->calls.at[open - 1].parent)
            hd_lane_leave(lane, log->calls.at[open - 1].stop);
        type = hd_own_legion_type(writer, call->type);
        hd_lane_enter(lane, call->start, key_of(type), type->location);
        open = next;
    }
    for (; open; open = log->calls.at[open - 1].parent)
        hd_lane_leave(lane, HD_MIN(log->calls.at[open - 1].stop, stretch->end));
    hd_lane_leave(lane, stretch->end);
}

void hd_write_legion_timeline(struct hd_legion_writer *writer)
{
    enum { PREFETCHED = 8 };
    const struct hd_legion_log *log = writer->log;
    add_tracks(writer);
    hd_builder_metric(writer->builder, hd_bytes_of(HD_TIME_METRIC), "ns", HD_METRIC_MEASURED);
    HD_AUTO_FREE lane_list *lanes = hd_allocate(log->places.count, sizeof *lanes);
    for (size_t i = 0; i < log->stretches.count && !hd_memory_failed(); i++) {
        const struct hd_legion_stretch *stretch = &log->stretches.at[i];
        if (i + PREFETCHED < log->stretches.count)
            __builtin_prefetch(&log->items.at[stretch[PREFETCHED].item - 1].type);
        const uint32_t place = log->items.at[stretch->item - 1].place;
        struct hd_lane *lane = lane_for(writer, &lanes[place], place, stretch->level);
        if (lane)
            write_stretch(writer, lane, stretch);
    }
    for (size_t place = 0; lanes && place < log->places.count; place++) {
        HD_EACH(lane, lanes[place])
            hd_lane_destroy(*lane, 0);
        free(lanes[place].at);
    }
}
