#include "store/folder.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/format.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "rank0" HD_FILE_SUFFIX

void hd_path_list_deinit(hd_path_list *paths)
{
    HD_EACH(path, *paths)
        free(*path);
    free(paths->at);
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

bool hd_list_folder(const char *folder, hd_path_list *paths)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return false;
    const bool here = strcmp(folder, ".") == 0;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        char *path = hd_format("%s%s%s", here ? "" : folder,
                               here || hd_ends_with(folder, "/") ? "" : "/", entry->d_name);
        if (path && !HD_PUSH(*paths, path))
            free(path);
    }
    closedir(entries);
    HD_SORT(*paths, compare_paths);
    return true;
}

/** When the file was written last, or -1 if it is not a run file by name and type. */
static int64_t run_file_time(const char *path)
{
    struct stat status;
    if (!hd_ends_with(path, HD_FILE_SUFFIX) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return hd_nanoseconds(status.st_mtim);
}

static int64_t run_time(const char *path)
{
    // Looking into every folder could take long, so one with another name needs its first file.
    HD_AUTO_FREE char *first_file = hd_format("%s/" FILE_NAME, path);
    int64_t newest = first_file ? run_file_time(first_file) : -1;
    HD_AUTO(hd_path_list_deinit) hd_path_list files = {0};
    if (hd_ends_with(path, HD_FILE_SUFFIX) && !hd_list_folder(path, &files))
        return run_file_time(path);
    HD_EACH(file, files) {
        const int64_t time = run_file_time(*file);
        newest = HD_MAX(newest, time);
    }
    return newest;
}

char *hd_find_newest_run(const char *folder)
{
    HD_AUTO(hd_path_list_deinit) hd_path_list paths = {0};
    hd_list_folder(folder, &paths);
    char **newest = NULL;
    int64_t newest_time = 0;
    HD_EACH(path, paths) {
        const int64_t time = run_time(*path);
        if (time >= newest_time) {
            newest = path;
            newest_time = time;
        }
    }
    return newest ? HD_MOVE(*newest) : NULL;
}

static bool cannot_create(struct hd_error *error, const char *folder)
{
    return hd_fail(error, HD_SYSTEM, "cannot create the run '%s': %s; -o chooses another place",
                   folder, strerror(errno));
}

static bool make_numbered_folder(struct hd_new_run *run, const char *program,
                                 struct hd_error *error)
{
    const char *stem = hd_base_name(program);
    stem += strspn(stem, ".-"); // Neither hidden, nor taken for an option.
    stem = *stem ? stem : "run";
    for (unsigned number = 1;; number++) {
        free(run->folder);
        run->folder = number == 1 ? hd_format("%.200s" HD_FILE_SUFFIX, stem)
                                  : hd_format("%.200s-%u" HD_FILE_SUFFIX, stem, number);
        if (!run->folder)
            return hd_check_memory(error);
        run->made_folder = mkdir(run->folder, 0777) == 0;
        if (run->made_folder || errno != EEXIST)
            return run->made_folder || cannot_create(error, run->folder);
    }
}

static bool use_folder(struct hd_new_run *run, const char *folder, bool replace,
                       struct hd_error *error)
{
    run->folder = hd_copy_text(folder, strlen(folder));
    if (!run->folder)
        return hd_check_memory(error);
    run->made_folder = mkdir(folder, 0777) == 0;
    if (run->made_folder)
        return true;
    if (errno != EEXIST)
        return cannot_create(error, folder);
    HD_AUTO(hd_path_list_deinit) hd_path_list paths = {0};
    if (!hd_list_folder(folder, &paths))
        return errno == ENOTDIR ? hd_fail(error, HD_SYSTEM,
                                          "'%s' exists already, and is not a run's folder", folder)
                                : cannot_create(error, folder);
    bool holds_run = false;
    HD_EACH(path, paths)
        holds_run |= run_file_time(*path) >= 0;
    if (paths.count && !holds_run)
        return hd_fail(
            error, HD_SYSTEM,
            "'%s' exists already, and holds other things than a run; -o chooses another name",
            folder);
    if (holds_run && !replace)
        return hd_fail(
            error, HD_SYSTEM,
            "the run '%s' exists already; --force replaces it, and -o chooses another name",
            folder);
    return true;
}

bool hd_new_run_create(struct hd_new_run *run, const char *folder, const char *program,
                       bool replace, struct hd_error *error)
{
    *run = (struct hd_new_run){.fd = -1};
    if (!(folder ? use_folder(run, folder, replace, error)
                 : make_numbered_folder(run, program, error)))
        return false;
    run->final_file = hd_format("%s/" FILE_NAME, run->folder);
    run->file = replace ? hd_format("%s/.new-%d", run->folder, getpid())
                        : hd_format("%s/" FILE_NAME, run->folder);
    if (hd_check_memory(error))
        run->fd = open(run->file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (run->fd >= 0)
        return true;
    cannot_create(error, run->folder);
    if (run->made_folder)
        rmdir(run->folder);
    return false;
}

void hd_new_run_commit(struct hd_new_run *run)
{
    if (strcmp(run->file, run->final_file) == 0)
        return;
    HD_AUTO(hd_path_list_deinit) hd_path_list old = {0};
    hd_list_folder(run->folder, &old);
    HD_EACH(path, old)
        if (run_file_time(*path) >= 0)
            unlink(*path);
    rename(run->file, run->final_file);
}

void hd_new_run_abandon(struct hd_new_run *run)
{
    unlink(run->file);
    if (run->made_folder)
        rmdir(run->folder);
}

void hd_new_run_deinit(struct hd_new_run *run)
{
    hd_close_at(&run->fd);
    free(run->folder);
    free(run->file);
    free(run->final_file);
}
