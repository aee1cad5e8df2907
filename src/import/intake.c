// The life of an intake, and its problems.
#include "import/intake.h"

#include "base/clock.h"
#include "base/file.h"
#include "import/code.h"
#include "store/content.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool hd_intake_begin(struct hd_intake *intake, int64_t start)
{
    if (intake->builder || intake->draft.failure || !HD_DICT_INIT(intake->tracks, track))
        return intake->builder != NULL;
    intake->draft = hd_begin_draft(intake->import, 0,
                                   (struct hd_file_header){.ranks = 1, .start_realtime = start});
    if ((intake->builder = intake->draft.builder))
        intake->rank_track = hd_builder_add_track(intake->builder, HD_TRACK_RANK, 0, 0, 0);
    return intake->builder != NULL;
}

void hd_intake_metadata(struct hd_intake *intake, const char *key, struct hd_bytes value)
{
    hd_builder_metadata(intake->builder, hd_bytes_of(key), value);
}

void hd_intake_tell_format(struct hd_intake *intake, const char *format)
{
    HD_AUTO_FREE char *title = hd_format("%s: %s", format, intake->path);
    hd_intake_metadata(intake, "command", hd_bytes_of(title));
    hd_intake_metadata(intake, "format", hd_bytes_of(format));
}

void hd_flaw(struct hd_intake *intake, const char *kind, enum hd_severity severity, int64_t offset,
             const char *format, ...)
{
    char message[900];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    hd_run_problem(&intake->import->notes, kind, severity, intake->path, offset, "%s%s",
                   intake->stream.packing && offset != HD_NO_OFFSET ? "of the unpacked data: " : "",
                   message);
    intake->has_errors |= severity == HD_ERROR;
}

void hd_count_flaws(struct hd_intake *intake, const char *kind, enum hd_severity severity,
                    int64_t count, const char *message)
{
    struct hd_run *notes = &intake->import->notes;
    if (!count)
        return;
    hd_run_count_problem(notes,
                         (struct hd_problem){hd_intern(&notes->strings, hd_bytes_of(kind)),
                                             hd_intern(&notes->strings, hd_bytes_of(message)),
                                             hd_intern(&notes->strings, hd_bytes_of(intake->path)),
                                             severity, HD_NO_OFFSET, HD_NO_TIME, count});
    intake->has_errors |= severity == HD_ERROR;
}

/** False if nothing is wrong with it. */
static bool tell_stream_failure(struct hd_intake *intake)
{
    const struct hd_stream *stream = &intake->stream;
    struct hd_run *notes = &intake->import->notes;
    const int64_t offset = (int64_t)hd_stream_file_offset(stream);
    if (stream->state <= HD_STREAM_ENDED || intake->has_told_ending)
        return intake->has_told_ending;
    if (stream->state == HD_STREAM_UNREADABLE)
        hd_run_problem(notes, "unreadable", HD_ERROR, intake->path, HD_NO_OFFSET,
                       "cannot be read: %s", strerror(stream->cause));
    else if (stream->state == HD_STREAM_TOO_LARGE)
        hd_run_problem(notes, "too_large", HD_ERROR, intake->path, offset, HD_EXPANSION_MESSAGE);
    else if (stream->state == HD_STREAM_CUT)
        hd_run_problem(notes, "truncated", HD_ERROR, intake->path, (int64_t)stream->file_offset,
                       "the packed data is cut short; what comes before the cut is read");
    else
        hd_run_problem(notes, "corrupt", HD_ERROR, intake->path, offset,
                       "the packed data is damaged at or before this byte; what came out of it is "
                       "read, and may be wrong");
    return intake->has_errors = intake->has_told_ending = true;
}

void hd_tell_cut(struct hd_intake *intake, uint64_t offset, const char *what)
{
    if (!tell_stream_failure(intake))
        hd_flaw(intake, "truncated", HD_ERROR, (int64_t)offset,
                "the file is cut short within %s; what comes before is read", what);
    intake->has_told_ending = true;
}

