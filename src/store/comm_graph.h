// comm_graph.h: a run's calls, messages and collectives, paired and on one clock, with their waits.
//
// Calls are named by their place in `calls`, where item 0 stands for "none". A call that is not
// recorded, as in a pause, has no site and no time; it is only there to keep the order.
#pragma once
#include "store/scan.h"

enum hd_wait_state {
    HD_NO_WAIT,
    HD_LATE_SENDER,
    HD_LATE_RECEIVER,
    HD_AT_COLLECTIVE,
    HD_AT_BARRIER
};

struct hd_comm_call {
    int64_t begin, end;
    uint32_t track, site; // The last is a path that ends in its function.
    uint32_t previous;    // On its track.
    uint32_t cause;       // The call that it waited for. The wait is over when that one begins.
    uint8_t wait_state;
    bool is_polls, is_matched_probe;
};

/** One side of a message, or one member's part in a collective. */
struct hd_comm_side {
    uint32_t posted, done; // Calls. The second is 0 if it was not seen to end.
};

struct hd_message_pair {
    struct hd_comm_side send, receive; // Either may be missing.
    int32_t source, target, tag;
    uint32_t peek; // A call that saw it before the receive did.
    uint64_t bytes;
};

/** The messages between two ranks with one communicator and tag. */
struct hd_message_channel {
    size_t first, count;
    uint64_t group_key;
};

struct hd_visit {
    struct hd_comm_side side;
    int32_t rank, peer;
    uint32_t pattern;
    uint64_t bytes;
};

/** One collective: those of its visits that are known. */
struct hd_gathering {
    size_t first;
    uint32_t count, size;
    uint64_t group_key;
};

struct hd_comm_graph {
    struct hd_run *run;
    HD_VECTOR(struct hd_comm_call) calls;
    HD_VECTOR(struct hd_message_pair) messages;
    HD_VECTOR(struct hd_message_channel) channels;
    HD_VECTOR(struct hd_visit) visits; // In a gathering by their peers, if they need lower ones.
    HD_VECTOR(struct hd_gathering) gatherings;
    int64_t known_until; // All ranks were read this far, unless they ended or were cut before.
    bool has_gaps;       // Ranks, or their later calls, are missing.
};

#define HD_AUTO_COMM_GRAPH HD_AUTO(hd_comm_graph_deinit)

bool hd_has_comm_steps(const struct hd_run *run);
/** Of all steps, unpacked. A call takes about 8. */
uint64_t hd_comm_bytes(const struct hd_run *run);
/**
 * Reads from the start of the run, since partners are found by their order: up to `until`, and
 * about `most_bytes` at most. Needs deinit even if it fails.
 */
bool hd_comm_graph_init(struct hd_comm_graph *graph, struct hd_run *run, int64_t until,
                        uint64_t most_bytes, struct hd_error *error);
void hd_comm_graph_deinit(struct hd_comm_graph *graph);
/** Reads all steps, only for their faults. */
void hd_check_comm_steps(struct hd_run *run);

/** From when all ranks have left MPI_Init until the last has come to MPI_Finalize. */
struct hd_range hd_parallel_part(const struct hd_run *run);

static inline bool hd_is_seen(const struct hd_comm_graph *graph, uint32_t call)
{
    return graph->calls.at[call].site != 0;
}

/** The first call that knew the message to be there. */
static inline uint32_t hd_arrival_of(const struct hd_message_pair *message)
{
    return message->peek ? message->peek : message->receive.done;
}

/** When the call's wait ended; its begin if it had none. */
static inline int64_t hd_end_of_wait(const struct hd_comm_graph *graph,
                                     const struct hd_comm_call *call)
{
    const int64_t released = call->cause ? graph->calls.at[call->cause].begin : 0;
    return HD_MIN(HD_MAX(released, call->begin), call->end);
}

/** The call `needed` must have begun before the visit can be done. */
typedef void hd_need_fn(void *state, const struct hd_visit *visit, uint32_t needed);
/**
 * For each visit that needs others. A root gets all of those. Any other gets only the last to come,
 * which may be itself.
 */
void hd_each_need(const struct hd_comm_graph *graph, const struct hd_gathering *gathering,
                  hd_need_fn *take, void *state);
/** Whether each member needs all the others, as far as is known. */
static inline bool hd_needs_everyone(const struct hd_visit *visit)
{
    return visit->pattern >= HD_NEEDS_BARRIER && visit->pattern <= HD_NEEDS_SOME;
}

/** Where a call was made. Frames of MPI's own bindings are passed over. */
struct hd_call_site {
    uint32_t name; // Of its function. All but the last two are strings.
    uint32_t caller, file;
    uint32_t line, stack; // The stack is the path of its caller.
};
struct hd_call_site hd_call_site_of(const struct hd_run *run, uint32_t site);
/** By the name of a frame: one of MPI's own functions. */
bool hd_is_mpi_name(const char *name);
/** Whether a function, by its name, is neither work nor communication. */
bool hd_starts_or_ends_mpi(const struct hd_run *run, uint32_t name);
/** "MPI_Send at solve.c:20", or "MPI_Send in solve". It is added to the run's strings. */
uint32_t hd_call_site_text(struct hd_run *run, const char *before, uint32_t site);
