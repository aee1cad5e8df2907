// triggers.h: what makes the flight recorder save a snapshot.
#pragma once
#include "base/vector.h"
#include "store/key_match.h"

/** A hardware breakpoint on a function in one process, which its threads and children inherit. */
struct hd_breakpoint {
    int pid;
    uint64_t lineage;               // Of the process.
    uint64_t address, own_address;  // In the process, and in the binary.
    const struct hd_binary *binary; // Only to be compared.
    const struct hd_trigger *trigger;
    HD_VECTOR(int) descriptors;
};

/** A region or a function that one of --trigger-slow names. */
struct hd_slow_span {
    struct hd_span_key key;
    const struct hd_trigger *trigger;
};

struct hd_triggers {
    HD_VECTOR(struct hd_breakpoint) breakpoints;

    HD_VECTOR(struct hd_slow_span) slow_spans;
    uint64_t found;    // A bit for each of the options' triggers whose function or region was seen.
    int64_t snapshots; // Those that count towards the limit.
};
