// builder_state.h: what the files of the builder share.
#pragma once
#include "base/dict.h"
#include "store/builder.h"
#include "store/chunk_writer.h"
#include "store/comm_log.h"
#include "store/keeper.h"

/** Pending bytes are written once there are this many, which bounds every chunk. */
enum { HD_CHUNK_TARGET = 1 << 18 };

struct hd_known_function {
    struct hd_function function;
    uint32_t id;
};

/** Two ids that together have a third. */
struct hd_known_pair {
    uint32_t first, second, id;
};

struct hd_pending_problem {
    uint32_t kind, message;
    uint32_t severity;
    int64_t count, time;
};

struct hd_pending_amount {
    struct hd_context context;
    uint32_t end_of_key;
    struct hd_amount amount;
};

struct hd_pending_readings {
    struct hd_context context;
    uint32_t end_of_key;
    struct hd_readings readings;
};

/** A list of timed entries, each stored with the distance from the one before. */
struct hd_point_list {
    struct hd_buffer bytes;
    int64_t last_time;
};

struct hd_builder {
    struct hd_chunk_writer writer;
    struct hd_buffer record; // The fields of the record being made.

    struct hd_buffer definitions;
    uint32_t last_id[HD_TABLE_COUNT];
    struct hd_interner strings, label_sets;
    int64_t cut_strings;
    HD_DICT(struct hd_known_function) functions;
    HD_DICT(struct hd_known_pair) paths, metrics, label_values, tallies;
    hd_id_vector named_locations[HD_FUNCTION_KIND_COUNT]; // By string.
    HD_DICT(struct hd_pending_problem) problems;

    int64_t epoch_begin, latest;
    int64_t saved_until; // The end of the last epoch whose totals reached the file.
    HD_DICT(struct hd_pending_amount) amounts;
    HD_DICT(struct hd_pending_readings) readings;
    struct hd_buffer row_contexts, row_amounts; // Totals that need no merging.
    struct hd_context last_row;
    struct hd_lane *lanes;
    uint32_t lanes_made;

    bool keeps_timeline;
    enum hd_haste haste;
    uint64_t timeline_room, spent_in_epoch;
    struct hd_buffer timeline;
    struct hd_point_list points, reading_points;
    struct hd_point_list activities, graph;
    uint32_t given_tasks, given_pieces;
    struct hd_task_log task_log;
    struct hd_comm_log comm_log;
    struct hd_keeper keeper;
};

/** Empties and returns the buffer for a record's fields. */
static inline struct hd_buffer *hd_builder_begin_record(struct hd_builder *builder)
{
    builder->record.count = 0;
    return &builder->record;
}

/** Appends a record that holds `fields`, and empties those. */
void hd_put_record(struct hd_buffer *payload, enum hd_record_type type, struct hd_buffer *fields);
/** Adds the record being made to the definitions. Returns its id if the type has a table. */
uint32_t hd_builder_define(struct hd_builder *builder, enum hd_record_type type);
/** Counts one more under a topic and a subject of the caller's choice; returns the count. */
uint32_t hd_builder_tally(struct hd_builder *builder, enum hd_record_type topic, uint32_t subject);
void hd_builder_define_snapshot(struct hd_builder *builder, struct hd_snapshot snapshot);
void hd_builder_flush_problems(struct hd_builder *builder);

void hd_builder_flush_totals(struct hd_builder *builder);

/**
 * Takes a record of spans in three parts: its first fields, its steps, and their times. A flight
 * recorder keeps it among the events of `thread`, as long as those of `last_step`.
 */
void hd_builder_add_spans(struct hd_builder *builder, const struct hd_bytes parts[3],
                          uint32_t thread, int64_t last_step);
/** Moves what the flight recorder has kept into the epoch's timeline. */
void hd_builder_release_kept(struct hd_builder *builder);
void hd_builder_flush_timeline(struct hd_builder *builder);
void hd_builder_flush_tasks(struct hd_builder *builder);
void hd_builder_flush_comm_steps(struct hd_builder *builder);
void hd_builder_flush_traffic(struct hd_builder *builder);
/** Writes a list of activities, or of the parts of a graph, if it holds `least` bytes. */
void hd_builder_flush_list(struct hd_builder *builder, enum hd_record_type type, size_t least);
void hd_comm_log_deinit(struct hd_comm_log *log);
/** Writes a chunk with one record of the steps of tasks, or of communication. */
void hd_builder_write_steps(struct hd_builder *builder, enum hd_record_type type,
                            struct hd_bytes steps, struct hd_bytes times);
void hd_put_context(struct hd_buffer *buffer, const struct hd_context *context);

/** Brings a lane up to `time` and hands over its totals and its timeline. */
void hd_lane_flush(struct hd_lane *lane, int64_t time);
