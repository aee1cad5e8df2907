// activities.h: things that are asked for, become ready, run and end, each as one record.
//
// Spans tell where a track is at each moment. Activities may overlap, as copies do, and keep what
// belongs to one of them as a whole. The numbers of the enum are stored in files.
#pragma once
#include "store/scan.h"

enum hd_activity_kind {
    HD_ACTIVITY_TASK,
    HD_ACTIVITY_KERNEL, // The part of a task that ran on a device.
    HD_ACTIVITY_RUNTIME_TASK,
    HD_ACTIVITY_HANDLER, // A runtime's task for a message.
    HD_ACTIVITY_REGION,
    HD_ACTIVITY_MAPPER_CALL,
    HD_ACTIVITY_RUNTIME_CALL,
    HD_ACTIVITY_CALL,
    HD_ACTIVITY_COPY,
    HD_ACTIVITY_FILL,
    HD_ACTIVITY_PARTITION,
    HD_ACTIVITY_MESSAGE,  // On its way.
    HD_ACTIVITY_INSTANCE, // Of data. It takes room from its start to its stop.
    HD_ACTIVITY_KIND_COUNT
};

/** What is not known is -1, or for an id 0. */
struct hd_activity {
    enum hd_activity_kind kind;
    uint32_t track, labels;
    uint32_t name, cause; // Strings. The second is the kind of thing that it waited for last.
    bool is_repeated;     // It lies on several tracks, and this is not the first.
    int64_t start, stop;
    int64_t sent, created, released, ready; // It was released when its cause came about.
    int64_t waited, in_calls; // The second is the running time of the calls within it.
    int64_t sender;           // A rank.
    int64_t bytes, operation;
};

#define HD_BARE_ACTIVITY                                                               \
    .sent = -1, .created = -1, .released = -1, .ready = -1, .sender = -1, .bytes = -1, \
    .operation = -1

const char *hd_activity_kind_name(enum hd_activity_kind kind);

struct hd_builder;
void hd_builder_activity(struct hd_builder *builder, const struct hd_activity *activity);

bool hd_has_activities(const struct hd_run *run);
typedef void hd_activity_fn(void *state, const struct hd_activity *activity);
/** In no order. Each starts on the run's clock, and keeps the lengths that its own has measured. */
void hd_read_activities(struct hd_run *run, hd_activity_fn *take, void *state);
