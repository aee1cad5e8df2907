#include "store/folder.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/format.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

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

bool hd_holds_run_file(const hd_path_list *paths)
{
    HD_EACH(path, *paths) {
        struct stat status;
        if (hd_ends_with(*path, HD_FILE_SUFFIX) &&
            (stat(*path, &status) != 0 || !S_ISDIR(status.st_mode)))
            return true;
    }
    return false;
}

char *hd_rank_file(const char *folder, uint32_t rank)
{
    return hd_format("%s/rank%u" HD_FILE_SUFFIX, folder, rank);
}

int64_t hd_rank_in_name(const char *path)
{
    const char *name = hd_base_name(path);
    const size_t digits =
        hd_starts_with(name, "rank") ? strspn(name += strlen("rank"), "0123456789") : 0;
    return digits && digits < 9 && strcmp(name + digits, HD_FILE_SUFFIX) == 0
               ? strtol(name, NULL, 10)
               : -1;
}

static bool is_locked(int fd, off_t offset)
{
    struct flock lock = {.l_type = F_RDLCK, .l_start = offset, .l_len = 1};
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

enum hd_writer_state hd_writer_state_of(int fd)
{
    return !is_locked(fd, 1)  ? HD_WRITER_GONE
           : is_locked(fd, 0) ? HD_WRITER_AT_WORK
                              : HD_WRITER_ENDING;
}

void hd_show_writer_state(int fd, enum hd_writer_state state)
{
    // Some cluster file systems have no locks, and then nothing is known of the writer.
    fcntl(fd, F_SETLK,
          state == HD_WRITER_AT_WORK ? &(struct flock){.l_type = F_WRLCK}
                                     : &(struct flock){.l_type = F_UNLCK, .l_len = 1});
}

int64_t hd_run_file_time(const char *path)
{
    struct stat status;
    if (!hd_ends_with(path, HD_FILE_SUFFIX) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return hd_nanoseconds(status.st_mtim);
}

static int64_t run_time(const char *path)
{
    // Looking into every folder could take long, so one with another name needs its first file.
    HD_AUTO_FREE char *first_file = hd_rank_file(path, 0);
    int64_t newest = first_file ? hd_run_file_time(first_file) : -1;
    HD_AUTO(hd_path_list_deinit) hd_path_list files = {0};
    if (hd_ends_with(path, HD_FILE_SUFFIX) && !hd_list_folder(path, &files))
        return hd_run_file_time(path);
    HD_EACH(file, files) {
        const int64_t time = hd_run_file_time(*file);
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
