// task_loader.h: what the files that build a task graph share. task_reader.c decodes steps,
// task_loader.c makes pieces and edges of them, and task_order.c finishes the graph.
#pragma once
#include "store/scan_state.h"
#include "store/task_graph.h"

enum { HD_ID_PAGE = 32 };
/** Among ids: it stands for a signal's piece, and not for a task. */
#define HD_SIGNAL_BIT (UINT32_C(1) << 31)

/** What only loading needs to know of a task. */
struct hd_task_links {
    uint32_t newest_child, older_sibling; // Those that nothing has covered yet.
    uint32_t awaited_at;                  // The piece that follows its end.
    uint32_t covered_at;                  // The one that follows its descendants too.
    uint32_t group;                       // Its innermost open one.
    uint32_t signal : 31;                 // Where it has arrived, while it waits.
    uint32_t last_is_reserved : 1;        // Its last piece is empty, and for whatever it does next.
};

struct hd_task_group {
    uint32_t first_task, outer;
};

/** Where a track is. */
struct hd_track_place {
    int64_t time, since;
    uint32_t task, site;
    uint32_t piece; // 0 while it waits.
    bool wait_is_new;
    uint32_t earlier_site; // Before the range: a location, and an id.
    uint64_t earlier_task;
};

struct hd_id_page {
    uint64_t number;
    uint32_t items[HD_ID_PAGE];
};

struct hd_task_loader {
    struct hd_scanner scanner;
    struct hd_task_graph *graph;
    struct hd_range range;
    struct hd_weaver *weaver; // NULL unless calls are woven in.
    bool has_own_times;       // Those of the source are not the run's.
    bool reads_all;           // What follows the range too, for its faults.
    HD_VECTOR(struct hd_task_links) links;
    HD_VECTOR(struct hd_task_group) groups;
    HD_VECTOR(struct hd_edge) after_tasks; // Their sources are still tasks, whose ends are meant.
    HD_VECTOR(struct hd_edge) fulfilments; // Their targets are.
    struct hd_track_place *places;         // By track.
    hd_id_vector busy_tracks;              // Those of the source that have had a step.
    hd_id_vector site_by_location;
    HD_DICT(struct hd_id_page) ids; // The source's.
    uint32_t recent_page;
    bool expects_unknown; // Steps have been missed.
    int64_t unknown_tasks;
};

void hd_take_task_step(struct hd_task_loader *loader, const struct hd_task_step *step);
/** Ends what each track is in: at its last step, or at `time` if that is later. */
void hd_stop_tracks(struct hd_task_loader *loader, int64_t time);
/** An empty piece at the end of a task. */
uint32_t hd_append_piece(struct hd_task_loader *loader, uint32_t task, int64_t time);
void hd_add_edge(struct hd_task_graph *graph, uint32_t source, uint32_t target,
                 enum hd_edge_kind kind);
/** Adds the edges that had to wait for all steps, and puts the graph in order. */
void hd_finish_graph(struct hd_task_loader *loader);

// For the weaver.
/** One that has no id. Returns its place among the graph's. */
uint32_t hd_add_plain_task(struct hd_task_loader *loader, struct hd_task task);
uint32_t hd_add_piece(struct hd_task_graph *graph, struct hd_piece piece);
/** Begins a piece or a wait, at the track's time. */
void hd_start_track(struct hd_task_loader *loader, uint32_t track, uint32_t task, uint32_t site);
void hd_stop_track(struct hd_task_loader *loader, uint32_t track);

// given_graph_reader.c, and what it uses.
void hd_read_given_graph(struct hd_task_loader *loader, struct hd_source *source);
uint32_t hd_site_for(struct hd_task_loader *loader, uint32_t location);

// task_weaver.c
void hd_begin_weaving(struct hd_task_loader *loader, const struct hd_comm_graph *comm);
/** Takes the track's calls that began before `time`. */
void hd_weave_calls(struct hd_task_loader *loader, uint32_t track, int64_t time);
/** Takes the rest, adds the edges, and frees the weaver. */
void hd_end_weaving(struct hd_task_loader *loader);
