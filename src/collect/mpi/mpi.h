// mpi.h: follows MPI processes, and tells the store of their calls and messages.
//
// The probe passes on handles and ranks as the program has them. The tables that turn those into
// world ranks, and into communicators that every member knows by the same key, are kept here.
#pragma once
#include "base/launcher.h"
#include "collect/collector.h"
#include "store/comm_log.h"
#include "wire/mpi.h"

struct hd_member_list {
    HD_VECTOR(struct hd_rank_run) runs;
    uint32_t size;
};

struct hd_communicator {
    uint64_t key;
    uint32_t users; // Its handle, and the requests on it.
    uint32_t id;    // In the log; 0 until it is used.
    uint32_t size, own_rank;
    bool joins_groups;
    struct hd_member_list peers;
    uint64_t collectives, stated_collectives;
    uint64_t prepared_collectives;
};

/** A send, a receive or a collective. */
struct hd_transfer {
    struct hd_comm_step step; // It has a ticket while it is under way.
    struct hd_communicator *communicator;
    uint32_t track, function;
    uint64_t number; // Of a collective.
    bool is_counted; // In the traffic.
};

struct hd_request {
    struct hd_transfer transfer;
    struct hd_request *older; // MPI may give the same handle again while this is still known.
    int64_t made;
    bool is_persistent, is_being_cancelled;
    bool has_sibling; // The next older one belongs to the same request.
};

struct hd_mpi_site {
    uint32_t stack;
    uint32_t path, function; // The stack with the function that was last called there.
};

enum { HD_NEAR_REQUESTS = 256 };

struct hd_mpi_process {
    struct hd_member member; // It has no ranks before MPI_Init.
    enum hd_mpi_family family;
    uint64_t world_key;
    struct hd_map communicators;
    struct hd_communicator *recent;
    uint64_t recent_handle;
    struct hd_near_request {
        uint64_t handle;
        struct hd_request *newest;
    } near_requests[HD_NEAR_REQUESTS];
    struct hd_map requests; // Those whose place above was taken.
    struct hd_request *spare_requests;
    HD_VECTOR(struct hd_mpi_site) sites;
    HD_DICT(struct hd_key_count)
    siblings; // How many communicators, or partitioned requests, have had each origin.
};

struct hd_key_count {
    uint64_t key, count;
};

enum { HD_POLLS_IN_A_BURST = 32 };

/** Polls that found nothing, with no other event between them. */
struct hd_poll_burst {
    struct hd_polls {
        struct hd_mpi_head head;
        int64_t count, time;
    } polls[HD_POLLS_IN_A_BURST];
    uint32_t kinds;
    int64_t begin, end;
    uint64_t stack_pointer;
};

struct hd_mpi_thread {
    struct hd_collector *collector;
    struct hd_thread *thread;
    struct hd_mpi_process *process;
    struct hd_comm_log *log;

    // Its current call, or its last.
    uint32_t function, site;
    int64_t begin, end;
    uint64_t stack_pointer;
    bool is_inside, is_seen, is_stated;
    size_t pen_room; // While events are drained in a row: steps that its own lane's pen may take.
    int64_t polled;  // How long those took together.
    int64_t polling_since; // HD_NO_TIME unless its last calls found nothing.
    uint32_t intent_count;
    struct hd_packed_operation intents[HD_MOST_AWAITED];

    struct hd_member_list members[2]; // Of the communicator that it is telling of: local, remote.
    struct hd_poll_burst burst;
    // A poll that keeps its requests finds the same ones each time. It waits here for its exit.
    struct hd_mpi_head asking; // There is none without its flag.
    int64_t asking_since;
};

/** What the processes share. */
struct hd_mpi {
    uint32_t locations[HD_MPI_FUNCTION_COUNT];
    HD_DICT(struct hd_key_count) worlds; // How many processes have had each rank and size.
    uint32_t members, first_rank;
};

