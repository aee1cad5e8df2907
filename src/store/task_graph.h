// task_graph.h: a run's tasks and what had to happen before what, from any source.
//
// A task is cut into pieces wherever it stops, waits or creates another. Each piece follows the
// one before it in its task, and the sources of its edges. A signal, such as a barrier, is a piece
// of no task and no length. Item 0 of every table stands for "none", and has no length either.
#pragma once
#include "store/scan.h"
#include "store/task_steps.h"

/** Where tasks work or wait. Locations with the same name and line are one site. */
struct hd_task_site {
    uint32_t name, file, line; // The first two are strings.
    uint32_t kind;             // Of a function: task, construct, wait or MPI.
    uint32_t construct;        // A string, such as "barrier".
    uint32_t location;         // One of those that it stands for.
};

struct hd_task {
    int64_t created;
    uint32_t site, parent;
    uint32_t first, last; // Pieces. It has at least one.
    uint32_t number;      // The program's own count from 1 in order of creation. Others have 0.
    bool has_ended, is_helper;
    bool began_earlier; // Its creation is not in what was read.
};

struct hd_piece {
    int64_t start, length;
    uint32_t task, previous;
    uint32_t track, site; // 0 if it only holds a place in the graph.
};

enum hd_edge_kind { HD_EDGE_CREATES, HD_EDGE_DEPENDS, HD_EDGE_WAITS, HD_EDGE_MESSAGE };

struct hd_edge {
    uint32_t source, target; // Pieces.
    uint32_t kind : 2, dependence : 2;
    uint32_t closes_cycle : 1; // Analyses must pass over it.
    uint32_t variable : 27;    // A string.
};

/** A stretch in which a track had nothing to do. A wait that runs other tasks has several. */
struct hd_wait {
    int64_t start, length;
    uint32_t task, track;
    uint32_t site : 31, is_first : 1;
    uint32_t signal; // The piece that it waited for, if it is known.
};

struct hd_task_graph {
    struct hd_run *run;
    HD_DICT(struct hd_task_site) sites;
    HD_VECTOR(struct hd_task) tasks;   // Parents come first.
    HD_VECTOR(struct hd_piece) pieces; // Each task's come in order.
    HD_VECTOR(struct hd_edge) edges;   // By target; item 0 is one of them.
    HD_VECTOR(struct hd_wait) waits;   // So is this one's.
    uint32_t *first_edge;              // For each piece, and one more.
    uint32_t *order;                   // All pieces, each after those that it follows.
    uint32_t program_tasks;
    int64_t work;
    struct hd_range active;  // From the first piece's start to the last one's end.
    struct hd_range covered; // What was read.
    bool is_cut;             // That is less than the run.
    bool has_messages;
    bool is_given; // It has delays, so its longest chain is as long as the run took.
    bool has_gaps; // Tasks or edges may be missing, so chains may be too short.
};

#define HD_AUTO_TASK_GRAPH HD_AUTO(hd_task_graph_deinit)

/**
 * Needs deinit even if it fails. What is wrong with the graph is added to the run's problems. With
 * `comm`, calls cut their threads' work into pieces, messages are edges, and the waits for those
 * are left out.
 */
bool hd_task_graph_init(struct hd_task_graph *graph, struct hd_run *run, struct hd_range range,
                        const struct hd_comm_graph *comm, struct hd_error *error);
void hd_task_graph_deinit(struct hd_task_graph *graph);

bool hd_has_task_steps(const struct hd_run *run);
/** The start of a range, as far as its steps take about `bytes` unpacked. A task takes about 14. */
struct hd_range hd_range_of_task_bytes(struct hd_run *run, struct hd_range range, uint64_t bytes);
/** Reads all steps for their faults, and for the faults of as much of the graph as is quick. */
void hd_check_task_steps(struct hd_run *run);
/** A location as a site. */
struct hd_task_site hd_site_of_location(const struct hd_run *run, uint32_t location);
const char *hd_dependence_name(enum hd_dependence dependence);
/** The piece itself, or the nearest before it in its task that has run; 0 if there is none. */
uint32_t hd_last_real_piece(const struct hd_task_graph *graph, uint32_t piece);
/** The last piece of work that a signal needed, or 0. */
uint32_t hd_last_to_arrive(const struct hd_task_graph *graph, uint32_t signal);

/** `source` is a number. `dependence` is NULL for the edge of its creation. */
typedef void hd_program_edge_fn(void *state, uint32_t source, const struct hd_task *target,
                                const struct hd_edge *dependence);
/** Visits the edges into the program's tasks, each once, in the order of their targets. */
void hd_each_program_edge(const struct hd_task_graph *graph, hd_program_edge_fn *take, void *state);

/** Loops with `edge` pointing at each edge into a piece. */
#define HD_EACH_EDGE(edge, graph, piece)                                                    \
    for (const struct hd_edge *edge = (graph)->edges.at + (graph)->first_edge[piece],       \
                              *end_ = (graph)->edges.at + (graph)->first_edge[(piece) + 1]; \
         edge < end_; edge++)

static inline int64_t hd_piece_end(const struct hd_piece *piece)
{
    return piece->start + piece->length;
}
static inline bool hd_is_delay(const struct hd_task_graph *graph, const struct hd_piece *piece)
{
    return graph->sites.at[piece->site].kind == HD_FUNCTION_WAIT;
}
static inline bool hd_is_work_of_thread(const struct hd_task_graph *graph,
                                        const struct hd_piece *piece)
{
    return piece->site && graph->sites.at[piece->site].kind != HD_FUNCTION_MPI &&
           graph->run->tracks.at[piece->track].kind == HD_TRACK_THREAD;
}
static inline const char *hd_site_name(const struct hd_task_graph *graph, uint32_t site)
{
    return site ? hd_run_text(graph->run, graph->sites.at[site].name) : HD_UNKNOWN_NAME;
}
/** NULL if it is not known. */
static inline const char *hd_variable_name(const struct hd_task_graph *graph,
                                           const struct hd_edge *edge)
{
    return edge->variable ? hd_run_text(graph->run, edge->variable) : NULL;
}
