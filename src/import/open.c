// Sorts the inputs by who reads them.
#include "base/file.h"
#include "base/parallel.h"
#include "base/units.h"
#include "import/importer.h"
#include "store/content.h"

#include <sys/stat.h>

/** What one importer gets at once. With none, it is ours. */
struct batch {
    const struct hd_importer *importer;
    bool is_folder; // Or it has all that was named file by file.
    hd_path_list paths;
};

typedef HD_VECTOR(struct batch) batch_list;

static void add_to_batch(batch_list *batches, const struct hd_importer *importer, bool is_folder,
                         bool is_new, const char *path)
{
    size_t place = batches->count;
    while (place && (batches->at[place - 1].importer != importer ||
                     (importer && batches->at[place - 1].is_folder != is_folder)))
        place--;
    if ((!place || (importer && is_new)) &&
        HD_PUSH(*batches, (struct batch){importer, is_folder, {0}}))
        place = batches->count;
    char *copy = place ? hd_copy_text(path, strlen(path)) : NULL;
    if (copy && !HD_PUSH(batches->at[place - 1].paths, copy))
        free(copy);
}

static const struct hd_importer *importer_of_folder(const char *folder)
{
    HD_AUTO(hd_path_list_deinit) hd_path_list entries = {0};
    const struct hd_importer *const *importer = hd_importers;
    if (!hd_list_folder(folder, &entries) || hd_holds_run_file(&entries))
        return NULL;
    while (*importer && !((*importer)->claims_folder && (*importer)->claims_folder(&entries)))
        importer++;
    return *importer;
}

/** What is in a pipe, or is packed, can be told only by reading it. */
static const struct hd_importer unknown_stream = {0};

static bool needs_stream(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 ||
        (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))))
        return true;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    HD_AUTO_STREAM struct hd_stream stream;
    hd_stream_open(&stream, path);
    return stream.packing != HD_NOT_PACKED;
}

static void import_streams(struct hd_import *import, const hd_path_list *paths)
{
    HD_AUTO_DICT HD_DICT(struct hd_file_identity) seen;
    if (!HD_SET_INIT(seen))
        return;
    HD_EACH(path, *paths) {
        struct hd_file_identity identity;
        const size_t known = seen.count;
        if (hd_identify_file(*path, &identity) && hd_dict_put(&seen.dict, &identity) < known)
            hd_run_problem(&import->notes, "repeated", HD_NOTE, *path, HD_NO_OFFSET,
                           HD_REPEATED_MESSAGE);
        else if (!hd_memory_failed())
            hd_import_stream(import, *path);
    }
}

static void sort_input(struct hd_import *import, batch_list *batches, const char *input)
{
    HD_AUTO(hd_found_runs_deinit) hd_found_runs runs = hd_find_runs(input);
    if (runs.count > 1) {
        hd_run_problem(&import->notes, "several_runs", HD_ERROR, input, HD_NO_OFFSET,
                       "the folder holds %s, from %.300s to %.300s; name one, or have `heddle "
                       "check` list them",
                       hd_plural((int64_t)runs.count, "run", "runs").text, runs.at[0].name,
                       runs.at[runs.count - 1].name);
    } else if (runs.count && runs.at->paths.count) {
        const char *first = runs.at->paths.at[0];
        const struct hd_importer *importer =
            hd_importer_of(first, false) ?: importer_of_folder(first);
        HD_EACH(path, runs.at->paths)
            add_to_batch(batches, importer, true, *path == first, *path);
    } else {
        const struct hd_importer *importer = hd_importer_of(input, true);
        add_to_batch(batches, importer || !needs_stream(input) ? importer : &unknown_stream, false,
                     false, input);
    }
}

void hd_import_deinit(struct hd_import *import)
{
    hd_run_deinit(&import->notes);
    HD_EACH(image, import->images)
        free(image->name);
    free(import->images.at);
    HD_EACH(spool, import->spools)
        hd_close_at(spool);
    free(import->spools.at);
}

void hd_open_run(struct hd_run *run, const char *const *paths, size_t count,
                 struct hd_import_options options)
{
    options.threads = options.threads ? options.threads : hd_affordable_threads();
    HD_AUTO(hd_import_deinit)
    struct hd_import import = {options, .keeps_raw_clocks = run->keeps_raw_clocks,
                               .has_several_inputs = count > 1};
    HD_AUTO_VECTOR batch_list batches = {0};
    hd_run_init(&import.notes);
    import.notes.progress = run->progress;
    while (import.spools.count < options.threads && HD_PUSH(import.spools, -1))
        continue;
    for (size_t i = 0; i < count && !hd_memory_failed(); i++)
        sort_input(&import, &batches, paths[i]);
    hd_path_list ours = {0};
    HD_EACH(batch, batches) {
        if (!batch->importer)
            ours = batch->paths;
        else if (!batch->importer->convert)
            import_streams(&import, &batch->paths);
        else if (!hd_memory_failed())
            batch->importer->convert(&import, &batch->paths);
    }
    if (!hd_memory_failed())
        hd_run_add_images(run, (const char *const *)ours.at, ours.count, import.images.at,
                          import.images.count, &import.notes);
    HD_EACH(spool, import.spools)
        if (*spool >= 0 && HD_PUSH(run->spools, *spool))
            *spool = -1;
    HD_EACH(batch, batches)
        hd_path_list_deinit(&batch->paths);
}

bool hd_import_as_run(const char *path, int fd, const char *command)
{
    HD_AUTO(hd_import_deinit)
    struct hd_import import = {.options = {.threads = 1, .demangles = true},
                               .recorded_command = command};
    if (!hd_run_init(&import.notes) || !HD_PUSH(import.spools, fd))
        return false;
    hd_import_stream(&import, path);
    import.spools.count = 0;
    return import.images.count > 0 && !hd_memory_failed();
}
