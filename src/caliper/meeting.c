// The folder in which the ranks of a job leave their parts of its reports.
//
// A rank without annotations never comes, so nobody waits for all. Each host has a file in ".busy",
// and whoever can remove that folder is the last. A report whose parts are all there need not wait.
#include "base/clock.h"
#include "base/file.h"
#include "caliper/reports.h"
#include "store/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/** Ranks that do not wait for each other may come this much later than one that is done. */
#define LATEST_ARRIVAL HD_SECOND

static char *meeting_folder(const char *place, struct hd_placement placement)
{
    return hd_format("%s/.heddle-reports-%016" PRIx64, place, placement.job);
}

static bool put_file(const char *folder, const char *name, int flags, struct hd_bytes content)
{
    HD_AUTO_FREE char *path = hd_format("%s/%s", folder, name);
    const int fd =
        path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | flags, 0600) : -1;
    const bool is_written = fd >= 0 && hd_write_all(fd, content.data, content.size);
    return fd >= 0 && close(fd) == 0 && is_written;
}

/** A tally is a file with a byte for each. Over a network it may miss some, which only delays. */
static void add_to_tally(const char *folder)
{
    put_file(folder, ".tally", O_APPEND, hd_bytes_of("|"));
}

static bool is_tally_full(const char *folder, struct hd_placement placement)
{
    HD_AUTO_FREE char *path = hd_format("%s/.tally", folder);
    struct stat status;
    return path && placement.ranks && stat(path, &status) == 0 && status.st_size >= placement.ranks;
}

static char *own_name(struct hd_placement placement)
{
    return hd_format("%08u-%d", placement.rank, getpid());
}

/** Makes `inner` within the meeting's folder, and a file in that. The last rank may be removing
 * both. */
static char *enter(const char *folder, const char *inner, const char *name, struct hd_bytes content)
{
    HD_AUTO_FREE char *path = folder ? hd_format("%s/%s", folder, inner) : NULL;
    for (int tries = 0; path && name && tries < 5; tries++) {
        struct stat status;
        mkdir(folder, 0700);
        if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
            continue;
        mkdir(path, 0700);
        if (put_file(path, name, O_TRUNC, content))
            return HD_MOVE(path);
    }
    return NULL;
}

void hd_remove_folder(const char *folder)
{
    HD_AUTO(hd_path_list_deinit) hd_path_list paths = {0};
    HD_AUTO_FREE char *tally = hd_format("%s/.tally", folder);
    hd_list_folder(folder, &paths);
    HD_EACH(path, paths)
        unlink(*path);
    if (tally)
        unlink(tally);
    rmdir(folder);
}

/** Renaming its folder makes the report ours alone to write. */
static void claim_and_write(const char *folder, const char *report, struct hd_placement placement,
                            hd_notify_fn *notify)
{
    HD_AUTO_FREE char *claimed = hd_format("%s/.writing-%u-%d", folder, placement.rank, getpid());
    if (claimed && rename(report, claimed) == 0) {
        hd_deliver_parts(claimed, notify);
        hd_remove_folder(claimed);
    }
}

void hd_join_meeting(const char *place, struct hd_placement placement)
{
    HD_AUTO_FREE char *folder = meeting_folder(place, placement);
    HD_AUTO_FREE char *name = own_name(placement);
    HD_AUTO_FREE char *busy = enter(folder, ".busy", name, hd_bytes_of(""));
    if (busy)
        add_to_tally(folder);
}

bool hd_leave_part(const char *place, struct hd_placement placement, const char *report,
                   struct hd_bytes part, hd_notify_fn *notify)
{
    HD_AUTO_FREE char *folder = meeting_folder(place, placement);
    HD_AUTO_FREE char *name = own_name(placement);
    HD_AUTO_FREE char *parts = enter(folder, report, name, part);
    if (!parts)
        return false;
    add_to_tally(parts);
    if (is_tally_full(parts, placement))
        claim_and_write(folder, parts, placement, notify);
    return true;
}

void hd_leave_meeting(const char *place, struct hd_placement placement, int64_t joined_at,
                      hd_notify_fn *notify)
{
    HD_AUTO_FREE char *folder = meeting_folder(place, placement);
    HD_AUTO_FREE char *name = own_name(placement);
    HD_AUTO_FREE char *busy = hd_format("%s/.busy", folder);
    HD_AUTO_FREE char *own = hd_format("%s/%s", busy, name);
    if (!folder || !own || access(own, F_OK) != 0)
        return;
    while (!is_tally_full(folder, placement) && hd_now() - joined_at < LATEST_ARRIVAL)
        nanosleep(&(struct timespec){.tv_nsec = 10 * HD_MILLISECOND}, NULL);
    if (unlink(own) != 0 || rmdir(busy) != 0)
        return;
    HD_AUTO(hd_path_list_deinit) hd_path_list reports = {0};
    hd_list_folder(folder, &reports);
    HD_EACH(report, reports)
        claim_and_write(folder, *report, placement, notify);
    hd_remove_folder(folder);
}
