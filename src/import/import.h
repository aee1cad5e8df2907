// import.h: opens whatever heddle can read as a run.
//
// An importer feeds builders, as the collector does. What they write goes into spools, files
// without a name, and is then read like any other.
#pragma once
#include "store/folder.h"
#include "store/run.h"
#include "symbols/finder.h"

struct hd_import_options {
    size_t threads;   // 0: as many as there are cores.
    bool skips_graph; // Nothing will be asked of the task graph, or of causes.
    bool demangles;
    hd_places binaries;
};

/** Gives a new run all its inputs. */
void hd_open_run(struct hd_run *run, const char *const *paths, size_t count,
                 struct hd_import_options options);

/** Makes a run's file, which must be empty, of a file or a pipe. False if nothing could be read. */
bool hd_import_as_run(const char *path, int fd, const char *command);

/** The files of one run, and what to call it. */
struct hd_found_run {
    char *name;
    hd_path_list paths;
};
typedef HD_VECTOR(struct hd_found_run) hd_found_runs;

/** All in a folder and beneath it, in order. None if it is no folder. */
hd_found_runs hd_find_runs(const char *folder);
void hd_found_runs_deinit(hd_found_runs *runs);

extern const bool hd_has_otf2;
