// folder.h: a run on disk is a folder with one file for each collector.
#pragma once
#include "base/vector.h"

typedef HD_VECTOR(char *) hd_path_list;

void hd_path_list_deinit(hd_path_list *paths);
/** The paths of what a folder holds, hidden entries aside, in order. Failure leaves errno. */
bool hd_list_folder(const char *folder, hd_path_list *paths);
bool hd_holds_run_file(const hd_path_list *paths);
/** The run within a folder that was written to last, or NULL. The caller frees it. */
char *hd_find_newest_run(const char *folder);

/** The caller frees it. */
char *hd_rank_file(const char *folder, uint32_t rank);
/** The rank that a file is named after, or -1. */
int64_t hd_rank_in_name(const char *path);
/** When the file was written last, or -1 if it is not a run file by name and type. */
int64_t hd_run_file_time(const char *path);

/** A collector tells of itself through locks on its file. */
enum hd_writer_state {
    HD_WRITER_GONE,
    HD_WRITER_AT_WORK,
    HD_WRITER_ENDING, // Nobody else waits for it, so a reader should.
};
enum hd_writer_state hd_writer_state_of(int fd);
void hd_show_writer_state(int fd, enum hd_writer_state state);
