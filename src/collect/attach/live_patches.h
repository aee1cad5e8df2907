// live_patches.h: opens and closes the doors of a running process, while all its threads stand
// still.
#pragma once
#include "collect/collector.h"

/** A file whose stubs the probe has mapped. */
struct hd_prepared_file {
    struct hd_mapping mapping;
    uint64_t stubs;
};

typedef HD_VECTOR(struct hd_prepared_file) hd_prepared_files;

bool hd_patch_live(struct hd_collector *collector, struct hd_process *process,
                   const hd_prepared_files *files, struct hd_error *error);
bool hd_unpatch_live(struct hd_collector *collector, struct hd_process *process,
                     struct hd_error *error);
