// control.h: the System V segment through which probes find the collector and their rings.
//
// The environment names the segment, so it is found after exec and needs no descriptor. Rings lie
// in further segments, the pools, which the collector adds as threads need them and a process
// attaches only if it uses them. All are marked for removal, and vanish with their last user.
#pragma once
#include "wire/patches.h"
#include "wire/ring.h"

/** Holds "SEGMENT:COOKIE", both in decimal. */
#define HD_SEGMENT_VARIABLE "HEDDLE_SEGMENT"

/** What a process that would run on libgomp is to preload: "OPENMP-PROBE:LIBOMP". */
#define HD_SWAP_VARIABLE "HEDDLE_SWAP"
/** Starts what the swap has added to the environment, and holds the CPUs allowed, in hex. */
/** Turns the first letter of a variable that libomp must not see into a control character, and
 * back. */
#define HD_HIDDEN(letter) ((char)((letter) ^ 0x40))
#define HD_SWAPPED_VARIABLE "HEDDLE_SWAPPED"

enum {
    HD_WIRE_VERSION = 1,
    HD_POOL_RINGS = 8,
    HD_MOST_POOLS = 2048,
    HD_MOST_RINGS = HD_POOL_RINGS * HD_MOST_POOLS,
};

enum hd_ring_state { HD_RING_FREE, HD_RING_CLAIMED, HD_RING_IN_USE };

struct hd_control {
    // These three keep their places in every version.
    uint64_t cookie;
    uint64_t version;
    uint64_t other_versions; // Counts the probes that could not attach.

    uint32_t uses_cpu_ticks; // Otherwise ticks are nanoseconds of CLOCK_MONOTONIC.
    int64_t timer_period;    // 0 unless the timer probe is to sample.
    uint32_t withheld_slots; // Of each ring, to make it smaller.
    uint32_t call_mode;
    uint32_t awaits_triggers; // New code must not run before the collector has seen it.
    uint32_t keeps_last;
    uint32_t closed; // The collector has ended for good.

    // Written by the collector as it goes.
    _Alignas(128) uint32_t heartbeat; // A futex, woken if `waiters` is not zero.
    uint32_t collector_sleeps;
    uint32_t passes;        // Over all rings.
    uint64_t drained_until; // Ticks.
    uint32_t pool_count, pools_exhausted;

    // Written by probes.
    _Alignas(128) uint32_t doorbell; // A futex that wakes the collector.
    uint32_t waiters;
    uint32_t claims;     // Rings put to use so far.
    uint32_t barriers;   // Counted before the event takes its time.
    uint64_t gave_up_at; // The heartbeat at which some thread stopped waiting, plus one.
    uint64_t images;     // Those that have claimed a ring.
    uint64_t programs;   // Those that have attached after exec.
    uint64_t lost_without_ring, cut_names, threads_without_timer;

    int32_t pool_segments[HD_MOST_POOLS];
    uint8_t ring_states[HD_MOST_RINGS];

    // Entries that need no copy of the stack: return addresses that are enough for the collector,
    // as those in traced functions are, and the signatures that probes have sent a copy for.
    uint64_t known_callers[HD_KNOWN_CALLERS];
    uint32_t has_lost_calls; // Any stack may have to be rebuilt, so no address is vouched for.

    // Programs hold static copies of the probe, so new fields go last.
    uint32_t needs_maps;    // Nobody tells the collector of mappings, unless a probe does.
    uint64_t shortest_wait; // For a lock, in ticks. Shorter ones are only its cost.
    uint64_t task_ids;      // Given out so far, in blocks.
    uint32_t watched;       // See wire/resources.h.
    uint32_t chains;        // Given out so far.
    uint64_t heap_sample;   // The mean bytes between two blocks that are told; 0 for all.
    uint32_t lacks_perf;
    int32_t reader; // The collector's pid, if it needs leave to read a process's stacks; else 0.
    uint32_t skips_mpi;

    // The program has an epoch ended, so that the run can be read up to that moment.
    uint32_t cuts_asked, cuts_made;
    int64_t cut_time;

    // For a program that has started its own recording; see wire/hosting.h.
    uint32_t is_exiting;           // A futex that wakes the host.
    pthread_mutex_t host_lifeline; // Robust, and held for as long as the host lives.
    char run_folder[4096];

    uint32_t patches_code;
    uint32_t is_visit; // The collector has attached, and the next one's segments may take these
                       // addresses.
    uint8_t muted[HD_MOST_MUTED]; // By the numbers of patched functions.
    uint64_t unknown_mpi_sizes, wary_mpi_processes, failed_mpi_starts, unheard_cancellations;
};

#define HD_LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define HD_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define HD_INCREASE(field, amount) __atomic_add_fetch(&(field), amount, __ATOMIC_SEQ_CST)
