// perf.h: the kernel's sampler, and its rings.
//
// The events are opened, disabled, on the launcher. Its children inherit them, and they start at
// exec, so they cover the program from its first instruction and nothing of ours.
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"
#include "stacks/perf_registers.h"

#include <linux/perf_event.h>

/** What a sample copies at least, and on a CPU whose ring is smaller than the rest. */
enum { HD_SMALLEST_STACK = 8 << 10 };

struct hd_perf_ring {
    int fd, cpu;
    bool holds_counts; // Its records have an id after their time.
    struct perf_event_mmap_page *page;
    size_t size; // Of the data, which follows the first page.
    uint64_t head, tail;
    struct hd_buffer rescued; // The ring's bytes up to `rescued_end`, if they are not yet read.
    uint64_t rescued_end;
    // The kernel tells of a loss with the next record, which may never come. Until then this is the
    // head at which the ring had no room for a sample; else 0.
    uint64_t full_at;
    int64_t next_time; // Of the record at `tail`, on CLOCK_MONOTONIC; INT64_MAX if there is none.
};

/** A zeroed one is closed. */
struct hd_perf {
    HD_VECTOR(struct hd_perf_ring) rings;
    HD_VECTOR(int) joined_fds; // Those of further threads that were running already.
    size_t cpus; // So many rings hold samples. The rest hold the CPU times of threads that end.
    int odd_fd_plus_one; // An event that is not inherited.
    int64_t period;      // 0: follow threads and mappings, but take no samples.
    size_t ring_size;
    uint32_t stack_size;
    bool sees_kernel, short_of_memory, tells_switches, tells_build_ids;
    uint64_t *wrapped;                 // Room for a record that runs over the end of its ring.
    const struct hd_perf_ring *in_use; // Its next record is being read in place.
    int64_t next_rescue;
    size_t rescued_size;
};

/** With `shares_node` it spares memory. `error` says why not, and what would help. */
bool hd_perf_open(struct hd_perf *perf, int pid, int hz, bool shares_node, bool wants_switches,
                  struct hd_error *error);
/**
 * For a process that runs already: starts one of its threads. That of hd_perf_open comes first.
 * Returns 0, or the errno of a failure.
 */
int hd_perf_join(struct hd_perf *perf, int tid, bool is_first);
void hd_perf_close(struct hd_perf *perf);

/** A software event that is disabled, and whose records have our ids and clock. */
struct perf_event_attr hd_plain_event(uint64_t kind);
int hd_open_event(struct perf_event_attr *attributes, int pid, int cpu);
/** Takes `fd` over. */
bool hd_perf_add_ring(struct hd_perf *perf, int fd, int cpu, size_t size);

/**
 * Has a thread, and those that it starts, write to the ring when they run an instruction on its
 * CPU. Returns a descriptor, whose closing ends that; or -1 with errno.
 */
int hd_perf_break_at(const struct hd_perf_ring *ring, int tid, uint64_t address);

static inline bool hd_perf_holds_samples(const struct hd_perf *perf,
                                         const struct hd_perf_ring *ring)
{
    return ring < perf->rings.at + perf->cpus;
}

/** Looks at what the kernel has written by now. */
void hd_perf_refresh(struct hd_perf *perf);
/** The ring whose next record is the oldest, or NULL if all are read. */
struct hd_perf_ring *hd_perf_oldest(struct hd_perf *perf);
/** The ring's next record, in one piece. It is valid until hd_perf_consume(). */
const struct perf_event_header *hd_perf_peek(struct hd_perf *perf, const struct hd_perf_ring *ring);
void hd_perf_consume(struct hd_perf *perf, struct hd_perf_ring *ring);
/** A ring holds only some 30 samples, so long work calls this to empty those that are filling. */
void hd_perf_rescue(struct hd_perf *perf);
