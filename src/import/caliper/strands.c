// The threads of a Caliper file, and the events of a trace.
//
// A record says where its thread was since the record before. Threads follow one another, often
// without ids, so one whose time goes back is another.
#include "import/caliper/reader.h"

static uint32_t process_of(struct hd_cali_reader *reader, int64_t rank)
{
    struct hd_intake *intake = reader->intake;
    struct hd_cali_strand *process = hd_dict_entry(&reader->processes.dict, (int64_t[]){rank, 0});
    if (!process->track)
        process->track = hd_builder_add_track(
            intake->builder, HD_TRACK_PROCESS,
            rank ? hd_builder_add_track(intake->builder, HD_TRACK_RANK, 0, rank, 0)
                 : intake->rank_track,
            rank + 1, 0);
    return process->track;
}

static void end_strand(struct hd_cali_reader *reader, struct hd_cali_strand *strand)
{
    if (strand->lane)
        hd_builder_end_track(reader->intake->builder, strand->track, strand->time);
    hd_lane_destroy(HD_MOVE(strand->lane), strand->time);
}

struct hd_cali_strand *hd_cali_strand(struct hd_cali_reader *reader,
                                      const struct hd_cali_record *record, bool is_new)
{
    struct hd_cali_strand *strand =
        hd_dict_entry(&reader->strands.dict, (int64_t[]){record->rank, record->thread});
    if (is_new || !strand->track) {
        end_strand(reader, strand);
        strand->has_begun = false;
        strand->track =
            hd_builder_add_track(reader->intake->builder, HD_TRACK_THREAD,
                                 process_of(reader, record->rank), ++reader->threads, 0);
    }
    return strand;
}

/** Caliper counts the end of any value as a call of the region around it. Here that is a mark. */
static void mark_end_of_value(struct hd_cali_reader *reader, const struct hd_cali_record *record,
                              uint32_t track, int64_t time)
{
    struct hd_builder *builder = reader->intake->builder;
    HD_EACH(entry, reader->entries) {
        const struct hd_cali_key *key = &reader->keys.at[entry->key];
        if (key->meaning != HD_MEANS_LABEL ||
            !hd_is(record->ended, hd_builder_bytes(builder, key->name).data))
            continue;
        struct hd_context context = record->context;
        context.track = track;
        context.metric =
            hd_builder_metric(builder, hd_bytes_of(HD_MARKS_METRIC), "count", HD_METRIC_MEASURED);
        context.span =
            hd_builder_path(builder, context.span,
                            hd_builder_named_location(builder, HD_FUNCTION_MARK, record->ended));
        hd_builder_point(builder, time, context, (struct hd_amount){1, 1});
        return;
    }
}

static void go_to_path(struct hd_cali_reader *reader, struct hd_cali_strand *strand, int64_t start,
                       uint32_t labels)
{
    struct hd_lane *lane = strand->lane;
    if (start > strand->time)
        hd_lane_go_to(lane, strand->time, 0);
    uint32_t node = 0;
    HD_EACH(location, reader->regions)
        node = hd_lane_child(lane, node, (struct hd_span_key){*location, HD_CALL_KEY}, *location);
    hd_lane_set_labels(lane, start, labels);
    if (node && strand->has_begun && node != hd_lane_node(lane))
        hd_lane_visit(lane, start, node);
    else if (node != hd_lane_node(lane))
        hd_lane_go_to(lane, start, node);
}

void hd_cali_take_event(struct hd_cali_reader *reader, const struct hd_cali_record *record)
{
    struct hd_cali_strand *strand =
        hd_dict_entry(&reader->strands.dict, (int64_t[]){record->rank, record->thread});
    const int64_t end = record->offset >= 0
                            ? record->offset
                            : HD_MIN(strand->time + record->time, HD_LATEST_TIME / 2),
                  start = record->time >= 0    ? HD_MAX(end - record->time, 0)
                          : end < strand->time ? end
                                               : strand->time;
    // heddle writes the ends of values out of step with the rest, and without any time.
    const bool is_aside = record->ended.data && !record->time && start != strand->time;
    if (!is_aside && (reader->regions.count || record->begins || strand->lane)) {
        const bool is_new = strand->lane && start < strand->time;
        strand = hd_cali_strand(reader, record, is_new);
        if (!strand->lane) {
            strand->lane = hd_lane_create(reader->intake->builder, strand->track, start);
            strand->time = start;
        }
        if (strand->lane)
            go_to_path(reader, strand, start, record->context.labels);
    }
    if (!is_aside) {
        strand->time = end;
        strand->has_begun = record->begins;
    }
    if (record->ended.data)
        mark_end_of_value(reader, record, hd_cali_strand(reader, record, false)->track, end);
    reader->intake->end = HD_MAX(reader->intake->end, end);
}

void hd_cali_end_strands(struct hd_cali_reader *reader)
{
    HD_EACH(strand, reader->strands)
        end_strand(reader, strand);
}
