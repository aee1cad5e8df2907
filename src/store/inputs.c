// From the inputs that were named to a run.
#include "store/inputs.h"

#include "base/file.h"
#include "store/content.h"
#include "store/folder.h"
#include "store/shares.h"

static void files_deinit(hd_input_files *files)
{
    HD_EACH(file, *files)
        free(file->path);
    free(files->at);
}

static void add_file(hd_input_files *files, struct hd_input_file file)
{
    if (!file.path || !HD_PUSH(*files, file))
        free(file.path);
}

static void list_input(struct hd_run *run, hd_input_files *files, const char *input,
                       uint32_t number)
{
    HD_AUTO(hd_path_list_deinit) hd_path_list paths = {0};
    if (!hd_list_folder(input, &paths)) {
        add_file(files, (struct hd_input_file){.path = hd_copy_text(input, strlen(input))});
    } else if (!hd_holds_run_file(&paths)) {
        hd_run_problem(run, paths.count ? "foreign" : "empty", HD_ERROR, input, HD_NO_OFFSET, "%s",
                       paths.count ? "not a heddle run: the folder holds no " HD_FILE_SUFFIX
                                     " file, and nothing else that heddle reads"
                                   : "the folder is empty");
    } else {
        HD_EACH(path, paths) {
            const bool is_optional = !hd_ends_with(*path, HD_FILE_SUFFIX);
            add_file(files, (struct hd_input_file){HD_MOVE(*path), .folder = number,
                                                   .is_optional = is_optional});
        }
    }
}

static void drop_repeats(struct hd_run *run, hd_input_files *files)
{
    HD_AUTO_DICT HD_DICT(struct hd_file_identity) seen;
    size_t kept = 0;
    if (!HD_SET_INIT(seen))
        return;
    HD_EACH(file, *files) {
        struct hd_file_identity identity;
        const size_t known = seen.count;
        if (!hd_identify_file(file->path, &identity) ||
            hd_dict_put(&seen.dict, &identity) >= known) {
            files->at[kept++] = *file;
            continue;
        }
        hd_run_problem(run, "repeated", HD_NOTE, file->path, HD_NO_OFFSET, HD_REPEATED_MESSAGE);
        free(file->path);
    }
    files->count = kept;
}

static void list_inputs(struct hd_run *run, hd_input_files *files, const char *const *paths,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        list_input(run, files, paths[i], i + 1);
    if (count > 1)
        drop_repeats(run, files);
}

void hd_serve_files(struct hd_run *run, size_t first_source, struct hd_cursor *request,
                    struct hd_buffer *reply)
{
    (void)first_source;
    (void)reply;
    HD_AUTO_BUFFER struct hd_buffer path = {0};
    while (hd_cursor_more(request)) {
        const uint64_t code = hd_cursor_varint(request, "a file");
        const struct hd_bytes name = hd_cursor_sized(request, "a path");
        path.count = 0;
        hd_buffer_append(&path, name.data, name.size);
        hd_read_input_file(run, hd_buffer_text(&path), code / 2, code % 2 ? HD_NOTE : HD_ERROR);
        if (run->progress && hd_cursor_more(request))
            run->progress("Reading", (double)request->pos / (double)request->size);
    }
}

static void read_files(struct hd_run *run, const hd_input_files *files)
{
    HD_AUTO_BUFFER struct hd_buffer request = {0};
    HD_EACH(file, *files) {
        if (file->image)
            continue;
        if (file->is_stranger) {
            hd_run_problem(run, "other_job", HD_ERROR, file->path, HD_NO_OFFSET,
                           "the file is of another job than the rest of its folder, or repeats one "
                           "of its ranks, and was left out; name the file itself to read it");
            continue;
        }
        hd_buffer_varint(&request, (file - files->at) * 2 + file->is_optional);
        hd_buffer_sized(&request, hd_bytes_of(file->path));
    }
    // Images come last. Other processes could not read them.
    const bool has_images = files->count && files->at[files->count - 1].image;
    if (run->crew && !has_images && (files->count > 1 || run->crew->must_be_asked))
        run->shares = hd_shares_create(run->crew);
    hd_send_errand(run, HD_ERRAND_FILES, hd_buffer_bytes(&request), NULL, NULL);
    HD_EACH(file, *files)
        if (file->image)
            hd_source_load_image(run, file->image, file - files->at);
}

static void start_again(struct hd_run *run, const hd_input_files *files, const char *const *paths,
                        size_t count)
{
    const struct hd_run settings = *run;
    hd_run_deinit(run);
    if (!hd_run_init(run))
        return;
    run->verifies_all = settings.verifies_all;
    run->progress = settings.progress;
    run->crew = settings.crew;
    HD_AUTO(files_deinit) hd_input_files for_their_problems = {0};
    list_inputs(run, &for_their_problems, paths, count);
    read_files(run, files);
}

void hd_run_add_images(struct hd_run *run, const char *const *paths, size_t count,
                       const struct hd_image *images, size_t image_count,
                       const struct hd_run *notes)
{
    HD_AUTO(files_deinit) hd_input_files files = {0};
    list_inputs(run, &files, paths, count);
    for (size_t i = 0; i < image_count; i++)
        HD_PUSH(files, (struct hd_input_file){.image = &images[i]});
    read_files(run, &files);
    // Strangers are rare, so they are not looked for before all has been read.
    while (!hd_memory_failed() && hd_sort_into_jobs(run, &files))
        start_again(run, &files, paths, count);
    if (hd_memory_failed())
        return;
    if (notes)
        hd_run_copy_problems(run, notes);
    hd_name_bare_locations(run);
    hd_place_sources(run);
    hd_report_missing_ranks(run);
    HD_EACH(source, run->sources) {
        const int64_t start = (*source)->header.start_realtime;
        if (start && (!run->start_realtime || start < run->start_realtime))
            run->start_realtime = start;
    }
}

void hd_run_add_inputs(struct hd_run *run, const char *const *paths, size_t count)
{
    hd_run_add_images(run, paths, count, NULL, 0, NULL);
}
