// new_run.h: makes a run's folder, or joins the one that another rank has made.
//
// Ranks have no word with each other. Each file starts with its job's key from the moment that it
// can be seen, so one look at any file tells whose the folder is.
#pragma once
#include "base/error.h"
#include "base/launcher.h"

struct hd_run_request {
    const char *folder; // NULL: named after the program, and numbered if that name is taken.
    char *const *command;
    bool replaces;
    struct hd_placement placement; // It has a job even without a rank.
    /** Without a rank, it joins a run of the same job that is still recording, if this agrees. */
    bool (*may_be_rank)(char *const *command);
};

/** What it replaces stays until hd_new_run_commit(). */
struct hd_new_run {
    struct hd_run_request request;
    char *folder, *file;
    bool made_folder, is_refused; // The last: the name is taken.
    int fd;
};

/** Creates this collector's file, exclusively. */
bool hd_new_run_create(struct hd_new_run *run, struct hd_run_request request,
                       struct hd_error *error);
/** Does nothing if the run has been committed or abandoned. */
void hd_new_run_commit(const struct hd_new_run *run);
/** Leaves the disk as it was before. */
void hd_new_run_abandon(struct hd_new_run *run);
void hd_new_run_deinit(struct hd_new_run *run);

/** Names an open file of the folder after a rank. False if another file has that name. */
bool hd_name_run_file(const char *folder, int fd, uint32_t rank);
