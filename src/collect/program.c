#include "collect/program.h"

#include "base/file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/** 0 if the file can be executed, else the errno that exec would give. */
static int exec_failure(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return access(path, X_OK) == 0 ? 0 : errno;
}

static int search_path(const char *name, char **found)
{
    if (!*name || strchr(name, '/'))
        return (*found = hd_format("%s", name)) ? exec_failure(name) : ENOMEM;
    const char *folders = getenv("PATH");
    int failure = ENOENT;
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        const int length = (int)strcspn(folder, ":");
        HD_AUTO_FREE char *path = hd_format("%.*s%s%s", length, folder, length ? "/" : "", name);
        const int cause = path ? exec_failure(path) : ENOMEM;
        if (!cause) {
            *found = HD_MOVE(path);
            return 0;
        }
        if (cause == EACCES && access(path, F_OK) == 0)
            failure = cause;
        folder += length;
        if (!*folder)
            return failure;
    }
}

int hd_explain_exec_failure(const char *name, int cause, struct hd_error *error)
{
    HD_AUTO_FREE char *path = NULL;
    if (cause == ENOENT && !search_path(name, &path))
        hd_fail(
            error, HD_SYSTEM,
            "cannot run '%s': its interpreter (the #! line, or the dynamic linker) does not exist",
            name);
    else if (cause == ENOENT && !strchr(name, '/') && *name && !exec_failure(name))
        hd_fail(error, HD_SYSTEM, "cannot run '%s': not found in PATH; did you mean ./%s?", name,
                name);
    else
        hd_fail(error, HD_SYSTEM, "cannot run '%s': %s", name,
                cause == ENOENT && !strchr(name, '/') ? "not found in PATH" : strerror(cause));
    return cause == ENOENT ? HD_EXIT_NOT_FOUND : HD_EXIT_CANNOT_RUN;
}

int hd_check_program(const char *name, char **path, struct hd_error *error)
{
    const int cause = search_path(name, path);
    return cause ? hd_explain_exec_failure(name, cause, error) : 0;
}