bool hd_make_seekable(struct hd_intake *intake)
{
    struct hd_stream *stream = &intake->stream;
    if (!stream->packing && lseek(stream->fd, 0, SEEK_CUR) == (off_t)stream->file_offset)
        return true;
    const char *folder = getenv("TMPDIR");
    HD_AUTO_FREE char *path = hd_format("%s/heddle-XXXXXX", folder && *folder ? folder : "/tmp");
    HD_AUTO_CLOSE int copy = path ? mkostemp(path, O_CLOEXEC) : -1;
    bool is_written = copy >= 0 && unlink(path) == 0;
    while (is_written && hd_stream_want(stream, 1)) {
        is_written = hd_write_all(copy, hd_stream_rest(stream).data, hd_stream_rest(stream).size);
        stream->taken = stream->window.count;
    }
    if (!is_written || lseek(copy, 0, SEEK_SET) != 0) {
        hd_flaw(intake, "unreadable", HD_ERROR, HD_NO_OFFSET,
                "cannot be read, since no copy of it can be made in TMPDIR: %m");
        return false;
    }
    tell_stream_failure(intake);
    hd_stream_close(stream);
    *stream = (struct hd_stream){.fd = copy};
    copy = -1;
    return true;
}

static void tell_unclaimed(struct hd_intake *intake, const struct hd_importer *importer)
{
    struct hd_run *notes = &intake->import->notes;
    struct hd_bytes start = hd_stream_rest(&intake->stream);
    if (start.size < HD_MIN(intake->stream.file_offset, 1u) && tell_stream_failure(intake))
        return;
    if (importer)
        hd_run_problem(notes, "unreadable", HD_ERROR, intake->path, HD_NO_OFFSET,
                       "cannot be read: Legion's logs and OTF2 archives must be files, not pipes");
    else if (!start.size && intake->stream.packing)
        hd_run_problem(notes, "empty", HD_ERROR, intake->path, 0,
                       "the file is empty once it is unpacked");
    else if (!start.size && !tell_stream_failure(intake))
        hd_run_problem(notes, "unreadable", HD_ERROR, intake->path, HD_NO_OFFSET,
                       "cannot be read: the pipe is empty, and nobody writes to it");
    else if (start.size)
        hd_run_problem(notes, "foreign", HD_ERROR, intake->path, 0, "%s" HD_FOREIGN_MESSAGE,
                       intake->stream.packing ? "unpacked, it is " : "", hd_guess_content(start));
}

static void keep_notes(struct hd_intake *intake)
{
    const struct hd_run *notes = &intake->import->notes;
    hd_intake_metadata(intake, "command", hd_bytes_of(intake->import->recorded_command));
    for (size_t id = 1; id < notes->problems.count; id++) {
        const struct hd_problem *problem = &notes->problems.at[id];
        hd_builder_problem(intake->builder, hd_run_text(notes, problem->kind), problem->severity, 0,
                           problem->count, "%s", hd_run_text(notes, problem->message));
    }
}

static void intake_deinit(struct hd_intake *intake)
{
    hd_close_foreign_binaries(intake);
    hd_stream_close(&intake->stream);
    hd_dict_deinit(&intake->tracks.dict);
    hd_interner_deinit(&intake->locations);
    hd_interner_deinit(&intake->modules);
    hd_buffer_deinit(&intake->scratch);
    free(intake->location_ids.at);
}

void hd_import_stream(struct hd_import *import, const char *path)
{
    HD_AUTO(intake_deinit)
    struct hd_intake intake = {import, .path = strcmp(path, "-") == 0 ? "stdin" : path};
    hd_stream_open(&intake.stream, path);
    struct stat status;
    intake.written_at = fstat(intake.stream.fd, &status) == 0 && S_ISREG(status.st_mode)
                            ? hd_nanoseconds(status.st_mtim)
                            : hd_clock_read(CLOCK_REALTIME);
    const struct hd_importer *importer = hd_importer_of_stream(&intake.stream, path, true);
    if (!importer || !importer->read) {
        tell_unclaimed(&intake, importer);
        return;
    }
    importer->read(&intake);
    tell_stream_failure(&intake);
    hd_count_flaws(&intake, "long_name", HD_NOTE,
                   intake.builder ? hd_builder_cut_strings(intake.builder) : 0,
                   "a name is longer than 65,536 bytes, and is cut");
    if (import->recorded_command && intake.builder)
        keep_notes(&intake);
    hd_end_draft(&intake.draft, intake.end);
    if (intake.draft.failure || (intake.builder && (intake.records || !intake.has_errors)))
        hd_add_image(import, &intake.draft, intake.path);
}
