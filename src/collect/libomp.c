#include "collect/libomp.h"

#include "base/file.h"
#include "base/process.h"
#include "collect/program.h"
#include "collect/program_files.h"

#include <dlfcn.h>
#include <glob.h>
#include <unistd.h>

/** One that is preloaded, and lacks a library of its own, would keep the program from starting. */
static bool can_be_loaded(const char *path)
{
    struct hd_elf_file self = {0};
    HD_AUTO_BUFFER struct hd_buffer list = {0};
    const char *linker =
        hd_elf_open_path(&self, "/proc/self/exe") ? hd_interpreter_of(self.elf) : NULL;
    const bool loads = linker &&
                       hd_run_quietly((const char *[]){linker, "--list", path, NULL}, &list) == 0 &&
                       !strstr(hd_buffer_text(&list), "not found");
    hd_elf_close(&self);
    return loads;
}

static char *accept_file(const char *path, bool is_systems)
{
    HD_AUTO_FREE char *whole = path ? realpath(path, NULL) : NULL;
    return whole && !strpbrk(whole, HD_UNFIT_FOR_PRELOAD) && access(whole, R_OK) == 0 &&
                   (is_systems || can_be_loaded(whole))
               ? HD_MOVE(whole)
               : NULL;
}

static char *search(const char *folders, bool are_systems)
{
    static const char *const names[] = {"libomp.so.5", "libomp.so"};
    char *found = NULL;
    while (folders && *folders && !found) {
        const int length = (int)strcspn(folders, ":");
        for (size_t i = 0; length && i < HD_COUNT(names) && !found; i++) {
            HD_AUTO_FREE char *path = hd_format("%.*s/%s", length, folders, names[i]);
            found = accept_file(path, are_systems);
        }
        folders += length + (folders[length] == ':');
    }
    return found;
}

static char *search_beside_libc(void)
{
    Dl_info libc;
    HD_AUTO_FREE char *folder =
        dladdr((void *)getpagesize, &libc)
            ? hd_copy_text(libc.dli_fname, hd_base_name(libc.dli_fname) - libc.dli_fname)
            : NULL;
    return search(folder, true);
}

static char *search_versions(void)
{
    glob_t folders = {0};
    char *found = NULL;
    if (glob("/usr/lib/llvm-*/lib", 0, NULL, &folders) == 0)
        for (size_t i = folders.gl_pathc; i-- > 0 && !found;)
            found = search(folders.gl_pathv[i], true);
    globfree(&folders);
    return found;
}

char *hd_find_libomp(struct hd_error *error)
{
    const char *named = getenv(HD_LIBOMP_VARIABLE);
    char *found = named ? accept_file(named, false) : search(getenv("LD_LIBRARY_PATH"), false);
    if (named && *named && !found)
        hd_fail(error, HD_SYSTEM,
                HD_LIBOMP_VARIABLE " names '%.300s', which cannot be preloaded; programs built by "
                                   "gcc stay on libgomp",
                named);
    if (named || found)
        return found;
    found = search_beside_libc();
    return found ? found : search_versions();
}
