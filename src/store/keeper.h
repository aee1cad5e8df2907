// keeper.h: the flight recorder's memory: the latest pieces of each thread's timeline.
//
// Threads that have ended share one pool, as large as those of the most threads that ever lived at
// once. So memory stays bounded however many come and go.
#pragma once
#include "base/heap.h"
#include "base/interner.h"
#include "base/map.h"

struct hd_kept {
    int64_t time; // Of the last thing that happens in it. The earliest is dropped first.
    uint64_t serial;
    uint32_t type, size;
    uint32_t part_sizes[3];
    _Alignas(8) char bytes[];
};

struct hd_pool {

    size_t size;
    hd_heap pieces;
    struct hd_pool *next, **link; // The second points to it.
};

/** A zeroed keeper, given a limit, is empty. */
struct hd_keeper {
    size_t limit; // For each thread; 0 if the builder writes everything.
    struct hd_map pool_by_track;
    struct hd_pool *pools, ended;
    size_t most_pools;
    uint64_t serial;
};

typedef HD_VECTOR(struct hd_kept *) hd_kept_list;

/** Keeps a copy of the three parts. The pieces of one track must come in order of time. */
void hd_keep(struct hd_keeper *keeper, uint32_t thread, int64_t time, uint32_t type,
             const struct hd_bytes parts[3]);
void hd_keeper_begin_thread(struct hd_keeper *keeper, uint32_t thread);
void hd_keeper_end_thread(struct hd_keeper *keeper, uint32_t thread);
/** Hands over all pieces in order of time, and keeps none. The caller frees each. */
hd_kept_list hd_keeper_take_all(struct hd_keeper *keeper);
void hd_keeper_deinit(struct hd_keeper *keeper);

struct hd_bytes hd_kept_part(const struct hd_kept *kept, size_t index);
