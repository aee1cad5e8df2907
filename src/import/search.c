// Finds the runs in a folder and beneath it.
#include "base/file.h"
#include "import/importer.h"

#include <sys/stat.h>

enum { DEEPEST_FOLDER = 32 };

struct search {
    hd_found_runs runs;
    HD_DICT(struct hd_file_identity) visited; // Links may lead in circles.
};

void hd_found_runs_deinit(hd_found_runs *runs)
{
    HD_EACH(run, *runs) {
        free(run->name);
        hd_path_list_deinit(&run->paths);
    }
    free(runs->at);
}

/** Takes `name` over. Runs from `first` on may have it already. */
static void add_path(hd_found_runs *runs, size_t first, char *name, const char *path)
{
    while (name && first < runs->count && strcmp(runs->at[first].name, name) != 0)
        first++;
    if (first < runs->count || !name || !HD_PUSH(*runs, (struct hd_found_run){.name = name}))
        free(name);
    char *copy = first < runs->count ? hd_copy_text(path, strlen(path)) : NULL;
    if (copy && !HD_PUSH(runs->at[first].paths, copy))
        free(copy);
}

static void add_alone(hd_found_runs *runs, const char *path)
{
    add_path(runs, runs->count, hd_copy_text(path, strlen(path)), path);
}

/** An archive's own files are many, and lie in a folder that is named after its anchor. */
static bool belongs_to_found_run(const hd_found_runs *runs, size_t first, size_t end,
                                 const char *folder)
{
    for (; first < end; first++) {
        const char *name = runs->at[first].name;
        if (hd_starts_with(name, folder) && name[strlen(folder)] == '.')
            return true;
    }
    return false;
}

static void search_in(struct search *search, const char *folder, int depth, bool is_beside_run)
{
    HD_AUTO(hd_path_list_deinit) hd_path_list entries = {0};
    struct stat status;
    const size_t known = search->visited.count, first = search->runs.count;
    if (depth > DEEPEST_FOLDER || stat(folder, &status) != 0 || !S_ISDIR(status.st_mode) ||
        hd_dict_put(&search->visited.dict,
                    &(struct hd_file_identity){status.st_dev, status.st_ino}) < known ||
        !hd_list_folder(folder, &entries))
        return;
    if (hd_holds_run_file(&entries)) {
        add_alone(&search->runs, folder);
        return;
    }
    HD_EACH(path, entries) {
        const struct hd_importer *importer = hd_importer_of(*path, false);
        if (importer && importer->run_name)
            add_path(&search->runs, first, importer->run_name(*path), *path);
        else if (importer)
            add_alone(&search->runs, *path);
    }
    for (const struct hd_importer *const *importer = hd_importers; *importer; importer++)
        if (first == search->runs.count && !is_beside_run && (*importer)->claims_folder &&
            (*importer)->claims_folder(&entries))
            add_alone(&search->runs, folder);
    const size_t end = search->runs.count;
    HD_EACH(path, entries)
        if (!belongs_to_found_run(&search->runs, first, end, *path))
            search_in(search, *path, depth + 1, end > first);
}

hd_found_runs hd_find_runs(const char *folder)
{
    struct search search = {0};
    if (HD_SET_INIT(search.visited))
        search_in(&search, folder, 0, false);
    hd_dict_deinit(&search.visited.dict);
    return search.runs;
}
