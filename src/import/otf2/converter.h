// converter.h: one process of an archive, on its way into an image.
//
// The events of its locations are merged by time, since tasks move between them. Spans follow the
// regions as they are entered and left. A task that is suspended takes its own with it.
#pragma once
#include "base/map.h"
#include "import/importer.h"
#include "import/otf2/archive.h"
#include "store/comm_log.h"
#include "store/lane.h"

/** A region that is open, or a task's own span. */
struct hd_otf2_frame {
    uint32_t location;
    enum hd_otf2_role role;
    uint64_t task;  // That it belongs to.
    uint64_t entry; // Counts the process's.
    bool is_orphan; // The region around it has been left.
};
typedef HD_VECTOR(struct hd_otf2_frame) hd_otf2_frames;

/** Tasks and teams name each other by id, since damage may end them in any order. */
struct hd_otf2_task {
    uint64_t id, key; // Ours, and the archive's.
    uint32_t site;    // 0 until the region of its body tells it.
    uint32_t wait;    // The site at which it waits, or 0.
    bool is_explicit, has_run, has_ended;
    struct hd_otf2_runner *runner;  // While it runs, and all along for a member of a team.
    uint64_t outer, outer_implicit; // Tasks that its runner goes back to.
    hd_otf2_frames frames;          // While it is suspended.
    uint64_t team;
    bool is_at_barrier;
    uint64_t signal; // Of a barrier that another member has left already.
    uint32_t open_groups;
};

struct hd_otf2_team {
    uint64_t id, key; // Ours, and the archive's.
    uint64_t parent;
    struct hd_otf2_runner *master;
    uint32_t site;
    bool has_key, ends_with_master;
    HD_VECTOR(uint64_t) members;
};

/** A location. */
struct hd_otf2_runner {
    struct hd_otf2_converter *converter;
    struct hd_otf2_location *location;
    struct hd_otf2_source *source;
    struct hd_otf2_batch batch;
    size_t next; // In the batch.
    uint64_t tick;
    int64_t first_time, time;
    uint32_t track;
    struct hd_lane *lane;
    hd_otf2_frames frames;
    struct hd_otf2_task *task,
        *implicit;    // The one that runs, and the innermost that is not explicit.
    bool awaits_body; // The task has begun, and its site is not known yet.
    uint64_t team;    // The key of the one that it is about to begin in.
    struct hd_otf2_call {
        int64_t begin, end;
        uint32_t track, site;
        uint32_t location;
        uint32_t first_step, last_step; // By their places plus one.
    } call;                             // The MPI call that is open, if it has a site.
    size_t open_calls;
};

struct hd_otf2_step {
    struct hd_comm_step step; // Of no kind while nothing is known of it.
    uint32_t next, begun;     // The second is what it ends.
};

struct hd_otf2_site {
    uint32_t name, file, line, kind;
    uint32_t location;
};

struct hd_otf2_known_region {
    uint64_t id;
    struct hd_otf2_frame frame;
    bool is_defined;
};

struct hd_otf2_known_communicator {
    uint64_t id;
    uint32_t group; // The builder's; 0 if it is of no use.
    const struct hd_otf2_group *peers;
    int32_t own_rank;
    bool is_looked_up, joins_groups;
};

struct hd_otf2_counter {
    uint32_t track, member, instance;
    uint32_t readings, amounts; // Metrics.
    double last, fraction;      // That has not been charged yet.
};

struct hd_otf2_converter {
    const struct hd_otf2_archive *archive;
    struct hd_otf2_process *process;
    struct hd_builder *builder;
    struct hd_member member;
    const struct hd_otf2_attributes *attributes; // Of the event at hand.
    uint64_t entries;
    struct hd_dict *endless; // Entries of orphans that an earlier pass has found never to be left.
    HD_DICT(struct hd_otf2_site) sites;
    HD_DICT(struct hd_otf2_known_region) regions;
    HD_DICT(struct hd_otf2_counter) counters;

    struct hd_comm_log *comm; // NULL unless it is a rank of MPI's.
    HD_DICT(struct hd_otf2_known_communicator) communicators;
    HD_DICT(struct hd_otf2_link) requests; // To the steps that began them.
    HD_VECTOR(struct hd_otf2_call) calls;
    HD_VECTOR(struct hd_otf2_step) steps;

    bool lacks_waits;
    uint64_t last_id;                     // Of tasks and signals.
    struct hd_map tasks;                  // By our id; it owns them.
    struct hd_map by_key;                 // The explicit ones.
    HD_VECTOR(struct hd_otf2_team) teams; // Those that have not ended.
};

