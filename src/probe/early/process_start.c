#include "probe/early/early.h"

#include <fcntl.h>
#include <sys/stat.h>

#define OWN_FILE "/proc/self/exe"

extern void *__libc_stack_end;

bool hd_find_process_start(struct hd_process_start *start)
{
    const long *stack = __libc_stack_end;
    if (!stack)
        return false;
    start->arguments = (char **)stack + 1;
    start->environment = (char **)stack + stack[0] + 2;
    for (start->variables = 0; start->environment[start->variables];)
        start->variables++;
    start->vector = (const ElfW(auxv_t) *)(start->environment + start->variables + 1);
    return true;
}

const char *hd_start_variable(const struct hd_process_start *start, const char *name_and_sign)
{
    const char *value = NULL;
    for (size_t i = 0; !value && i < start->variables; i++)
        value = hd_after(start->environment[i], name_and_sign);
    return value;
}

const char *hd_program_to_restart(const struct hd_process_start *start)
{
    const ElfW(auxv_t) *entry = start->vector;
    while (entry->a_type != AT_NULL && entry->a_type != AT_EXECFN)
        entry++;
    const char *path = (const char *)entry->a_un.a_val;
    static struct stat named, running;
    return path && !hd_kernel(SYS_newfstatat, AT_FDCWD, (long)path, (long)&named, 0, 0) &&
                   !hd_kernel(SYS_newfstatat, AT_FDCWD, (long)OWN_FILE, (long)&running, 0, 0) &&
                   named.st_dev == running.st_dev && named.st_ino == running.st_ino
               ? path
               : NULL;
}

const char *hd_object_path(const struct link_map *object)
{
    for (const char *next = object->l_name; *next; next++)
        if (*next == '/')
            return object->l_name;
    return object->l_prev ? NULL : OWN_FILE;
}
