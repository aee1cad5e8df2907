// sites.h: the call stacks of MPI calls, exact and at almost no cost.
//
// A stack is unwound once. What is kept is where each of its return addresses lies: a later call
// with the same stack pointer has the same stack if they all still lie there. Threads share the
// table, which only grows, and takes no lock.
#pragma once
#include "probe/mpi/mpi.h"

#pragma GCC visibility push(hidden)

struct hd_evidence_of_frame {
    const hd_word *place;
    hd_word value;
};

struct hd_mpi_site {
    const struct hd_mpi_site *next;
    const void *stack_pointer;
    hd_word return_address;
    uint32_t number, depth;
    struct hd_evidence_of_frame callers[];
};

enum { HD_SITE_BUCKETS = 1 << 12 };
extern const struct hd_mpi_site *hd_mpi_sites[HD_SITE_BUCKETS];

uint32_t hd_add_mpi_site(const hd_word *frame, const void *stack_pointer);
/** Whether a wrapper's stack is known to pass over the frame of `outer`, which is then dead. */
bool hd_passes_over(const hd_word *frame, const void *stack_pointer, const hd_word *outer);

#pragma GCC visibility pop

static inline const struct hd_mpi_site **hd_site_bucket(hd_word return_address,
                                                        const void *stack_pointer)
{
    // The stacks of threads differ only in their high bits.
    const hd_word stack = (hd_word)stack_pointer;
    return &hd_mpi_sites[(return_address ^ stack >> 4 ^ stack >> 20) % HD_SITE_BUCKETS];
}

static inline bool hd_site_still_stands(const struct hd_mpi_site *site)
{
    // From the inside, so that each place is known to be on the live stack before it is read.
    for (const struct hd_evidence_of_frame *caller = site->callers;
         caller < site->callers + site->depth; caller++)
        if (HD_RARELY(*caller->place != caller->value))
            return false;
    return true;
}

static HD_ALWAYS_INLINE const struct hd_mpi_site *hd_find_mpi_site(const hd_word *frame,
                                                                   const void *stack_pointer)
{
    const struct hd_mpi_site *site = HD_LOAD(*hd_site_bucket(frame[1], stack_pointer));
    while (site && HD_RARELY(site->return_address != frame[1] ||
                             site->stack_pointer != stack_pointer || !hd_site_still_stands(site)))
        site = site->next;
    return site;
}

/** The number of a wrapper's stack, which the collector has been told of; or 0. */
static HD_ALWAYS_INLINE uint32_t hd_mpi_site_of(const hd_word *frame, const void *stack_pointer)
{
    const struct hd_mpi_site *site = hd_find_mpi_site(frame, stack_pointer);
    return HD_RARELY(!site) ? hd_add_mpi_site(frame, stack_pointer) : site->number;
}
