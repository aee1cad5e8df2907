// job.h: the logs of one run, joined.
//
// Each becomes an image with its node's own times, and a clock that is set. One has the graph of
// all.
#pragma once
#include "import/importer.h"
#include "import/legion/index.h"
#include "import/legion/log.h"

/** What is known of an event that has been asked about. Times are the job's. */
struct hd_legion_outcome {
    int64_t fired; // HD_NO_TIME if the cause is unknown.
    enum hd_legion_cause cause;
};

struct hd_legion_resolution {
    struct hd_legion_outcome outcome;
    struct hd_legion_event *event;
    uint64_t chosen; // The input that counts, where only one does.
    int64_t seen;    // When anything first went on because it had fired.
    bool is_done;
    uint32_t piece; // In the graph.
    int64_t reach;  // When the pieces that it follows had ended.
    uint32_t visitor;
};

struct hd_legion_job {
    struct hd_import *import;
    HD_VECTOR(struct hd_legion_log *) logs; // By node.
    uint32_t nodes;
    bool is_whole, has_graph, has_provenance;
    size_t item_count;
    HD_DICT(struct hd_legion_fact) facts;
    struct hd_legion_index items;                       // By their events.
    struct hd_legion_index tasks, operations, slices;   // By operation.
    struct hd_legion_index events;                      // Their first records.
    HD_VECTOR(struct hd_legion_resolution) resolutions; // Item 0 is none.
    hd_id_vector resolved;                              // Each after its inputs.
};

struct hd_legion_labels {
    uint64_t provenance, hops;
    uint32_t set;
};

/** A log on its way into its image. */
struct hd_legion_writer {
    struct hd_legion_job *job;
    struct hd_legion_log *log;
    struct hd_builder *builder;
    struct hd_buffer text;
    HD_DICT(struct hd_legion_labels) labels;
};

/** Rank and process come first, and then the places in their order. */
static inline uint32_t hd_legion_track(uint32_t place) { return 2 + place; }

static inline int64_t hd_job_time(const struct hd_legion_log *log, int64_t time)
{
    time += log->offset;
    return time + (int64_t)(log->drift * (double)time);
}

static inline struct hd_legion_log *hd_log_of(const struct hd_legion_job *job,
                                              const struct hd_legion_item *item)
{
    return job->logs.at[item->log];
}

static inline bool hd_runs_on_processor(const struct hd_legion_item *item)
{
    return item->kind < HD_ACTIVITY_COPY;
}

/** Loop over those of an item, in order of time. */
#define HD_EACH_OWN(name, list, first, log, owner)                                                \
    for (__typeof__(*(log)->list.at) *name = (owner)->first ? (log)->list.at + (owner)->first - 1 \
                                                            : NULL;                               \
         name && name < (log)->list.at + (log)->list.count &&                                     \
         name->item == (uint64_t)((owner) - (log)->items.at + 1);                                 \
         name++)

// grouping.c
/** The number in a file's name, or -1. */
int64_t hd_node_in_name(const char *path);
/** The path with `text` in place of that number. The caller frees it. */
char *hd_with_node(const char *path, const char *text);
typedef HD_VECTOR(struct hd_legion_job) hd_legion_jobs;
/** Names what is wrong with each log, and which are missing. */
hd_legion_jobs hd_group_legion_logs(struct hd_import *import, struct hd_legion_log *logs,
                                    size_t count);

// joins.c
void hd_join_legion_logs(struct hd_legion_job *job);
/** The log of a node, or NULL. */
struct hd_legion_log *hd_log_of_node(const struct hd_legion_job *job, int64_t node);
/** The one that a slice or a point belongs to, with its parent and provenance; or NULL. */
const struct hd_legion_operation *hd_operation_of(const struct hd_legion_job *job, uint64_t id);

// nesting.c
/** Puts each item's waits and calls in order, and finds its stretches. */
void hd_nest_legion_log(struct hd_legion_log *log);

// clocks.c
void hd_set_legion_clocks(struct hd_legion_job *job);

// events.c
void hd_resolve_legion_events(struct hd_legion_job *job);
/** The item that fires an event, or NULL. */
struct hd_legion_item *hd_firer_of(const struct hd_legion_job *job, uint64_t event);
/** NULL unless records define it, and it has been asked about. */
struct hd_legion_resolution *hd_resolution_of(const struct hd_legion_job *job, uint64_t event);
struct hd_legion_outcome hd_outcome_of(const struct hd_legion_job *job, uint64_t event);
/** A record's time is taken after the deed, and so may be later than what the deed set off. */
static inline int64_t hd_time_of_making(const struct hd_legion_job *job,
                                        const struct hd_legion_resolution *resolution,
                                        const struct hd_legion_event *record)
{
    return HD_MIN(hd_job_time(job->logs.at[record->log], record->time), resolution->seen);
}
const char *hd_legion_cause_name(enum hd_legion_cause cause);

// names.c
const struct hd_legion_fact *hd_legion_fact(const struct hd_legion_job *job,
                                            enum hd_legion_table table, uint64_t id,
                                            uint64_t second_id);
/** These give ids of the writer's builder. A type may be of any log. */
uint32_t hd_legion_location(struct hd_legion_writer *writer, const struct hd_legion_type *type);
const struct hd_legion_type *hd_own_legion_type(struct hd_legion_writer *writer, uint32_t type);
uint32_t hd_legion_labels(struct hd_legion_writer *writer, uint64_t operation, uint32_t hops);
/** These are valid until the writer's next text. */
const char *hd_legion_type_name(struct hd_legion_writer *writer, const struct hd_legion_type *type);
const char *hd_legion_place_name(struct hd_legion_writer *writer,
                                 const struct hd_legion_place *place);
const char *hd_legion_instance_name(struct hd_legion_writer *writer,
                                    const struct hd_legion_item *instance);
const char *hd_legion_place_class(const struct hd_legion_job *job,
                                  const struct hd_legion_place *place);

void hd_write_legion_timeline(struct hd_legion_writer *writer);   // timeline.c
void hd_write_legion_activities(struct hd_legion_writer *writer); // activities.c
void hd_write_legion_graph(struct hd_legion_writer *writer);      // graph.c
