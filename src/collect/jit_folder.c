#include "collect/jit_folder.h"

#include "base/file.h"
#include "base/hash.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SWITCH_VARIABLE "ENABLE_JITPROFILING"
#define FOLDER_VARIABLE "JITDUMPDIR"

static char *folder_of(uint64_t cookie)
{
    const char *temporary = getenv("TMPDIR");
    return hd_format("%s/heddle-jit-%08" PRIx32,
                     temporary && *temporary == '/' ? temporary : "/tmp",
                     (uint32_t)XXH3_64bits(&cookie, sizeof cookie));
}

void hd_make_jit_folder(uint64_t cookie)
{
    HD_AUTO_FREE char *folder = folder_of(cookie);
    if (folder)
        mkdir(folder, 0700);
}

bool hd_ask_for_jit_dumps(uint64_t cookie)
{
    HD_AUTO_FREE char *folder = folder_of(cookie);
    return folder && (getenv(SWITCH_VARIABLE) || (setenv(SWITCH_VARIABLE, "1", 0) == 0 &&
                                                  setenv(FOLDER_VARIABLE, folder, 0) == 0));
}

void hd_remove_jit_dump(uint64_t cookie, const char *path)
{
    HD_AUTO_FREE char *folder = folder_of(cookie);
    if (folder && strstr(path, hd_base_name(folder)))
        unlink(path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)kind;
    (void)place;
    return status->st_uid == geteuid() ? remove(path) : 0;
}

void hd_remove_jit_folder(uint64_t cookie)
{
    enum { DESCRIPTORS = 4 };
    HD_AUTO_FREE char *folder = folder_of(cookie);
    struct stat status;
    if (folder && lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
        status.st_uid == geteuid())
        nftw(folder, remove_entry, DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