// merge.c
struct hd_draft hd_convert_otf2_process(struct hd_import *import, size_t worker,
                                        const struct hd_otf2_archive *archive,
                                        struct hd_otf2_process *process);

// regions.c
/** `construct` tells waits apart. Strings may be NULL. */
uint32_t hd_otf2_site(struct hd_otf2_converter *converter, enum hd_function_kind kind,
                      const char *name, const char *file, uint32_t line, const char *construct);
struct hd_otf2_frame hd_otf2_region(struct hd_otf2_runner *runner, uint32_t region);
/** The site of a region's name, but of another kind. */
uint32_t hd_otf2_region_as(struct hd_otf2_runner *runner, uint32_t region,
                           enum hd_function_kind kind);
/** False if it has lost its end, and so is over at once. */
bool hd_otf2_open(struct hd_otf2_runner *runner, struct hd_otf2_frame frame, bool is_new);
/** False if it is not open. */
bool hd_otf2_close(struct hd_otf2_runner *runner, uint32_t location);
/** Closes those of the running task, and adds them to `kept` unless that is NULL. */
void hd_otf2_put_aside(struct hd_otf2_runner *runner, hd_otf2_frames *kept);

// metrics.c
void hd_take_otf2_metric(struct hd_otf2_runner *runner, const struct hd_otf2_event *event);

// messages.c
void hd_begin_otf2_call(struct hd_otf2_runner *runner, uint32_t location);
void hd_end_otf2_call(struct hd_otf2_runner *runner, uint32_t region);
void hd_take_otf2_transfer(struct hd_otf2_runner *runner, const struct hd_otf2_event *event);
/** Logs all calls, which had to wait until their requests were known. */
void hd_log_otf2_calls(struct hd_otf2_converter *converter, bool is_cut);

// tasks.c
void hd_otf2_relate(struct hd_otf2_runner *runner, enum hd_task_step_kind kind,
                    const struct hd_otf2_task *task, uint64_t other);
/** Tells the store where the runner is. */
void hd_otf2_show(struct hd_otf2_runner *runner);
/** The one that runs. A location that has none gets one for its serial code. NULL without memory.
 */
struct hd_otf2_task *hd_otf2_running_task(struct hd_otf2_runner *runner);
struct hd_otf2_task *hd_otf2_add_task(struct hd_otf2_runner *runner,
                                      const struct hd_otf2_task *parent, uint32_t site);
struct hd_otf2_task *hd_otf2_add_explicit_task(struct hd_otf2_runner *runner,
                                               const struct hd_otf2_task *parent, uint64_t key,
                                               uint32_t site);
/** One that was never created is made up. */
struct hd_otf2_task *hd_otf2_explicit_task(struct hd_otf2_runner *runner, uint64_t key);
/** With NULL it goes back to its implicit task. */
void hd_otf2_switch(struct hd_otf2_runner *runner, struct hd_otf2_task *next);
/** Gives the task that has just begun its site, which is a plain one if that is 0. */
void hd_otf2_name_task(struct hd_otf2_runner *runner, uint32_t site);
/** Frees it. It must be no runner's implicit task. */
void hd_otf2_end_task(struct hd_otf2_runner *runner, struct hd_otf2_task *task);
void hd_otf2_tasks_deinit(struct hd_otf2_converter *converter);

// teams.c
/** Teams are valid until the next fork or join. */
struct hd_otf2_team *hd_otf2_fork(struct hd_otf2_runner *master, uint32_t site);
/** Ends the innermost team that the runner has forked. */
void hd_otf2_join(struct hd_otf2_runner *master);
/** The newest with that key, or NULL. */
struct hd_otf2_team *hd_otf2_team(const struct hd_otf2_converter *converter, uint64_t key);
/** The team may be NULL. */
void hd_otf2_begin_member(struct hd_otf2_runner *runner, struct hd_otf2_team *team, uint32_t site);
void hd_otf2_end_member(struct hd_otf2_runner *runner);
void hd_otf2_begin_wait(struct hd_otf2_runner *runner, uint32_t site, bool may_be_barrier);
void hd_otf2_end_wait(struct hd_otf2_runner *runner);

// Each of these takes regions, teams and tasks as one dialect has them.
void hd_take_standard_event(struct hd_otf2_runner *runner, const struct hd_otf2_event *event);
void hd_take_otter_event(struct hd_otf2_runner *runner, const struct hd_otf2_event *event);
void hd_take_annotated_event(struct hd_otf2_runner *runner, const struct hd_otf2_event *event);
