// comm_loader.h: what the files that build a graph of communication share. comm_reader.c decodes a
// file's steps into channels, comm_graph.c pairs those, and comm_waits.c finds who waited.
#pragma once
#include "store/comm_graph.h"

/** All that one rank has done in one role with the same partner, tag and communicator. */
struct hd_channel {
    uint64_t group_key;
    int32_t source, target, tag; // For collectives only the first is set: the rank itself.
    uint32_t kind;               // Of step.
    uint32_t group_size, count;  // Its ends follow those of the channel before, in their order.
};

struct hd_channel_end {
    struct hd_comm_side side;
    uint64_t bytes; // Of a peek: how many receives came before it.
    int32_t peer;
    int32_t pattern; // Of a receive: whether it was forsaken.
};

/** What is told of each source, before its calls, channels and ends. */
struct hd_comm_extent {
    int64_t known_until;
    bool has_gap;
};

struct hd_comm_request {
    uint64_t most_bytes; // Of each source. With 0, all is read and nothing is told.
};

void hd_find_waits(struct hd_comm_graph *graph);
