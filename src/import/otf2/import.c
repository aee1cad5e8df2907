// The importer of OTF2 archives: an anchor NAME.otf2, definitions in NAME.def, and a folder NAME.
#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "import/otf2/converter.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".otf2"

static bool claims(const struct hd_foreign_file *file)
{
    const struct hd_bytes start = file->start;
    return start.size > 6 ? start.data[0] == 3 && memcmp(start.data + 2, "OTF2", 5) == 0
                          : hd_ends_with(file->path, SUFFIX);
}

/** What a killed job leaves: the files of locations, without an anchor. */
static bool claims_folder(const hd_path_list *entries)
{
    HD_EACH(path, *entries) {
        const char *name = hd_base_name(*path), *suffix = name + strspn(name, "0123456789");
        if (suffix == name || (strcmp(suffix, ".evt") != 0 && strcmp(suffix, ".def") != 0))
            return false;
    }
    return entries->count > 0;
}

static void find_attributes(struct hd_otf2_archive *archive)
{
    static const char *const names[HD_OTF2_ATTRIBUTE_COUNT] = {"ProcessId",
                                                               HD_OTF2_CONTINUED,
                                                               "unique_id",
                                                               "encountering_task_id",
                                                               "prior_task_id",
                                                               "next_task_id",
                                                               "task_has_dependences",
                                                               "sync_descendant_tasks",
                                                               "source_line",
                                                               "region_type",
                                                               "next_task_region_type",
                                                               "event_type",
                                                               "endpoint",
                                                               "prior_task_status",
                                                               "task_label",
                                                               "source_file"};
    for (size_t id = 1; id < archive->attribute_names.count; id++) {
        const struct hd_otf2_link *attribute = &archive->attribute_names.at[id];
        const char *name = hd_otf2_text(archive, attribute->target);
        for (size_t i = 0; name && i < HD_COUNT(names); i++)
            if (strcmp(name, names[i]) == 0)
                ((struct hd_otf2_link *)hd_dict_entry(&archive->attributes.dict, attribute))
                    ->target = i;
    }
}

#define EACH_TABLE(X)   \
    X(strings)          \
    X(attribute_names)  \
    X(attributes)       \
    X(contexts)         \
    X(metric_instances) \
    X(strict_metrics)   \
    X(remote_instances) \
    X(metric_classes)   \
    X(regions) X(members) X(groups) X(communicators) X(locations) X(location_groups)

static void archive_deinit(struct hd_otf2_archive *archive)
{
#define DEINIT(table) hd_dict_deinit(&archive->table.dict);
    EACH_TABLE(DEINIT)
#undef DEINIT
    hd_interner_deinit(&archive->texts);
    HD_EACH(process, archive->processes)
        free(process->locations.at);
    free(archive->processes.at);
    free(archive->lists.at);
    free(archive->stem);
}

struct conversion {
    struct hd_import *import;
    struct hd_otf2_archive *archive;
    struct hd_draft *drafts;
};

static void convert_process(void *state, size_t number, size_t worker)
{
    const struct conversion *conversion = state;
    const struct hd_otf2_archive *archive = conversion->archive;
    if (conversion->import->notes.progress && !worker)
        conversion->import->notes.progress("Reading events",
                                           (double)number / (double)archive->processes.count);
    conversion->drafts[number] = hd_convert_otf2_process(conversion->import, worker, archive,
                                                         &archive->processes.at[number]);
}

static void convert_archive(struct hd_import *import, const char *anchor, const char *stem,
                            const char *linked_anchor)
{
    HD_AUTO(archive_deinit)
    struct hd_otf2_archive archive = {anchor, linked_anchor, hd_format("%s", stem),
                                      .date = HD_OTF2_NONE};
    struct hd_error error = {0};
#define INIT(table) hd_dict_init(&archive.table.dict, sizeof *archive.table.at, sizeof(uint64_t));
    EACH_TABLE(INIT)
#undef INIT
    if (hd_memory_failed())
        return;
    if (!hd_read_otf2_definitions(&archive, &error)) {
        hd_run_problem(&import->notes, error.kind == HD_CORRUPT ? "corrupt" : "unsupported",
                       HD_ERROR, anchor, HD_NO_OFFSET, "%s", error.cause);
        return;
    }
    struct stat status = {0};
    stat(anchor, &status);
    if (archive.date > HD_LATEST_TIME)
        archive.date = (uint64_t)HD_MAX(status.st_mtime, 0) % UINT32_MAX * HD_SECOND;
    find_attributes(&archive);
    hd_find_otf2_processes(&archive);
    HD_AUTO_FREE struct hd_draft *drafts = hd_allocate(archive.processes.count + 1, sizeof *drafts);
    if (hd_memory_failed())
        return;
    hd_in_parallel(archive.processes.count, import->options.threads, convert_process,
                   &(struct conversion){import, &archive, drafts});
    const size_t known = import->images.count, problems = import->notes.problems.count;
    for (size_t i = 0; i < archive.processes.count; i++)
        if (drafts[i].failure || drafts[i].image.end)
            hd_add_image(import, &drafts[i], anchor);
    hd_report_otf2_problems(&import->notes, &archive);
    if (import->images.count == known && import->notes.problems.count == problems)
        hd_run_problem(&import->notes, "empty", HD_ERROR, anchor, HD_NO_OFFSET,
                       "the archive is empty: its locations have no events");
}