struct hd_mpi_kind {
    const char *name;
    uint8_t role, form;
};

// calls.c
extern const struct hd_mpi_kind hd_mpi_kinds[HD_MPI_FUNCTION_COUNT];
uint32_t hd_mpi_location(struct hd_collector *collector, uint32_t function);
/** Returns the lane that the span is in, or NULL. */
struct hd_lane *hd_enter_mpi_call(struct hd_mpi_thread *caller, struct hd_mpi_head head,
                                  int64_t time, uint64_t stack_pointer);
void hd_leave_mpi_call(struct hd_mpi_thread *caller, int64_t time);

// polls.c
void hd_take_poll(struct hd_mpi_thread *caller, struct hd_mpi_head head, int64_t begin, int64_t end,
                  uint64_t stack_pointer);
/** Takes the poll in `asking`, as one in vain unless it ends a transfer. True if it does. */
bool hd_take_asking(struct hd_mpi_thread *caller, const struct hd_packed_operation *operations,
                    size_t count, int64_t end, uint64_t stack_pointer);
void hd_end_burst(struct hd_mpi_thread *caller);

// communicators.c
void hd_take_group_operation(struct hd_mpi_thread *caller,
                             const struct hd_mpi_operation *operation);
/** One with the same members and a key of its own, which the caller holds. May be NULL. */
struct hd_communicator *hd_derive_communicator(const struct hd_communicator *parent, uint64_t salt);
void hd_release_communicator(struct hd_communicator *communicator);
void hd_forget_communicators(struct hd_mpi_process *process);

/** NULL if it is not known. */
static inline struct hd_communicator *hd_communicator_of(struct hd_mpi_process *process,
                                                         uint64_t handle)
{
    if (HD_UNLIKELY(!process->recent || process->recent_handle != handle)) {
        process->recent = hd_map_get(&process->communicators, handle);
        process->recent_handle = handle;
    }
    return process->recent;
}

/** HD_NO_PEER if there is no such member in the world. */
static inline int32_t hd_world_rank(const struct hd_communicator *communicator, int32_t rank)
{
    uint32_t left = rank;
    HD_EACH(run, communicator->peers.runs) {
        if (left < run->count) {
            const int64_t world = run->first + (int64_t)left * run->step;
            return world >= 0 && world < HD_MOST_RANKS ? (int32_t)world : HD_NO_PEER;
        }
        left -= run->count;
    }
    return HD_NO_PEER;
}

// transfers.c
void hd_take_mpi_operations(struct hd_mpi_thread *caller,
                            const struct hd_packed_operation *operations, size_t count);
/** False if it is none that can be followed. It holds no use of its communicator. */
bool hd_describe_transfer(struct hd_mpi_thread *caller, const struct hd_mpi_operation *operation,
                          struct hd_transfer *transfer);

// requests.c
/** NULL when memory runs out. */
struct hd_request *hd_add_request(struct hd_mpi_process *process, uint64_t handle, int64_t time);
/** The request that the handle stood for at that time, or NULL. */
struct hd_request *hd_find_request(struct hd_mpi_process *process, uint64_t handle, int64_t time);
void hd_remove_request(struct hd_mpi_process *process, uint64_t handle, struct hd_request *request);
/** Visits all, until `visit` is false. */
void hd_each_request(struct hd_mpi_process *process, bool (*visit)(void *, struct hd_request *),
                     void *state);
void hd_forget_requests(struct hd_mpi_process *process);

// states.c
void hd_state_caller(struct hd_mpi_thread *caller);

// members.c
/** NULL when memory runs out. */
struct hd_mpi_thread *hd_caller_of(struct hd_collector *collector, struct hd_thread *thread);
void hd_note_mpi_library(struct hd_collector *collector, int64_t time, struct hd_bytes version,
                         bool is_known);
/** Returns the key of its world. */
uint64_t hd_join_world(struct hd_mpi_thread *caller, uint32_t rank, uint32_t ranks);
