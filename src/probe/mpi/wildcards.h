// wildcards.h: which requests may be receives whose sender or tag only their status tells.
#pragma once
#include "probe/mpi/mpi.h"

#pragma GCC visibility push(hidden)

extern bool hd_has_posted_wildcard;

/** To be told of each new send and receive, once there has been a wildcard: handles are used again.
 */
void hd_note_request(hd_word request, bool is_wildcard);
/** It errs on the side of yes. */
bool hd_may_hold_wildcard(const hd_word *requests, int count);

#pragma GCC visibility pop