/** NAME, for the one NAME.def that lies beside an anchor; or NULL. The caller frees it. */
static char *stem_beside(const char *anchor)
{
    HD_AUTO_FREE char *folder = hd_format("%.*s", (int)(hd_base_name(anchor) - anchor), anchor);
    HD_AUTO(hd_path_list_deinit) hd_path_list entries = {0};
    const char *found = NULL;
    if (folder && hd_list_folder(*folder ? folder : ".", &entries))
        HD_EACH(path, entries) {
            if (found && hd_ends_with(*path, ".def"))
                return NULL;
            found = hd_ends_with(*path, ".def") ? *path : found;
        }
    return found ? hd_copy_text(found, strlen(found) - strlen(".def")) : NULL;
}

/** libotf2 finds the other files by the anchor's name, so it is shown links. */
static void convert_renamed(struct hd_import *import, const char *anchor, const char *stem)
{
    static const char *const suffixes[] = {SUFFIX, ".def", ""};
    HD_AUTO_FREE char *folder = hd_format("%s/heddle-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
    if (!folder || !mkdtemp(folder)) {
        hd_run_problem(&import->notes, "unreadable", HD_ERROR, anchor, HD_NO_OFFSET,
                       "the anchor should be named %s" SUFFIX
                       ", and a link of that name cannot be made: %m",
                       stem);
        return;
    }
    char *links[HD_COUNT(suffixes)];
    for (size_t i = 0; i < HD_COUNT(links); i++) {
        HD_AUTO_FREE char *file = i ? hd_format("%s%s", stem, suffixes[i]) : NULL,
                          *target = realpath(i ? file : anchor, NULL);
        links[i] = hd_format("%s/archive%s", folder, suffixes[i]);
        if (target && links[i] && symlink(target, links[i]) != 0)
            continue; // libotf2 will miss it, and say so.
    }
    if (links[0])
        convert_archive(import, anchor, stem, links[0]);
    for (size_t i = 0; i < HD_COUNT(links); i++) {
        if (links[i])
            unlink(links[i]);
        free(links[i]);
    }
    rmdir(folder);
}

static void convert_anchor(struct hd_import *import, const char *anchor)
{
    const char *dot = strrchr(hd_base_name(anchor), '.');
    HD_AUTO_FREE char *stem = hd_copy_text(anchor, dot ? (size_t)(dot - anchor) : strlen(anchor)),
                      *definitions = stem ? hd_format("%s.def", stem) : NULL;
    HD_AUTO_FREE char *other =
        definitions && access(definitions, F_OK) != 0 ? stem_beside(anchor) : NULL;
    struct stat status;
    if (stat(anchor, &status) == 0 && !status.st_size)
        hd_run_problem(&import->notes, "empty", HD_ERROR, anchor, 0,
                       "the anchor is empty, and the archive cannot be opened without it");
    else if (other || (stem && !hd_ends_with(anchor, SUFFIX)))
        convert_renamed(import, anchor, other ? other : stem);
    else if (stem)
        convert_archive(import, anchor, stem, anchor);
}

static void convert_folder(struct hd_import *import, const char *folder)
{
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    HD_AUTO_FREE char *anchor = hd_format("%.*s" SUFFIX, (int)length, folder);
    if (anchor && access(anchor, F_OK) == 0)
        convert_anchor(import, anchor);
    else if (anchor)
        hd_run_problem(&import->notes, "missing", HD_ERROR, anchor, HD_NO_OFFSET,
                       "the OTF2 archive's anchor is missing. A job that is killed leaves none, "
                       "and no global definitions either: they are written at its end");
}

static void convert(struct hd_import *import, const hd_path_list *paths)
{
    HD_EACH(path, *paths) {
        struct stat status;
        (stat(*path, &status) == 0 && S_ISDIR(status.st_mode) ? convert_folder
                                                              : convert_anchor)(import, *path);
    }
}

const struct hd_importer hd_otf2_importer = {
    .claims = claims, .claims_folder = claims_folder, .convert = convert};
