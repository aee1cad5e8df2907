// origins.h: what the collector remembers of entries from untraced code, by their signatures.
//
// It mirrors the probes' table, which holds one signature in each place. But two threads may change
// and read a place in another order than that of their events, so what is pushed out stays a while.
#pragma once
#include "base/memory.h"
#include "wire/calls.h"

/** What a copy of the stack has told about an entry. */
struct hd_origin {
    uint64_t signature;
    enum hd_origin_kind {
        HD_ORIGIN_NESTED,   // Under the innermost call of its stack.
        HD_ORIGIN_HANDLER,  // Under whatever the signal interrupted.
        HD_ORIGIN_PARENT,   // Under the call whose frame is at `address`.
        HD_ORIGIN_THREAD,   // Under no call, on the thread's own stack.
        HD_ORIGIN_FIBER,    // Under no call, on a stack that ends at `address`.
        HD_ORIGIN_TOO_DEEP, // Its stack goes on above `address`.
        HD_ORIGIN_NO_TABLE, // Its stack may end anywhere above `address`.
    } kind;
    uint64_t address;
    uint64_t below_parent; // Its stack pointer.
};

struct hd_origins {
    struct hd_origin latest[HD_KNOWN_CALLERS], displaced[HD_KNOWN_CALLERS / 64];
};

/** NULL if it is not known. */
static inline const struct hd_origin *hd_recall_origin(const struct hd_origins *origins,
                                                       uint64_t signature)
{
    const size_t place = hd_signature_place(signature);
    const struct hd_origin *displaced = &origins->displaced[place % HD_COUNT(origins->displaced)];
    return origins->latest[place].signature == signature ? &origins->latest[place]
           : displaced->signature == signature           ? displaced
                                                         : NULL;
}

/** With an origin whose own signature is 0, it forgets. */
static inline void hd_keep_origin(struct hd_origins *origins, uint64_t signature,
                                  struct hd_origin origin)
{
    const size_t place = hd_signature_place(signature);
    struct hd_origin *latest = &origins->latest[place],
                     *displaced = &origins->displaced[place % HD_COUNT(origins->displaced)];
    if (displaced->signature == signature)
        displaced->signature = 0;
    if (latest->signature && latest->signature != signature)
        *displaced = *latest;
    *latest = origin;
}
