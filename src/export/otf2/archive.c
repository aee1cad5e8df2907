// Opens and closes the archive, and gives numbers to its locations and regions.
#include "base/file.h"
#include "export/formats.h"
#include "export/otf2/writer.h"

#include <errno.h>
#include <ftw.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// libotf2 fixes the arguments of callbacks, and most are of no use here.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

#define NAME "traces"

static const char *const suffixes[] = {".otf2", ".def", ""};

static struct hd_otf2_thread *add_thread(struct hd_otf2_writer *writer, uint32_t track,
                                         uint32_t group)
{
    OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(writer->archive, writer->threads.count);
    if (!events)
        hd_memory_note_failure();
    if (hd_memory_failed() ||
        !HD_PUSH(writer->threads,
                 (struct hd_otf2_thread){track, group, writer->groups.at[group].threads++,
                                         .events = events}))
        return NULL;
    writer->thread_of[track] = writer->threads.count;
    return &writer->threads.at[writer->threads.count - 1];
}

struct hd_otf2_thread *hd_otf2_thread_of(struct hd_otf2_writer *writer, uint32_t track)
{
    if (HD_LIKELY(writer->thread_of[track]))
        return &writer->threads.at[writer->thread_of[track] - 1];
    const uint32_t process = hd_run_track_of_kind(writer->run, track, HD_TRACK_PROCESS);
    if (!writer->group_of[process] &&
        HD_PUSH(writer->groups,
                (struct hd_otf2_written_group){
                    process, .rank = writer->run->expected_ranks ? hd_rank_of(writer->run, process)
                                                                 : HD_NO_RANK}))
        writer->group_of[process] = writer->groups.count;
    return add_thread(writer, track, writer->group_of[process] - 1);
}

/** Each rank needs a location, even one whose file is missing. Its first thread is that. */
static void add_ranks(struct hd_otf2_writer *writer)
{
    const struct hd_run *run = writer->run;
    writer->ranks = run->members.count && hd_is_one_job(run) ? run->members.at->ranks : 0;
    HD_AUTO_FREE uint32_t *first_threads = hd_allocate(run->tracks.count, sizeof *first_threads);
    for (uint32_t id = run->tracks.count; first_threads && id-- > 1;)
        if (run->tracks.at[id].kind == HD_TRACK_THREAD)
            first_threads[hd_run_track_of_kind(run, id, HD_TRACK_PROCESS)] = id;
    while (writer->groups.count < writer->ranks &&
           HD_PUSH(writer->groups,
                   (struct hd_otf2_written_group){.rank = (int64_t)writer->groups.count}))
        continue;
    HD_EACH(member, run->members)
        if (member->rank < writer->groups.count && !writer->groups.at[member->rank].process) {
            writer->groups.at[member->rank].process = member->process;
            writer->group_of[member->process] = member->rank + 1;
        }
    for (uint32_t rank = 0; first_threads && rank < writer->ranks && !hd_memory_failed(); rank++)
        add_thread(writer,
                   writer->groups.at[rank].process ? first_threads[writer->groups.at[rank].process]
                                                   : 0,
                   rank);
}

uint32_t hd_otf2_region_of(struct hd_otf2_writer *writer, struct hd_task_site site)
{
    return hd_dict_put(&writer->regions.dict,
                       &(struct hd_otf2_written_region){
                           site.name, site.file, site.line, site.kind,
                           site.kind == HD_FUNCTION_WAIT ? site.construct : 0}) -
           1;
}

void hd_otf2_note(struct hd_otf2_writer *writer, struct hd_otf2_note note)
{
    note.serial = writer->notes.count;
    note.turn = note.turn ? note.turn
                          : 1 + (note.kind < HD_NOTE_LEAVE ? 0 : HD_MIN(note.kind, HD_NOTE_SEND));
    if (note.track && hd_filter_keeps_track(&writer->filter, note.track) &&
        hd_otf2_thread_of(writer, note.track))
        HD_PUSH(writer->notes, note);
}

static OTF2_FlushType always_flush(void *state, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_last)
{
    return OTF2_FLUSH;
}

/** One chunk for each location. The library's own pool lets each grow to 128 MiB. */
static void *give_chunk(void *state, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                        uint64_t size)
{
    return *chunk ? NULL : (*chunk = malloc(size));
}

static void take_chunk(void *state, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool is_last)
{
    free(HD_MOVE(*chunk));
}

static OTF2_ErrorCode keep_failure(void *state, const char *file, uint64_t line,
                                   const char *function, OTF2_ErrorCode code, const char *format,
                                   va_list arguments)
{
    if (state && code > OTF2_SUCCESS)
        hd_otf2_check(state, code);
    return code;
}

