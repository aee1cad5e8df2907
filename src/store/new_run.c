#include "store/new_run.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/folder.h"
#include "store/format.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/** From the making of a file to its collector's lock, on a crowded machine. */
#define LONGEST_START (60 * HD_SECOND)

/** In larger jobs only rank 0 looks through the folder for the files of the job before. */
enum { MOST_RANKS_THAT_CLEAR = 256 };

enum owner { NOBODY, THIS_JOB, OTHER_JOB, NO_RUN };

static bool cannot_create(struct hd_error *error, const char *folder)
{
    return hd_fail(error, HD_SYSTEM, "cannot create the run '%s': %s; -o chooses another place",
                   folder, strerror(errno));
}

/** A name that no other process takes, on any node. */
static char *private_path(const char *folder, const char *prefix, const char *suffix)
{
    const int64_t moment[] = {getpid(), hd_now(), hd_clock_read(CLOCK_REALTIME)};
    return hd_format("%s/%s%016" PRIx64 "%s", folder, prefix,
                     (uint64_t)XXH3_64bits(moment, sizeof moment), suffix);
}

static enum owner owner_of_file(const struct hd_run_request *request, const char *path)
{
    HD_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return errno == ENOENT ? NOBODY : OTHER_JOB;
    const bool is_starting =
        status.st_size <= (off_t)sizeof(struct hd_file_header) &&
        hd_clock_read(CLOCK_REALTIME) - hd_nanoseconds(status.st_mtim) < LONGEST_START;
    struct hd_file_header header;
    if (hd_read_at(fd, &header, sizeof header, 0) != sizeof header)
        return is_starting && !status.st_size ? NOBODY : OTHER_JOB;
    return header.job == request->placement.job &&
                   (request->placement.has_rank ||
                    ((is_starting || hd_writer_state_of(fd) == HD_WRITER_AT_WORK) &&
                     request->may_be_rank(request->command)))
               ? THIS_JOB
               : OTHER_JOB;
}

/** It reads no more than it must, since every rank asks. */
static enum owner owner_of_folder(const struct hd_new_run *run)
{
    DIR *entries = opendir(run->folder);
    if (!entries)
        return errno == ENOENT ? NOBODY : NO_RUN;
    enum owner owner = NOBODY;
    bool has_other_things = false;
    for (const struct dirent *entry; owner == NOBODY && (entry = readdir(entries));) {
        HD_AUTO_FREE char *path = hd_format("%s/%s", run->folder, entry->d_name);
        if (entry->d_name[0] == '.' || !path)
            continue;
        if (hd_run_file_time(path) >= 0)
            owner = owner_of_file(&run->request, path);
        else
            has_other_things |= access(path, F_OK) == 0;
    }
    closedir(entries);
    return owner == NOBODY && has_other_things ? NO_RUN : owner;
}

/** Takes `path`. The collector will write the header again, with its times. */
static bool create_file(struct hd_new_run *run, char *path)
{
    const struct hd_placement *placement = &run->request.placement;
    struct hd_file_header header = {.version = HD_FORMAT_VERSION,
                                    .rank = placement->rank,
                                    .ranks = placement->has_rank ? placement->ranks : 1,
                                    .job = placement->job};
    memcpy(header.magic, HD_FILE_MAGIC, sizeof header.magic);
    header.checksum = HD_HEADER_CHECKSUM(&header);
    free(run->file);
    run->file = path;
    run->fd = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (run->fd < 0)
        return false;
    if (hd_write_all(run->fd, &header, sizeof header) && lseek(run->fd, 0, SEEK_SET) == 0)
        return true;
    const int cause = errno;
    unlink(path);
    hd_close_at(&run->fd);
    errno = cause;
    return false;
}

static char *unranked_file(const char *folder)
{
    return private_path(folder, "unranked-", HD_FILE_SUFFIX);
}

static bool join(struct hd_new_run *run)
{
    const struct hd_run_request *request = &run->request;
    return create_file(run, hd_rank_file(run->folder, request->placement.rank)) ||
           (errno == EEXIST && !request->placement.has_rank &&
            create_file(run, unranked_file(run->folder)));
}

/** The folder appears with its first file, so of two jobs that start at once only one gets it. */
static bool found(struct hd_new_run *run)
{
    HD_AUTO_FREE char *draft = private_path(".", ".heddle-", "");
    if (!draft || mkdir(draft, 0777) != 0)
        return false;
    const uint32_t rank = run->request.placement.rank;
    if (create_file(run, hd_rank_file(draft, rank)) && rename(draft, run->folder) == 0) {
        free(run->file);
        run->file = hd_rank_file(run->folder, rank);
        return run->made_folder = true;
    }
    const int cause = errno == ENOTEMPTY || errno == ENOTDIR ? EEXIST : errno;
    if (run->fd >= 0)
        unlink(run->file);
    hd_close_at(&run->fd);
    rmdir(draft);
    errno = cause;
    return false;
}

