// relations.h: a run as the rows of the SQL tables that docs/sql.md describes.
#pragma once
#include "analyze/filter.h"
#include "analyze/table.h"

enum hd_relation {
    HD_SQL_TRACKS,
    HD_SQL_FRAMES,
    HD_SQL_SPANS,
    HD_SQL_SAMPLES,
    HD_SQL_MARKS,
    HD_SQL_COUNTERS,
    HD_SQL_TOTALS,
    HD_SQL_TASKS,
    HD_SQL_EDGES,
    HD_SQL_PIECES,
    HD_SQL_WAITS,
    HD_SQL_MESSAGES,
    HD_SQL_ACTIVITIES,
    HD_SQL_OFF_CPU,
    HD_SQL_USAGE,
    HD_SQL_PROBLEMS,
    HD_SQL_METADATA,
    HD_RELATION_COUNT
};

/** Columns are `name TYPE`, between commas, and no type has a comma. */
extern const struct hd_relation_schema {
    const char *name, *columns;
} hd_relations[HD_RELATION_COUNT];

struct hd_rows {
    struct hd_run *run;
    struct hd_filter filter;
    bool is_wanted[HD_RELATION_COUNT];
    void (*put)(void *state, enum hd_relation relation, const struct hd_cell *row);
    void *state;
    hd_id_vector frame_of_path; // Its innermost.
    HD_VECTOR(char *) labels;   // As JSON, by set.
};

#define HD_PUT_ROW(rows, relation, ...)                                          \
    ((rows)->is_wanted[relation]                                                 \
         ? (rows)->put((rows)->state, relation, (struct hd_cell[]){__VA_ARGS__}) \
         : (void)0)

/** Gives `put` the rows of the tables that are wanted. */
bool hd_put_relations(struct hd_rows *rows, struct hd_error *error);

// For its parts.
void hd_put_timeline_rows(struct hd_rows *rows);
bool hd_put_task_rows(struct hd_rows *rows, struct hd_error *error);
bool hd_put_message_rows(struct hd_rows *rows, struct hd_error *error);
void hd_put_activity_rows(struct hd_rows *rows);
/** A JSON object, or null. */
struct hd_cell hd_labels_cell(struct hd_rows *rows, uint32_t set);
struct hd_cell hd_frame_cell(struct hd_rows *rows, uint32_t path);
