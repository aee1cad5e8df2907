// comm_steps.h: how a source tells the store of communication. comm_graph.h is what readers make
// of it.
//
// A call is told once it has returned, and the steps that follow on its track say what it did.
// Peers are world ranks. No step names its partner: readers pair them by their order, so a source
// must tell of every one. The numbers of all enums here are stored in files.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum hd_comm_step_kind {
    HD_COMM_TRACK, // Only in files: the steps that follow are of another track.
    HD_COMM_GROUP, // Only in files: gives the next id to a communicator.
    HD_COMM_CALL,
    HD_COMM_POLLS,  // Calls in a row that found nothing.
    HD_COMM_UNSEEN, // A call that is not recorded, but whose steps keep the order.

    // If one of these is pending it gets the next ticket, and a later call ends it.
    HD_COMM_SEND,
    HD_COMM_RECEIVE, // A pending one may have any peer or tag.
    HD_COMM_PEEK,    // At the message that the next such receive will get.
    HD_COMM_COLLECTIVE,

    // Of a ticket.
    HD_COMM_DONE,
    HD_COMM_DONE_FROM, // With the peer and the tag that were open.
    HD_COMM_CANCELLED,
    HD_COMM_FORSAKEN, // It will be done, and nobody will see when.

    HD_COMM_GAP, // Steps are missing, so no later one can be paired.
    HD_COMM_STEP_KINDS = 16,
};

/** The key of MPI_COMM_WORLD, in the `turn`th job of that size that a collector has seen. */
uint64_t hd_key_of_world(uint32_t ranks, uint64_t turn);

/** Whom a member of a collective needs. */
enum hd_comm_pattern {
    HD_NEEDS_NOBODY,
    HD_NEEDS_BARRIER,
    HD_NEEDS_ALL,
    HD_NEEDS_SOME,  // Up to all, as the data or the library has it.
    HD_NEEDS_ROOT,  // Its peer.
    HD_GIVES_ROOT,  // The root needs it.
    HD_NEEDS_LOWER, // Its peer is its own rank in the communicator.
    HD_COMM_PATTERN_COUNT
};

enum { HD_ANYONE = -1 };

struct hd_comm_step {
    enum hd_comm_step_kind kind;
    bool is_pending;
    uint32_t group;
    int32_t peer, tag; // A collective's tag is its pattern.
    uint64_t bytes, ticket;
};

enum hd_traffic_kind { HD_SENT, HD_RECEIVED, HD_GIVEN_TO_COLLECTIVE, HD_TRAFFIC_KIND_COUNT };

/** What messages are counted by. */
struct hd_traffic_key {
    uint32_t track, kind;
    uint32_t other; // A world rank; for a collective, the location of its function.
};

/** `count` world ranks from `first` on, `step` apart. */
struct hd_rank_run {
    int32_t first, step;
    uint32_t count;
};

/** Something that an unfinished call needs. */
struct hd_awaited {
    enum hd_comm_step_kind kind; // A send, a receive or a collective.
    int32_t peer, tag;
    uint64_t group_key, number; // A collective is the communicator's `number`th, from 1.
    const struct hd_rank_run *members;
    uint32_t runs;
};

enum { HD_MOST_AWAITED = 16, HD_MOST_RANK_RUNS = 1024 };

/** A thread's last call. */
struct hd_comm_state {
    uint32_t track, site; // The last is a path, which ends in the function.
    int64_t since;        // When it began, or if it has returned, when it did.
    bool is_inside;       // Or polling.
    uint32_t awaited_count;
    struct hd_awaited awaited[HD_MOST_AWAITED];
};

/** A process as a member of a job. */
struct hd_member {
    uint32_t process, rank_track;
    uint32_t rank, ranks;
    int64_t arrived, started;    // MPI_Init began, and returned.
    int64_t finishing, finished; // The same for MPI_Finalize, or HD_NO_TIME.
};
