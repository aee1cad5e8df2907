// reshape.h: what --show-from, --prune-from and --no-inlines make of paths. They add paths to the
// run.
#pragma once
#include "analyze/filter.h"

struct hd_reshaped {
    uint32_t shown;  // From the outermost frame that --show-from matches; 0 if there is none.
    uint32_t pruned; // Of that, up to the innermost that --prune-from matches; 0 if there is none.
};

/** By path, as far as it has been asked about. */
typedef HD_VECTOR(struct hd_reshaped) hd_reshaped_paths;

struct hd_reshaped hd_reshape(hd_reshaped_paths *known, struct hd_run *run,
                              struct hd_filter *filter, uint32_t path);