static bool use_numbered_folder(struct hd_new_run *run, struct hd_error *error)
{
    const char *stem = hd_base_name(run->request.command[0]);
    stem += strspn(stem, ".-"); // Neither hidden, nor taken for an option.
    stem = *stem ? stem : "run";
    for (unsigned number = 1;; number++) {
        free(run->folder);
        run->folder = number == 1 ? hd_format("%.200s" HD_FILE_SUFFIX, stem)
                                  : hd_format("%.200s-%u" HD_FILE_SUFFIX, stem, number);
        if (!run->folder)
            return hd_check_memory(error);
        struct stat status;
        if (lstat(run->folder, &status) != 0) {
            if (found(run))
                return true;
            if (errno != EEXIST)
                return cannot_create(error, run->folder);
        }
        if (owner_of_folder(run) != THIS_JOB)
            continue;
        if (join(run))
            return true;
        if (errno != EEXIST)
            return cannot_create(error, run->folder);
    }
}

static bool use_named_folder(struct hd_new_run *run, struct hd_error *error)
{
    const char *folder = run->request.folder;
    run->folder = hd_copy_text(folder, strlen(folder));
    if (!run->folder)
        return hd_check_memory(error);
    run->made_folder = mkdir(folder, 0777) == 0;
    if (!run->made_folder && errno != EEXIST)
        return cannot_create(error, folder);
    struct stat status;
    if (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode)) {
        run->is_refused = true;
        return hd_fail(error, HD_SYSTEM, "'%s' exists already, and is not a run's folder", folder);
    }
    if (access(folder, R_OK | X_OK) != 0)
        return cannot_create(error, folder);
    const enum owner owner = owner_of_folder(run);
    if (owner == NO_RUN) {
        run->is_refused = true;
        return hd_fail(
            error, HD_SYSTEM,
            "'%s' exists already, and holds other things than a run; -o chooses another name",
            folder);
    }
    errno = EEXIST;
    if (run->request.replaces ? create_file(run, private_path(folder, ".new-", ""))
                              : owner != OTHER_JOB && join(run))
        return true;
    run->is_refused = errno == EEXIST;
    return run->is_refused ? hd_fail(error, HD_SYSTEM,
                                     "the run '%s' exists already; --force replaces it, and -o "
                                     "chooses another name",
                                     folder)
                           : cannot_create(error, folder);
}

bool hd_new_run_create(struct hd_new_run *run, struct hd_run_request request,
                       struct hd_error *error)
{
    request.replaces &= request.folder != NULL;
    *run = (struct hd_new_run){.request = request, .fd = -1};
    if (request.folder ? use_named_folder(run, error) : use_numbered_folder(run, error))
        return true;
    if (run->made_folder && !hd_has_peers(request.placement))
        rmdir(run->folder);
    return false;
}

static bool rename_unless_taken(const char *from, const char *to)
{
    if (link(from, to) == 0)
        return unlink(from) == 0;
    return errno != EEXIST && access(to, F_OK) != 0 && rename(from, to) == 0;
}

/** Another rank may put its own file there at any moment, so it is set aside and looked at again.
 */
static void remove_if_stale(const struct hd_new_run *run, const char *path)
{
    HD_AUTO_FREE char *aside = private_path(run->folder, ".old-", "");
    if (!aside || hd_run_file_time(path) < 0 || owner_of_file(&run->request, path) == THIS_JOB ||
        rename(path, aside) != 0)
        return;
    if (owner_of_file(&run->request, aside) != THIS_JOB) {
        unlink(aside);
    } else if (!rename_unless_taken(aside, path)) {
        HD_AUTO_FREE char *other_name = unranked_file(run->folder);
        if (other_name)
            rename(aside, other_name);
    }
}

void hd_new_run_commit(const struct hd_new_run *run)
{
    const struct hd_placement *placement = &run->request.placement;
    if (!run->request.replaces || access(run->file, F_OK) != 0)
        return;
    HD_AUTO(hd_path_list_deinit) hd_path_list old = {0};
    if (!placement->rank || (placement->ranks && placement->ranks <= MOST_RANKS_THAT_CLEAR))
        hd_list_folder(run->folder, &old);
    HD_EACH(path, old)
        remove_if_stale(run, *path);
    HD_AUTO_FREE char *own = hd_rank_file(run->folder, placement->rank);
    HD_AUTO_FREE char *unranked = unranked_file(run->folder);
    if (own && placement->has_rank)
        rename(run->file, own);
    else if (own && unranked && !rename_unless_taken(run->file, own))
        rename(run->file, unranked);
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
}

bool hd_name_run_file(const char *folder, int fd, uint32_t rank)
{
    // Not by opening files: closing one would give up the collector's lock.
    HD_AUTO(hd_path_list_deinit) hd_path_list paths = {0};
    HD_AUTO_FREE char *wanted = hd_rank_file(folder, rank);
    struct stat own, other;
    if (!wanted || fstat(fd, &own) != 0)
        return false;
    if (stat(wanted, &other) == 0)
        return other.st_ino == own.st_ino;
    hd_list_folder(folder, &paths);
    HD_EACH(path, paths)
        if (hd_rank_in_name(*path) <= 0 && stat(*path, &other) == 0 && other.st_ino == own.st_ino)
            return rename_unless_taken(*path, wanted);
    return false;
}
