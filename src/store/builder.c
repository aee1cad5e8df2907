// The builder's life, and its epochs.
#include "base/units.h"
#include "store/builder_state.h"
#include "store/lane.h"

#include <errno.h>

struct hd_builder *hd_builder_create(int fd, struct hd_file_header header, uint64_t timeline_budget)
{
    struct hd_builder *builder = hd_allocate(1, sizeof *builder);
    if (!builder)
        return NULL;
    if (!hd_chunk_writer_init(&builder->writer, fd, header) ||
        !HD_DICT_INIT(builder->functions, id) || !HD_DICT_INIT(builder->paths, id) ||
        !HD_DICT_INIT(builder->metrics, id) || !HD_DICT_INIT(builder->label_values, id) ||
        !HD_DICT_INIT(builder->tallies, id) || !HD_DICT_INIT(builder->problems, severity) ||
        !HD_DICT_INIT(builder->amounts, end_of_key) ||
        !HD_DICT_INIT(builder->readings, end_of_key)) {
        const int cause = errno;
        hd_builder_destroy(builder);
        errno = cause;
        return NULL;
    }
    builder->timeline_room = timeline_budget;
    builder->keeps_timeline = true;
    if (!timeline_budget)
        hd_builder_forgo_timeline(builder);
    return builder;
}

void hd_builder_forgo_timeline(struct hd_builder *builder)
{
    builder->keeps_timeline = false;
    hd_buffer_varint(hd_builder_begin_record(builder), 0);
    hd_builder_define(builder, HD_RECORD_TIMELINE_END);
}

void hd_builder_destroy(struct hd_builder *builder)
{
    if (!builder)
        return;
    hd_chunk_writer_deinit(&builder->writer);
    hd_keeper_deinit(&builder->keeper);
    hd_comm_log_deinit(&builder->comm_log);
    hd_interner_deinit(&builder->strings);
    hd_interner_deinit(&builder->label_sets);
    struct hd_dict *dicts[] = {&builder->functions.dict, &builder->paths.dict,
                               &builder->metrics.dict,   &builder->label_values.dict,
                               &builder->tallies.dict,   &builder->problems.dict,
                               &builder->amounts.dict,   &builder->readings.dict};
    for (size_t i = 0; i < HD_COUNT(dicts); i++)
        hd_dict_deinit(dicts[i]);
    struct hd_buffer *buffers[] = {
        &builder->record,           &builder->definitions,  &builder->row_contexts,
        &builder->row_amounts,      &builder->timeline,     &builder->task_log.steps,
        &builder->task_log.times,   &builder->points.bytes, &builder->reading_points.bytes,
        &builder->activities.bytes, &builder->graph.bytes};
    for (size_t i = 0; i < HD_COUNT(buffers); i++)
        hd_buffer_deinit(buffers[i]);
    for (size_t i = 0; i < HD_COUNT(builder->named_locations); i++)
        free(builder->named_locations[i].at);
    free(builder);
}

int hd_builder_failure(const struct hd_builder *builder) { return builder->writer.failure; }

void hd_put_record(struct hd_buffer *payload, enum hd_record_type type, struct hd_buffer *fields)
{
    hd_buffer_varint(payload, type);
    hd_buffer_sized(payload, hd_buffer_bytes(fields));
    fields->count = 0;
}

static int64_t latest_time(const struct hd_builder *builder)
{
    int64_t latest = HD_MAX(builder->latest, hd_task_log_latest(&builder->task_log));
    latest = HD_MAX(latest, builder->comm_log.latest);
    for (const struct hd_lane *lane = builder->lanes; lane; lane = lane->next)
        latest = HD_MAX(latest, lane->pen.time);
    return latest;
}

static void flush_lanes(struct hd_builder *builder, int64_t time)
{
    const int64_t latest = latest_time(builder);
    // Chunks name their epoch by its start, so no two epochs may share one.
    time = HD_MAX(time, builder->epoch_begin + 1);
    builder->latest = HD_MAX(latest, time);
    for (struct hd_lane *lane = builder->lanes; lane; lane = lane->next)
        hd_lane_flush(lane, builder->latest);
}

void hd_builder_flush(struct hd_builder *builder, int64_t time)
{
    if (!builder->keeper.limit)
        flush_lanes(builder, time);
    // The order makes a file that is cut anywhere hold as much as it can.
    hd_builder_flush_problems(builder);
    hd_builder_flush_definitions(builder);
    hd_builder_flush_traffic(builder);
    if (builder->keeper.limit)
        return;
    hd_builder_flush_totals(builder);
    if (!builder->writer.failure)
        builder->saved_until = builder->latest;
    hd_builder_flush_timeline(builder);
    hd_builder_flush_tasks(builder);
    hd_builder_flush_comm_steps(builder);
    hd_builder_flush_list(builder, HD_RECORD_ACTIVITIES, 1);
    hd_builder_flush_list(builder, HD_RECORD_GRAPH, 1);
    builder->spent_in_epoch = 0;
    builder->epoch_begin = builder->latest;
}

void hd_builder_limit_timeline(struct hd_builder *builder, uint64_t room)
{
    if (!builder->keeper.limit)
        builder->timeline_room = HD_MIN(builder->timeline_room, room);
}

void hd_builder_keep_last(struct hd_builder *builder, size_t size)
{
    builder->keeper.limit = size;
    builder->timeline_room = UINT64_MAX;
}

void hd_builder_snapshot(struct hd_builder *builder, int64_t time, uint32_t track,
                         struct hd_bytes reason)
{
    // It ends just after its last event, so that a range of time can tell it from the next.
    const int64_t latest = latest_time(builder);
    flush_lanes(builder, HD_MAX(time, latest) + 1);
    hd_builder_flush_tasks(builder);
    hd_builder_release_kept(builder);
    hd_builder_flush_timeline(builder);
    // Last, so that a reader who sees it has all of it.
    hd_builder_define_snapshot(builder,
                               (struct hd_snapshot){builder->epoch_begin, builder->latest, track,
                                                    hd_builder_string(builder, reason)});
    hd_builder_flush(builder, time);
    if (!builder->writer.failure)
        builder->saved_until = builder->latest;
    builder->epoch_begin = builder->latest;
}

static void write_end(struct hd_builder *builder, int64_t time)
{
    hd_buffer_varint(hd_builder_begin_record(builder), time);
    hd_builder_define(builder, HD_RECORD_END);
    hd_builder_flush_definitions(builder);
}

void hd_builder_finish(struct hd_builder *builder)
{
    hd_builder_flush_problems(builder);
    write_end(builder, builder->latest);

    const int failure = builder->writer.failure;
    if (!failure || !hd_chunk_writer_recover(&builder->writer))
        return;
    // Definitions were dropped meanwhile, so what follows must not refer to any.
    memset(builder->last_id, 0, sizeof builder->last_id);
    builder->epoch_begin = builder->latest = builder->saved_until;
    hd_builder_problem(builder, "write_failed", HD_ERROR, builder->saved_until, 1,
                       "recording ended at %s, because the run could not be written: %s",
                       hd_time_text(builder->saved_until).text, strerror(failure));
    hd_builder_flush_problems(builder);
    write_end(builder, builder->saved_until);
    builder->writer.failure = failure;
}