static void write_archive(struct hd_otf2_writer *writer, struct hd_error *error)
{
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    static const OTF2_MemoryCallbacks memory = {give_chunk, take_chunk};
    OTF2_Archive *archive = writer->archive;
    const char *command = hd_run_metadata(writer->run, "command");
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
    OTF2_Archive_SetCreator(archive, "heddle " HD_VERSION);
    OTF2_Archive_SetDescription(archive, command ? command : "");
    hd_otf2_check(writer, OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    if (writer->failure != OTF2_SUCCESS || OTF2_Archive_OpenEvtFiles(archive) != OTF2_SUCCESS)
        return;
    hd_run_align_clocks(writer->run);
    add_ranks(writer);
    if (hd_memory_failed() || !hd_note_otf2_messages(writer, error) ||
        !hd_note_otf2_tasks(writer, error))
        return;
    hd_write_otf2_events(writer);
    if (!hd_memory_failed())
        hd_write_otf2_definitions(writer);
}

static void writer_deinit(struct hd_otf2_writer *writer)
{
    OTF2_AttributeList_Delete(writer->attributes);
    OTF2_Error_RegisterCallback(keep_failure, NULL);
    HD_EACH(thread, writer->threads) {
        free(thread->regions.at);
        free(thread->shown.at);
    }
    for (size_t id = 1; id < writer->communicators.count; id++)
        free(writer->communicators.at[id].members.at);
    hd_dict_deinit(&writer->regions.dict);
    hd_dict_deinit(&writer->metrics.dict);
    hd_dict_deinit(&writer->communicators.dict);
    hd_task_graph_deinit(&writer->graph);
    hd_filter_deinit(&writer->filter);
    void *blocks[] = {writer->thread_of, writer->group_of, writer->threads.at,
                      writer->groups.at, writer->notes.at, writer->task_names};
    for (size_t i = 0; i < HD_COUNT(blocks); i++)
        free(blocks[i]);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

static bool prepare_folder(const char *folder, struct hd_error *error)
{
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return hd_fail(error, HD_SYSTEM, "cannot make the folder '%s': %m", folder);
    for (size_t i = 0; i < HD_COUNT(suffixes); i++) {
        struct stat status;
        HD_AUTO_FREE char *path = hd_format("%s/" NAME "%s", folder, suffixes[i]);
        if (path && lstat(path, &status) == 0)
            return hd_fail(error, HD_SYSTEM,
                           "'%s' holds an archive already, which is not written over", folder);
        if (path && errno != ENOENT)
            return hd_fail(error, HD_SYSTEM, "cannot write into the folder '%s': %m", folder);
    }
    struct rlimit files; // Each location keeps one open.
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return hd_check_memory(error);
}

bool hd_export_otf2(struct hd_run *run, const struct hd_query *query, const char *folder,
                    struct hd_error *error)
{
    if (!prepare_folder(folder, error))
        return false;
    HD_AUTO(writer_deinit)
    struct hd_otf2_writer writer = {run,
                                    {.run = run, .query = query},
                                    .attributes = OTF2_AttributeList_New(),
                                    .thread_of = hd_allocate(run->tracks.count, sizeof(uint32_t)),
                                    .group_of = hd_allocate(run->tracks.count, sizeof(uint32_t))};
    OTF2_Error_RegisterCallback(keep_failure, &writer);
    if (HD_SET_INIT(writer.regions) && HD_SET_INIT(writer.metrics) &&
        HD_DICT_INIT(writer.communicators, members) && !hd_memory_failed())
        writer.archive =
            OTF2_Archive_Open(folder, NAME, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                              OTF2_UNDEFINED_UINT64, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (writer.archive)
        write_archive(&writer, error);
    hd_otf2_check(&writer, OTF2_Archive_Close(writer.archive));
    if (hd_check_memory(error) && writer.failure != OTF2_SUCCESS)
        hd_fail(error, HD_SYSTEM, "cannot write '%s': %s", folder,
                OTF2_Error_GetDescription(writer.failure));
    if (!writer.threads.count)
        hd_fail(error, HD_SYSTEM,
                "there is nothing to write: an OTF2 archive holds regions, calls, tasks and "
                "counters, and no samples; --to perfetto has those");
    for (size_t i = 0; error->kind != HD_OK && i < HD_COUNT(suffixes); i++) {
        HD_AUTO_FREE char *path = hd_format("%s/" NAME "%s", folder, suffixes[i]);
        if (path)
            nftw(path, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    }
    return error->kind == HD_OK;
}
// NOLINTEND(misc-unused-parameters)
