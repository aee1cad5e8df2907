// inputs.h: the files that a run is to be read from, and the jobs that they turn out to be of.
#pragma once
#include "store/source.h"

struct hd_input_file {
    char *path;
    const struct hd_image *image; // NULL for a file on disk.
    uint32_t folder;              // Which input it lies in, from 1; 0 if it was named itself.
    bool is_optional;             // Notes or pictures beside the data take nothing from the run.
    bool is_stranger;             // It is of another job than the rest of its folder.
};

typedef HD_VECTOR(struct hd_input_file) hd_input_files;

// jobs.c
/** Gives each source its job. Marks the strangers among the files, and is true if there are new
 * ones. */
bool hd_sort_into_jobs(struct hd_run *run, hd_input_files *files);
/** Names the ranks that a job lacks, and why. */
void hd_report_missing_ranks(struct hd_run *run);
