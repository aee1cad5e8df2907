// wildcards.h: which requests may be receives whose sender or tag only their status tells.
#pragma once
#include "probe/mpi/mpi.h"

#pragma GCC visibility push(hidden)

extern bool hd_has_posted_wildcard;

/** Handles are used again, so after the first wildcard it needs every new send and receive. */
void hd_note_request(hd_word request, bool is_wildcard);
/** It errs on the side of yes. */
bool hd_may_hold_wildcard(const hd_word *requests, int count);

#pragma GCC visibility pop
