// folder.h: a run on disk is a folder with one file for each collector.
#pragma once
#include "base/error.h"
#include "base/vector.h"

typedef HD_VECTOR(char *) hd_path_list;

void hd_path_list_deinit(hd_path_list *paths);
/** The paths of what a folder holds, hidden entries aside, in order. Failure leaves errno. */
bool hd_list_folder(const char *folder, hd_path_list *paths);
/** The run within a folder that was written to last, or NULL. The caller frees it. */
char *hd_find_newest_run(const char *folder);

/** A run being created. What it replaces stays until hd_new_run_commit(). */
struct hd_new_run {
    char *folder, *file, *final_file;
    bool made_folder;
    int fd;
};

/**
 * Creates the folder and, exclusively, this collector's file. Without a `folder`, the run is
 * named after `program`, and numbered if that name is taken.
 */
bool hd_new_run_create(struct hd_new_run *run, const char *folder, const char *program,
                       bool replace, struct hd_error *error);
void hd_new_run_commit(struct hd_new_run *run);
/** Leaves the disk as it was before. */
void hd_new_run_abandon(struct hd_new_run *run);
void hd_new_run_deinit(struct hd_new_run *run);
