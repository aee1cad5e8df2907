#include "symbols/finder.h"

#include "base/clock.h"
#include "base/file.h"
#include "symbols/elf_file.h"

#include <dirent.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_FILES_TRIED = 1000 }; // In one folder, by their build ids.

struct search {
    const struct hd_wanted_binary *wanted;
    bool has_id;
    struct hd_found_binary found;
};

enum claim { ANY_FILE, SAME_NAME, SAME_PATH };

bool hd_is_same_build(const char *wanted, const char *found)
{
    const size_t size = strlen(found);
    return size && strncasecmp(wanted, found, size) == 0 &&
           !wanted[size + strspn(wanted + size, "0")];
}

/** Frees `path` unless it is the one. */
static bool try_path(struct search *search, enum claim claim, char *path)
{
    HD_AUTO_FREE char *tried = path;
    HD_AUTO(hd_elf_close) struct hd_elf_file file = {0};
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !hd_elf_open_path(&file, path))
        return false;
    const struct hd_wanted_binary *wanted = search->wanted;
    const struct hd_build_id id = hd_elf_build_id(file.elf);
    const bool is_untouched = hd_nanoseconds(status.st_ctim) <= wanted->profiled_at &&
                              (!wanted->inode || wanted->inode == status.st_ino);
    const bool fits = search->has_id
                          ? hd_is_same_build(wanted->build_id, hd_build_id_text(&id).text)
                          : claim == SAME_NAME || (claim == SAME_PATH && is_untouched);
    if (fits)
        search->found = (struct hd_found_binary){
            HD_MOVE(tried), .is_checked = search->has_id || (wanted->inode && is_untouched)};
    else if (claim != ANY_FILE)
        search->found.fault = search->has_id ? "the file of that name has another build id"
                                             : "the file of that name may be another build";
    return fits;
}

static bool try_every_file(struct search *search, const char *folder)
{
    DIR *listing = opendir(folder);
    const struct dirent *entry;
    for (int tried = 0; listing && tried < MOST_FILES_TRIED && (entry = readdir(listing)); tried++)
        if (try_path(search, ANY_FILE, hd_format("%s/%s", folder, entry->d_name)))
            break;
    if (listing)
        closedir(listing);
    return search->found.path != NULL;
}

static bool try_place(struct search *search, const char *place)
{
    const struct hd_wanted_binary *wanted = search->wanted;
    const char *name = hd_base_name(wanted->path);
    const bool is_meant = wanted->is_program ? !strstr(hd_base_name(place), ".so")
                                             : strcmp(hd_base_name(place), name) == 0;
    if (try_path(search, is_meant ? SAME_NAME : ANY_FILE, hd_format("%s", place)) ||
        try_path(search, SAME_NAME, hd_format("%s/%s", place, wanted->path)) ||
        try_path(search, SAME_NAME, hd_format("%s/%s", place, name)))
        return true;
    return search->has_id &&
           (try_path(search, ANY_FILE, hd_format("%s/%s/%s", place, wanted->build_id, name)) ||
            try_every_file(search, place));
}

struct hd_found_binary hd_find_binary(const hd_places *places,
                                      const struct hd_wanted_binary *wanted)
{
    const char *id = wanted->build_id, *more = getenv(HD_BINARY_PATH_VARIABLE),
               *home = getenv("HOME");
    struct search search = {wanted,
                            strlen(id) > 2 && !id[strspn(id, "0123456789abcdefABCDEF")],
                            {.fault = "the file was not found"}};
    HD_EACH(place, *places)
        if (try_place(&search, *place))
            return search.found;
    HD_AUTO_FREE char *folders = hd_format("%s", more ? more : "");
    char *rest = folders;
    for (const char *folder; rest && (folder = strtok_r(NULL, ":", &rest));)
        if (try_place(&search, folder))
            return search.found;
    if (!try_path(&search, SAME_PATH, hd_format("%s", wanted->path)) && search.has_id &&
        home) // perf keeps copies.
        try_path(&search, ANY_FILE, hd_format("%s/.debug/.build-id/%.2s/%s/elf", home, id, id + 2));
    return search.found;
}
